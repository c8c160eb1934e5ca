/* AVX-512 with VNNI. See simd.h. */
#include <immintrin.h>

#define REGISTERS 32
#define NARROWER kernels_avx2
#define WORD_OFFSET 128 /* VNNI multiplies unsigned by signed bytes */
typedef uint8_t word_element;
typedef uint16_t lane_bits;

INLINE __mmask16 first_lanes(size_t count) {
    return (__mmask16)((1u << count) - 1);
}

INLINE vf vf_fma(vf a, vf b, vf sum) {
    return _mm512_fmadd_ps(a, b, sum);
}

INLINE vf vf_min(vf a, vf b) {
    return _mm512_min_ps(a, b);
}

INLINE vf vf_max(vf a, vf b) {
    return _mm512_max_ps(a, b);
}

INLINE vf vf_load_few(const void *from, size_t count) {
    return _mm512_maskz_loadu_ps(first_lanes(count), from);
}

INLINE void vf_store_few(void *to, vf value, size_t count) {
    _mm512_mask_storeu_ps(to, first_lanes(count), value);
}

INLINE vi vi_load_int8(const int8_t *from) {
    return (vi)_mm512_cvtepi8_epi32(_mm_loadu_si128((const __m128i_u *)from));
}

INLINE void vi_store_int8(int8_t *to, vi value) {
    _mm_storeu_si128((__m128i_u *)to, _mm512_cvtepi32_epi8((__m512i)value));
}

INLINE vi vi_load_int8_few(const int8_t *from, size_t count) {
    return (vi)_mm512_cvtepi8_epi32(_mm_maskz_loadu_epi8(first_lanes(count), from));
}

INLINE void vi_store_int8_few(int8_t *to, vi value, size_t count) {
    _mm_mask_storeu_epi8(to, first_lanes(count), _mm512_cvtepi32_epi8((__m512i)value));
}

INLINE vi vi_dot(vi activations, vi weights, vi sum) {
    return (vi)_mm512_dpbusd_epi32((__m512i)sum, (__m512i)activations, (__m512i)weights);
}

INLINE vi vi_clamp(vi value, vi low, vi high) {
    return (vi)_mm512_min_epi32(_mm512_max_epi32((__m512i)value, (__m512i)low), (__m512i)high);
}

INLINE vi vi_multiply_q31(vi a, vi b) {
    const __m512i half = _mm512_set1_epi64(1 << 30);
    __m512i even = _mm512_mul_epi32((__m512i)a, (__m512i)b);
    __m512i odd =
        _mm512_mul_epi32(_mm512_srli_epi64((__m512i)a, 32), _mm512_srli_epi64((__m512i)b, 32));
    return (vi)_mm512_mask_blend_epi32(0xaaaa, _mm512_srli_epi64(_mm512_add_epi64(even, half), 31),
                                       _mm512_slli_epi64(_mm512_add_epi64(odd, half), 1));
}

INLINE lane_bits vf_inside(vf value, vf low, vf high) {
    return _mm512_mask_cmp_ps_mask(_mm512_cmp_ps_mask(value, low, _CMP_GT_OQ), value, high,
                                   _CMP_LT_OQ);
}

INLINE vf vf_keep(vf value, lane_bits bits) {
    return _mm512_maskz_mov_ps(bits, value);
}
