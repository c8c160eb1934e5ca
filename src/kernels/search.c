/* The arithmetic of attacks: steps, lengths and projections of one sample, and small changes. */
#include <math.h>

#include "kernels/simd.h"

#define SUM_VECTORS 4

/* Lanes past the end read as zero, and so add nothing to a sum. */
#define LOAD(array) vf_load_upto((array) + i, count - i)

INLINE vf vf_size(vf value) {
    return (vf)((vi)value & INT32_MAX);
}

INLINE vf vf_where(vi condition, vf value) {
    return (vf)(condition & (vi)value);
}

/* `length` with the sign of `slope`, or zero where there is no slope. */
INLINE vf vf_signed(float length, vf slope) {
    return vf_where(vf_size(slope) > 0, (vf)((vi)vf_splat(length) ^ ((vi)slope & INT32_MIN)));
}

INLINE float vf_total(vf value) {
    float total = 0;
    for (int lane = 0; lane < LANES; lane++)
        total += value[lane];
    return total;
}

/* Adding 2^23 leaves no bits for a fraction, and larger values have none. */
INLINE vf vf_round_where(vi wanted, vf value) {
    const vi lifted = wanted & (vf_size(value) < 0x1p23f);
    const vf lift = vf_where(lifted, (vf)((vi)vf_splat(0x1p23f) | ((vi)value & INT32_MIN)));
    return value + lift - lift;
}

/* A NaN becomes the low end, so that no value ever leaves the box. */
INLINE vf vf_into(vf value, box inside, size_t i) {
    const size_t count = inside.count;
    const vf low = LOAD(inside.low);
    return vf_min(LOAD(inside.high), (vf)vi_select(value > low, (vi)value, (vi)low));
}

void KERNEL(signed_step)(float *point, const float *gradient, float length, box inside) {
    for (size_t i = 0, count = inside.count; i < count; i += LANES)
        vf_store_upto(point + i,
                      vf_into(LOAD(point) + vf_signed(length, LOAD(gradient)), inside, i),
                      count - i);
}

void KERNEL(place)(const placement *p, const float *point, float scale, float *values,
                   float *squares) {
    const placement at = *p;
    vf sum = {0};
    for (size_t i = 0, count = at.inside.count; i < count; i += LANES) {
        const vf smooth = scale * LOAD(point) * LOAD(at.unit);
        const vf wanted = at.whole ? vf_round_where(LOAD(at.whole) != 0, smooth) : smooth;
        const vf origin = LOAD(at.origin), value = vf_into(origin + wanted, at.inside, i);
        const vf made = (value - origin) * LOAD(at.per_unit);
        vf_store_upto(values + i, value, count - i);
        sum = vf_fma(made, made, sum);
    }
    if (squares)
        *squares = vf_total(sum);
}

void KERNEL(dot)(const float *a, const float *b, size_t count, float *sum) {
    vf sums = {0};
    for (size_t i = 0; i < count; i += LANES)
        sums = vf_fma(LOAD(a), LOAD(b), sums);
    *sum = vf_total(sums);
}

void KERNEL(largest_size)(const float *values, size_t count, float *largest) {
    vf most = {0};
    for (size_t i = 0; i < count; i += LANES)
        most = vf_max(vf_size(LOAD(values)), most);
    *largest = 0;
    for (int lane = 0; lane < LANES; lane++)
        *largest = MAX(*largest, most[lane]);
}

void KERNEL(clamped_squares)(const float *point, float scale, box inside, split_sum *sum) {
    vf stopped = {0}, free = {0};
    for (size_t i = 0, count = inside.count; i < count; i += LANES) {
        const vf wanted = scale * LOAD(point), value = vf_into(wanted, inside, i);
        stopped += vf_where(value != wanted, value * value);
        free += vf_where(value == wanted, value * value);
    }
    *sum = (split_sum){vf_total(stopped), vf_total(free)};
}

void KERNEL(move_along)(const float *from, const float *slope, float amount, bool by_sign,
                        box inside, float *move, split_sum *rise) {
    vf stopped = {0}, free = {0};
    for (size_t i = 0, count = inside.count; i < count; i += LANES) {
        const vf start = LOAD(from), along = LOAD(slope);
        const vf wanted = by_sign ? vf_signed(amount, along) : amount * along;
        const vf made = vf_min(LOAD(inside.high) - start, vf_max(LOAD(inside.low) - start, wanted));
        vf_store_upto(move + i, made, count - i);
        stopped += vf_where(made != wanted, made * along);
        free += vf_where(made == wanted, made * along);
    }
    *rise = (split_sum){vf_total(stopped), vf_total(free)};
}

