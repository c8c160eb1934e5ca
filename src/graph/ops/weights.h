/* What layers with weights share. */
#ifndef TEMPR_GRAPH_OPS_WEIGHTS_H
#define TEMPR_GRAPH_OPS_WEIGHTS_H

#include "graph/step.h"
#include "trt_dot.h"

/* The step fields of a trt_weights. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define WEIGHT_FIELDS(type, member)                                   \
    ARRAY_FIELD(type, member.real), ARRAY_FIELD(type, member.stored), \
        ARRAY_FIELD(type, member.scales)
// NOLINTEND(bugprone-macro-parentheses)

tempr_status check_weight_scales(tempr_context *ctx, const tensor *weights);
/* A copy with the output channel first, as devices take it. */
tempr_status weights_by_channel(arena *memory, const tensor *weights, step_array *array);
/* The same for float data. It fills two arrays. */
tempr_status device_weights(arena *memory, const tensor *weights, trt_weights *to,
                            step_array *arrays);

#endif
