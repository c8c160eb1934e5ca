/* Element-wise arithmetic, with broadcasting. */
#ifndef TRT_BINARY_H
#define TRT_BINARY_H

#include "trt_core.h"

#define TRT_SQUARE_HEADROOM 7

/* Only floats divide. PReLU's second operand is the slope below zero. */
typedef enum {
    TRT_ADD,
    TRT_SUBTRACT,
    TRT_MULTIPLY,
    TRT_DIVIDE,
    TRT_MAXIMUM,
    TRT_MINIMUM,
    TRT_PRELU,
    TRT_SQUARED_DIFFERENCE
} trt_operation;

typedef struct {
    int32_t dims[4], a_steps[4], b_steps[4]; /* a step of zero repeats an operand */
    int32_t operation;
    float low, high; /* in quantised units for int8 */
    int32_t a_zero, b_zero, out_zero;
    trt_scale a_scale, b_scale, out_scale;
} trt_binary_params;

/* Where an operand's data starts for one row (all axes but the last) of the output. */
static inline int32_t trt_row_start(const int32_t *dims, const int32_t *steps, int32_t row) {
    return row / dims[2] / dims[1] * steps[0] + row / dims[2] % dims[1] * steps[1] +
           row % dims[2] * steps[2];
}

static inline float trt_combine_f32(int32_t operation, float x, float y) {
    switch (operation) {
    case TRT_ADD:
        return x + y;
    case TRT_SUBTRACT:
        return x - y;
    case TRT_MULTIPLY:
        return x * y;
    case TRT_DIVIDE:
        return x / y;
    case TRT_MAXIMUM:
        return x > y ? x : y;
    case TRT_MINIMUM:
        return x < y ? x : y;
    case TRT_PRELU:
        return x < 0.0f ? x * y : x;
    default:
        return (x - y) * (x - y);
    }
}

/* The operands and the result are less their zero points. */
static inline int32_t trt_combine_i8(const trt_binary_params *p, int32_t x, int32_t y) {
    const int squares = p->operation == TRT_SQUARED_DIFFERENCE;
    const int32_t lift = INT32_C(1) << (squares ? TRT_SQUARE_HEADROOM : TRT_ADD_HEADROOM);
    if (p->operation == TRT_MAXIMUM || p->operation == TRT_MINIMUM)
        return (x > y) == (p->operation == TRT_MAXIMUM) ? x : y;
    if (p->operation == TRT_PRELU && x >= 0)
        return trt_rescale(x, p->a_scale);
    if (p->operation == TRT_MULTIPLY || p->operation == TRT_PRELU)
        return trt_rescale(x * y, p->out_scale);
    x = trt_rescale(x * lift, p->a_scale);
    y = trt_rescale(y * lift, p->b_scale);
    x = p->operation == TRT_ADD ? x + y : x - y;
    return trt_rescale(squares ? x * x : x, p->out_scale);
}

static inline void trt_binary_f32(const void *params, const void *input, const void *other,
                                  void *output) {
    const trt_binary_params p = *(const trt_binary_params *)params;
    float *out = (float *)output;
    for (int32_t row = 0; row < p.dims[0] * p.dims[1] * p.dims[2]; row++) {
        const float *a = (const float *)input + trt_row_start(p.dims, p.a_steps, row);
        const float *b = (const float *)other + trt_row_start(p.dims, p.b_steps, row);
        for (int32_t i = 0; i < p.dims[3]; i++)
            *out++ = trt_clamp_f32(
                trt_combine_f32(p.operation, a[i * p.a_steps[3]], b[i * p.b_steps[3]]), p.low,
                p.high);
    }
}

static inline void trt_binary_i8(const void *params, const void *input, const void *other,
                                 void *output) {
    const trt_binary_params p = *(const trt_binary_params *)params;
    const int32_t low = (int32_t)p.low, high = (int32_t)p.high;
    int8_t *out = (int8_t *)output;
    for (int32_t row = 0; row < p.dims[0] * p.dims[1] * p.dims[2]; row++) {
        const int8_t *a = (const int8_t *)input + trt_row_start(p.dims, p.a_steps, row);
        const int8_t *b = (const int8_t *)other + trt_row_start(p.dims, p.b_steps, row);
        for (int32_t i = 0; i < p.dims[3]; i++) {
            int32_t x = a[i * p.a_steps[3]] - p.a_zero, y = b[i * p.b_steps[3]] - p.b_zero;
            *out++ =
                trt_clamp_i8(trt_add_wrapping(trt_combine_i8(&p, x, y), p.out_zero), low, high);
        }
    }
}

/* Rows lie along the first axis that is longer than 1. */
static inline void trt_cut_dims(int32_t *dims, const trt_band *band) {
    int32_t axis = 0;
    while (axis < 3 && dims[axis] == 1)
        axis++;
    dims[axis] = dims[axis] / band->all_rows * band->rows;
}

TRT_BAND(trt_binary_f32, trt_binary_params, trt_cut_dims(p.dims, band))
TRT_BAND(trt_binary_i8, trt_binary_params, trt_cut_dims(p.dims, band))

#endif
