/* Float activations. These are the loops of runtime/, which the compiler vectorises once it may use
 * this instruction set and knows which function it has. */
#include "kernels/simd.h"
#include "trt_activation.h"

void KERNEL(squash)(bool sigmoid, const float *in, float *out, size_t count) {
    const trt_activation_params p = {(int32_t)count};
    if (sigmoid)
        trt_sigmoid_f32(&p, in, NULL, out);
    else
        trt_tanh_f32(&p, in, NULL, out);
}

void KERNEL(dynamic_round)(trt_dynamic_params p, const float *in, float *out) {
    trt_dynamic_round(&p, in, NULL, out);
}

INLINE float slope_at(int32_t kind, float alpha, float x) {
    if (kind == TRT_ERF)
        return 1.12837917f * trt_exp_negative(-x * x); /* 2 / sqrt(pi) */
    if (kind == TRT_HARD_SWISH)
        return x <= -3 ? 0 : x >= 3 ? 1 : x / 3 + 0.5f;
    const float above = (float)(x > 0);
    return above + (1 - above) * alpha * (kind == TRT_ELU ? trt_exp_negative(x) : 1);
}

INLINE void curve(int32_t kind, trt_curve_params p, const float *restrict in,
                  const float *restrict gradient, float *restrict out) {
    if (gradient)
        for (int32_t i = 0; i < p.count; i++)
            out[i] = gradient[i] * slope_at(kind, p.alpha, in[i]);
    else
        for (int32_t i = 0; i < p.count; i++)
            out[i] = trt_curve(kind, p.alpha, in[i]);
}

void KERNEL(curve)(trt_curve_params p, const float *in, const float *gradient, float *out) {
    switch (p.kind) {
    case TRT_LEAKY_RELU:
        curve(TRT_LEAKY_RELU, p, in, gradient, out);
        break;
    case TRT_ELU:
        curve(TRT_ELU, p, in, gradient, out);
        break;
    case TRT_HARD_SWISH:
        curve(TRT_HARD_SWISH, p, in, gradient, out);
        break;
    default:
        curve(TRT_ERF, p, in, gradient, out);
    }
}
