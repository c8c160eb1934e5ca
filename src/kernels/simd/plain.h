/* Any processor: the compiler's own vector types and nothing else. See simd.h. */

#define REGISTERS 16
typedef int16_t word_element;

INLINE vf vf_fma(vf a, vf b, vf sum) {
    return a * b + sum;
}

INLINE vf vf_min(vf a, vf b) {
    return (vf)vi_select(a < b, (vi)a, (vi)b);
}

INLINE vf vf_max(vf a, vf b) {
    return (vf)vi_select(a > b, (vi)a, (vi)b);
}

INLINE vi vi_load_int8(const int8_t *from) {
    return (vi){from[0], from[1], from[2], from[3]};
}

INLINE void vi_store_int8(int8_t *to, vi value) {
    for (int lane = 0; lane < LANES; lane++)
        to[lane] = (int8_t)value[lane];
}

/* A product of two int8 values fits in 16 bits. */
INLINE vi vi_dot(vi activations, vi weights, vi sum) {
    typedef int16_t halves __attribute__((vector_size(4 * LANES)));
    vi products = (vi)((halves)activations * (halves)weights);
    return (vi)((vu)sum + (vu)((products >> 16) + ((vi)((vu)products << 16) >> 16)));
}

INLINE vi vi_clamp(vi value, vi low, vi high) {
    return vi_select(value < low, low, vi_select(value > high, high, value));
}

INLINE vi vi_multiply_q31(vi a, vi b) {
    for (int lane = 0; lane < LANES; lane++)
        a[lane] = trt_multiply_q31(a[lane], b[lane]);
    return a;
}

#include "kernels/simd/four_lanes.h"
