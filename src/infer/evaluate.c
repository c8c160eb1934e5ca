#include "infer/classify.h"

#define MOST_KEPT_OUTPUTS ((size_t)1 << 26)

/* Either array may be NULL. */
typedef struct {
    decision_rule rule;
    int32_t *predicted;
    float *outputs;
} answers;

static void take_answers(void *job, chunk c) {
    const answers *a = job;
    const void *stored = workspace_output(c.space);
    for (int i = 0; a->predicted && i < c.samples; i++)
        a->predicted[c.first + i] = decide(&a->rule, stored, (size_t)i);
    for (size_t i = 0; a->outputs && i < c.samples * a->rule.outputs; i++)
        a->outputs[c.first * a->rule.outputs + i] = real_value(a->rule.format, stored, i);
}

static tempr_status run_rows(tempr_context *ctx, const feed *f, const engine *e,
                             int32_t **predicted, float **outputs) {
    answers a = {decision_rule_of(f->model)};
    if (predicted)
        ALLOCATE(*predicted,
                 a.predicted = arena_alloc(&ctx->scratch, f->data->count, sizeof(int32_t)));
    if (outputs)
        ALLOCATE(*outputs, a.outputs = arena_alloc(&ctx->scratch, f->data->count,
                                                   a.rule.outputs * sizeof(float)));
    return feed_run(ctx, f, e, "evaluating", take_answers, &a);
}

tempr_status evaluate_outputs(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                              evaluation *e) {
    *e = (evaluation){0};
    TRY(feed_open(ctx, model, data, &e->feed));
    TRY(engine_create(ctx, &ctx->scratch, &model->graph, ENGINE_INFER, &e->engine));
    return run_rows(ctx, &e->feed, e->engine, model->task == TASK_ANOMALY ? &e->predicted : NULL,
                    &e->outputs);
}

tempr_status predict_values(tempr_context *ctx, const feed *f, const engine *e, float **outputs) {
    return run_rows(ctx, f, e, NULL, outputs);
}

size_t count_equal(const int32_t *a, const int32_t *b, size_t count) {
    size_t equal = 0;
    for (size_t i = 0; i < count; i++)
        equal += a[i] == b[i];
    return equal;
}

/* Before the scaling is settled, whose failure would hide these plainer causes. */
static tempr_status check_scorable(tempr_context *ctx, const tempr_model *model,
                                   const tempr_data *data, class_map *classes) {
    if (!is_classifier(model))
        return FAIL(ctx, TEMPR_NOT_APPLICABLE,
                    "the model's output, %s, is not one score for each class; "
                    "predict gives its values",
                    shape_text(&graph_output(&model->graph)->shape).text);
    if (!data->labels.values)
        return FAIL(ctx, TEMPR_NOT_APPLICABLE, NO_LABELS_MESSAGE);
    return map_classes(ctx, model, data, classes);
}

static tempr_status score_rows(tempr_context *ctx, evaluation *e) {
    class_order best = {0};
    TRY(engine_create(ctx, &ctx->scratch, &e->feed.model->graph, ENGINE_INFER, &e->engine));
    e->outputs = NULL;
    const bool few = e->classes.names.count == 2 ||
                     e->feed.data->count * e->classes.names.count <= MOST_KEPT_OUTPUTS;
    TRY(run_rows(ctx, &e->feed, e->engine, &e->predicted, few ? &e->outputs : NULL));
    e->correct = count_equal(e->predicted, e->classes.truth, e->feed.data->count);
    TRY(find_class_order(ctx, &e->classes, e->predicted, e->feed.data->count, &best));
    return check_class_order(ctx, &best, e->correct, e->feed.data->count);
}

tempr_status evaluate_feed(tempr_context *ctx, evaluation *e) {
    TRY(check_scorable(ctx, e->feed.model, e->feed.data, &e->classes));
    return score_rows(ctx, e);
}

tempr_status evaluate(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                      evaluation *e) {
    TRY(feed_open_scaled(ctx, model, data, (input_scaling){0}, &e->feed)); /* for the layout */
    TRY(check_scorable(ctx, model, data, &e->classes));
    TRY(feed_open(ctx, model, data, &e->feed));
    return score_rows(ctx, e);
}
