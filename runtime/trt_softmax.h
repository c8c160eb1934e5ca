/* Softmax over the last axis. */
#ifndef TRT_SOFTMAX_H
#define TRT_SOFTMAX_H

#include "trt_exp.h"
#include "trt_fixed.h"

typedef struct {
    int32_t rows, columns;
    float beta;
    int32_t takes_log; /* float only */
    trt_scale scale;   /* int8: from a difference of inputs to Q5 */
    int32_t least_gap; /* int8: inputs further below the maximum count as zero */
} trt_softmax_params;

static inline void trt_softmax_f32(const void *params, const void *input, const void *other,
                                   void *output) {
    const trt_softmax_params *p = (const trt_softmax_params *)params;
    const float *in = (const float *)input;
    float *out = (float *)output;
    (void)other;
    for (int32_t row = 0; row < p->rows; row++, in += p->columns, out += p->columns) {
        float most = in[0], sum = 0.0f;
        for (int32_t i = 1; i < p->columns; i++)
            most = in[i] > most ? in[i] : most;
        for (int32_t i = 0; i < p->columns; i++)
            sum += out[i] = trt_exp_negative((in[i] - most) * p->beta);
        float log_sum = p->takes_log ? trt_log(sum) : 0.0f;
        for (int32_t i = 0; i < p->columns; i++)
            out[i] = p->takes_log ? (in[i] - most) * p->beta - log_sum : out[i] / sum;
    }
}

static inline int32_t trt_softmax_term(const trt_softmax_params *p, int32_t gap) {
    return gap < p->least_gap ? 0 : trt_fixed_exp(trt_rescale(gap, p->scale), 5);
}

/* The output has scale 1/256 and zero point -128. The Q12 sum holds up to 4095 columns. */
static inline void trt_softmax_i8(const void *params, const void *input, const void *other,
                                  void *output) {
    const trt_softmax_params *p = (const trt_softmax_params *)params;
    const int8_t *in = (const int8_t *)input;
    int8_t *out = (int8_t *)output;
    (void)other;
    for (int32_t row = 0; row < p->rows; row++, in += p->columns, out += p->columns) {
        const uint32_t top_bit = UINT32_C(1) << 31;
        int32_t most = INT8_MIN, shift = 12 + 31 - 8;
        uint32_t sum = 0;
        for (int32_t i = 0; i < p->columns; i++)
            most = in[i] > most ? in[i] : most;
        for (int32_t i = 0; i < p->columns; i++)
            sum += (uint32_t)trt_shift_rounding(trt_softmax_term(p, in[i] - most), 12);
        for (; sum < top_bit; sum <<= 1)
            shift--;
        int32_t reciprocal = trt_fixed_one_over_one_plus((int32_t)(sum - top_bit));
        for (int32_t i = 0; i < p->columns; i++) {
            int32_t share = trt_multiply_q31(reciprocal, trt_softmax_term(p, in[i] - most));
            share = shift > 31 ? 0 : trt_shift_rounding(share, shift);
            out[i] = trt_clamp_i8(share + INT8_MIN, INT8_MIN, INT8_MAX);
        }
    }
}

#endif
