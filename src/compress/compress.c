#include "compress/compress.h"

#include "graph/passes.h"
#include "infer/describe.h"
#include "infer/fit.h"
#include "infer/metrics.h"
#include "quantize/quantize.h"

#define NOTABLE_LOSS 0.01

static tempr_status store_notes(tempr_context *ctx, const tempr_model *model, const feed *f,
                                tempr_model *to) {
    class_map classes;
    TRY(model_notes_as_fed(ctx, f ? f : &(feed){model, .scaling = model->scaling}, to));
    if (model->task == TASK_REGRESSION)
        return TEMPR_OK;
    TRY(map_classes(ctx, model, &(tempr_data){0}, &classes));
    return classes.from_model ? text_list_copy(&to->memory, &to->classes, &classes.names)
                              : TEMPR_OK;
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

static tempr_status compare_errors(tempr_context *ctx, const feed *f, const tempr_model *compressed,
                                   const char *rows, tempr_result *r, json_t *sides[2]) {
    evaluation before, after;
    json_t *test = result_set(r, r->root, "test", json_object());
    TRY(evaluate_amounts(ctx, f->model, f->data, &before));
    TRY(score_model(ctx, compressed, f->data, rows, r, test, &after));
    const double errors[] = {root_mean_square_error(&before), root_mean_square_error(&after)};
    for (int i = 0; i < 2; i++)
        result_set(r, sides[i], "rmse", json_real(errors[i]));
    result_finding(r, FINDING_NOTE, "Before, that error was %.4g.", errors[0]);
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

tempr_status compress_model(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                            const tempr_data *test, tempr_model *compressed, tempr_result *r) {
    const bool amounts = gives_amounts(ctx, model), answers = amounts || is_classifier(model);
    const bool already = graph_is_quantized(&model->graph);
    tempr_data fitted, sample, fitted_test;
    feed f;
    evaluation before;
    json_t *sides[2];
    if (!data && !already)
        return FAIL(ctx, TEMPR_BAD_OPTION, "a float model needs DATA, to calibrate its ranges");
    if (data) {
        TRY(data_for_model(ctx, model, data, answers ? LABELS_IF_ANY : LABELS_IGNORED, &fitted));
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
    const bool scored = test || (data && answers &&
                                 (amounts ? sample.targets != NULL : sample.labels.values != NULL));
    if (scored && !test)
        before.feed = f;
    if (scored && !amounts)
        TRY(evaluate_feed(ctx, &before));
    TRY(store_notes(ctx, model, data ? &f : test ? &before.feed : NULL, compressed));
    if (already) {
        TRY(graph_copy_frozen(ctx, &compressed->graph, &model->graph));
        result_finding(r, FINDING_NOTE, "The model is already int8, so it is kept bit for bit.");
    } else {
        TRY(quantize_model(ctx, f, &compressed->graph));
        result_set(r, r->root, "calibration_samples", json_integer((json_int_t)sample.count));
    }
    TRY(compare_sizes(ctx, (const tempr_model *[]){model, compressed}, r, sides));
    const char *rows = test ? "test samples" : "calibration samples";
    return scored && amounts ? compare_errors(ctx, &before.feed, compressed, rows, r, sides)
           : scored          ? compare_scores(ctx, &before, compressed, rows, r, sides)
                             : TEMPR_OK;
}
