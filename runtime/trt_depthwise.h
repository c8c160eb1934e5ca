/* Int8 depthwise convolution of 8 or more channels. `other` is scratch memory.
 *
 * Weights are 16-bit, as [group of 8 channels][pair of taps][8][2]. If channels are left over, one
 * more group covers the last 8. The input's zero point is folded into the bias, and a tap in the
 * padding points at a pixel of zero points, so that the inner loops test nothing. */
#ifndef TRT_DEPTHWISE_H
#define TRT_DEPTHWISE_H

#include "trt_finish.h"

#define TRT_GROUP 8

typedef struct {
    trt_window window;
    int32_t in_zero;
    const int16_t *weights;
    trt_outputs outputs;
} trt_depthwise_params;

#if defined(TRT_HELIUM)

/* Two products fit 16 bits: export has checked that no pair of weights is -128 twice. */
TRT_INLINE void trt_sum_group(const int8_t *const *taps, int32_t count, int32_t channel,
                              const int16_t *weights, int32_t *sums) {
    int32_t pairs = (count + 1) >> 1;
    /* q2 and q3 sum the even and the odd channels. */
    __asm__ volatile("vmov.i32 q2, #0\n vmov.i32 q3, #0\n dls lr, %[pairs]\n"
                     "1: ldrd r0, r1, [%[taps]], #8\n"
                     "add r0, r0, %[channel]\n add r1, r1, %[channel]\n"
                     "vld20.16 {q0, q1}, [%[weights]]\n vld21.16 {q0, q1}, [%[weights]]!\n"
                     "vldrb.s16 q4, [r0]\n vmul.i16 q0, q0, q4\n"
                     "vldrb.s16 q4, [r1]\n vmul.i16 q1, q1, q4\n vadd.i16 q0, q0, q1\n"
                     "vmovlb.s16 q1, q0\n vadd.i32 q2, q2, q1\n"
                     "vmovlt.s16 q1, q0\n vadd.i32 q3, q3, q1\n"
                     "le lr, 1b\n"
                     "vst20.32 {q2, q3}, [%[sums]]\n vst21.32 {q2, q3}, [%[sums]]\n"
                     : [taps] "+&r"(taps), [weights] "+&r"(weights)
                     : [pairs] "r"(pairs), [channel] "r"(channel), [sums] "r"(sums)
                     : "r0", "r1", "lr", "q0", "q1", "q2", "q3", "q4", "memory");
}

#elif defined(TRT_DSP)

/* Regroups four channels of two taps, so that each product takes both taps of one channel. `dot`
 * starts a sum or adds to it. */
#define TRT_STARTS(sum, x, w) "smuad %[" #sum "], %[" #x "], %[" #w "]\n"
#define TRT_ADDS(sum, x, w) "smlad %[" #sum "], %[" #x "], %[" #w "], %[" #sum "]\n"
#define TRT_TWO_TAPS(pair, dot)                                             \
    "ldrd %[x], %[y], [%[taps], #8 * " #pair "]\n"                          \
    "ldr %[x], [%[x], %[channel]]\n ldr %[y], [%[y], %[channel]]\n"         \
    "pkhbt %[t], %[x], %[y], lsl #16\n pkhtb %[y], %[y], %[x], asr #16\n"   \
    "ldrd %[u], %[v], [%[weights], #32 * " #pair "]\n"                      \
    "sxtb16 %[x], %[t]\n sxtb16 %[t], %[t], ror #8\n" dot(a, x, u)          \
        dot(b, t, v) "ldrd %[u], %[v], [%[weights], #32 * " #pair " + 8]\n" \
                     "sxtb16 %[x], %[y]\n sxtb16 %[y], %[y], ror #8\n" dot(c, x, u) dot(d, y, v)
#define TRT_NINTH_TAP                                                 \
    "ldr %[x], [%[taps], #32]\n ldr %[x], [%[x], %[channel]]\n"       \
    "sxtb16 %[y], %[x], ror #8\n sxtb16 %[x], %[x]\n"                 \
    "ldrd %[u], %[v], [%[weights], #128]\n"                           \
    "smlabb %[a], %[x], %[u], %[a]\n smlabb %[b], %[y], %[v], %[b]\n" \
    "ldrd %[u], %[v], [%[weights], #136]\n"                           \
    "smlatb %[c], %[x], %[u], %[c]\n smlatb %[d], %[y], %[v], %[d]\n"
#define TRT_ON_FOUR_CHANNELS(sums_are, code)                                                \
    __asm__ volatile(code                                                                   \
                     : [a] sums_are(a), [b] sums_are(b), [c] sums_are(c), [d] sums_are(d),  \
                       [x] "=&r"(x), [y] "=&r"(y), [t] "=&r"(t), [u] "=&r"(u), [v] "=&r"(v) \
                     : [taps] "r"(taps), [weights] "r"(weights), [channel] "r"(channel)     \
                     : "memory")

TRT_INLINE void trt_sum_four(const int8_t *const *taps, int32_t count, int32_t channel,
                             const int16_t *weights, int32_t *sums) {
    int32_t a = 0, b = 0, c = 0, d = 0, x, y, t, u, v;
    if (count == 9)
        TRT_ON_FOUR_CHANNELS("=&r",
                             TRT_TWO_TAPS(0, TRT_STARTS) TRT_TWO_TAPS(1, TRT_ADDS)
                                 TRT_TWO_TAPS(2, TRT_ADDS) TRT_TWO_TAPS(3, TRT_ADDS) TRT_NINTH_TAP);
    else
        for (; count > 0; count -= 2, taps += 2, weights += 2 * TRT_GROUP)
            TRT_ON_FOUR_CHANNELS("+&r", TRT_TWO_TAPS(0, TRT_ADDS));
    sums[0] = a, sums[1] = b, sums[2] = c, sums[3] = d;
}

