#include "base/statistics.h"
#include "infer/classify.h"

#define MOST_CLASSES_REORDERED 256

typedef struct {
    decision_rule rule;
    int32_t *predicted;
} deciding;

static void take_decisions(void *job, chunk c) {
    const deciding *d = job;
    for (int i = 0; i < c.samples; i++)
        d->predicted[c.first + i] = decide(&d->rule, workspace_output(c.space), (size_t)i);
}

tempr_status predict_classes(tempr_context *ctx, const feed *f, const engine *e,
                             int32_t **predicted) {
    NEW(&ctx->scratch, *predicted, f->data->count);
    return feed_run(ctx, f, e, "evaluating", take_decisions,
                    &(deciding){decision_rule_of(e->graph), *predicted});
}

size_t count_equal(const int32_t *a, const int32_t *b, size_t count) {
    size_t equal = 0;
    for (size_t i = 0; i < count; i++)
        equal += a[i] == b[i];
    return equal;
}

/* Pairs labels with outputs, the most frequent pair first. */
static tempr_status check_class_order(tempr_context *ctx, const evaluation *e) {
    const size_t count = e->classes.names.count, samples = e->feed.data->count;
    size_t *pairs, matched = 0;
    text_list order = {.count = count};
    bool *label_taken;
    if (!e->classes.assumed || count > MOST_CLASSES_REORDERED)
        return TEMPR_OK;
    NEW(&ctx->scratch, pairs, count * count);
    NEW(&ctx->scratch, order.items, count);
    NEW(&ctx->scratch, label_taken, count);
    for (size_t row = 0; row < samples; row++)
        pairs[e->classes.truth[row] * count + e->predicted[row]]++;
    for (size_t round = 0; round < count; round++) {
        size_t best = SIZE_MAX;
        for (size_t i = 0; i < count * count; i++)
            if (!label_taken[i / count] && !order.items[i % count] &&
                (best == SIZE_MAX || pairs[i] > pairs[best]))
                best = i;
        label_taken[best / count] = true;
        order.items[best % count] = e->classes.names.items[best / count];
        matched += pairs[best];
    }
    if (!clearly_better(matched, e->correct, samples))
        return TEMPR_OK;
    const char *joined = "";
    for (size_t i = 0; i < count; i++)
        ALLOCATE(joined,
                 arena_printf(&ctx->scratch, "%s%s%s", joined, i ? "," : "", order.items[i]));
    return FAIL(ctx, TEMPR_BAD_DATA,
                "with the labels in sorted order the model scores %.1f%%, but another order "
                "gives %.1f%%; state the true one, such as --classes '%s'",
                100.0 * (double)e->correct / (double)samples,
                100.0 * (double)matched / (double)samples, joined);
}

tempr_status evaluate(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                      evaluation *e) {
    TRY(feed_open(ctx, model, data, &e->feed));
    if (!is_classifier(model))
        return FAIL(ctx, TEMPR_NOT_APPLICABLE,
                    "the model's output, %s, is not one score for each class; "
                    "predict gives its values",
                    shape_text(&graph_output(&model->graph)->shape).text);
    if (!data->labels.values)
        return FAIL(ctx, TEMPR_NOT_APPLICABLE, NO_LABELS_MESSAGE);
    TRY(map_classes(ctx, model, data, &e->classes));
    TRY(engine_create(ctx, &ctx->scratch, &model->graph, ENGINE_INFER, &e->engine));
    TRY(check_pixel_scaling(ctx, &e->feed));
    TRY(predict_classes(ctx, &e->feed, e->engine, &e->predicted));
    e->correct = count_equal(e->predicted, e->classes.truth, data->count);
    return check_class_order(ctx, e);
}
