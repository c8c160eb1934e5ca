/* Products of two stacks of matrices, such as attention takes of computed values. */
#ifndef TRT_MATMUL_H
#define TRT_MATMUL_H

#include "trt_core.h"

/* [count][rows][depth] times [count][depth][columns]. */
typedef struct {
    int32_t count, rows, depth, columns;
    int32_t a_zero, b_zero, out_zero;
    trt_scale scale;
} trt_matmul_params;

static inline void trt_matmul_f32(const void *params, const void *input, const void *other,
                                  void *output) {
    const trt_matmul_params p = *(const trt_matmul_params *)params;
    const float *a = (const float *)input;
    float *out = (float *)output;
    for (int32_t row = 0; row < p.count * p.rows; row++, a += p.depth, out += p.columns) {
        const float *b = (const float *)other + row / p.rows * p.depth * p.columns;
        memset(out, 0, (size_t)p.columns * sizeof *out);
        for (int32_t k = 0; k < p.depth; k++, b += p.columns) {
            const float factor = a[k];
            for (int32_t i = 0; i < p.columns; i++)
                out[i] += factor * b[i];
        }
    }
}

static inline void trt_matmul_i8(const void *params, const void *input, const void *other,
                                 void *output) {
    const trt_matmul_params p = *(const trt_matmul_params *)params;
    const int8_t *a = (const int8_t *)input;
    int8_t *out = (int8_t *)output;
    for (int32_t row = 0; row < p.count * p.rows; row++, a += p.depth) {
        const int8_t *b = (const int8_t *)other + row / p.rows * p.depth * p.columns;
        for (int32_t i = 0; i < p.columns; i++) {
            int32_t sum = 0;
            for (int32_t k = 0; k < p.depth; k++)
                sum += (a[k] - p.a_zero) * (b[k * p.columns + i] - p.b_zero);
            *out++ = trt_clamp_i8(trt_add_wrapping(trt_rescale(sum, p.scale), p.out_zero), INT8_MIN,
                                  INT8_MAX);
        }
    }
}

#endif
