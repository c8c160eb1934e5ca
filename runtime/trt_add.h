/* The int8 sum of two tensors of one shape, where every scale shifts right by 1 to 22 bits. */
#ifndef TRT_ADD_H
#define TRT_ADD_H

#include "trt_target.h"

typedef struct {
    int32_t count, a_zero, b_zero, out_zero, low, high;
    trt_scale a_scale, b_scale, out_scale;
} trt_add_params;

/* An operand, less its zero point, lifted by TRT_ADD_HEADROOM and rescaled. */
TRT_INLINE int32_t trt_addend(int32_t centred, trt_scale scale) {
    return trt_rescale_doubled(centred * (2 << TRT_ADD_HEADROOM), scale.multiplier,
                               trt_rescale_offset(0, -scale.shift), -scale.shift);
}

#ifdef TRT_HELIUM

TRT_INLINE int32x4_t trt_addend_lanes(const int8_t *from, int32_t zero, trt_scale scale) {
    const int32x4_t centred = vsubq_n_s32(vldrbq_s32(from), zero);
    return trt_rescale_lanes(vshlq_n_s32(centred, TRT_ADD_HEADROOM), vdupq_n_s32(scale.multiplier),
                             vdupq_n_s32(scale.shift));
}

/* Returns how many values it has done. */
TRT_INLINE int32_t trt_add_lanes(const trt_add_params *p, const int8_t *a, const int8_t *b,
                                 int8_t *out) {
    const int32x4_t low = vdupq_n_s32(p->low), high = vdupq_n_s32(p->high);
    for (int32_t left = p->count >> 2; left > 0; left--, a += 4, b += 4, out += 4) {
        int32x4_t sum = vaddq_s32(trt_addend_lanes(a, p->a_zero, p->a_scale),
                                  trt_addend_lanes(b, p->b_zero, p->b_scale));
        sum = trt_rescale_lanes(sum, vdupq_n_s32(p->out_scale.multiplier),
                                vdupq_n_s32(p->out_scale.shift));
        vstrbq_s32(out, vminq_s32(vmaxq_s32(vaddq_n_s32(sum, p->out_zero), low), high));
    }
    return p->count & ~3;
}

#else
#define trt_add_lanes(p, a, b, out) 0
#endif

static inline void trt_add_i8(const void *params, const void *input, const void *other,
                              void *output) {
    const trt_add_params p = *(const trt_add_params *)params;
    const int32_t bits = -p.out_scale.shift, offset = trt_rescale_offset(p.out_zero, bits);
    const int8_t *a = (const int8_t *)input, *b = (const int8_t *)other;
    int8_t *out = (int8_t *)output;
    const int32_t done = trt_add_lanes(&p, a, b, out);
    for (int32_t i = done; i < p.count; i++) {
        const int32_t sum =
            trt_addend(a[i] - p.a_zero, p.a_scale) + trt_addend(b[i] - p.b_zero, p.b_scale);
        out[i] = (int8_t)trt_saturate(
            trt_rescale_doubled(2 * sum, p.out_scale.multiplier, offset, bits));
    }
    for (int32_t i = done; p.high - p.low < 255 && i < p.count; i++)
        out[i] = trt_clamp_i8(out[i], p.low, p.high);
}

TRT_COUNT_BAND(trt_add_i8, trt_add_params)

#endif
