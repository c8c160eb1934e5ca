/* The products for Cortex-M55 and M85. See trt_product.h. VLD2 parts a pair's weights into a vector
 * for each channel. The last may reach into the next pair's, and there meets packed zeros. */
#ifndef TRT_PRODUCT_HELIUM_H
#define TRT_PRODUCT_HELIUM_H

#include "trt_finish.h"

#ifdef TRT_HELIUM

TRT_INLINE void trt_pack_tile(const int8_t *const *rows, int32_t depth, void *packed) {
    const int8_t *a = rows[0], *b = rows[1], *c = rows[2];
    int8_t *to = (int8_t *)packed;
    for (; depth >= 16; depth -= 16, a += 16, b += 16, c += 16, to += 16 * TRT_PIXELS) {
        vstrbq_s8(to, vldrbq_s8(a));
        vstrbq_s8(to + 16, vldrbq_s8(b));
        vstrbq_s8(to + 32, vldrbq_s8(c));
    }
    if (depth > 0) {
        const mve_pred16_t rest = vctp8q((uint32_t)depth);
        vstrbq_s8(to, vldrbq_z_s8(a, rest));
        vstrbq_s8(to + 16, vldrbq_z_s8(b, rest));
        vstrbq_s8(to + 32, vldrbq_z_s8(c, rest));
    }
}

/* `dot` is vmladav to start the sums, and vmladava to add to them. */
#define TRT_ROW_TURN(dot)                                                      \
    "vldrb.8 q2, [r12], #16\n"                                                 \
    "vld20.32 {q0, q1}, [%[weights]]\n vld21.32 {q0, q1}, [%[weights]]!\n" dot \
    ".s8 r0, q2, q0\n" dot ".s8 r2, q2, q1\n"
#define TRT_TILE_TURN(dot)                                                       \
    TRT_ROW_TURN(dot)                                                            \
    "vldrb.8 q3, [r12], #16\n" dot ".s8 r4, q3, q0\n"                            \
    "vldrb.8 q2, [r12], #16\n" dot ".s8 r6, q3, q1\n" dot ".s8 r8, q2, q0\n" dot \
    ".s8 r10, q2, q1\n"

/* There are too few registers for all of these, so each pair fetches them afresh. */
typedef struct {
    int32_t further_turns;
    const void *packed;
    int32_t overshoot;
} trt_job;

#define TRT_EACH_PAIR(turn, stores)                                                              \
    const trt_job job = {(depth - 1) >> 4, packed, 2 * (-depth & 15)};                           \
    __asm__ volatile(                                                                            \
        "1: ldrd lr, r12, [%[job]]\n" turn(                                                      \
            "vmladav") "wls lr, lr, 3f\n"                                                        \
                       "2:" turn(                                                                \
                           "vmladava") "le lr, 2b\n"                                             \
                                       "3:" stores "strd r0, r2, [%[sums]], #8\n"                \
                                       "ldr r0, [%[job], #8]\n sub %[weights], %[weights], r0\n" \
                                       "subs %[pairs], %[pairs], #1\n bne 1b\n"                  \
        : [weights] "+r"(weights), [sums] "+r"(sums), [pairs] "+r"(pairs)                        \
        : [job] "r"(&job)                                                                        \
        : "r0", "r2", "r4", "r6", "r8", "r10", "r12", "lr", "q0", "q1", "q2", "q3", "cc",        \
          "memory")

TRT_SHARED void trt_multiply_tile(const void *packed, const int8_t *weights, int32_t depth,
                                  int32_t pairs, int32_t *sums) {
    TRT_EACH_PAIR(TRT_TILE_TURN, "strd r4, r6, [%[sums], #128]\n strd r8, r10, [%[sums], #256]\n");
}

TRT_INLINE void trt_pack_row(const int8_t *row, int32_t count, void *packed) {
    for (int8_t *to = (int8_t *)packed; count > 0; count -= 16, row += 16, to += 16)
        vstrbq_s8(to, vldrbq_z_s8(row, vctp8q((uint32_t)count)));
}

TRT_SHARED void trt_multiply_row(const void *packed, const int8_t *weights, int32_t depth,
                                 int32_t pairs, int32_t *sums) {
    TRT_EACH_PAIR(TRT_ROW_TURN, "");
}

#endif
#endif
