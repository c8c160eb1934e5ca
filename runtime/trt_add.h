/* The int8 sum of two tensors of one shape. The operand with the larger scale is only ever halved,
 * which is exact. The other's scale, and the output's, must have modest shifts. */
#ifndef TRT_ADD_H
#define TRT_ADD_H

#include "trt_target.h"

typedef struct {
    int32_t count;
    int32_t halves_other; /* and not `input` */
    int32_t halved_zero, scaled_zero, out_zero, low, high;
    trt_scale scale, out_scale;
} trt_add_params;

#ifdef TRT_HELIUM

/* Returns how many values it has done. */
TRT_INLINE int32_t trt_add_lanes(const trt_add_params *p, const int8_t *halved,
                                 const int8_t *scaled, int8_t *out) {
    const int32x4_t low = vdupq_n_s32(p->low), high = vdupq_n_s32(p->high);
    for (int32_t left = p->count >> 2; left > 0; left--, halved += 4, scaled += 4, out += 4) {
        int32x4_t sum =
            vshlq_n_s32(vsubq_n_s32(vldrbq_s32(scaled), p->scaled_zero), TRT_ADD_HEADROOM);
        sum = trt_rescale_lanes(sum, vdupq_n_s32(p->scale.multiplier), vdupq_n_s32(p->scale.shift));
        sum = vmlaq_n_s32(sum, vsubq_n_s32(vldrbq_s32(halved), p->halved_zero),
                          1 << (TRT_ADD_HEADROOM - 1));
        sum = trt_rescale_lanes(sum, vdupq_n_s32(p->out_scale.multiplier),
                                vdupq_n_s32(p->out_scale.shift));
        vstrbq_s32(out, vminq_s32(vmaxq_s32(vaddq_n_s32(sum, p->out_zero), low), high));
    }
    return p->count & ~3;
}

#else
#define trt_add_lanes(p, halved, scaled, out) 0
#endif

static inline void trt_add_i8(const void *params, const void *input, const void *other,
                              void *output) {
    const trt_add_params p = *(const trt_add_params *)params;
    const int32_t lift = INT32_C(1) << TRT_ADD_HEADROOM, bits = -p.scale.shift,
                  out_bits = -p.out_scale.shift;
    const int32_t scaled_start = trt_once(-2 * lift * p.scaled_zero),
                  halved_start = trt_once(-lift * p.halved_zero);
    const int32_t offset = trt_rescale_offset(0, bits),
                  out_offset = trt_rescale_offset(p.out_zero, out_bits);
    const int8_t *halved = (const int8_t *)(p.halves_other ? other : input);
    const int8_t *scaled = (const int8_t *)(p.halves_other ? input : other);
    int8_t *out = (int8_t *)output, *const end = out + p.count;
    const int32_t done = trt_add_lanes(&p, halved, scaled, out);
    halved += done, scaled += done;
    for (int8_t *to = out + done; to != end; to++) {
        const int32_t part = trt_rescale_doubled(2 * lift * *scaled++ + scaled_start,
                                                 p.scale.multiplier, offset, bits);
        const int32_t doubled = trt_once(lift * *halved++ + halved_start) + 2 * part;
        *to = (int8_t)trt_saturate(
            trt_rescale_doubled(doubled, p.out_scale.multiplier, out_offset, out_bits));
    }
    for (int8_t *to = out + done; p.high - p.low < 255 && to != end; to++)
        *to = trt_clamp_i8(*to, p.low, p.high);
}

TRT_COUNT_BAND(trt_add_i8, trt_add_params)

#endif
