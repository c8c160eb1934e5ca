#include "attack/threat.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

#define ARRAYS_OF(t) \
    { &(t)->low, &(t)->high, &(t)->floor, &(t)->ceiling, &(t)->whole, &(t)->logged, &(t)->radius }

float exact_signed_log(float value) {
    return (float)copysign(log1p(fabs((double)value)), value);
}

float exact_signed_exp(float value) {
    return (float)copysign(fmin(expm1(fabs((double)value)), FLT_MAX), value);
}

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

static void settle_range(tempr_context *ctx, threat *t) {
    const feed *f = t->feed;
    const number_list *given = &ctx->options->range;
    const number_format format = first_int8_format(&f->model->graph);
    const tempr_type type = f->data->type;
    if (given->count)
        set_range(t, given->items[0], given->items[1]);
    else if (f->model->low.count && !f->quantized)
        fill_range(t, &f->model->low, &f->model->high);
    else if (f->quantized || type == TEMPR_UINT8 || f->data->from_pictures)
        set_range(t, type_lowest(type), type_highest(type));
    else if (format.type == TEMPR_INT8)
        range_from_quantization(t, format);
    else
        set_range(t, -FLT_MAX, FLT_MAX);
}

static bool is_bounded(const threat *t, size_t i) {
    return t->low[i] > -FLT_MAX && t->high[i] < FLT_MAX;
}

/* A flag or a category is clipped in any case. */
static void limit_to_type(threat *t, bool clips) {
    const tempr_type type = t->feed->data->type;
    /* The largest int32 would round up, out of its type. */
    const double highest = type == TEMPR_INT32 ? INT32_MAX - 127 : type_highest(type);
    t->has_range = true;
    for (size_t i = 0; i < t->feed->size; i++) {
        const bool is_free = !clips && !(t->whole[i] && t->high[i] - t->low[i] <= 1);
        const float low = is_free ? -FLT_MAX : t->low[i], high = is_free ? FLT_MAX : t->high[i];
        t->floor[i] = (float)fmax(t->whole[i] ? ceilf(low) : low, type_lowest(type));
        t->ceiling[i] = (float)fmin(t->whole[i] ? floorf(high) : high, highest);
        t->has_range &= is_bounded(t, i);
    }
}

static void threat_finish(threat *t) {
    t->all_whole = true, t->any_logged = false;
    for (size_t i = 0; i < t->feed->size; i++) {
        t->per_radius[i] = isnormal(t->radius[i]) ? 1 / t->radius[i] : 0;
        t->all_whole &= t->whole[i] && !t->logged[i];
        t->any_logged |= t->logged[i] != 0;
    }
}

static tempr_status allocate_arrays(tempr_context *ctx, threat *t) {
    float **arrays[] = ARRAYS_OF(t);
    const size_t stride = ROUND_UP(t->feed->size, MAX_LANES);
    NEW(&ctx->scratch, t->per_radius, (COUNT_OF(arrays) + 1) * stride);
    for (size_t a = 0; a < COUNT_OF(arrays); a++)
        *arrays[a] = t->per_radius + (a + 1) * stride;
    return TEMPR_OK;
}

static tempr_status start_threat(tempr_context *ctx, const feed *f, threat *t) {
    *t = (threat){f};
    TRY(allocate_arrays(ctx, t));
    for (size_t i = 0; i < f->size; i++)
        t->whole[i] = type_is_integer(f->data->type);
    return TEMPR_OK;
}

tempr_status threat_in_range(tempr_context *ctx, const feed *f, bounds range, double budget,
                             threat *t) {
    TRY(start_threat(ctx, f, t));
    set_range(t, range.low, range.high);
    limit_to_type(t, true);
    t->budget = budget;
    for (size_t i = 0; i < f->size; i++)
        t->radius[i] = (float)(budget * ((double)range.high - range.low));
    threat_finish(t);
    return TEMPR_OK;
}

tempr_status threat_without_budget(tempr_context *ctx, const feed *f, threat *t) {
    TRY(start_threat(ctx, f, t));
    settle_range(ctx, t);
    TRY(constrain_columns(ctx, t));
    limit_to_type(t, !ctx->options->no_clip);
    threat_finish(t);
    return TEMPR_OK;
}