INLINE size_t list_changes(const input_change *c, bool int8) {
    size_t listed = 0;
    for (size_t i = 0; i < c->count; i += LANES) {
        const vf change = vf_load_typed(c->after, int8, i, c->count - i) -
                          vf_load_typed(c->before, int8, i, c->count - i);
        unsigned bits = vf_inside(vf_size(change), vf_splat(0), vf_splat(INFINITY));
        for (; bits; bits &= bits - 1, listed++) {
            c->rows[listed] = (int32_t)i + __builtin_ctz(bits);
            c->amounts[listed] = change[__builtin_ctz(bits)];
        }
    }
    return listed;
}

/* Up to SUM_VECTORS vectors of sums stay in registers while the changed rows go by. */
INLINE void add_rows(const input_change *c, bool int8, size_t listed, size_t column, int vectors,
                     size_t last_count, float *sums) {
    vf held[SUM_VECTORS];
#define COUNT(v) ((v) + 1 < vectors ? LANES : last_count)
    UNROLL
    for (int v = 0; v < vectors; v++)
        held[v] = vf_load_upto(sums + column + v * LANES, COUNT(v));
    for (size_t k = 0; k < listed; k++) {
        const size_t start = (size_t)c->rows[k] * c->columns + column;
        UNROLL
        for (int v = 0; v < vectors; v++) {
            const vf row = vf_load_typed(c->weights, int8, start + v * LANES, COUNT(v));
            held[v] = int8 ? (vf)((vu)held[v] + (vu)vi_from(row * c->amounts[k]))
                           : vf_fma(vf_splat(c->amounts[k]), row, held[v]);
        }
    }
    UNROLL
    for (int v = 0; v < vectors; v++)
        vf_store_upto(sums + column + v * LANES, held[v], COUNT(v));
#undef COUNT
}

INLINE void update_sums(const input_change *c, bool int8, float *sums) {
    const size_t listed = list_changes(c, int8);
    for (size_t column = 0; column < c->columns; column += SUM_VECTORS * LANES) {
        const size_t left = MIN(c->columns - column, SUM_VECTORS * LANES);
        UNROLL
        for (int vectors = 1; vectors <= SUM_VECTORS; vectors++)
            if (DIVIDE_UP(left, LANES) == (size_t)vectors)
                add_rows(c, int8, listed, column, vectors, left - (vectors - 1) * LANES, sums);
    }
}

void KERNEL(update_sums)(const input_change *c, void *sums) {
    if (c->int8)
        update_sums(c, true, sums);
    else
        update_sums(c, false, sums);
}

INLINE vf vf_choose(vi condition, vf yes, vf no) {
    return (vf)vi_select(condition, (vi)yes, (vi)no);
}

/* e^x - 1, for x >= 0. Near zero the subtraction would lose its digits. */
INLINE vf vf_expm1(vf x) {
    vf small, large;
    for (int lane = 0; lane < LANES; lane++) {
        small[lane] = trt_expm1_small(x[lane]);
        large[lane] = trt_exp_negative(-x[lane]);
    }
    return vf_choose(x < 0.25f, small, 1 / large - 1);
}

void KERNEL(unwarp)(const warping *w, float *values) {
    for (size_t i = 0, count = w->raw.count; i < count; i += LANES) {
        const vf x = LOAD(values), low = LOAD(w->raw.low), high = LOAD(w->raw.high);
        vf size = vf_choose(LOAD(w->logged) != 0, vf_expm1(vf_size(x)), vf_size(x));
        if (w->whole)
            size =
                vf_choose((LOAD(w->whole) != 0) & (size < 0x1p23f), size + 0x1p23f - 0x1p23f, size);
        vf value = vf_min(high, vf_max(low, vf_choose(x < 0, -size, size)));
        value = vf_choose(x <= LOAD(w->warped.low), low,
                          vf_choose(x >= LOAD(w->warped.high), high, value));
        vf_store_upto(values + i, vf_choose(x == LOAD(w->base), LOAD(w->origin), value), count - i);
    }
}
