/* Layers that are made of other operators, for importers. Each replaces `*value` by its result, and
 * so gets its gradient, quantisation and export from its parts. */
#ifndef TEMPR_GRAPH_COMPOSE_H
#define TEMPR_GRAPH_COMPOSE_H

#include "graph/op.h"

typedef struct {
    tempr_context *ctx;
    graph *graph;
    int *value;
} composer;

static inline composer composer_on(composer c, int *value) {
    return (composer){c.ctx, c.graph, value};
}

static inline tensor composed(composer c) {
    return c.graph->tensors[*c.value];
}

/* These keep the number format, and take `*value` as their first input. */
tempr_status compose_node(composer c, node n);
tempr_status compose_binary(composer c, const op *kind, int other);
tempr_status compose_scalar(composer c, const op *kind, float constant);
tempr_status compose_clip(composer c, bounds clamp);
/* Adds nothing for TRT_UNROUNDED. */
tempr_status compose_dynamic_round(composer c, int32_t kind, int32_t run);

/* Joins any number of parts. It does not read `*value`. */
tempr_status compose_concat(composer c, const int *parts, size_t count, int axis);
tempr_status compose_gather(composer c, int axis, const int32_t *indices, int32_t count);

/* As Python's start:end:step. */
typedef struct {
    int32_t start, end, step;
} slice;

/* Brings the ends into range, and returns how many positions are left. The step is not zero. */
int32_t slice_settle(slice *s, int32_t length);
tempr_status compose_slice(composer c, int axis, slice s);

/* Output position i reads the input at i * step + offset. */
typedef struct {
    int32_t length;
    double step, offset;
    enum { RESIZE_LINEAR, RESIZE_FLOOR, RESIZE_CEIL, RESIZE_TIES_DOWN, RESIZE_TIES_UP } mode;
} resizing;

tempr_status compose_resize(composer c, int axis, resizing r);
tempr_status compose_tile(composer c, int axis, int32_t times);
/* Moves blocks of pixels into channels, or `outwards` from them. A channel's pixels are together
 * when `by_channel`, and else a pixel's channels. */
tempr_status compose_blocks(composer c, int32_t size, bool outwards, bool by_channel);

/* A mirror stands on the last position, or just past it. */
typedef enum { EDGE_REPEAT, EDGE_MIRROR, EDGE_MIRROR_PAST, EDGE_WRAP } edge_rule;

/* A negative amount crops, before any padding. */
tempr_status compose_edge_pad(composer c, int axis, int32_t before, int32_t after, edge_rule rule);
/* `pad` has its amounts. Only floats can take a `fill` other than zero. */
tempr_status compose_pad(composer c, node pad, number_format format, float fill);

/* `conv` has its input, weights (not yet flipped), bias, groups and window. The window's pads are
 * cropped from the top and left of the full result, and out_h and out_w say how much is kept. */
tempr_status compose_transposed_conv(composer c, node conv, number_format format);

/* As NumPy's matmul, for operands of at least two axes. */
tempr_status compose_matmul(composer c, int other, number_format format);

/* compose_math.c: these take floats. */

typedef enum {
    REDUCE_MEAN,
    REDUCE_SUM,
    REDUCE_MIN,
    REDUCE_L1,
    REDUCE_L2,
    REDUCE_SQUARES
} reduction;

tempr_status compose_hard_sigmoid(composer c, float alpha, float beta);
tempr_status compose_gelu(composer c, bool with_tanh);
tempr_status compose_ceiling(composer c);
/* Dropout that stays on at inference. */
tempr_status compose_dropout(composer c, float rate);
/* 1 - x */
tempr_status compose_complement(composer c);

/* The outcomes of a comparison, as bits. */
enum { WHEN_LESS = 1, WHEN_EQUAL = 2, WHEN_GREATER = 4 };

static inline bool comparison_holds(unsigned outcomes, double a, double b) {
    return outcomes & (a < b ? WHEN_LESS : a > b ? WHEN_GREATER : a == b ? WHEN_EQUAL : 0);
}

/* 1 where the value compares with `other` in one of those ways, and else 0. */
tempr_status compose_comparison(composer c, unsigned outcomes, int other);
tempr_status compose_nonzero(composer c);
/* The value is such a 1 or 0. */
tempr_status compose_select(composer c, int if_one, int if_zero);
tempr_status compose_power(composer c, float exponent);
/* Over the axes whose bits are set, which stay with length one. */
tempr_status compose_reduce(composer c, reduction kind, unsigned axes);
/* Divides by that reduction, or by `least` if it is smaller. */
tempr_status compose_unit_length(composer c, reduction kind, unsigned axes, float least);
tempr_status compose_standardize(composer c, unsigned axes, float epsilon);

/* recurrent/compose.c */

/* Tensors of one row. -1 stands for zeros going in, and for nothing coming out. */
typedef struct {
    int hidden, cell;
} recurrent_state;

/* `n` has its weights, bias and recurrence. `state` goes from the first state to the last. */
tempr_status compose_recurrent(composer c, node n, number_format format, recurrent_state *state);
/* `body` is step number `step` of a loop. Its inputs are the whole sequence and the states; its
 * outputs are those states, and any values that the loop collects. Adds the recurrent layer that
 * gives the same numbers, or refuses. `states` go from their first values to their last. */
tempr_status compose_loop(composer c, graph *body, int32_t step, int *states);

/* compose_notices.c */

typedef enum { NOTICE_ARG_MAX, NOTICE_HALVES, NOTICE_UNROLLED, NOTICE_WHOLE } import_notice;

tempr_status add_notice(graph *g, import_notice which);
/* Lets the scores stand for a final ArgMax along `axis`, if that picks one class. */
tempr_status drop_arg_max(composer c, int axis);
tempr_status refuse_integers(tempr_context *ctx);
tempr_status refuse_loop(tempr_context *ctx);
/* Passes on the `status` of unrolling a step into `g`, with what the user can do about it.
 * `too_large` says that the importer has met a limit of its own. */
tempr_status explain_unrolling(tempr_context *ctx, const graph *g, tempr_status status,
                               int32_t step, bool too_large);

#endif
