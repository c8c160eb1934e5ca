/* Divides each row by its Euclidean length. */
#ifndef TRT_UNIT_LENGTH_H
#define TRT_UNIT_LENGTH_H

#include "trt_fixed.h"
#include "trt_function.h"

#define TRT_LEAST_LENGTH 1e-6f

typedef struct {
    int32_t rows, columns, in_zero;
} trt_unit_length_params;

/* 1 / sqrt(value), with TensorFlow Lite's five Newton steps in Q3. Zero counts as one. */
static inline trt_scale trt_inverse_root(int32_t value) {
    const int32_t one = INT32_C(1) << 28, root_of_half = 1518500250;
    trt_scale root = {INT32_MAX, 0};
    int32_t guess = one, shift = -11;
    if (value <= 1)
        return root;
    for (; value >= 2 * one; value /= 4)
        shift--;
    for (; value < one / 2; value *= 4)
        shift++;
    const int32_t half = trt_shift_rounding(value >> 1, 1);
    for (int32_t step = 0; step < 5; step++) {
        const int32_t square = trt_multiply_q31(guess, guess);
        const int32_t cube = trt_shift_saturating(trt_multiply_q31(square, guess), 6);
        guess = trt_shift_saturating(
            trt_multiply_q31(one + one / 2, guess) - trt_multiply_q31(half, cube), 3);
    }
    root.multiplier =
        trt_shift_saturating(trt_multiply_q31(guess, root_of_half), shift > 0 ? shift : 0);
    root.shift = shift > 0 ? 0 : shift;
    return root;
}

static inline void trt_unit_length_f32(const void *params, const void *input, const void *other,
                                       void *output) {
    const trt_unit_length_params p = *(const trt_unit_length_params *)params;
    const float *in = (const float *)input;
    float *out = (float *)output;
    (void)other;
    for (int32_t row = 0; row < p.rows; row++, in += p.columns) {
        float sum = 0.0f;
        for (int32_t i = 0; i < p.columns; i++)
            sum += in[i] * in[i];
        const float length = trt_sqrt(sum);
        for (int32_t i = 0; i < p.columns; i++)
            *out++ = in[i] / (length > TRT_LEAST_LENGTH ? length : TRT_LEAST_LENGTH);
    }
}

/* The output has scale 1/128 and zero point 0. */
static inline void trt_unit_length_i8(const void *params, const void *input, const void *other,
                                      void *output) {
    const trt_unit_length_params p = *(const trt_unit_length_params *)params;
    const int8_t *in = (const int8_t *)input;
    int8_t *out = (int8_t *)output;
    (void)other;
    for (int32_t row = 0; row < p.rows; row++, in += p.columns) {
        int32_t sum = 0;
        for (int32_t i = 0; i < p.columns; i++)
            sum += (in[i] - p.in_zero) * (in[i] - p.in_zero);
        trt_scale scale = trt_inverse_root(sum);
        scale.shift += 7;
        for (int32_t i = 0; i < p.columns; i++)
            *out++ = trt_clamp_i8(trt_rescale(in[i] - p.in_zero, scale), INT8_MIN, INT8_MAX);
    }
}

#endif
