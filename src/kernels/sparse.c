/* The product of a dense layer whose left operand is mostly zeros, as after a ReLU. It passes over
 * them, and sums the rest in the same order, so it gives what multiply() does. */
#include "kernels/simd.h"

/* Each value of A meets a row of B straight from the first-level cache, where a block must stay. */
#define BLOCK_DEPTH 32
#define STRIP_VECTORS 8
#define MOST_COLUMNS 256
/* Of 16 values. With more, the dense tile's reuse of B wins. */
#define MOST_NONZERO 9

/* For some rows of A, a bit for each value of one block that is not zero. */
typedef struct {
    int32_t row, rows, first, depth;
    vu bits;
} block;

static void find_along_depth(const product *p, block *b) {
    for (int32_t i = 0; i < b->rows; i++) {
        const float *a = (const float *)((const char *)p->a + p->a_rows[b->row + i]) + b->first;
        uint32_t bits = 0;
        for (int32_t k = 0; k < b->depth; k += LANES) {
            const vi is_set = vf_load_upto(a + k, (size_t)(b->depth - k)) != 0;
            bits |= (uint32_t)vf_inside(vf_from(is_set), vf_splat(-2), vf_splat(0)) << k;
        }
        b->bits[i] = bits;
    }
}

static void find_along_rows(const product *p, block *b) {
    const char *a = (const char *)p->a + p->a_rows[b->row];
    vu bits = {0};
    for (int32_t k = 0; k < b->depth; k++)
        bits |= (vu)(vf_load_upto(a + p->a_depths[b->first + k], (size_t)b->rows) != 0) & 1u << k;
    b->bits = bits;
}

static block find_block(const product *p, int32_t row, int32_t first) {
    block b = {row, MIN(p->rows - row, LANES), first, MIN(p->depth - first, BLOCK_DEPTH)};
    (p->a_depths[1] == sizeof(float) ? find_along_depth : find_along_rows)(p, &b);
    return b;
}

INLINE void add_strip(const product *p, const block *b, int32_t column, int vectors) {
    const bool starts = b->first == 0 && !p->accumulate;
    const bounds *clamp = b->first + b->depth == p->depth ? p->clamp : NULL;
    const size_t stride = (size_t)p->b_stride;
    const float *weights = (const float *)p->b + b->first * stride + column;
    const int32_t *depths = p->a_depths + b->first;
    for (int32_t i = 0; i < b->rows; i++) {
        const char *a = (const char *)p->a + p->a_rows[b->row + i];
        float *c = (float *)((char *)p->c + p->c_rows[b->row + i]) + column;
        const float *from = !starts ? c : p->bias ? (const float *)p->bias + column : NULL;
        vf sums[STRIP_VECTORS];
        if (!b->bits[i] && !starts && !clamp)
            continue;
        UNROLL
        for (int v = 0; v < vectors; v++)
            sums[v] = from ? vf_load(from + v * LANES) : (vf){0};
        for (uint32_t bits = b->bits[i]; bits; bits &= bits - 1) {
            const size_t k = (size_t)__builtin_ctz(bits);
            const vf value = vf_splat(*(const float *)(a + depths[k]));
            const float *row = weights + k * stride;
            __asm__("" : "+r"(row)); /* or gcc keeps a separate address for each vector */
            UNROLL
            for (int v = 0; v < vectors; v++)
                sums[v] = vf_fma(value, vf_load(row + v * LANES), sums[v]);
        }
        UNROLL
        for (int v = 0; v < vectors; v++)
            vf_store(c + v * LANES, clamp ? vf_clamp(sums[v], *clamp) : sums[v]);
    }
}

static bool is_worth_it(const product *p) {
    int32_t nonzero = 0;
    if (p->columns % (STRIP_VECTORS / 2 * LANES) || p->columns > MOST_COLUMNS || p->depth < LANES ||
        !p->rows)
        return false;
    const block b = find_block(p, 0, 0);
    for (int32_t i = 0; i < b.rows; i++)
        nonzero += __builtin_popcount(b.bits[i]);
    return 16 * nonzero <= MOST_NONZERO * b.rows * b.depth;
}

void KERNEL(multiply_sparse)(const product *p) {
    if (!is_worth_it(p)) {
        KERNEL(multiply)(p);
        return;
    }
    for (int32_t first = 0; first < p->depth; first += BLOCK_DEPTH)
        for (int32_t column = 0; column < p->columns; column += STRIP_VECTORS * LANES)
            for (int32_t row = 0; row < p->rows; row += LANES) {
                const block b = find_block(p, row, first);
                if (p->columns - column >= STRIP_VECTORS * LANES)
                    add_strip(p, &b, column, STRIP_VECTORS);
                else
                    add_strip(p, &b, column, STRIP_VECTORS / 2);
            }
}
