/* The products behind convolution and dense layers, in plain C. See trt_product.h. */
#ifndef TRT_PRODUCT_PORTABLE_H
#define TRT_PRODUCT_PORTABLE_H

#include "trt_finish.h"

#if !defined(TRT_DSP) && !defined(TRT_HELIUM)

TRT_INLINE void trt_pack_tile(const int8_t *const *rows, int32_t depth, void *packed) {
    const int8_t *a = rows[0], *b = rows[1], *c = rows[2];
    for (int8_t *to = (int8_t *)packed; depth > 0; depth--, to += TRT_PIXELS)
        to[0] = *a++, to[1] = *b++, to[2] = *c++;
}

TRT_SHARED void trt_multiply_tile(const void *packed, const int8_t *weights, int32_t depth,
                                  int32_t pairs, int32_t *sums) {
    for (; pairs > 0; pairs--, sums += 2) {
        const int8_t *x = (const int8_t *)packed, *const end = x + TRT_PIXELS * depth;
        int32_t a0 = 0, a1 = 0, b0 = 0, b1 = 0, c0 = 0, c1 = 0;
        for (; x != end; x += 4 * TRT_PIXELS, weights += 8) {
#define TRT_STEP_OF_TILE(k)                                                         \
    a0 += x[3 * (k)] * weights[k], a1 += x[3 * (k)] * weights[(k) + 4],             \
        b0 += x[3 * (k) + 1] * weights[k], b1 += x[3 * (k) + 1] * weights[(k) + 4], \
        c0 += x[3 * (k) + 2] * weights[k], c1 += x[3 * (k) + 2] * weights[(k) + 4]
            TRT_STEP_OF_TILE(0);
            TRT_STEP_OF_TILE(1);
            TRT_STEP_OF_TILE(2);
            TRT_STEP_OF_TILE(3);
        }
        sums[0] = a0, sums[TRT_CHUNK] = b0, sums[2 * TRT_CHUNK] = c0;
        sums[1] = a1, sums[TRT_CHUNK + 1] = b1, sums[2 * TRT_CHUNK + 1] = c1;
    }
}

TRT_INLINE void trt_pack_row(const int8_t *row, int32_t count, void *packed) {
    memcpy(packed, row, (size_t)count);
}

TRT_SHARED void trt_multiply_row(const void *packed, const int8_t *weights, int32_t depth,
                                 int32_t pairs, int32_t *sums) {
    for (; pairs > 0; pairs--, sums += 2) {
        const int8_t *x = (const int8_t *)packed, *const end = x + depth;
        int32_t a = 0, b = 0;
        for (; x != end; x += 4, weights += 8) {
            a += x[0] * weights[0], a += x[1] * weights[1], a += x[2] * weights[2],
                a += x[3] * weights[3];
            b += x[0] * weights[4], b += x[1] * weights[5], b += x[2] * weights[6],
                b += x[3] * weights[7];
        }
        sums[0] = a, sums[1] = b;
    }
}

#endif
#endif
