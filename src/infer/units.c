/* Refuses data whose values are plainly not in the units that the model or the user states. A score
 * on clipped data, or an attack with a budget from the wrong range, would say nothing true. */
#include <math.h>

#include "infer/feed.h"

#define ROWS_CHECKED 64
/* Values that are a whole span outside a range, as a share of all. */
#define MOST_STRAYS 0.02

typedef struct {
    bounds seen;
    double strays;
} survey;

static tempr_status take_survey(tempr_context *ctx, const feed *f, bool scaled, bounds expected,
                                survey *s) {
    const size_t rows = MIN(f->data->count, ROWS_CHECKED);
    const float span = expected.high - expected.low;
    size_t strays = 0;
    float *raw;
    NEW(&ctx->scratch, raw, 3 * f->size);
    s->seen = (bounds){INFINITY, -INFINITY};
    for (size_t row = 0; row < rows; row++) {
        feed_raw(f, row * f->data->count / rows, raw, raw + f->size);
        for (size_t i = 0; i < f->size; i++) {
            const float value = scaled && f->gain ? raw[i] * f->gain[i] + f->offset[i] : raw[i];
            strays += value < expected.low - span || value > expected.high + span;
            s->seen = (bounds){MIN(s->seen.low, value), MAX(s->seen.high, value)};
        }
    }
    s->strays = (double)strays / (double)(rows * f->size);
    return TEMPR_OK;
}

tempr_status raw_span(tempr_context *ctx, const feed *f, bounds *seen) {
    survey s;
    TRY(take_survey(ctx, f, false, (bounds){0, 0}, &s));
    *seen = s.seen;
    return TEMPR_OK;
}

static tempr_status check_within(tempr_context *ctx, const feed *f, bool scaled, bounds expected,
                                 const char *whose, const char *remedy) {
    survey s;
    TRY(take_survey(ctx, f, scaled, expected, &s));
    const bool takes_pixels = expected.low > -5 && expected.high > 200 && expected.high < 260;
    const bool shrunk = takes_pixels && ((scaled && f->gain) || !type_is_integer(f->data->type)) &&
                        s.seen.high > s.seen.low && s.seen.high <= 1 && s.seen.low >= -1 &&
                        graph_input(&f->model->graph)->shape.rank > 1;
    if (!shrunk && s.strays <= MOST_STRAYS)
        return TEMPR_OK;
    return FAIL(ctx, TEMPR_BAD_DATA, "the %sdata spans %g to %g, but %s %g to %g; %s",
                scaled && f->gain ? "scaled " : "", s.seen.low, s.seen.high, whose, expected.low,
                expected.high, remedy);
}

tempr_status check_units(tempr_context *ctx, const feed *f) {
    const tempr_model *model = f->model;
    const number_list *given = &ctx->options->range;
    const number_format format = first_int8_format(&model->graph);
    const char *remedy = model->takes_raw ? "give it in the units that the model was trained on"
                                          : "map one to the other with --scale, --mean and --std";
    bounds stored = {INFINITY, -INFINITY};
    for (size_t i = 0; i < model->low.count; i++)
        stored = (bounds){MIN(stored.low, (float)model->low.items[i]),
                          MAX(stored.high, (float)model->high.items[i])};
    TRY(check_range_option(ctx));
    if (given->count)
        TRY(check_within(ctx, f, false, (bounds){(float)given->items[0], (float)given->items[1]},
                         "--range is", "it is in the data's own units, before any --scale"));
    else if (model->low.count && !f->quantized)
        TRY(check_within(ctx, f, false, stored, "the model was made for",
                         model->takes_raw ? remedy : "give it in those units"));
    if (format.type != TEMPR_INT8 || f->quantized)
        return TEMPR_OK;
    return check_within(ctx, f, true, int8_span(format), "the model's input spans", remedy);
}
