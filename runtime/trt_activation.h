/* Float activations. In int8, every function of one value is a table: see trt_lookup.h. */
#ifndef TRT_ACTIVATION_H
#define TRT_ACTIVATION_H

#include "trt_exp.h"

typedef struct {
    int32_t count;
    float low, high; /* for trt_clip_f32 */
} trt_activation_params;

static inline void trt_clip_f32(const void *params, const void *input, const void *other,
                                void *output) {
    const trt_activation_params p = *(const trt_activation_params *)params;
    (void)other;
    for (int32_t i = 0; i < p.count; i++)
        ((float *)output)[i] = trt_clamp_f32(((const float *)input)[i], p.low, p.high);
}

static inline float trt_sigmoid(float x) {
    float e = trt_exp_negative(x < 0.0f ? x : -x);
    return (x < 0.0f ? e : 1.0f) / (1.0f + e);
}

static inline float trt_tanh(float x) {
    float r = x < 0.0f ? 2.0f * x : -2.0f * x;
    /* e^r - 1 in both forms, blended and not chosen, so that a loop over this has no branch. */
    float close = (float)(r > -0.34f);
    float m = trt_expm1_small(close * r) + (trt_exp_negative(r - close * r) - 1.0f);
    return (x < 0.0f ? m : -m) / (2.0f + m);
}

static inline void trt_sigmoid_f32(const void *params, const void *input, const void *other,
                                   void *output) {
    const int32_t count = ((const trt_activation_params *)params)->count;
    (void)other;
    for (int32_t i = 0; i < count; i++)
        ((float *)output)[i] = trt_sigmoid(((const float *)input)[i]);
}

static inline void trt_tanh_f32(const void *params, const void *input, const void *other,
                                void *output) {
    const int32_t count = ((const trt_activation_params *)params)->count;
    (void)other;
    for (int32_t i = 0; i < count; i++)
        ((float *)output)[i] = trt_tanh(((const float *)input)[i]);
}

TRT_COUNT_BAND(trt_clip_f32, trt_activation_params)
TRT_COUNT_BAND(trt_sigmoid_f32, trt_activation_params)
TRT_COUNT_BAND(trt_tanh_f32, trt_activation_params)

#endif
