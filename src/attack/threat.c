#include "attack/threat.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

/* So that 8/255 of 255 is 8, whichever way the division rounded. */
#define WHOLE_TOLERANCE 1e-6

static void fill_range(threat *t, const number_list *low, const number_list *high) {
    for (size_t i = 0; i < t->feed->size; i++) {
        t->low[i] = (float)low->items[i % low->count];
        t->high[i] = (float)high->items[i % high->count];
    }
}

static void set_range(threat *t, double low, double high) {
    fill_range(t, &(number_list){&low, 1}, &(number_list){&high, 1});
}

/* The raw values that reach the two ends of an int8 input. */
static void range_from_quantization(threat *t, number_format format) {
    const feed *f = t->feed;
    set_range(t, int8_span(format).low, int8_span(format).high);
    for (size_t i = 0; f->gain && i < f->size; i++) {
        t->low[i] = (t->low[i] - f->offset[i]) / f->gain[i];
        t->high[i] = (t->high[i] - f->offset[i]) / f->gain[i];
    }
}

/* Returns whether anything states a range. */
static bool settle_range(tempr_context *ctx, threat *t) {
    const feed *f = t->feed;
    const number_list *given = &ctx->options->range;
    const number_format format = first_int8_format(&f->model->graph);
    const tempr_type type = f->data->type;
    if (given->count) {
        set_range(t, given->items[0], given->items[1]);
    } else if (f->model->low.count && !f->quantized) {
        fill_range(t, &f->model->low, &f->model->high);
    } else if (f->quantized || type == TEMPR_UINT8 || f->data->from_pictures) {
        set_range(t, type_lowest(type), type_highest(type));
    } else if (format.type == TEMPR_INT8) {
        range_from_quantization(t, format);
    } else {
        set_range(t, -FLT_MAX, FLT_MAX);
        return false;
    }
    return true;
}

static tempr_status limit_to_type(tempr_context *ctx, threat *t) {
    const tempr_type type = t->feed->data->type;
    /* The largest int32 would round up, out of its type. */
    const double highest = type == TEMPR_INT32 ? INT32_MAX - 127 : type_highest(type);
    NEW(&ctx->scratch, t->floor, t->feed->size);
    NEW(&ctx->scratch, t->ceiling, t->feed->size);
    for (size_t i = 0; i < t->feed->size; i++) {
        t->floor[i] = (float)fmax(t->whole ? ceilf(t->low[i]) : t->low[i], type_lowest(type));
        t->ceiling[i] = (float)fmin(t->whole ? floorf(t->high[i]) : t->high[i], highest);
    }
    return TEMPR_OK;
}

tempr_status threat_with_budget(tempr_context *ctx, const threat *from, double budget, threat *t) {
    *t = *from;
    t->budget = budget;
    NEW(&ctx->scratch, t->radius, t->feed->size);
    for (size_t i = 0; i < t->feed->size; i++) {
        const double radius = budget * (t->budget_is_raw ? 1 : (double)t->high[i] - t->low[i]);
        t->radius[i] = (float)(t->whole ? floor(radius + WHOLE_TOLERANCE) : radius);
    }
    return TEMPR_OK;
}

static tempr_status start_threat(tempr_context *ctx, const feed *f, threat *t) {
    *t = (threat){f, .whole = type_is_integer(f->data->type)};
    NEW(&ctx->scratch, t->low, f->size);
    NEW(&ctx->scratch, t->high, f->size);
    return TEMPR_OK;
}

tempr_status threat_in_range(tempr_context *ctx, const feed *f, bounds range, double budget,
                             threat *t) {
    TRY(start_threat(ctx, f, t));
    set_range(t, range.low, range.high);
    TRY(limit_to_type(ctx, t));
    return threat_with_budget(ctx, t, budget, t);
}

tempr_status threat_from_options(tempr_context *ctx, const feed *f, threat *t) {
    const tempr_options *o = ctx->options;
    TRY(start_threat(ctx, f, t));
    t->budget_is_raw = !isnan(o->eps_raw);
    if (t->budget_is_raw && tempr_options_get(o, "eps"))
        return FAIL(ctx, TEMPR_BAD_OPTION, "give --eps or --eps-raw, not both");
    const bool has_range = settle_range(ctx, t);
    TRY(limit_to_type(ctx, t));
    if (!has_range && !t->budget_is_raw)
        return FAIL(
            ctx, TEMPR_NOT_APPLICABLE,
            "--eps is a fraction of the input's range, which this model does "
            "not state; give --range LOW,HIGH, or a budget in the data's units with --eps-raw");
    return threat_with_budget(ctx, t, t->budget_is_raw ? o->eps_raw : o->eps, t);
}

/* A value that is already outside the range may stay there, but goes no further. */
void threat_box(const threat *t, const float *restrict raw, float *restrict least,
                float *restrict most) {
    const float *low = t->floor, *high = t->ceiling, *radius = t->radius;
    /* Rounding a corner to float must not overstep the budget. Small integers are exact. */
    const float exact_below = t->whole ? 0x1p23f : 0;
    for (size_t i = 0, size = t->feed->size; i < size; i++) {
        const float reach = fabsf(raw[i]) + radius[i];
        const float inner = radius[i] - (reach < exact_below ? 0 : 2 * FLT_EPSILON * reach);
        least[i] = MIN(MAX(raw[i] - inner, low[i]), raw[i]);
        most[i] = MAX(MIN(raw[i] + inner, high[i]), raw[i]);
    }
}

tempr_status threat_can_act(tempr_context *ctx, const threat *t, bool *can) {
    const feed *f = t->feed;
    const size_t size = f->size, bytes = tensor_bytes(graph_input(&f->model->graph));
    float *raw;
    NEW(&ctx->scratch, raw, 7 * size);
    float *least = raw + size, *most = least + size, *first = most + size, *second = first + size;
    *can = false;
    for (size_t row = 0; !*can && row < f->data->count; row++) {
        feed_raw(f, row, raw, second + size);
        threat_box(t, raw, least, most);
        feed_encode(f, least, first, second + size);
        feed_encode(f, most, second, second + size);
        *can = memcmp(first, second, bytes) != 0;
    }
    return TEMPR_OK;
}

short_text budget_text(const threat *t) {
    const double levels = t->budget * 255;
    const bool in_levels = !t->budget_is_raw && fabs(8 * levels - round(8 * levels)) < 1e-4;
    short_text out;
    snprintf(out.text, sizeof out.text, in_levels && t->budget > 0 ? "%.5g/255" : "%.4g",
             in_levels ? levels : t->budget);
    return out;
}
