#include "compress/compress.h"

#include "graph/passes.h"
#include "infer/describe.h"
#include "infer/fit.h"

#define CALIBRATION_ROWS 1000
#define NOTABLE_LOSS 0.01

/* Keeps what the options said about the data, so that later commands need not repeat it. */
static tempr_status store_notes(tempr_context *ctx, const tempr_model *model, const feed *f,
                                tempr_model *to) {
    const tempr_options *o = ctx->options;
    tempr_model notes = *model;
    class_map classes;
    TRY(check_range_option(ctx));
    TRY(map_classes(ctx, model, &(tempr_data){0}, &classes));
    if (f && !f->quantized)
        notes.scaling = f->scaling;

    if (classes.from_model)
        notes.classes = classes.names;
    if (o->range.count) {
        notes.low = (number_list){o->range.items, 1};
        notes.high = (number_list){o->range.items + 1, 1};
    }
    return model_copy_notes(to, &notes);
}

static tempr_status compare_sizes(tempr_context *ctx, const tempr_model *models[2], tempr_result *r,
                                  json_t *sides[2]) {
    json_int_t bytes[2];
    for (int i = 0; i < 2; i++) {
        sides[i] = result_set(r, r->root, i ? "after" : "before", json_object());
        TRY(describe_model(ctx, models[i], r, sides[i], NULL));
        bytes[i] = json_integer_value(json_object_get(sides[i], "weight_bytes"));
    }
    result_finding(
        r, FINDING_NOTE, "Weights go from %s to %s bytes, and the arena from %s to %s.",
        with_commas((size_t)bytes[0]).text, with_commas((size_t)bytes[1]).text,
        with_commas((size_t)json_integer_value(json_object_get(sides[0], "arena_bytes"))).text,
        with_commas((size_t)json_integer_value(json_object_get(sides[1], "arena_bytes"))).text);
    return TEMPR_OK;
}

static tempr_status compare_scores(tempr_context *ctx, const evaluation *before,
                                   const tempr_model *compressed, const char *rows, tempr_result *r,
                                   json_t *sides[2]) {
    const tempr_data *data = before->feed.data;
    const double count = (double)data->count;
    evaluation after;
    TRY(evaluate(ctx, compressed, data, &after));
    const double was = (double)before->correct / count, is = (double)after.correct / count;
    const double agreement =
        (double)count_equal(before->predicted, after.predicted, data->count) / count;
    result_set(r, sides[0], "accuracy", json_real(was));
    TRY(report_score(ctx, &after, rows, r, result_set(r, r->root, "test", json_object())));
    result_set(r, sides[1], "accuracy", json_real(is));
    result_set(r, r->root, "agreement", json_real(agreement));
    result_finding(r, was - is > NOTABLE_LOSS ? FINDING_WARNING : FINDING_GOOD,
                   "That is %+.2f points from the %.2f%% before. The two give the same answer on "
                   "%.2f%% of them.",
                   100 * (is - was), 100 * was, 100 * agreement);
    return TEMPR_OK;
}

/* The scaling is settled once, on labelled rows if there are any. */
static tempr_status open_feeds(tempr_context *ctx, const tempr_model *model,
                               const tempr_data *sample, const tempr_data *test, feed *f,
                               feed *test_feed) {
    const bool test_leads = test && (!sample || !sample->labels.values);
    const tempr_data *second = test_leads ? sample : test;
    feed *lead = test_leads ? test_feed : f, *follower = test_leads ? f : test_feed;
    TRY(feed_open(ctx, model, test_leads ? test : sample, lead));
    return second ? feed_open_as(ctx, lead, second, follower) : TEMPR_OK;
}

/* A dynamic-range model is quantised from the float one that its weights stand for. */
static tempr_status quantize_float(tempr_context *ctx, feed f, graph *to) {
    tempr_model twin = *f.model;
    bounds *ranges;
    if (graph_is_hybrid(&twin.graph) || twin.graph.state_count) {
        twin.graph = (graph){.memory = &ctx->scratch};
        TRY(graph_copy_frozen(ctx, &twin.graph, &f.model->graph));
    }
    f.model = &twin;
    TRY(calibrate(ctx, &f, &ranges));
    return quantize_graph(ctx, &f, ranges, to);
}

tempr_status compress_model(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                            const tempr_data *test, tempr_model *compressed, tempr_result *r) {
    const bool already = graph_is_quantized(&model->graph);
    tempr_data fitted, sample, fitted_test;
    feed f;
    evaluation before;
    json_t *sides[2];
    if (!data && !already)
        return FAIL(ctx, TEMPR_BAD_OPTION, "a float model needs DATA, to calibrate its ranges");
    if (data) {
        TRY(data_for_model(ctx, model, data, is_classifier(model) ? LABELS_IF_ANY : LABELS_IGNORED,
                           &fitted));
        TRY(data_sample(ctx, &fitted, CALIBRATION_ROWS, &sample));
    }
    if (test) {
        TRY_AT(ctx, data_for_model(ctx, model, test, LABELS_NEEDED, &fitted_test), "--test");
        report_test_notes(&fitted_test, r);
    }
    if (data || test)
        TRY(open_feeds(ctx, model, data ? &fitted : NULL, test ? &fitted_test : NULL, &f,
                       &before.feed));
    if (data) {
        f.data = &sample;
        report_assumptions(&f, NULL, r);
    }
    const bool scored = test || (data && sample.labels.values && is_classifier(model));
    if (scored && !test)
        before.feed = f;
    if (scored)
        TRY(evaluate_feed(ctx, &before));
    TRY(store_notes(ctx, model, data ? &f : test ? &before.feed : NULL, compressed));
    if (already) {
        TRY(graph_copy_frozen(ctx, &compressed->graph, &model->graph));
        result_finding(r, FINDING_NOTE, "The model is already int8, so it is kept bit for bit.");
    } else {
        TRY(quantize_float(ctx, f, &compressed->graph));
        result_set(r, r->root, "calibration_samples", json_integer((json_int_t)sample.count));
    }
    TRY(compare_sizes(ctx, (const tempr_model *[]){model, compressed}, r, sides));
    return scored ? compare_scores(ctx, &before, compressed,
                                   test ? "test samples" : "calibration samples", r, sides)
                  : TEMPR_OK;
}
