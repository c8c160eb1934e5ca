/* Passes that touch each float once. */
#include "kernels/simd.h"

/* Summing in blocks keeps a column's rows in cache, and its rounding error small. */
#define ROW_BLOCK 64

void KERNEL(add)(const float *a, const float *b, bounds clamp, float *out, size_t count) {
    for (size_t i = 0; i < count; i += LANES) {
        vf sum = vf_load_upto(a + i, count - i) + vf_load_upto(b + i, count - i);
        vf_store_upto(out + i, vf_clamp(sum, clamp), count - i);
    }
}

INLINE vf load_optional(const float *array, size_t at, size_t count) {
    return array ? vf_load_upto(array + at, count) : (vf){0};
}

INLINE void column_sums(column_pair m, bool paired, const float *a_centre, const float *b_centre,
                        float *sums, float *products) {
    for (size_t first = 0; first < m.rows; first += ROW_BLOCK)
        for (size_t j = 0; j < m.columns; j += LANES) {
            const size_t left = m.columns - j, end = MIN(first + ROW_BLOCK, m.rows);
            const vf a_mid = load_optional(a_centre, j, left);
            const vf b_mid = load_optional(b_centre, j, left);
            vf sum[4] = {0}, dot[4] = {0}; /* separate chains hide the adder's latency */
            for (size_t i = first; i < end; i += 4) {
                UNROLL
                for (size_t r = 0; r < 4; r++)
                    if (i + r < end) {
                        size_t at = (i + r) * m.columns + j;
                        vf a = vf_load_upto(m.a + at, left) - a_mid;
                        sum[r] += a;
                        if (paired)
                            dot[r] = vf_fma(a, vf_load_upto(m.b + at, left) - b_mid, dot[r]);
                    }
            }
            vf total = (sum[0] + sum[1]) + (sum[2] + sum[3]);
            vf_store_upto(sums + j, vf_load_upto(sums + j, left) + total, left);
            total = (dot[0] + dot[1]) + (dot[2] + dot[3]);
            if (paired)
                vf_store_upto(products + j, vf_load_upto(products + j, left) + total, left);
        }
}

void KERNEL(column_sums)(column_pair m, const float *a_centre, const float *b_centre, float *sums,
                         float *products) {
    if (m.b)
        column_sums(m, true, a_centre, b_centre, sums, products);
    else
        column_sums(m, false, a_centre, NULL, sums, NULL);
}

void KERNEL(column_affine)(column_pair m, const float *a_gain, const float *b_gain,
                           const float *offset, bounds clamp, float *out) {
    for (size_t row = 0; row < m.rows * m.columns; row += m.columns)
        for (size_t j = 0; j < m.columns; j += LANES) {
            const size_t left = m.columns - j;
            vf value = vf_fma(vf_load_upto(m.a + row + j, left), vf_load_upto(a_gain + j, left),
                              vf_load_upto(offset + j, left));
            if (m.b)
                value = vf_fma(vf_load_upto(m.b + row + j, left), vf_load_upto(b_gain + j, left),
                               value);
            vf_store_upto(out + row + j, vf_clamp(value, clamp), left);
        }
}

INLINE void record_mask(const void *values, bool int8, bounds clamp, lane_bits *mask,
                        size_t count) {
    const vf low = vf_splat(clamp.low), high = vf_splat(clamp.high);
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        *mask++ = vf_inside(vf_load_typed(values, int8, i, LANES), low, high);
    if (i < count)
        *mask = vf_inside(vf_load_typed(values, int8, i, count - i), low, high);
}

void KERNEL(record_mask)(const void *values, bool int8, bounds clamp, void *mask, size_t count) {
    if (int8)
        record_mask(values, true, clamp, mask, count);
    else
        record_mask(values, false, clamp, mask, count);
}

void KERNEL(apply_mask)(const void *mask, float *values, size_t count) {
    const lane_bits *bits = mask;
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        vf_store(values + i, vf_keep(vf_load(values + i), *bits++));
    if (i < count)
        vf_store_few(values + i, vf_keep(vf_load_few(values + i, count - i), *bits), count - i);
}
