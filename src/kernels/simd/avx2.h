/* AVX2 with FMA. See simd.h. */
#include <immintrin.h>

#define REGISTERS 16
#define WORD_OFFSET 0
typedef int16_t word_element; /* the byte multiply of AVX2 saturates, so it cannot be exact */
typedef uint8_t lane_bits;

INLINE vf vf_fma(vf a, vf b, vf sum) {
    return _mm256_fmadd_ps(a, b, sum);
}

INLINE vf vf_min(vf a, vf b) {
    return _mm256_min_ps(a, b);
}

INLINE vf vf_max(vf a, vf b) {
    return _mm256_max_ps(a, b);
}

INLINE vf vf_load_few(const void *from, size_t count) {
    return _mm256_maskload_ps(from, (__m256i)((vi){0, 1, 2, 3, 4, 5, 6, 7} < (int32_t)count));
}

/* In pieces, because AMD's masked store takes tens of cycles. */
INLINE void vf_store_few(void *to, vf value, size_t count) {
    char *at = to;
    __m128 rest = _mm256_castps256_ps128(value);
    if (count & 4) {
        memcpy(at, &rest, 16);
        rest = _mm256_extractf128_ps(value, 1);
        at += 16;
    }
    if (count & 2) {
        memcpy(at, &rest, 8);
        rest = _mm_movehl_ps(rest, rest);
        at += 8;
    }
    if (count & 1)
        memcpy(at, &rest, 4);
}

INLINE vi vi_load_int8(const int8_t *from) {
    return (vi)_mm256_cvtepi8_epi32(_mm_loadu_si64(from));
}

INLINE void vi_store_int8(int8_t *to, vi value) {
    __m128i halves = _mm_packs_epi32(_mm256_castsi256_si128((__m256i)value),
                                     _mm256_extracti128_si256((__m256i)value, 1));
    _mm_storeu_si64(to, _mm_packs_epi16(halves, halves));
}

INLINE vi vi_dot(vi activations, vi weights, vi sum) {
    return (vi)((vu)sum + (vu)_mm256_madd_epi16((__m256i)activations, (__m256i)weights));
}

INLINE vi vi_clamp(vi value, vi low, vi high) {
    return (vi)_mm256_min_epi32(_mm256_max_epi32((__m256i)value, (__m256i)low), (__m256i)high);
}

INLINE vi vi_multiply_q31(vi a, vi b) {
    const __m256i half = _mm256_set1_epi64x(1 << 30);
    __m256i even = _mm256_mul_epi32((__m256i)a, (__m256i)b);
    __m256i odd =
        _mm256_mul_epi32(_mm256_srli_epi64((__m256i)a, 32), _mm256_srli_epi64((__m256i)b, 32));
    return (vi)_mm256_blend_epi32(_mm256_srli_epi64(_mm256_add_epi64(even, half), 31),
                                  _mm256_slli_epi64(_mm256_add_epi64(odd, half), 1), 0xaa);
}

INLINE lane_bits vf_inside(vf value, vf low, vf high) {
    return (lane_bits)_mm256_movemask_ps((vf)((value > low) & (value < high)));
}

INLINE vf vf_keep(vf value, lane_bits bits) {
    const vi lane = {1, 2, 4, 8, 16, 32, 64, 128};
    return (vf)((vi)value & ((lane & bits) == lane));
}

#include "kernels/simd/by_copy.h"
