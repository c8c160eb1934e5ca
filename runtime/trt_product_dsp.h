/* The products for Cortex-M4, M7 and M33. See trt_product.h. Inputs are widened to 16 bits once,
 * in the order in which SXTB16 widens the weights, so that one LDM fetches them. */
#ifndef TRT_PRODUCT_DSP_H
#define TRT_PRODUCT_DSP_H

#include "trt_finish.h"

#ifdef TRT_DSP

TRT_INLINE void trt_pack_tile(const int8_t *const *rows, int32_t depth, void *packed) {
    /* Named, because without optimisation GCC finds no five of its own accord. */
    register const int8_t *a __asm__("r6") = rows[0], *b __asm__("r8") = rows[1];
    register const int8_t *c __asm__("r10") = rows[2];
    register void *to __asm__("r11") = packed;
    register int32_t left __asm__("r12") = depth;
    __asm__ volatile("1: ldr r3, [%[a]], #4\n ldr r4, [%[b]], #4\n ldr r5, [%[c]], #4\n"
                     "sxtb16 r0, r3\n sxtb16 r1, r4\n sxtb16 r2, r5\n"
                     "sxtb16 r3, r3, ror #8\n sxtb16 r4, r4, ror #8\n sxtb16 r5, r5, ror #8\n"
                     "stm %[to]!, {r0-r5}\n subs %[left], %[left], #4\n bne 1b\n"
                     : [a] "+r"(a), [b] "+r"(b), [c] "+r"(c), [to] "+r"(to), [left] "+r"(left)
                     :
                     : "r0", "r1", "r2", "r3", "r4", "r5", "cc", "memory");
}

/* Both loops need all 14 registers, so they save the caller's and keep this on the stack. Each is
 * unrolled 8 times, and is entered `skipped` bytes in, so that its first turn takes the remainder.
 */
typedef struct {
    const void *packed, *packed_end;
    int32_t *sums, *sums_end;
    const int8_t *weights;
    int32_t skipped;
} trt_job;

/* Leaves the weights in r1, and at sp: packed, six zeros, the entry, packed_end, sums, sums_end. */
#define TRT_BEGIN_JOB                                                  \
    "push {r4-r11}\n ldm %0, {r0, r7-r11}\n mov r1, r10\n"             \
    "adr.w r6, 2f\n add r6, r6, r11\n orr r6, r6, #1\n push {r6-r9}\n" \
    ".irp zero, r2, r3, r4, r5, r6, r7\n mov \\zero, #0\n .endr\n push {r0, r2-r7}\n"
#define TRT_END_JOB "add sp, sp, #44\n pop {r4-r11}\n"
#define TRT_JOB_CLOBBERS "r0", "r1", "r2", "r3", "r12", "lr", "cc", "memory"

TRT_SHARED void trt_multiply_tile(const void *packed, const int8_t *weights, int32_t depth,
                                  int32_t pairs, int32_t *sums) {
    const int32_t turn_bytes = 19 * 4;
    const trt_job job = {packed,  (const int16_t *)packed + TRT_PIXELS * depth,
                         sums,    sums + 2 * pairs,
                         weights, (-(depth >> 2) & 7) * turn_bytes};
    /* r2, r3: four weights of each channel; r4-r6: two inputs of each pixel; r8-lr: sums. */
    __asm__ volatile(TRT_BEGIN_JOB
                     "1: ldm sp, {r0, r8-r12, lr}\n"
                     "ldr pc, [sp, #28]\n"
                     ".balign 4\n"
                     "2: .rept 8\n"
                     "ldm.w r1!, {r2, r3}\n"
                     ".irp turn, 0, 8\n"
                     "ldm.w r0!, {r4-r6}\n"
                     "sxtb16 r7, r2, ror #\\turn\n"
                     "smlad r8, r4, r7, r8\n smlad r10, r5, r7, r10\n smlad r12, r6, r7, r12\n"
                     "sxtb16 r7, r3, ror #\\turn\n"
                     "smlad r9, r4, r7, r9\n smlad r11, r5, r7, r11\n smlad lr, r6, r7, lr\n"
                     ".endr\n"
                     ".endr\n"
                     "ldr r7, [sp, #32]\n cmp r0, r7\n bne 2b\n"
                     "ldrd r2, r3, [sp, #36]\n"
                     "strd r12, lr, [r2, #256]\n strd r10, r11, [r2, #128]\n stm r2!, {r8, r9}\n"
                     "str r2, [sp, #36]\n cmp r2, r3\n bne 1b\n" TRT_END_JOB
                     :
                     : "r"(&job)
                     : TRT_JOB_CLOBBERS);
}

TRT_INLINE void trt_pack_row(const int8_t *row, int32_t count, void *packed) {
    int32_t *to = (int32_t *)packed, word = 0;
    for (; count >= 4; count -= 4, row += 4, to += 2) {
        word = ((const trt_word *)row)->value;
        to[0] = trt_even_bytes(word), to[1] = trt_odd_bytes(word);
    }
    if (count > 0) {
        trt_copy((int8_t *)&word, row, count);
        to[0] = trt_even_bytes(word), to[1] = trt_odd_bytes(word);
    }
}

TRT_SHARED void trt_multiply_row(const void *packed, const int8_t *weights, int32_t depth,
                                 int32_t pairs, int32_t *sums) {
    const int32_t turn_bytes = 18 * 4;
    const trt_job job = {packed,  (const int16_t *)packed + depth, sums, sums + 2 * pairs,
                         weights, (-(depth >> 3) & 7) * turn_bytes};
    /* r2-r5: eight weights of each channel; r6-r9: eight inputs; r11, r12: sums. */
    __asm__ volatile(TRT_BEGIN_JOB "ldr lr, [sp, #32]\n"
                                   "1: ldm sp, {r0, r11, r12}\n"
                                   "ldr pc, [sp, #28]\n"
                                   ".balign 4\n"
                                   "2: .rept 8\n"
                                   "ldm.w r1!, {r2-r5}\n ldm.w r0!, {r6-r9}\n"
                                   "sxtb16 r10, r2\n smlad r11, r6, r10, r11\n"
                                   "sxtb16 r10, r3\n smlad r12, r6, r10, r12\n"
                                   "sxtb16 r10, r2, ror #8\n smlad r11, r7, r10, r11\n"
                                   "sxtb16 r10, r3, ror #8\n smlad r12, r7, r10, r12\n"
                                   "sxtb16 r10, r4\n smlad r11, r8, r10, r11\n"
                                   "sxtb16 r10, r5\n smlad r12, r8, r10, r12\n"
                                   "sxtb16 r10, r4, ror #8\n smlad r11, r9, r10, r11\n"
                                   "sxtb16 r10, r5, ror #8\n smlad r12, r9, r10, r12\n"
                                   ".endr\n"
                                   "cmp r0, lr\n bne 2b\n"
                                   "ldrd r2, r3, [sp, #36]\n stm r2!, {r11, r12}\n"
                                   "str r2, [sp, #36]\n cmp r2, r3\n bne 1b\n" TRT_END_JOB
                     :
                     : "r"(&job)
                     : TRT_JOB_CLOBBERS);
}

#endif
#endif
