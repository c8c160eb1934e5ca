/* Rewrites that keep a graph's function. */
#ifndef TEMPR_GRAPH_PASSES_H
#define TEMPR_GRAPH_PASSES_H

#include "graph/graph.h"

/* Folds constant gains, offsets, clamps and transposes into their neighbours, and removes nodes
 * that no output needs. It changes no bit of an int8 result. */
tempr_status graph_simplify(graph *g);

/* An exact copy into an empty graph, with every tensor at the same index. */
tempr_status graph_copy(graph *to, const graph *from);

/* Adds batch norm with fixed statistics, as a multiplication and an addition on the last axis.
 * `parameters` are the gain, offset, mean and variance. */
tempr_status graph_add_normalization(tempr_context *ctx, graph *g, int *value,
                                     const float *const parameters[4], float epsilon);

/* Copies the nodes of a graph with one input and output into `to`, reading `*value` and leaving
 * the output there. Dropout goes, batch norm takes its running statistics, and a dynamic-range
 * layer becomes its float twin. */
tempr_status graph_append_frozen(tempr_context *ctx, graph *to, const graph *from, int *value);
/* The same into an empty graph, which is then simplified. */
tempr_status graph_copy_frozen(tempr_context *ctx, graph *to, const graph *from);

#endif
