/* How a layer's 32-bit sums become int8. */
#ifndef TRT_OUTPUTS_H
#define TRT_OUTPUTS_H

#include "trt_core.h"

/* Export turns this off where it can, so that an int8 model needs no floating point. */
#ifndef TRT_ONNX_ROUNDING
#define TRT_ONNX_ROUNDING 1
#endif

/* What export has proved of a layer. Each line adds to the one before. */
typedef enum {
    TRT_ANY_SUMS,
    TRT_MODEST_SUMS, /* TFLite's rounding, right shifts of 1 to 22 bits, and sums under 2^30 */
    TRT_FULL_RANGE,  /* the clamp is that of int8 */
    TRT_RECTIFIED    /* the zero point is -128, so it is all one how negative sums round */
} trt_proof;

typedef struct {
    const int32_t *bias;
    const int32_t *multipliers; /* with `shifts`, for TFLite's rounding; or else */
    const int8_t *shifts;       /* to the right */
    const float *real_scales;   /* for ONNX's */
    int32_t step;               /* 1, or 0 where all channels share one scale */
    int32_t proof, zero, low, high;
} trt_outputs;

static inline int8_t trt_output(const trt_outputs *o, int32_t channel, int32_t sum) {
    const int32_t at = channel * o->step;
    sum = trt_add_wrapping(sum, o->bias[channel]);
    if (TRT_ONNX_ROUNDING && o->real_scales) {
        sum = trt_round((float)sum * o->real_scales[at], 1);
    } else {
        const trt_scale scale = {o->multipliers[at], -o->shifts[at]};
        sum = trt_rescale(sum, scale);
    }
    return trt_clamp_i8(trt_add_wrapping(sum, o->zero), o->low, o->high);
}

#endif
