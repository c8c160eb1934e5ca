/* The tuned kernels sum a tile of a few pixels by a chunk of channels, and then finish it here. */
#ifndef TRT_FINISH_H
#define TRT_FINISH_H

#include "trt_outputs.h"
#include "trt_target.h"

/* The assembly knows both. Sums are [TRT_PIXELS][TRT_CHUNK]. */
#define TRT_PIXELS 3
#define TRT_CHUNK 32

/* Where a tile's pixels go. A tile at the end repeats its last pixel. */
typedef struct {
    int8_t *pixel[TRT_PIXELS];
} trt_places;

#ifdef TRT_HELIUM

typedef struct {
    int32x4_t bias, multipliers, shifts, low, high;
} trt_lanes;

TRT_INLINE int32x4_t trt_finish_lanes(const int32_t *sums, const trt_lanes *l, int32_t zero,
                                      int32_t proof) {
    int32x4_t values = vaddq_s32(vldrwq_s32(sums), l->bias);
    values = proof == TRT_RECTIFIED ? vrshlq_s32(vqrdmulhq_s32(values, l->multipliers), l->shifts)
                                    : trt_rescale_lanes(values, l->multipliers, l->shifts);
    return vminq_s32(vmaxq_s32(vaddq_n_s32(values, zero), l->low), l->high);
}

/* Returns how many channels it has done. */
TRT_INLINE int32_t trt_finish_modest(const trt_outputs *o, const int32_t *sums, int32_t first,
                                     int32_t count, const trt_places *to, int32_t pixels,
                                     int32_t step, int32_t proof) {
    const int32_t *bias = o->bias + first, *multipliers = o->multipliers + first * step;
    const int8_t *shifts = o->shifts + first * step;
    const int32_t zero = o->zero;
    int8_t *a = to->pixel[0] + first, *b = to->pixel[1] + first, *c = to->pixel[2] + first;
    trt_lanes l;
    l.low = vdupq_n_s32(o->low);
    l.high = vdupq_n_s32(o->high);
    for (int32_t left = count >> 2; left > 0; left--) {
        l.bias = vldrwq_s32(bias);
        l.multipliers = step ? vldrwq_s32(multipliers) : vdupq_n_s32(*multipliers);
        l.shifts = vnegq_s32(step ? vldrbq_s32(shifts) : vdupq_n_s32(*shifts));
        vstrbq_s32(a, trt_finish_lanes(sums, &l, zero, proof));
        if (pixels > 1) {
            vstrbq_s32(b, trt_finish_lanes(sums + TRT_CHUNK, &l, zero, proof));
            vstrbq_s32(c, trt_finish_lanes(sums + 2 * TRT_CHUNK, &l, zero, proof));
        }
        sums += 4, bias += 4, multipliers += 4 * step, shifts += 4 * step, a += 4, b += 4, c += 4;
    }
    return count & ~3;
}

#else

TRT_INLINE int8_t trt_finish_one(const trt_outputs *o, int32_t doubled, int32_t multiplier,
                                 int32_t offset, int32_t bits, int32_t proof) {
    const int32_t value = proof == TRT_RECTIFIED
                              ? trt_multiply_high(doubled, multiplier, offset) >> bits
                              : trt_rescale_doubled(doubled, multiplier, offset, bits);
    return proof == TRT_MODEST_SUMS ? trt_clamp_i8(value, o->low, o->high)
                                    : (int8_t)trt_saturate(value);
}

/* Returns how many channels it has done. */
TRT_INLINE int32_t trt_finish_modest(const trt_outputs *o, const int32_t *sums, int32_t first,
                                     int32_t count, const trt_places *to, int32_t pixels,
                                     int32_t step, int32_t proof) {
    const int32_t *bias = o->bias + first, *multipliers = o->multipliers + first * step;
    const int32_t *const end = sums + count, zero = o->zero;
    const int8_t *shifts = o->shifts + first * step;
    int8_t *a = to->pixel[0] + first, *b = to->pixel[1] + first, *c = to->pixel[2] + first;
    int32_t multiplier = *multipliers, bits = *shifts, offset = trt_rescale_offset(zero, bits);
    do {
        const int32_t plus = trt_once(2 * *bias++);
        if (step)
            multiplier = *multipliers++, bits = *shifts++, offset = trt_rescale_offset(zero, bits);
        if (pixels > 1) {
            *b++ = trt_finish_one(o, 2 * sums[TRT_CHUNK] + plus, multiplier, offset, bits, proof);
            *c++ =
                trt_finish_one(o, 2 * sums[2 * TRT_CHUNK] + plus, multiplier, offset, bits, proof);
        }
        *a++ = trt_finish_one(o, 2 * *sums++ + plus, multiplier, offset, bits, proof);
    } while (sums != end);
    return count;
}

#endif

#if TRT_ONNX_ROUNDING && defined(TRT_HELIUM) && (__ARM_FEATURE_MVE & 2)

