/* Between float and int8: real = scale * (q - zero). */
#ifndef TRT_QUANTIZE_H
#define TRT_QUANTIZE_H

#include "trt_core.h"

typedef struct {
    int32_t count;
    float scale;
    int32_t zero;
    int32_t ties_to_even; /* as ONNX; TFLite rounds ties away from zero */
} trt_quantize_params;

static inline void trt_quantize(const void *params, const void *input, const void *other,
                                void *output) {
    const trt_quantize_params p = *(const trt_quantize_params *)params;
    (void)other;
    for (int32_t i = 0; i < p.count; i++) {
        int32_t steps = trt_round(((const float *)input)[i] / p.scale, p.ties_to_even);
        ((int8_t *)output)[i] = trt_clamp_i8(steps + p.zero, INT8_MIN, INT8_MAX);
    }
}

static inline void trt_dequantize(const void *params, const void *input, const void *other,
                                  void *output) {
    const trt_quantize_params p = *(const trt_quantize_params *)params;
    (void)other;
    for (int32_t i = 0; i < p.count; i++)
        ((float *)output)[i] = p.scale * (float)(((const int8_t *)input)[i] - p.zero);
}

TRT_COUNT_BAND(trt_quantize, trt_quantize_params)
TRT_COUNT_BAND(trt_dequantize, trt_quantize_params)

#endif
