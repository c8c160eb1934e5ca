/* 64-bit Arm, with or without the dot-product extension. See simd.h. */
#include <arm_neon.h>

#define REGISTERS 32

INLINE vf vf_fma(vf a, vf b, vf sum) {
    return vfmaq_f32(sum, a, b);
}

INLINE vf vf_min(vf a, vf b) {
    return vminq_f32(a, b);
}

INLINE vf vf_max(vf a, vf b) {
    return vmaxq_f32(a, b);
}

INLINE vi vi_load_int8(const int8_t *from) {
    int32_t word;
    memcpy(&word, from, sizeof word);
    return vmovl_s16(vget_low_s16(vmovl_s8(vreinterpret_s8_s32(vdup_n_s32(word)))));
}

INLINE void vi_store_int8(int8_t *to, vi value) {
    int16x4_t halves = vmovn_s32(value);
    int8x8_t bytes = vmovn_s16(vcombine_s16(halves, halves));
    memcpy(to, &bytes, LANES);
}

#ifdef ISA_neondot
typedef int8_t word_element;

INLINE vi vi_dot(vi activations, vi weights, vi sum) {
    return vdotq_s32(sum, (int8x16_t)activations, (int8x16_t)weights);
}
#else
typedef int16_t word_element;

/* A product of two int8 values fits in 16 bits. */
INLINE vi vi_dot(vi activations, vi weights, vi sum) {
    return vpadalq_s16(sum, vmulq_s16((int16x8_t)activations, (int16x8_t)weights));
}
#endif

INLINE vi vi_clamp(vi value, vi low, vi high) {
    return vminq_s32(vmaxq_s32(value, low), high);
}

INLINE vi vi_multiply_q31(vi a, vi b) {
    return vqrdmulhq_s32(a, b);
}

#include "kernels/simd/four_lanes.h"