/* Rounds as ONNX does, and returns how many channels it has done. */
TRT_INLINE int32_t trt_finish_real(trt_outputs o, const int32_t *sums, int32_t first, int32_t count,
                                   int8_t *pixel) {
    if (!o.real_scales)
        return 0;
    const int32x4_t low = vdupq_n_s32(o.low - o.zero), high = vdupq_n_s32(o.high - o.zero);
    for (int32_t at = first; at + 4 <= first + count; at += 4, sums += 4) {
        const float32x4_t scales =
            o.step ? vldrwq_f32(o.real_scales + at) : vdupq_n_f32(*o.real_scales);
        const int32x4_t sum = vaddq_s32(vldrwq_s32(sums), vldrwq_s32(o.bias + at));
        const int32x4_t steps = vcvtnq_s32_f32(vmulq_f32(vcvtq_f32_s32(sum), scales));
        vstrbq_s32(pixel + at, vaddq_n_s32(vminq_s32(vmaxq_s32(steps, low), high), o.zero));
    }
    return count & ~3;
}

#elif TRT_ONNX_ROUNDING && defined(TRT_DSP) && defined(__ARM_FP)

/* The same. The conversion saturates, and rounds ties to even as all arithmetic here does. */
TRT_INLINE int32_t trt_finish_real(trt_outputs o, const int32_t *sums, int32_t first, int32_t count,
                                   int8_t *pixel) {
    if (!o.real_scales)
        return 0;
    const int32_t low = o.low - o.zero, high = o.high - o.zero;
    for (int32_t at = first; at < first + count; at++) {
        float real = (float)trt_add_wrapping(*sums++, o.bias[at]) * o.real_scales[at * o.step];
        int32_t steps;
        __asm__("vcvtr.s32.f32 %1, %1\n vmov %0, %1" : "=r"(steps), "+t"(real));
        steps = steps < low ? low : steps;
        pixel[at] = (int8_t)((steps > high ? high : steps) + o.zero);
    }
    return count;
}

#else
#define trt_finish_real(o, sums, first, count, pixel) 0
#endif

TRT_SHARED void trt_finish_any(const trt_outputs *o, const int32_t *sums, int32_t first,
                               int32_t count, int8_t *pixel) {
    for (int32_t i = trt_finish_real(*o, sums, first, count, pixel); i < count; i++)
        pixel[first + i] = trt_output(o, first + i, sums[i]);
}

/* Channels from `first` on. `pixels` is 1 or TRT_PIXELS. */
TRT_INLINE void trt_finish(const trt_outputs *o, const int32_t *sums, int32_t first, int32_t count,
                           const trt_places *to, int32_t pixels, int32_t step) {
    int32_t done = 0;
    if (o->proof == TRT_RECTIFIED)
        done = trt_finish_modest(o, sums, first, count, to, pixels, step, TRT_RECTIFIED);
    else if (o->proof == TRT_FULL_RANGE)
        done = trt_finish_modest(o, sums, first, count, to, pixels, step, TRT_FULL_RANGE);
    else if (o->proof == TRT_MODEST_SUMS)
        done = trt_finish_modest(o, sums, first, count, to, pixels, step, TRT_MODEST_SUMS);
    for (int32_t i = 0; done < count && i < pixels; i++)
        trt_finish_any(o, sums + i * TRT_CHUNK + done, first + done, count - done, to->pixel[i]);
}

/* A tile as it walks over a layer's output, and the corner of the next pixel's window. */
typedef struct {
    trt_places places;
    int8_t *next;
    int32_t left_to_do, column, top, left;
} trt_walk;

TRT_INLINE trt_walk trt_walk_start(const trt_window *w, void *output) {
    trt_walk walk = {{{0}}, (int8_t *)output, w->out_h * w->out_w, 0, -w->pad_top, -w->pad_left};
    return walk;
}

/* Gives the present pixel a place in the tile, and moves on unless it is the last. */
TRT_INLINE void trt_walk_on(const trt_window *w, trt_walk *walk, int32_t place) {
    walk->places.pixel[place] = walk->next;
    if (--walk->left_to_do <= 0)
        return;
    walk->next += w->out_c;
    walk->left += w->stride_w;
    if (++walk->column == w->out_w) {
        walk->column = 0;
        walk->left = -w->pad_left;
        walk->top += w->stride_h;
    }
}

TRT_INLINE int trt_meets_no_padding(const trt_window *w, int32_t top, int32_t left) {
    return (top | left) >= 0 && top + (w->size_h - 1) * w->dilation_h < w->in_h &&
           left + (w->size_w - 1) * w->dilation_w < w->in_w;
}

/* With a scale for each channel. */
static inline void trt_finish_tile(const trt_outputs *o, const int32_t *sums, int32_t first,
                                   int32_t count, const trt_places *to) {
    trt_finish(o, sums, first, count, to, TRT_PIXELS, 1);
}

#endif
