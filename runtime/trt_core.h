/* Types and integer arithmetic that every device kernel shares. */
#ifndef TRT_CORE_H
#define TRT_CORE_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Every kernel has this form and handles one sample, channels last. Most ignore `other`. */
typedef void (*trt_kernel)(const void *params, const void *input, const void *other, void *output);

/* A window that slides over an image. A 1-D signal is an image of height one. */
typedef struct {
    int32_t in_h, in_w, in_c;
    int32_t out_h, out_w, out_c;
    int32_t size_h, size_w;
    int32_t stride_h, stride_w;
    int32_t dilation_h, dilation_w;
    int32_t pad_top, pad_left;
} trt_window;

/* The real factor multiplier * 2^(shift - 31). */
typedef struct {
    int32_t multiplier, shift;
} trt_scale;

/* The pixel under tap (ky, kx) of the window at output (oy, ox), or -1 in the padding. */
static inline int32_t trt_tap_pixel(const trt_window *w, int32_t oy, int32_t ox, int32_t ky,
                                    int32_t kx) {
    int32_t y = oy * w->stride_h + ky * w->dilation_h - w->pad_top;
    int32_t x = ox * w->stride_w + kx * w->dilation_w - w->pad_left;
    return y < 0 || y >= w->in_h || x < 0 || x >= w->in_w ? -1 : y * w->in_w + x;
}

static inline int8_t trt_clamp_i8(int32_t value, int32_t low, int32_t high) {
    return (int8_t)(value < low ? low : value > high ? high : value);
}

static inline float trt_clamp_f32(float value, float low, float high) {
    return value < low ? low : value > high ? high : value;
}

/* Wraps on overflow, as the hardware does, without undefined behaviour. */
static inline int32_t trt_add_wrapping(int32_t a, int32_t b) {
    return (int32_t)((uint32_t)a + (uint32_t)b);
}

/* a * b / 2^31, with ties rounded up. */
static inline int32_t trt_multiply_q31(int32_t a, int32_t b) {
    return (int32_t)(((int64_t)a * b + (INT32_C(1) << 30)) >> 31);
}

/* value / 2^bits, with ties rounded away from zero. */
static inline int32_t trt_shift_rounding(int32_t value, int32_t bits) {
    int32_t mask = (int32_t)((UINT32_C(1) << bits) - 1);
    return (value >> bits) + ((value & mask) > (mask >> 1) + (value < 0));
}

/* Rounds twice, as TensorFlow Lite Micro and CMSIS-NN do by default. */
static inline int32_t trt_rescale(int32_t value, trt_scale scale) {
    if (scale.shift > 0)
        return trt_multiply_q31((int32_t)((uint32_t)value << scale.shift), scale.multiplier);
    return trt_shift_rounding(trt_multiply_q31(value, scale.multiplier), -scale.shift);
}

/* The nearest integer, saturating far outside the int8 range. */
static inline int32_t trt_round(float value, int32_t ties_to_even) {
    float bounded = value > -1024.0f ? (value < 1024.0f ? value : 1024.0f) : -1024.0f;
    int32_t whole = (int32_t)bounded;
    float twice_rest = 2.0f * (bounded - (float)whole);
    if (ties_to_even && (whole & 1) == 0)
        return whole + (twice_rest > 1.0f) - (twice_rest < -1.0f);
    return whole + (int32_t)twice_rest;
}

#endif
