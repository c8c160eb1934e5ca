/* Fixed-point exponential and reciprocal, with the rounding of TensorFlow Lite's int8 kernels.
 * Qm means m integer bits and 31 - m fraction bits. */
#ifndef TRT_FIXED_H
#define TRT_FIXED_H

#include "trt_core.h"

static inline int32_t trt_shift_saturating(int32_t value, int32_t bits) {
    int64_t wide = (int64_t)value * ((int64_t)1 << bits);
    return wide > INT32_MAX ? INT32_MAX : wide < INT32_MIN ? INT32_MIN : (int32_t)wide;
}

/* e^x in Q0, for x <= 0 in Q(integer_bits), with at most 5 integer bits. */
static inline int32_t trt_fixed_exp(int32_t x, int32_t integer_bits) {
    /* e^(-1/4), e^(-1/2), e^-1 ... e^-16 */
    static const int32_t factors[7] = {1672461947, 1302514674, 790015084, 290630308,
                                       39332535,   720401,     242};
    const int32_t e_minus_eighth = 1895147668, third = 715827883;
    const int32_t quarter = INT32_C(1) << (29 - integer_bits);
    if (x == 0)
        return INT32_MAX;
    /* A part in [-1/4, 0) goes to a Taylor series about -1/8; whole quarters go to the table. */
    int32_t part = (x & (quarter - 1)) - quarter, quarters = (part - x) / quarter;
    int32_t t = trt_shift_saturating(part, integer_bits) + (INT32_C(1) << 28);
    int32_t t2 = trt_multiply_q31(t, t), t3 = trt_multiply_q31(t2, t);
    int32_t t4_by_4 = trt_shift_rounding(trt_multiply_q31(t2, t2), 2);
    int32_t series = t + trt_shift_rounding(trt_multiply_q31(t4_by_4 + t3, third) + t2, 1);
    int32_t result = e_minus_eighth + trt_multiply_q31(e_minus_eighth, series);
    for (int32_t bit = 0; bit < integer_bits + 2; bit++)
        if (quarters >> bit & 1)
            result = trt_multiply_q31(result, factors[bit]);
    return result;
}

/* 2 / (1 + x) in Q2, for x in [0, 1) in Q0: three Newton steps from 48/17 - 32/17 d. */
static inline int32_t trt_fixed_two_over_one_plus(int32_t x) {
    int32_t half = (int32_t)(((int64_t)x + INT32_MAX + 1) / 2);
    int32_t guess = 1515870810 + trt_multiply_q31(half, -1010580540);
    for (int32_t step = 0; step < 3; step++) {
        int32_t error = (INT32_C(1) << 29) - trt_multiply_q31(half, guess);
        guess += trt_shift_saturating(trt_multiply_q31(guess, error), 2);
    }
    return guess;
}

/* 1 / (1 + x) in Q0. */
static inline int32_t trt_fixed_one_over_one_plus(int32_t x) {
    return trt_shift_saturating(trt_fixed_two_over_one_plus(x), 1);
}

#endif
