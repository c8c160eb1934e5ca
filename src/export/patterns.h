/* A model's answers to the self-test's inputs, from the plain kernels. */
#ifndef TEMPR_EXPORT_PATTERNS_H
#define TEMPR_EXPORT_PATTERNS_H

#include "graph/model.h"
#include "trt_pattern.h"

/* A float input is low + level * step. Steps are powers of two, so that the product is exact. */
typedef struct {
    float *lows, *steps;
    size_t count;
} float_levels;

tempr_status choose_levels(tempr_context *ctx, const tempr_model *model, float_levels *levels);
/* Gives TRT_PATTERNS outputs, in the type that the outside sees. */
tempr_status run_patterns(tempr_context *ctx, const graph *g, const float_levels *levels,
                          char **outputs);

#endif
