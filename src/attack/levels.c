#include "attack/levels.h"

#include <math.h>

#include "attack/region.h"

#define MOST_COARSE_LEVELS 40
/* Where nothing states a range. */
#define BUDGETS_IN_A_RANGE 8
/* Of a step: how far past a threshold is safely on its other side. */
#define CLEARANCE 3e-4f

static void keep_if_coarser(input_levels *levels, size_t size, const float *gain,
                            const float *offset, float scale) {
    for (size_t i = 0; i < size; i++)
        if (isnormal(gain[i]) && scale / fabsf(gain[i]) > 1.01f * levels->step[i]) {
            levels->step[i] = scale / fabsf(gain[i]);
            levels->anchor[i] = -offset[i] / gain[i];
        }
}

/* Follows a gain or an offset. After a transpose, only one that is the same everywhere. */
static bool follow_constant(const graph *g, const node *n, bool moved, float *gain, float *offset) {
    const tensor *constant = input_of(g, n, 1), *in = input_of(g, n, 0);
    const size_t size = tensor_size(in), count = tensor_size(constant);
    if (!constant->data || tensor_size(output_of(g, n)) != size || (moved && count > 1))
        return false;
    const bool leading = shape_last(&constant->shape) == 1;
    for (size_t i = 0; i < size; i++) {
        const float value =
            real_value(constant->format, constant->data, leading ? i / (size / count) : i % count);
        const float factor = n->op == &op_mul ? value : n->op == &op_div ? 1 / value : 1;
        gain[i] *= factor;
        offset[i] = offset[i] * factor + (n->op == &op_add ? value : n->op == &op_sub ? -value : 0);
    }
    return true;
}

static double span_of(const threat *t, size_t i) {
    return t->has_range ? (double)t->high[i] - t->low[i] : BUDGETS_IN_A_RANGE * t->radius[i];
}

/* A comparison is a quantiser with two levels, each as wide as the range. */
static void keep_threshold(const threat *t, const float *gain, const float *offset,
                           input_levels *levels) {
    for (size_t i = 0; i < t->feed->size; i++)
        if (isnormal(gain[i]) && span_of(t, i) > 0) {
            levels->step[i] = (float)span_of(t, i);
            levels->anchor[i] = -offset[i] / gain[i] - copysignf(levels->step[i] / 2, gain[i]);
        }
}

/* Walks from the input for as long as each value stays a linear function of one raw value. */
static void follow_front(const threat *t, float *gain, float *offset, input_levels *levels) {
    const feed *f = t->feed;
    const graph *g = &f->model->graph;
    bool moved = false;
    for (int value = g->inputs.items[0];;) {
        if (is_int8(&g->tensors[value]))
            keep_if_coarser(levels, f->size, gain, offset, g->tensors[value].format.scale);
        const node *n = graph_only_reader(g, value);
        if (!n)
            return;
        if (n->op == &op_round || n->op == &op_floor) {
            for (size_t i = 0; n->op == &op_floor && i < f->size; i++)
                offset[i] -= 0.5f;
            keep_if_coarser(levels, f->size, gain, offset, 1);
        }
        if (n->op == &op_step) {
            keep_threshold(t, gain, offset, levels);
            levels->comparison = n;
        }
        const bool arithmetic =
            n->op == &op_add || n->op == &op_sub || n->op == &op_mul || n->op == &op_div;
        if (arithmetic ? !follow_constant(g, n, moved, gain, offset)
                       : !(n->op->is_view || n->op->converts || n->op == &op_transpose ||
                           n->op == &op_clip))
            return;
        moved |= n->op == &op_transpose;
        value = n->output;
    }
}

tempr_status levels_find(tempr_context *ctx, const threat *t, input_levels *levels) {
    const feed *f = t->feed;
    const number_format format = graph_input(&f->model->graph)->format;
    float *gain;
    *levels = (input_levels){0};
    NEW(&ctx->scratch, levels->step, 4 * f->size);
    levels->anchor = levels->step + f->size;
    gain = levels->anchor + f->size;
    float *offset = gain + f->size;
    for (size_t i = 0; i < f->size; i++) {
        levels->step[i] = t->whole[i];
        gain[i] = f->quantized ? format.scale : f->gain ? f->gain[i] : 1;
        offset[i] = f->quantized ? -format.scale * (float)format.zero : f->gain ? f->offset[i] : 0;
    }
    follow_front(t, gain, offset, levels);
    for (size_t i = 0; i < f->size; i++)
        levels->coarse |=
            levels->step[i] > t->whole[i] && span_of(t, i) < MOST_COARSE_LEVELS * levels->step[i];
    return TEMPR_OK;
}

static void forward_wrapped(const layer *l, const layer_io *io) {
    const layer *wrapped = l->state;
    wrapped->forward(wrapped, io);
}

tempr_status levels_pass_gradient(arena *memory, const input_levels *levels, engine *e) {
    static const op straight_through = {"step", .backward = pass_gradient};
    node *stand_in;
    void *wrapped;
    if (!levels->comparison)
        return TEMPR_OK;
    layer *l = &e->stages[levels->comparison - e->graph->nodes].layer;
    ALLOCATE(wrapped, arena_copy(memory, l, sizeof *l));
    ALLOCATE(stand_in, arena_copy(memory, l->node, sizeof *stand_in));
    stand_in->op = &straight_through;
    l->node = stand_in, l->state = wrapped, l->forward = forward_wrapped;
    return TEMPR_OK;
}

float level_of(const input_levels *levels, size_t i, float raw) {
    return levels->step[i] ? rintf((raw - levels->anchor[i]) / levels->step[i]) : raw;
}

float level_entry(const input_levels *levels, const threat *t, size_t i, float origin,
                  float level) {
    const float home = level_of(levels, i, origin), side = level > home ? 1 : -1;
    if (level == home)
        return origin;
    const float edge = levels->anchor[i] + (level - side * (0.5f - CLEARANCE)) * levels->step[i];
    return t->whole[i] ? origin + side * ceilf(side * (edge - origin)) : edge;
}

tempr_status budget_can_act(tempr_context *ctx, const threat *t, float share, bool *can) {
    const feed *f = t->feed;
    input_levels levels;
    float *memory;
    region r;
    TRY(levels_find(ctx, t, &levels));
    NEW(&ctx->scratch, memory, (REGION_ARRAYS + 2) * ROUND_UP(f->size, MAX_LANES));
    region_init(&r, t, memory + 2 * f->size);
    *can = false;
    for (size_t row = 0; !*can && row < f->data->count; row++) {
        feed_raw(f, row, r.origin, memory);
        region_open(&r, share);
        for (size_t i = 0; i < f->size; i++)
            *can |= level_of(&levels, i, r.least[i]) != level_of(&levels, i, r.most[i]);
    }
    return TEMPR_OK;
}
