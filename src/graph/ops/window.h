/* The shape rule of convolution and pooling. */
#ifndef TEMPR_GRAPH_OPS_WINDOW_H
#define TEMPR_GRAPH_OPS_WINDOW_H

#include "graph/op.h"

/* Completes n->window from its size, stride, dilation and padding. `io` comes in as the input's
 * shape, [height][width][channels] or [width][channels], and leaves as the output's. */
tempr_status window_fit(tempr_context *ctx, node *n, int32_t out_channels, shape *io);

#endif
