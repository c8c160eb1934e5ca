/* e^x and its inverse without libm, so that host and device agree. */
#ifndef TRT_EXP_H
#define TRT_EXP_H

#include "trt_core.h"

/* e^r - 1 for |r| <= ln(2) / 2, by its Taylor series. */
static inline float trt_expm1_small(float r) {
    float tail = 1.0f / 120 + r * (1.0f / 720 + r * (1.0f / 5040));
    return r + r * r * (0.5f + r * (1.0f / 6 + r * (1.0f / 24 + r * tail)));
}

/* For x <= 0. Below -87 the result is the least normal float, near enough. */
static inline float trt_exp_negative(float x) {
    /* Bounded through its bits, a form in which compilers can vectorise the caller's loop. */
    const uint32_t minus_87 = 0xc2ae0000u;
    uint32_t bits;
    float bounded, power;
    memcpy(&bits, &x, sizeof bits);
    bits |= 0x80000000u;
    bits = bits < minus_87 ? bits : minus_87;
    memcpy(&bounded, &bits, sizeof bounded);
    int32_t twos = (int32_t)(bounded * 1.44269504f - 0.5f);
    /* ln 2 in two parts, the first short enough to multiply exactly. */
    float rest = bounded - (float)twos * 0.693359375f + (float)twos * 2.12194440e-4f;
    bits = (uint32_t)(twos + 127) << 23;
    memcpy(&power, &bits, sizeof power);
    return power + power * trt_expm1_small(rest);
}

/* For normal x > 0, by the series of 2 atanh((m - 1) / (m + 1)) on the mantissa. */
static inline float trt_log(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    int32_t twos = (int32_t)(bits >> 23) - 127;
    bits = (bits & 0x7fffff) | 0x3f800000;
    memcpy(&x, &bits, sizeof x);
    float z = (x - 1.0f) / (x + 1.0f), sum = 0.0f;
    for (int32_t odd = 15; odd > 0; odd -= 2)
        sum = sum * z * z + 2.0f / (float)odd;
    return (float)twos * 0.693147181f + z * sum;
}

#endif
