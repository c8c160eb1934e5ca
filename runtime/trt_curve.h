/* Float activations with a curved or leaky negative side. In int8 each is a table. */
#ifndef TRT_CURVE_H
#define TRT_CURVE_H

#include "trt_exp.h"

typedef enum { TRT_LEAKY_RELU, TRT_ELU, TRT_HARD_SWISH, TRT_ERF } trt_curve_kind;

typedef struct {
    int32_t count, kind;
    float alpha;
} trt_curve_params;

/* Within 2e-7 (Abramowitz and Stegun, formula 7.1.26). */
static inline float trt_erf(float x) {
    float t = 1.0f / (1.0f + 0.3275911f * (x < 0.0f ? -x : x));
    float series = 1.421413741f + t * (-1.453152027f + t * 1.061405429f);
    float size =
        1.0f - t * (0.254829592f + t * (-0.284496736f + t * series)) * trt_exp_negative(-x * x);
    return x < 0.0f ? -size : size;
}

static inline float trt_curve(int32_t kind, float alpha, float x) {
    if (kind == TRT_ERF)
        return trt_erf(x);
    if (kind == TRT_HARD_SWISH)
        return x * trt_clamp_f32(x + 3.0f, 0.0f, 6.0f) / 6.0f;
    float below = (float)(x < 0.0f) * x;
    return (x - below) + alpha * (kind == TRT_ELU ? trt_exp_negative(below) - 1.0f : below);
}

static inline void trt_curve_f32(const void *params, const void *input, const void *other,
                                 void *output) {
    const trt_curve_params p = *(const trt_curve_params *)params;
    (void)other;
    for (int32_t i = 0; i < p.count; i++)
        ((float *)output)[i] = trt_curve(p.kind, p.alpha, ((const float *)input)[i]);
}

TRT_COUNT_BAND(trt_curve_f32, trt_curve_params)

#endif
