/* A float model does not say what range of pixels it wants, but its outputs can show a wrong
 * guess: another usual scaling is clearly more accurate, or as accurate without absurd logits. */
#include "base/statistics.h"
#include "infer/classify.h"

#define ROWS_TRIED 256
/* Between the highest and lowest logit. Trained classifiers stay far below this. */
#define ABSURD_SPREAD 150

typedef struct {
    const int32_t *truth; /* or NULL */
    decision_rule rule;
    bool right[ROWS_TRIED], absurd[ROWS_TRIED];
    size_t correct, absurd_count;
} trial;

static void take_rows(void *job, chunk c) {
    trial *t = job;
    const engine *e = c.space->engine;
    const number_format format = e->graph->tensors[e->logits].format;
    for (size_t i = 0; i < (size_t)c.samples; i++) {
        bounds logits = {0, 0};
        for (size_t at = i * t->rule.outputs; at < (i + 1) * t->rule.outputs; at++) {
            const float logit = real_value(format, workspace_value(c.space, e->logits), at);
            logits = (bounds){MIN(logits.low, logit), MAX(logits.high, logit)};
        }
        t->absurd[c.first + i] = logits.high - logits.low > ABSURD_SPREAD;
        t->right[c.first + i] =
            t->truth && decide(&t->rule, workspace_output(c.space), i) == t->truth[c.first + i];
    }
}

typedef struct {
    const tempr_model *model;
    tempr_data sample;
    class_map classes;
    engine *engine;
    size_t majority;
} trial_rows;

static tempr_status try_scaling(tempr_context *ctx, const trial_rows *b, input_scaling scaling,
                                trial *t) {
    feed f;
    *t = (trial){b->classes.truth, decision_rule_of(&b->model->graph)};
    TRY(feed_open_scaled(ctx, b->model, &b->sample, scaling, &f));
    TRY(feed_run(ctx, &f, b->engine, NULL, take_rows, t));
    for (size_t row = 0; row < b->sample.count; row++) {
        t->correct += t->right[row];
        t->absurd_count += t->absurd[row];
    }
    return TEMPR_OK;
}

static tempr_status choose_rows(tempr_context *ctx, const feed *f, trial_rows *b) {
    size_t *support;
    *b = (trial_rows){f->model};
    TRY(data_sample(ctx, f->data, ROWS_TRIED, &b->sample));
    /* Labels that do not fit the model are no evidence, and not this check's concern. */
    const tempr_status mapped = map_classes(ctx, f->model, &b->sample, &b->classes);
    TRY(mapped == TEMPR_BAD_DATA ? TEMPR_OK : mapped);
    NEW(&ctx->scratch, support, b->classes.names.count);
    for (size_t row = 0; b->classes.truth && row < b->sample.count; row++) {
        support[b->classes.truth[row]]++;
        b->majority = MAX(b->majority, support[b->classes.truth[row]]);
    }
    return engine_create(ctx, &ctx->scratch, &f->model->graph, ENGINE_INFER, &b->engine);
}

tempr_status check_pixel_scaling(tempr_context *ctx, const feed *f) {
    bounds seen;
    if (!f->assumed || !is_classifier(f->model))
        return TEMPR_OK;
    TRY(raw_span(ctx, f, &seen));
    if (f->data->type != TEMPR_UINT8 &&
        (f->data->shape.rank < 2 || seen.low < 0 || seen.high < 64 || seen.high > UINT8_MAX))
        return TEMPR_OK;
    trial_rows b;
    trial raw, unit, centred;
    TRY(choose_rows(ctx, f, &b));
    TRY(try_scaling(ctx, &b, (input_scaling){0}, &raw));
    TRY(try_scaling(ctx, &b, (input_scaling){1 / 255.0}, &unit));
    TRY(try_scaling(ctx, &b, (input_scaling){2 / 255.0, {&(double){1}, 1}}, &centred));
    const size_t count = b.sample.count;
    const trial *best = clearly_better(centred.correct, unit.correct, count) ? &centred : &unit;
    /* Adversarial rows score below guesswork, so beating the raw score is not enough. */
    const bool more_accurate = clearly_better(best->correct, MAX(raw.correct, b.majority), count);
    const bool saner = 2 * raw.absurd_count > count && 2 * best->absurd_count < count &&
                       !clearly_better(raw.correct, best->correct, count);
    if (!more_accurate && !saner)
        return TEMPR_OK;
    return FAIL(ctx, TEMPR_BAD_DATA,
                "the model seems to want scaled pixels: with %s, %s; give the scaling that it was "
                "trained with "
                "(--scale, --mean, --std), or --scale 1 for raw pixels",
                best == &unit ? "--scale 1/255" : "--scale 2/255 --mean 1",
                more_accurate ? "it is clearly more accurate"
                              : "its logits are no longer absurdly large");
}
