#include "graph/conv/conv.h"
#include "graph/device/linear.h"

tempr_status device_outputs(arena *memory, const graph *g, const node *n, trt_outputs *outputs) {
    const size_t channels = (size_t)n->window.out_c;
    const bounds clamp = stored_bounds(g, n);
    output_scales scales;
    int32_t *multipliers;
    int8_t *shifts;
    TRY(conv_output_scales(memory, g, n, &scales));
    *outputs = (trt_outputs){input_of(g, n, 2)->data,
                             .real_scales = scales.real,
                             .step = 1,
                             .zero = output_of(g, n)->format.zero,
                             (int32_t)clamp.low,
                             (int32_t)clamp.high};
    if (!scales.fixed)
        return TEMPR_OK;
    NEW(memory, multipliers, channels);
    NEW(memory, shifts, channels);
    for (size_t c = 0; c < channels; c++) {
        multipliers[c] = scales.fixed[c].multiplier;
        shifts[c] = (int8_t)-scales.fixed[c].shift;
    }
    outputs->multipliers = multipliers;
    outputs->shifts = shifts;
    return TEMPR_OK;
}

void share_equal_scales(trt_outputs *outputs, size_t channels) {
    const trt_outputs o = *outputs;
    for (size_t c = 1; c < channels; c++)
        if (o.real_scales ? o.real_scales[c] != o.real_scales[0]
                          : o.multipliers[c] != o.multipliers[0] || o.shifts[c] != o.shifts[0])
            return;
    outputs->step = 0;
}

void list_output_arrays(const trt_outputs *outputs, size_t channels, step_array *arrays) {
    const size_t scales = outputs->step ? channels : 1;
    arrays[0] = (step_array){outputs->bias, ARRAY_INT32, channels};
    arrays[1] = outputs->real_scales ? (step_array){outputs->real_scales, ARRAY_FLOAT, scales}
                                     : (step_array){outputs->multipliers, ARRAY_INT32, scales};
    arrays[2] = (step_array){outputs->shifts, ARRAY_INT8, outputs->shifts ? scales : 0};
}
