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
/* Pads by mirroring about the edge, or by repeating it. */
tempr_status compose_edge_pad(composer c, int axis, int32_t before, int32_t after, bool mirrors);

/* `conv` has its input, weights (not yet flipped), bias, groups and window. The window's pads are
 * cropped from the top and left of the full result, and out_h and out_w say how much is kept. */
tempr_status compose_transposed_conv(composer c, node conv, number_format format);

/* These take floats. */
tempr_status compose_prelu(composer c, int slopes);
tempr_status compose_hard_sigmoid(composer c, float alpha, float beta);
tempr_status compose_gelu(composer c, bool with_tanh);

#endif
