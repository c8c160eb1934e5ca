/* Where a detector starts to alarm, from normal rows that it has not learned from. */
#include "infer/metrics.h"
#include "train/course.h"
#include "train/twin.h"

/* In logits. */
#define FARTHEST_SHIFT 256.0
#define SHIFT_PRECISION 1e-3

double false_alarm_limit(const tempr_context *ctx, const tempr_model *model) {
    const double given = ctx->options->false_alarms;
    return !isnan(given)                 ? given
           : model->false_alarms         ? model->false_alarms
           : model->task == TASK_ANOMALY ? USUAL_FALSE_ALARMS
                                         : NAN;
}

/* So many that a new normal row, which is as likely to rank anywhere among these, alarms with at
 * most that chance. */
static size_t alarms_allowed(size_t rows, double false_alarms) {
    return MAX((size_t)(false_alarms * (double)(rows + 1)), 1) - 1;
}

double threshold_above(float *scores, size_t count, double false_alarms) {
    sort_falling(scores, count);
    return scores[alarms_allowed(count, false_alarms)];
}

typedef struct {
    tempr_model *model;
    const node *last;
    int32_t normal, channel;
    double bias; /* as trained, in stored units */
    tempr_data normal_rows;
} shifting;

/* A greater shift favours the normal class. */
static void set_shift(const shifting *s, double shift) {
    const graph *g = &s->model->graph;
    const tensor *bias = input_of(g, s->last, 2);
    const double step = bias_step(g, s->last, s->channel);
    shift = tensor_size(bias) == 1 && s->normal == 0 ? -shift : shift;
    element_set(bias->data, bias->format.type, (size_t)s->channel,
                step ? CLAMP(rint(s->bias + shift / step), -0x1p30, 0x1p30) : s->bias + shift);
}

static tempr_status count_alarms(tempr_context *ctx, const shifting *s, double shift,
                                 size_t *alarms) {
    const outer_scope outer = scope_enter(ctx, true);
    evaluation e = {0};
    set_shift(s, shift);
    const tempr_status status = evaluate(ctx, s->model, &s->normal_rows, &e);
    *alarms = s->normal_rows.count - e.correct;
    return scope_leave(ctx, outer, status);
}

/* The model is run at each trial, so rounding and ties count as they will on the device. */
static tempr_status search_shift(tempr_context *ctx, const shifting *s, size_t allowed,
                                 size_t *alarms) {
    double low = -FARTHEST_SHIFT, high = FARTHEST_SHIFT;
    while (high - low > SHIFT_PRECISION) {
        const double middle = (low + high) / 2;
        TRY(count_alarms(ctx, s, middle, alarms));
        *(*alarms <= allowed ? &high : &low) = middle;
    }
    return count_alarms(ctx, s, high, alarms);
}

static tempr_status pick_normal_rows(tempr_context *ctx, const tempr_data *validation,
                                     shifting *s) {
    class_map classes;
    TRY(map_classes(ctx, s->model, validation, &classes));
    TRY(find_normal(ctx, s->model, &classes.names, &s->normal));
    TRY(data_pick_where(&ctx->scratch, validation, classes.truth, s->normal, &s->normal_rows));
    if (!s->normal_rows.count)
        return FAIL(ctx, TEMPR_BAD_DATA,
                    "--false-alarms: no validation row is normal; raise --validation");
    return TEMPR_OK;
}

static tempr_status shift_classifier(tempr_context *ctx, const tempr_data *validation,
                                     tempr_model *model, size_t *rows, size_t *alarms) {
    shifting s = {model, last_weighted_layer(&model->graph)};
    TRY(pick_normal_rows(ctx, validation, &s));
    const tensor *bias = input_of(&model->graph, s.last, 2);
    s.channel = tensor_size(bias) == 1 ? 0 : s.normal;
    s.bias = element_get(bias->data, bias->format.type, (size_t)s.channel);
    *rows = s.normal_rows.count;
    return search_shift(ctx, &s, alarms_allowed(*rows, model->false_alarms), alarms);
}

tempr_status settle_threshold(tempr_context *ctx, const tempr_data *validation, tempr_model *model,
                              tempr_result *r) {
    const double limit = false_alarm_limit(ctx, model);
    size_t rows = validation->count, alarms = 0;
    if (isnan(limit))
        return TEMPR_OK;
    model->false_alarms = limit;
    if (model->task == TASK_ANOMALY)
        alarms = alarms_allowed(rows, limit);
    else
        TRY(shift_classifier(ctx, validation, model, &rows, &alarms));
    json_t *fields = result_set(r, r->root, "threshold",
                                json_pack("{sf sI sI}", "false_alarms", limit, "normal_rows",
                                          (json_int_t)rows, "alarms", (json_int_t)alarms));
    if (model->task == TASK_ANOMALY)
        result_set(r, fields, "score", json_real(model->threshold));
    result_finding(
        r, FINDING_NOTE,
        "The threshold is set for %g%% false alarms: %zu of %s normal validation rows pass it.",
        100 * limit, alarms, with_commas(rows).text);
    if (limit * (double)(rows + 1) < 1)
        result_finding(
            r, FINDING_WARNING,
            "That takes %s normal validation rows. With so few, expect about %.1f%% false alarms.",
            with_commas((size_t)ceil(1 / limit) - 1).text, 100 / (double)(rows + 1));
    return TEMPR_OK;
}
