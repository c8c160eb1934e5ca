#include "graph/ops/weights.h"

#include <float.h>

tempr_status check_weight_scales(tempr_context *ctx, const tensor *weights) {
    if (weights->scales && weights->format.zero != 0)
        return FAIL(ctx, TEMPR_UNSUPPORTED,
                    "its weights have both a zero point and a scale for each channel");
    for (int32_t c = 0; weights->scales && c < shape_last(&weights->shape); c++)
        if (!(weights->scales[c] >= 0 && weights->scales[c] <= FLT_MAX))
            return FAIL(ctx, TEMPR_BAD_MODEL, "a weight scale is %g", weights->scales[c]);
    return TEMPR_OK;
}

tempr_status weights_by_channel(arena *memory, const tensor *weights, step_array *array) {
    const int32_t count = (int32_t)tensor_size(weights), channels = shape_last(&weights->shape);
    void *moved;
    ALLOCATE(moved, arena_alloc(memory, tensor_bytes(weights), 1));
    permute_array(moved, weights->data, &(shape){2, {count / channels, channels}}, (int[]){1, 0},
                  type_size(weights->format.type));
    *array = (step_array){moved, is_int8(weights) ? ARRAY_INT8 : ARRAY_FLOAT, (size_t)count};
    return TEMPR_OK;
}

tempr_status device_weights(arena *memory, const tensor *weights, trt_weights *to,
                            step_array *arrays) {
    const int32_t channels = shape_last(&weights->shape);
    float *scales;
    TRY(weights_by_channel(memory, weights, arrays));
    *to = (trt_weights){arrays->data};
    if (!is_int8(weights))
        return TEMPR_OK;
    NEW(memory, scales, channels);
    for (int32_t c = 0; c < channels; c++)
        scales[c] = channel_scale(weights, c);
    arrays[1] = (step_array){scales, ARRAY_FLOAT, (size_t)channels};
    *to = (trt_weights){NULL, arrays->data, scales};
    return TEMPR_OK;
}
