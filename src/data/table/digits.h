/* The two steps of reading numbers that compilers do not vectorise by themselves. SSE2 is part of
 * every x86-64, so nothing is chosen at run time. */
#ifndef TEMPR_DATA_TABLE_DIGITS_H
#define TEMPR_DATA_TABLE_DIGITS_H

#include <endian.h>
#include <stdint.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

typedef uint8_t bytes16 __attribute__((vector_size(16)));

/* A bit for each of the 16 bytes at `at` that is from `low` to `low + span`. */
static inline uint32_t bytes_within(const char *at, uint8_t low, uint8_t span) {
    bytes16 bytes;
    memcpy(&bytes, at, sizeof bytes);
    bytes = span ? (bytes16)(bytes - low <= span) : (bytes16)(bytes == low);
#ifdef __SSE2__
    return (uint32_t)_mm_movemask_epi8((__m128i)bytes);
#else
    uint64_t halves[2];
    memcpy(halves, &bytes, sizeof halves);
    for (int i = 0; i < 2; i++)
        halves[i] = (le64toh(halves[i]) & 0x8040201008040201u) * 0x0101010101010101u >> 56;
    return (uint32_t)(halves[0] | halves[1] << 8);
#endif
}

/* Eight digits before a decimal point and eight after it. The first of each is the lowest byte, and
 * a zero byte counts as '0'. */
static inline double sixteen_digits(uint64_t whole, uint64_t fraction) {
#ifdef __SSE2__
    // NOLINTBEGIN(portability-simd-intrinsics)
    __m128i v =
        _mm_and_si128(_mm_set_epi64x((int64_t)fraction, (int64_t)whole), _mm_set1_epi8(0x0f));
    v = _mm_srli_epi16(_mm_mullo_epi16(v, _mm_set1_epi16(10 * 0x100 + 1)), 8);
    v = _mm_madd_epi16(v, _mm_set1_epi32(0x10000 + 100));
    v = _mm_madd_epi16(_mm_packs_epi32(v, v), _mm_set1_epi32(0x10000 + 10000));
    const __m128d parts = _mm_cvtepi32_pd(v);
    // NOLINTEND(portability-simd-intrinsics)
#else
    uint64_t words[2] = {whole, fraction};
    double parts[2];
    for (int i = 0; i < 2; i++) {
        words[i] = (words[i] & 0x0f0f0f0f0f0f0f0fu) * (10 * 0x100 + 1) >> 8;
        words[i] = (words[i] & 0x00ff00ff00ff00ffu) * (100 * 0x10000 + 1) >> 16;
        parts[i] = (double)((words[i] & 0x0000ffff0000ffffu) * (10000 * 0x100000000u + 1) >> 32);
    }
#endif
    return parts[0] + parts[1] * 1e-8;
}

#endif
