/* Which kernels this processor gets, and the few operations that differ between them. Defining
 * TRT_PORTABLE turns the tuned ones off. No choice here changes a result. */
#ifndef TRT_TARGET_H
#define TRT_TARGET_H

#include "trt_core.h"

#if defined(__GNUC__) && defined(__thumb2__) && defined(__ARMEL__) && !defined(TRT_PORTABLE)
#if defined(__ARM_FEATURE_MVE)
#define TRT_HELIUM
#elif defined(__ARM_FEATURE_DSP)
#define TRT_DSP
#endif
#endif

/* A SHARED function is compiled once. A FITTED one takes in all else that it calls, so that the
 * sizes of its layer become constants. */
#ifdef __GNUC__
#define TRT_INLINE static inline __attribute__((always_inline))
#define TRT_SHARED static __attribute__((noinline, unused))
#define TRT_FITTED static __attribute__((noinline, flatten))
#else
#define TRT_INLINE static inline
#define TRT_SHARED static
#define TRT_FITTED static
#endif

#if defined(TRT_DSP) || defined(TRT_HELIUM)

typedef struct __attribute__((packed, may_alias)) {
    int32_t value;
} trt_word; /* at any address */

TRT_INLINE int32_t trt_multiply_high(int32_t a, int32_t b, int32_t plus) {
    int32_t result;
    __asm__("smmlar %0, %1, %2, %3" : "=r"(result) : "r"(a), "r"(b), "r"(plus));
    return result;
}

/* Hides how a value was made, so that the compiler does not make it again at each use. */
TRT_INLINE int32_t trt_once(int32_t value) {
    __asm__("" : "+r"(value));
    return value;
}

TRT_INLINE int32_t trt_saturate(int32_t value) {
    __asm__("ssat %0, #8, %1" : "=r"(value) : "r"(value));
    return value;
}

#else

/* a * b / 2^32, with ties rounded up, and then `plus`. */
TRT_INLINE int32_t trt_multiply_high(int32_t a, int32_t b, int32_t plus) {
    return (int32_t)(((int64_t)a * b + (INT64_C(1) << 31)) >> 32) + plus;
}

TRT_INLINE int32_t trt_once(int32_t value) {
    return value;
}

TRT_INLINE int32_t trt_saturate(int32_t value) {
    return trt_clamp_i8(value, INT8_MIN, INT8_MAX);
}

#endif

#if defined(TRT_HELIUM)

#include <arm_mve.h>

TRT_INLINE void trt_copy(int8_t *to, const int8_t *from, int32_t count) {
    for (; count > 16; count -= 16, to += 16, from += 16)
        vstrbq_s8(to, vldrbq_s8(from));
    const mve_pred16_t rest = vctp8q((uint32_t)count);
    vstrbq_p_s8(to, vldrbq_z_s8(from, rest), rest);
}

/* As trt_rescale(), for a negative shift and values under 2^30. The instruction rounds ties up, so
 * negative values first move down by one. */
TRT_INLINE int32x4_t trt_rescale_lanes(int32x4_t values, int32x4_t multipliers, int32x4_t shifts) {
    const int32x4_t high = vqrdmulhq_s32(values, multipliers);
    return vrshlq_s32(vaddq_s32(high, vshrq_n_s32(high, 31)), shifts);
}

#elif defined(TRT_DSP)

/* Bytes 0 and 2 of a word, or bytes 1 and 3, as two 16-bit values. */
TRT_INLINE int32_t trt_even_bytes(int32_t word) {
    __asm__("sxtb16 %0, %1" : "=r"(word) : "r"(word));
    return word;
}

TRT_INLINE int32_t trt_odd_bytes(int32_t word) {
    __asm__("sxtb16 %0, %1, ror #8" : "=r"(word) : "r"(word));
    return word;
}

/* Runs are short, and a small C library copies them by the byte. The last word may overlap. */
TRT_INLINE void trt_copy(int8_t *to, const int8_t *from, int32_t count) {
    if (count < 4) {
        while (count-- > 0)
            to[count] = from[count];
        return;
    }
    ((trt_word *)(to + count - 4))->value = ((const trt_word *)(from + count - 4))->value;
    for (; count >= 16; count -= 16, to += 16, from += 16) {
        ((trt_word *)to)[0].value = ((const trt_word *)from)[0].value;
        ((trt_word *)to)[1].value = ((const trt_word *)from)[1].value;
        ((trt_word *)to)[2].value = ((const trt_word *)from)[2].value;
        ((trt_word *)to)[3].value = ((const trt_word *)from)[3].value;
    }
    for (; count > 4; count -= 4, to += 4, from += 4)
        ((trt_word *)to)->value = ((const trt_word *)from)->value;
}

#else

TRT_INLINE void trt_copy(int8_t *to, const int8_t *from, int32_t count) {
    memcpy(to, from, (size_t)count);
}

#endif

TRT_INLINE int trt_is_modest_shift(int32_t bits) {
    return bits >= 1 && bits <= 22;
}

/* What trt_rescale_doubled() adds before it shifts: half a step, and the zero point. */
TRT_INLINE int32_t trt_rescale_offset(int32_t zero, int32_t bits) {
    return trt_once((int32_t)((uint32_t)(2 * zero + 1) << bits) >> 1);
}

/* trt_rescale() of half of `doubled`, plus a zero point, for a modest shift to the right. */
TRT_INLINE int32_t trt_rescale_doubled(int32_t doubled, int32_t multiplier, int32_t offset,
                                       int32_t bits) {
    doubled = trt_once(doubled);
    return trt_multiply_high(doubled, multiplier, offset + (doubled >> 31)) >> bits;
}

#endif