TRT_INLINE void trt_sum_group(const int8_t *const *taps, int32_t count, int32_t channel,
                              const int16_t *weights, int32_t *sums) {
    trt_sum_four(taps, count, channel, weights, sums);
    trt_sum_four(taps, count, channel + 4, weights + 8, sums + 4);
}

#else

TRT_INLINE void trt_sum_group(const int8_t *const *taps, int32_t count, int32_t channel,
                              const int16_t *weights, int32_t *sums) {
    for (int32_t half = 0; half < TRT_GROUP; half += 4) {
        const int16_t *w = weights + 2 * half;
        int32_t a = 0, b = 0, c = 0, d = 0;
        for (int32_t tap = 0; tap < count; tap += 2, w += 2 * TRT_GROUP) {
            const int8_t *x = taps[tap] + channel + half, *y = taps[tap + 1] + channel + half;
            a += x[0] * w[0] + y[0] * w[1], b += x[1] * w[2] + y[1] * w[3];
            c += x[2] * w[4] + y[2] * w[5], d += x[3] * w[6] + y[3] * w[7];
        }
        sums[half] = a, sums[half + 1] = b, sums[half + 2] = c, sums[half + 3] = d;
    }
}

#endif

/* `count` rounded up to a whole pair. */
TRT_INLINE int32_t trt_paired(int32_t count) {
    return (count + 1) & ~1;
}

TRT_INLINE void trt_sum_groups(const int8_t *const *taps, int32_t count, int32_t first, int32_t end,
                               const int16_t *weights, int32_t *sums) {
    for (; first < end;
         first += TRT_GROUP, sums += TRT_GROUP, weights += trt_paired(count) * TRT_GROUP)
        trt_sum_group(taps, count, first, weights, sums);
}

static inline void trt_sum_taps(const int8_t *const *taps, int32_t count, int32_t first,
                                int32_t end, const int16_t *weights, int32_t *sums) {
    for (int32_t i = 0; i < TRT_PIXELS; i++, taps += trt_paired(count), sums += TRT_CHUNK)
        if (count == 9)
            trt_sum_groups(taps, 9, first, end, weights, sums);
        else
            trt_sum_groups(taps, count, first, end, weights, sums);
}

TRT_INLINE void trt_find_taps(const trt_window *w, const int8_t *in, const int8_t *blank,
                              int32_t top, int32_t left, const int8_t **taps) {
    const int32_t across = w->dilation_w * w->in_c, down = w->dilation_h * w->in_w * w->in_c;
    const int32_t height = w->size_h, width = w->size_w;
    int32_t at = (top * w->in_w + left) * w->in_c;
    if (height == 3 && width == 3 && trt_meets_no_padding(w, top, left))
        for (int32_t ky = 0; ky < 3; ky++, at += down, taps += 3)
            taps[0] = in + at, taps[1] = in + at + across, taps[2] = in + at + 2 * across;
    else
        for (int32_t ky = 0, y = top; ky < height; ky++, y += w->dilation_h, at += down) {
            const uint32_t columns = y >= 0 && y < w->in_h ? (uint32_t)w->in_w : 0;
            for (int32_t kx = 0; kx < width; kx++)
                *taps++ =
                    (uint32_t)(left + kx * w->dilation_w) < columns ? in + at + kx * across : blank;
        }
    if (height & width & 1)
        *taps = blank;
}

/* The scratch holds the sums, the taps' addresses, and the pixel of zero points. */
static inline void trt_depthwise(const void *params, const void *input, const void *other,
                                 void *output) {
    const trt_depthwise_params *p = (const trt_depthwise_params *)params;
    const trt_window *w = &p->window;
    const int32_t count = w->size_h * w->size_w, paired = trt_paired(count), channels = w->in_c;
    const int32_t grouped = channels & -TRT_GROUP;
    int32_t *sums = (int32_t *)trt_scratch(other);
    const int8_t **taps = (const int8_t **)(void *)(sums + TRT_PIXELS * TRT_CHUNK);
    int8_t *blank = (int8_t *)(taps + TRT_PIXELS * paired);
    memset(blank, (int)p->in_zero, (size_t)channels);
    for (trt_walk walk = trt_walk_start(w, output); walk.left_to_do > 0;) {
        for (int32_t i = 0; i < TRT_PIXELS; i++) {
            trt_find_taps(w, (const int8_t *)input, blank, walk.top, walk.left, taps + i * paired);
            trt_walk_on(w, &walk, i);
        }
        for (int32_t done = 0, end; done < channels; done = end) {
            const int32_t first = done < grouped ? done : channels - TRT_GROUP;
            end = done == grouped              ? channels
                  : done + TRT_CHUNK < grouped ? done + TRT_CHUNK
                                               : grouped;
            trt_sum_taps(taps, count, first, end, p->weights + done * paired, sums);
            trt_finish_tile(&p->outputs, sums, first, end - first, &walk.places);
        }
    }
}

TRT_WINDOW_BAND(trt_depthwise, trt_depthwise_params)

#endif
