/* A float model does not say what range of pixels it wants, but its outputs can show a wrong
 * guess: another usual scaling is clearly more accurate, or as accurate without absurd logits. */
#include <float.h>

#include "base/statistics.h"
#include "infer/classify.h"

#define ROWS_TRIED 256
/* Between the highest and lowest logit. Trained classifiers stay far below this. */
#define ABSURD_SPREAD 150

typedef struct {
    const int32_t *truth;
    decision_rule rule;
    bool right[ROWS_TRIED], absurd[ROWS_TRIED];
    size_t correct, absurd_count;
} trial;

static void take_rows(void *job, chunk c) {
    trial *t = job;
    const engine *e = c.space->engine;
    const number_format format = e->graph->tensors[e->logits].format;
    for (size_t i = 0; i < (size_t)c.samples; i++) {
        bounds logits = {FLT_MAX, -FLT_MAX};
        for (size_t at = i * t->rule.outputs; at < (i + 1) * t->rule.outputs; at++) {
            const float logit = real_value(format, workspace_value(c.space, e->logits), at);
            logits = (bounds){MIN(logits.low, logit), MAX(logits.high, logit)};
        }
        t->absurd[c.first + i] = MAX(logits.high, 0) - MIN(logits.low, 0) > ABSURD_SPREAD;
        t->right[c.first + i] =
            decide(&t->rule, workspace_output(c.space), i) == t->truth[c.first + i];
    }
}

static tempr_status try_scaling(tempr_context *ctx, const evaluation *e, const tempr_data *sample,
                                const int32_t *truth, input_scaling scaling, trial *t) {
    feed f;
    *t = (trial){truth, decision_rule_of(e->engine->graph)};
    TRY(feed_open_scaled(ctx, e->feed.model, sample, scaling, &f));
    TRY(feed_run(ctx, &f, e->engine, NULL, take_rows, t));
    for (size_t row = 0; row < sample->count; row++) {
        t->correct += t->right[row];
        t->absurd_count += t->absurd[row];
    }
    return TEMPR_OK;
}

tempr_status check_pixel_scaling(tempr_context *ctx, const evaluation *e) {
    if (!e->feed.assumed || e->feed.data->type != TEMPR_UINT8)
        return TEMPR_OK;
    const tempr_model *model = e->feed.model;
    tempr_data sample;
    class_map classes;
    trial raw, unit, centred;
    size_t *support, majority = 0;
    TRY(data_sample(ctx, e->feed.data, ROWS_TRIED, &sample));
    TRY(map_classes(ctx, model, &sample, &classes));
    NEW(&ctx->scratch, support, classes.names.count);
    for (size_t row = 0; row < sample.count; row++) {
        support[classes.truth[row]]++;
        majority = MAX(majority, support[classes.truth[row]]);
    }
    TRY(try_scaling(ctx, e, &sample, classes.truth, (input_scaling){0}, &raw));
    TRY(try_scaling(ctx, e, &sample, classes.truth, (input_scaling){1 / 255.0}, &unit));
    TRY(try_scaling(ctx, e, &sample, classes.truth, (input_scaling){2 / 255.0, {&(double){1}, 1}},
                    &centred));
    const size_t count = sample.count;
    const trial *best = clearly_better(centred.correct, unit.correct, count) ? &centred : &unit;
    /* Adversarial rows score below guesswork, so beating the raw score is not enough. */
    const bool more_accurate = clearly_better(best->correct, MAX(raw.correct, majority), count);
    const bool saner = 2 * raw.absurd_count > count && 2 * best->absurd_count < count &&
                       !clearly_better(raw.correct, best->correct, count);
    if (!more_accurate && !saner)
        return TEMPR_OK;
    return FAIL(ctx, TEMPR_BAD_DATA,
                "the model seems to want scaled pixels: on raw ones it scores %.0f%%%s, and with "
                "%s it scores %.0f%%; "
                "give the scaling that it was trained with (--scale, --mean, --std), or --scale 1 "
                "for raw pixels",
                100.0 * (double)raw.correct / (double)count,
                saner ? " with absurdly large logits" : "",
                best == &unit ? "--scale 1/255" : "--scale 2/255 --mean 1",
                100.0 * (double)best->correct / (double)count);
}
