/* Functions of one float whose values span too much for int8. */
#ifndef TRT_FUNCTION_H
#define TRT_FUNCTION_H

#include "trt_exp.h"

typedef enum {
    TRT_EXP,
    TRT_LOG,
    TRT_SQRT,
    TRT_SOFTPLUS,
    TRT_STEP,
    TRT_ROUND,
    TRT_FLOOR,
    TRT_SIGNED_LOG
} trt_function_kind;

typedef struct {
    int32_t count, kind;
} trt_function_params;

static inline float trt_exp(float x) {
    const float small = trt_exp_negative(x < 0.0f ? x : -x), above = (float)(x > 0.0f);
    return above / small + (1.0f - above) * small;
}

/* Newton's method, from a guess that halves the exponent. It gives 0 below 0. */
static inline float trt_sqrt(float x) {
    uint32_t bits;
    float root;
    memcpy(&bits, &x, sizeof bits);
    bits = (bits >> 1) + 0x1fc00000u;
    memcpy(&root, &bits, sizeof root);
    for (int32_t step = 0; step < 3; step++)
        root = 0.5f * (root + x / root);
    return x > 0.0f ? root : 0.0f;
}

/* Ties go to even. Adding 2^23 leaves a smaller number no fraction, and a larger one has none. */
static inline float trt_nearest(float x) {
    const float shift = (x < 0.0f ? -8388608.0f : 8388608.0f) * (float)(x * x < 7.0368744e13f);
    const float shifted = x + shift;
    return shifted - shift;
}

/* No result is infinite or not a number: the logarithm stops at that of the least normal float. */
static inline float trt_function(int32_t kind, float x) {
    const float size = x < 0.0f ? -x : x;
    switch (kind) {
    case TRT_EXP:
        return trt_exp(x);
    case TRT_LOG:
        return trt_log(x > 1.17549435e-38f ? x : 1.17549435e-38f);
    case TRT_SQRT:
        return trt_sqrt(x);
    case TRT_SOFTPLUS:
        return (x > 0.0f ? x : 0.0f) + trt_log(1.0f + trt_exp_negative(-size));
    case TRT_STEP:
        return (float)(x > 0.0f);
    case TRT_ROUND:
        return trt_nearest(x);
    case TRT_FLOOR:
        return trt_nearest(x) - (float)(trt_nearest(x) > x);
    default:
        return (x < 0.0f ? -1.0f : 1.0f) * trt_log(1.0f + size);
    }
}

static inline void trt_function_f32(const void *params, const void *input, const void *other,
                                    void *output) {
    const trt_function_params p = *(const trt_function_params *)params;
    (void)other;
    for (int32_t i = 0; i < p.count; i++)
        ((float *)output)[i] = trt_function(p.kind, ((const float *)input)[i]);
}

TRT_COUNT_BAND(trt_function_f32, trt_function_params)

#endif