static tempr_status set_radius(tempr_context *ctx, threat *t, size_t i, double budget) {
    const double span = t->logged[i]
                            ? (double)exact_signed_log(t->high[i]) - exact_signed_log(t->low[i])
                            : (double)t->high[i] - t->low[i];
    if (!t->budget_is_raw && !t->l2 && budget > 1)
        return FAIL(ctx, TEMPR_BAD_OPTION,
                    "a budget of %g is above the greatest value, 1, which is the whole range; "
                    "8/255 is eight grey levels, and --eps-raw takes the data's units",
                    budget);
    if (!t->budget_is_raw && budget > 0 && !is_bounded(t, i))
        return FAIL(ctx, TEMPR_NOT_APPLICABLE,
                    "--eps is a fraction of the input's range, which this model does not state; "
                    "give --range LOW,HIGH or --bounds for every column, or a budget in the "
                    "data's units with --eps-raw");
    t->logged[i] *= !t->budget_is_raw;
    t->radius[i] = (float)fmin(budget * (t->budget_is_raw ? 1 : span), FLT_MAX / 4);
    return TEMPR_OK;
}

tempr_status threat_from_options(tempr_context *ctx, const feed *f, threat *t) {
    const tempr_options *o = ctx->options;
    double *budgets, largest = 0;
    if (!isnan(o->eps_raw) && tempr_options_get(o, "eps"))
        return FAIL(ctx, TEMPR_BAD_OPTION, "give --eps or --eps-raw, not both");
    TRY(threat_without_budget(ctx, f, t));
    t->l2 = strcmp(o->norm, "l2") == 0;
    if (t->l2 && isnan(o->eps_raw) && !tempr_options_get(o, "eps"))
        return FAIL(ctx, TEMPR_BAD_OPTION,
                    "--norm l2 needs a budget of its own, such as --eps 0.5; the default is for "
                    "L-infinity");
    t->budget_is_raw = !isnan(o->eps_raw);
    t->budget = t->budget_is_raw ? o->eps_raw : o->eps;
    NEW(&ctx->scratch, budgets, f->size);
    TRY(budget_columns(ctx, t, budgets));
    for (size_t i = 0; i < f->size; i++) {
        TRY(set_radius(ctx, t, i, budgets[i]));
        largest = MAX(largest, budgets[i]);
    }
    t->budget = t->budget ? t->budget : largest;
    /* A change of category moves two inputs, and costs as much as one moving by its range. */
    for (const one_hot_group *g = t->groups; t->l2 && g && g < t->groups + t->group_count; g++)
        for (size_t i = g->first; i < g->first + g->count; i++)
            t->radius[i] *= sqrtf(2) * (1 + 20 * BUDGET_TOLERANCE);
    threat_finish(t);
    return TEMPR_OK;
}

/* For each input of the model, the position of its value in a stored sample. */
static tempr_status stored_positions(tempr_context *ctx, const feed *f, int32_t **positions) {
    int32_t *plain;
    NEW(&ctx->scratch, plain, 2 * f->size);
    for (size_t i = 0; i < f->size; i++)
        plain[i] = (int32_t)i;
    *positions = f->reorders ? plain + f->size : plain;
    if (f->reorders)
        permute_array(*positions, plain, &f->data_axes, f->order, sizeof *plain);
    return TEMPR_OK;
}

tempr_status threat_for_feed(tempr_context *ctx, const threat *from, const feed *f, threat *t) {
    threat source = *from;
    int32_t *theirs, *ours;
    float *stored;
    *t = *from;
    t->feed = f;
    TRY(allocate_arrays(ctx, t));
    TRY(stored_positions(ctx, from->feed, &theirs));
    TRY(stored_positions(ctx, f, &ours));
    NEW(&ctx->scratch, stored, f->size);
    float **sources[] = ARRAYS_OF(&source), **copies[] = ARRAYS_OF(t);
    for (size_t a = 0; a < COUNT_OF(copies); a++) {
        for (size_t i = 0; i < f->size; i++)
            stored[theirs[i]] = (*sources[a])[i];
        for (size_t i = 0; i < f->size; i++)
            (*copies[a])[i] = stored[ours[i]];
    }
    threat_finish(t);
    return TEMPR_OK;
}

tempr_status threat_slopes(tempr_context *ctx, const threat *t, float **slopes) {
    const feed *f = t->feed;
    const float step = graph_input(&f->model->graph)->format.scale;
    NEW(&ctx->scratch, *slopes, f->size);
    for (size_t i = 0; i < f->size; i++)
        (*slopes)[i] = t->radius[i] * (f->quantized ? step : f->gain ? f->gain[i] : 1);
    return TEMPR_OK;
}

short_text budget_text(const threat *t, double share) {
    const double budget = t->budget * share, levels = budget * 255;
    const bool in_levels = !t->budget_is_raw && levels > 0.1 && (!t->l2 || t->budget < 0.1) &&
                           t->feed->data->shape.rank > 1 &&
                           fabs(8 * levels - round(8 * levels)) < 1e-3 &&
                           fabs(t->budget * 255 - round(t->budget * 255)) < 1e-4 && t->budget != 1;
    short_text out;
    snprintf(out.text, sizeof out.text, in_levels ? "%.5g/255" : "%.4g",
             in_levels ? levels : budget);
    return out;
}
