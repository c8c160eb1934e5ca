/* Types and integer arithmetic that every device kernel shares. */
#ifndef TRT_CORE_H
#define TRT_CORE_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* For constants that are read by the word. */
#ifdef __GNUC__
#define TRT_ALIGNED __attribute__((aligned(4)))
#else
#define TRT_ALIGNED
#endif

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

/* A few rows of a layer's output, out of `all_rows`, and the rows of input that they read. */
typedef struct {
    int32_t rows, all_rows, in_rows, pad;
    int32_t along_width; /* rows are the positions of a 1-D signal */
} trt_band;

typedef void (*trt_band_kernel)(const void *params, const trt_band *band, const void *input,
                                const void *other, void *output);

static inline void trt_cut_window(trt_window *w, const trt_band *band) {
    if (band->along_width)
        w->out_w = band->rows, w->in_w = band->in_rows, w->pad_left = band->pad;
    else
        w->out_h = band->rows, w->in_h = band->in_rows, w->pad_top = band->pad;
}

/* Defines KERNEL_band(), which runs the kernel on a copy `p` of its parameters after `cut`. */
#define TRT_BAND(kernel, type, cut)                                                               \
    static inline void kernel##_band(const void *params, const trt_band *band, const void *input, \
                                     const void *other, void *output) {                           \
        type p = *(const type *)params;                                                           \
        cut;                                                                                      \
        kernel(&p, input, other, output);                                                         \
    }
#define TRT_WINDOW_BAND(kernel, type) TRT_BAND(kernel, type, trt_cut_window(&p.window, band))
#define TRT_COUNT_BAND(kernel, type) \
    TRT_BAND(kernel, type, p.count = p.count / band->all_rows * band->rows)

/* A kernel that needs working memory is given it as `other`. */
static inline void *trt_scratch(const void *other) {
    union {
        const void *given;
        void *writable;
    } scratch;
    scratch.given = other;
    return scratch.writable;
}

/* Addition first lifts both operands by this many bits, to keep precision while rescaling. */
#define TRT_ADD_HEADROOM 20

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
