/* Int8 convolution and dense layers, as the kernels in runtime/ take them. */
#ifndef TEMPR_GRAPH_DEVICE_LINEAR_H
#define TEMPR_GRAPH_DEVICE_LINEAR_H

#include "graph/step.h"
#include "trt_outputs.h"

/* The step fields of a member `trt_outputs outputs`. */
#define OUTPUTS_FIELDS(type)                                                       \
    ARRAY_FIELD(type, outputs.bias), ARRAY_FIELD(type, outputs.multipliers),       \
        ARRAY_FIELD(type, outputs.shifts), ARRAY_FIELD(type, outputs.real_scales), \
        FIELD(type, INTEGERS, outputs.step), FIELD(type, INTEGERS, outputs.proof), \
        FIELD(type, INTEGERS, outputs.zero), FIELD(type, INTEGERS, outputs.low),   \
        FIELD(type, INTEGERS, outputs.high)

/* With a scale for each channel. */
tempr_status device_outputs(arena *memory, const graph *g, const node *n, trt_outputs *outputs);
/* Keeps just one scale if they are all alike. */
void share_equal_scales(trt_outputs *outputs, size_t channels);
/* Fills three arrays. */
void list_output_arrays(const trt_outputs *outputs, size_t channels, step_array *arrays);

tempr_status lower_tuned_linear(arena *memory, const graph *g, const node *n, step_list *steps);

#endif
