/* Vector forms of the rounding in runtime/. They must agree with it bit for bit. */
#include "kernels/simd.h"

typedef struct {
    vi multiplier, left, right, rest;
} vector_scale;

INLINE vector_scale scale_of(vi multiplier, vi shift) {
    vi right = -shift & (shift < 0);
    return (vector_scale){multiplier, shift & (shift > 0), right,
                          (vi)(((vu)vi_splat(1) << (vu)right) - 1)};
}

INLINE vector_scale splat_scale(trt_scale scale) {
    return scale_of(vi_splat(scale.multiplier), vi_splat(scale.shift));
}

/* As trt_rescale. A comparison gives -1 for true. */
INLINE vi rescale(vi value, vector_scale s) {
    vi high = vi_multiply_q31((vi)((vu)value << (vu)s.left), s.multiplier);
    return (high >> s.right) - ((high & s.rest) > (s.rest >> 1) - (high >> 31));
}

/* The same in fewer steps, for a value under 2^30 in size and no shift to the left. A result that
 * is about to be clamped at zero need not round its negative ties away. */
INLINE vi rescale_modest(vi value, vector_scale s, bool negatives_matter) {
    vi high = vi_multiply_q31(value, s.multiplier), half = s.rest - (s.rest >> 1);
    return (high + half + (negatives_matter ? high >> 31 & (s.right > 0) : (vi){0})) >> s.right;
}

/* As trt_round. */
INLINE vi round_to_integer(vf value, bool ties_to_even) {
    const vf lowest = vf_splat(-1024); /* where a NaN goes too */
    vf bounded = vf_min(-lowest, (vf)vi_select(value > lowest, (vi)value, (vi)lowest));
    if (ties_to_even) /* at this magnitude, floats are whole numbers */
        return vi_from(bounded + 0x1.8p23f - 0x1.8p23f);
    vi whole = vi_from(bounded);
    return whole + vi_from(2.0f * (bounded - vf_from(whole)));
}

INLINE void store_clamped(int8_t *to, vi value, int32_t zero, bounds clamp, size_t count) {
    vi shifted = (vi)((vu)value + (uint32_t)zero);
    vi_store_int8_upto(
        to, vi_clamp(shifted, vi_splat((int32_t)clamp.low), vi_splat((int32_t)clamp.high)), count);
}

typedef enum { BY_REAL_SCALE, IN_FULL, MODEST, MODEST_RECTIFIED } method;

INLINE void requantize(requantization r, method how, bool float_sums, const float *sums,
                       int8_t *out, size_t rows) {
    const bounds clamp = {(float)r.low, (float)r.high};
    const size_t columns = (size_t)r.columns;
    for (size_t j = 0; j < columns; j += LANES) {
        const vu bias = (vu)vf_load(r.bias + j);
        const vf factor = how == BY_REAL_SCALE ? vf_load(r.real_scales + j) : (vf){0};
        const vector_scale scale =
            scale_of((vi)vf_load(r.multipliers + j), (vi)vf_load(r.shifts + j));
        for (size_t at = j; at < rows * columns; at += columns) {
            vf stored = vf_load_upto(sums + at, columns - j);
            vi sum = (vi)((vu)(float_sums ? vi_from(stored) : (vi)stored) + bias);
            sum = how == BY_REAL_SCALE ? round_to_integer(vf_from(sum) * factor, true)
                  : how == IN_FULL     ? rescale(sum, scale)
                                       : rescale_modest(sum, scale, how == MODEST);
            store_clamped(out + at, sum, r.zero, clamp, columns - j);
        }
    }
}

void KERNEL(requantize)(const requantization *r, const void *sums, int8_t *out, size_t rows) {
    if (r->real_scales)
        requantize(*r, BY_REAL_SCALE, r->float_sums, sums, out, rows);
    else if (!r->modest)
        requantize(*r, IN_FULL, r->float_sums, sums, out, rows);
    else if (r->low < r->zero)
        requantize(*r, MODEST, r->float_sums, sums, out, rows);
    else if (r->float_sums)
        requantize(*r, MODEST_RECTIFIED, true, sums, out, rows);
    else
        requantize(*r, MODEST_RECTIFIED, false, sums, out, rows);
}

void KERNEL(quantize)(const trt_quantize_params *params, const float *in, int8_t *out,
                      size_t count) {
    const trt_quantize_params p = *params;
    for (size_t i = 0; i < count; i += LANES) {
        vi steps = round_to_integer(vf_load_upto(in + i, count - i) / p.scale, p.ties_to_even);
        store_clamped(out + i, steps, p.zero, (bounds){INT8_MIN, INT8_MAX}, count - i);
    }
}

void KERNEL(add_int8)(const trt_binary_params *params, const int8_t *a, const int8_t *b,
                      int8_t *out, size_t count) {
    const trt_binary_params p = *params;
    const vector_scale a_scale = splat_scale(p.a_scale), b_scale = splat_scale(p.b_scale),
                       out_scale = splat_scale(p.out_scale);
    for (size_t i = 0; i < count; i += LANES) {
        vi x = (vi_load_int8_upto(a + i, count - i) - p.a_zero) * (1 << TRT_ADD_HEADROOM);
        vi y = (vi_load_int8_upto(b + i, count - i) - p.b_zero) * (1 << TRT_ADD_HEADROOM);
        vi sum =
            rescale(rescale_modest(x, a_scale, true) + rescale_modest(y, b_scale, true), out_scale);
        store_clamped(out + i, sum, p.out_zero, (bounds){p.low, p.high}, count - i);
    }
}
