/* The loop of runtime/trt_function.h, and its gradient, for the compiler to vectorise. */
#include "kernels/simd.h"

INLINE float slope_at(int32_t kind, float x) {
    switch (kind) {
    case TRT_EXP:
        return trt_exp(x);
    case TRT_LOG:
        return x > 0 ? 1 / x : 0;
    case TRT_SQRT:
        return x > 0 ? 0.5f / trt_sqrt(x) : 0;
    case TRT_SOFTPLUS:
        return 1 / (1 + trt_exp(-x));
    case TRT_STEP:
        return 0;
    case TRT_ROUND:
    case TRT_FLOOR:
        return 1;
    default:
        return 1 / (1 + __builtin_fabsf(x));
    }
}

void KERNEL(function)(trt_function_params p, const float *restrict in,
                      const float *restrict gradient, float *restrict out) {
#define LOOP(kind)                                     \
    for (int32_t i = 0; gradient && i < p.count; i++)  \
        out[i] = gradient[i] * slope_at(kind, in[i]);  \
    for (int32_t i = 0; !gradient && i < p.count; i++) \
        out[i] = trt_function(kind, in[i]);            \
    break
    switch (p.kind) {
    case TRT_EXP:
        LOOP(TRT_EXP);
    case TRT_LOG:
        LOOP(TRT_LOG);
    case TRT_SQRT:
        LOOP(TRT_SQRT);
    case TRT_SOFTPLUS:
        LOOP(TRT_SOFTPLUS);
    case TRT_STEP:
        LOOP(TRT_STEP);
    case TRT_ROUND:
        LOOP(TRT_ROUND);
    case TRT_FLOOR:
        LOOP(TRT_FLOOR);
    default:
        LOOP(TRT_SIGNED_LOG);
    }
}
