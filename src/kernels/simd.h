/* The thin layer between kernels and instructions. The build defines ISA, and ISA_<name>.
 *
 * Each file in simd/ supplies what the compiler's vector types cannot express well:
 *   vf_fma, vf_min, vf_max       min and max pass on a NaN in their second operand
 *   vf_load_few, vf_store_few    fewer than LANES floats
 *   vi_load_int8, vi_store_int8  widening, and narrowing values that fit
 *   vi_clamp                     between two vectors
 *   vi_dot                       adds each lane's dot product of two words
 *   vi_multiply_q31              as trt_multiply_q31
 *   vf_inside, vf_keep           to and from one bit for each lane
 */
#ifndef TEMPR_KERNELS_SIMD_H
#define TEMPR_KERNELS_SIMD_H

#include "kernels/kernels.h"

#define JOIN_EXPANDED(a, b) a##_##b
#define JOIN(a, b) JOIN_EXPANDED(a, b)
#define KERNEL(name) JOIN(name, ISA)

#define X(kernel, parameters) void KERNEL(kernel) parameters; // NOLINT(bugprone-macro-parentheses)
EACH_KERNEL(X)
#undef X

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 16")

#if defined(ISA_avx512)
#define LANES 16
#elif defined(ISA_avx2)
#define LANES 8
#else
#define LANES 4
#endif

typedef float vf __attribute__((vector_size(4 * LANES)));
typedef int32_t vi __attribute__((vector_size(4 * LANES)));
typedef uint32_t vu __attribute__((vector_size(4 * LANES)));

INLINE vf vf_splat(float value) {
    return value - (vf){0};
}

INLINE vi vi_splat(int32_t value) {
    return value + (vi){0};
}

INLINE vf vf_load(const void *from) {
    vf value;
    memcpy(&value, from, sizeof value);
    return value;
}

INLINE void vf_store(void *to, vf value) {
    typedef float unaligned __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
    *(unaligned *)to = value;
}

INLINE vi vi_select(vi condition, vi yes, vi no) {
    return (condition & yes) | (~condition & no);
}

#if defined(ISA_avx512)
#include "kernels/simd/avx512.h"
#elif defined(ISA_avx2)
#include "kernels/simd/avx2.h"
#elif defined(ISA_neon) || defined(ISA_neondot)
#include "kernels/simd/neon.h"
#else
#include "kernels/simd/plain.h"
#endif

/* The _upto forms move MIN(count, LANES) values. */
INLINE vf vf_load_upto(const void *from, size_t count) {
    return count >= LANES ? vf_load(from) : vf_load_few(from, count);
}

INLINE void vf_store_upto(void *to, vf value, size_t count) {
    if (count >= LANES)
        vf_store(to, value);
    else
        vf_store_few(to, value, count);
}

INLINE vi vi_load_int8_upto(const int8_t *from, size_t count) {
    return count >= LANES ? vi_load_int8(from) : vi_load_int8_few(from, count);
}

INLINE void vi_store_int8_upto(int8_t *to, vi value, size_t count) {
    if (count >= LANES)
        vi_store_int8(to, value);
    else
        vi_store_int8_few(to, value, count);
}

INLINE vf vf_from(vi value) {
    return __builtin_convertvector(value, vf);
}

/* Rounds towards zero. */
INLINE vi vi_from(vf value) {
    return __builtin_convertvector(value, vi);
}

INLINE vf vf_clamp(vf value, bounds clamp) {
    return vf_min(vf_splat(clamp.high), vf_max(vf_splat(clamp.low), value));
}

/* From element `at` of a float or int8 array. */
INLINE vf vf_load_typed(const void *array, bool int8, size_t at, size_t count) {
    return int8 ? vf_from(vi_load_int8_upto((const int8_t *)array + at, count))
                : vf_load_upto((const float *)array + at, count);
}

#endif
