/* A graph that trains in place of a model's own. It has the same tensors at the same indices, but
 * each layer that trains has float weights, between a dequantiser and a quantiser if it was int8.
 * So it rounds and saturates where the model does, and every other operator runs as it ships. */
#ifndef TEMPR_TRAIN_TWIN_H
#define TEMPR_TRAIN_TWIN_H

#include "graph/op.h"

/* The first `frozen` layers with weights do not train. */
tempr_status twin_build(tempr_context *ctx, const graph *origin, size_t frozen, graph *twin);
/* Puts the twin's parameters into `copy`, a copy of its origin. Scales and zero points stay. */
void twin_write_back(const graph *twin, const graph *copy);
/* The real value of one step of a layer's int32 bias, or 0 if that is float. */
double bias_step(const graph *g, const node *n, int32_t channel);

#endif
