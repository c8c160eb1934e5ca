/* The matrix product behind every convolution and dense layer, in all three passes.
 * Each sum runs in depth order whatever the tile, so a sample's result ignores its batch. */
#include "kernels/simd.h"

/* A tile keeps a pointer to each row of A in a general register, which limits its height. */
#define MOST_ROWS 9
#define MOST_VECTORS (REGISTERS == 32 ? 4 : 2)
#define ROWS_FOR(vectors) ((vectors) <= 1 ? MOST_ROWS : (vectors) == MOST_VECTORS ? 6 : 8)
#define DEPTH_BLOCK 384

typedef enum { FLOATS, LANEWISE, WORDS } operands;

/* Constant in each copy of the tile, so that its loops unroll into registers. */
typedef struct {
    operands kind;
    int rows, vectors;
    bool ragged; /* a single vector that is not full */
} tile_form;

INLINE vf load_columns(const void *from, int vector, tile_form form, size_t left) {
    return form.ragged ? vf_load_few(from, left) : vf_load((const float *)from + vector * LANES);
}

INLINE vf step(const char *a, vf b, vf sum, int vector, tile_form form, size_t left) {
    if (form.kind == LANEWISE)
        return vf_fma(load_columns(a, vector, form, left), b, sum);
    if (form.kind == FLOATS)
        return vf_fma(vf_splat(*(const float *)a), b, sum);
    int32_t word;
    memcpy(&word, a, sizeof word);
    return (vf)vi_dot(vi_splat(word), (vi)b, (vi)sum);
}

INLINE void tile(const product *p, int32_t row, int32_t column, tile_form form) {
    const size_t left = (size_t)(p->columns - column);
    const char *a_base = (const char *)p->a + (form.kind == LANEWISE ? 4 * column : 0);
    char *c = (char *)p->c + 4 * column;
    const int32_t *c_rows = p->c_rows + row;
    const char *a[MOST_ROWS];
    vf sums[MOST_ROWS][4];

    UNROLL
    for (int v = 0; v < form.vectors; v++) {
        vf bias = p->bias ? load_columns((const float *)p->bias + column, v, form, left) : (vf){0};
        UNROLL
        for (int r = 0; r < form.rows; r++)
            sums[r][v] = bias;
    }
    if (p->accumulate) {
        UNROLL
        for (int r = 0; r < form.rows; r++) {
            UNROLL
            for (int v = 0; v < form.vectors; v++)
                sums[r][v] = load_columns(c + c_rows[r], v, form, left);
        }
    }
    UNROLL
    for (int r = 0; r < form.rows; r++)
        a[r] = a_base + p->a_rows[row + r];

    const ptrdiff_t b_step = 4 * (ptrdiff_t)p->b_stride;
    const char *b = (const char *)p->b + 4 * column;
    for (const int32_t *at = p->a_depths, *end = at + p->depth; at < end; at++, b += b_step) {
        vf weights[4];
        UNROLL
        for (int v = 0; v < form.vectors; v++)
            weights[v] = load_columns(b, v, form, left);
        UNROLL
        for (int r = 0; r < form.rows; r++) {
            UNROLL
            for (int v = 0; v < form.vectors; v++)
                sums[r][v] = step(a[r] + *at, weights[v], sums[r][v], v, form, left);
        }
    }

    if (form.kind != WORDS && p->clamp) {
        UNROLL
        for (int r = 0; r < form.rows; r++) {
            UNROLL
            for (int v = 0; v < form.vectors; v++)
                sums[r][v] = vf_clamp(sums[r][v], *p->clamp);
        }
    }
    UNROLL
    for (int r = 0; r < form.rows; r++) {
        char *to = c + c_rows[r];
        UNROLL
        for (int v = 0; v < form.vectors; v++)
            vf_store_upto(to + v * sizeof(vf), sums[r][v], form.ragged ? left % LANES : LANES);
    }
}

/* `tiles` tiles, one under another. A width of 0 stands for the ragged vector. */
typedef void (*strip)(const product *p, int32_t row, int32_t tiles, int32_t column);

// clang-format off
#define EACH_HEIGHT(X, kind, width) \
    X(kind, width, 1) X(kind, width, 2) X(kind, width, 3) X(kind, width, 4) X(kind, width, 5) \
    X(kind, width, 6) X(kind, width, 7) X(kind, width, 8) X(kind, width, 9)
#define EACH_WIDTH(X, kind) \
    EACH_HEIGHT(X, kind, 0) EACH_HEIGHT(X, kind, 1) EACH_HEIGHT(X, kind, 2) \
    EACH_HEIGHT(X, kind, 3) EACH_HEIGHT(X, kind, 4)
#define EACH_TILE(X) EACH_WIDTH(X, FLOATS) EACH_WIDTH(X, LANEWISE) EACH_WIDTH(X, WORDS)

#define DEFINE_STRIP(kind, width, height) \
    static void kind##_##width##_##height(const product *p, int32_t row, int32_t tiles, \
                                          int32_t column) { \
        if ((width) <= MOST_VECTORS && (height) <= ROWS_FOR(width)) \
            for (; tiles > 0; tiles--, row += (height)) \
                tile(p, row, column, (tile_form){kind, height, (width) + !(width), !(width)}); \
    }
#define LIST_STRIP(kind, width, height) [kind][width][height] = kind##_##width##_##height,

EACH_TILE(DEFINE_STRIP)
static const strip strips[3][5][MOST_ROWS + 1] = {EACH_TILE(LIST_STRIP)};
// clang-format on

static void multiply_block(const product *p, operands kind) {
    for (int32_t column = 0; column < p->columns;) {
        int32_t width = MIN((p->columns - column) / LANES, MOST_VECTORS);
        /* Tiles of nearly equal height: a short last one would wait on the multiplier. */
        int32_t tiles = DIVIDE_UP(p->rows, ROWS_FOR(width));
        int32_t height = p->rows / tiles, taller = p->rows % tiles;
        if (taller)
            strips[kind][width][height + 1](p, 0, taller, column);
        strips[kind][width][height](p, taller * (height + 1), tiles - taller, column);
        column += MAX(width, 1) * LANES;
    }
}

static void multiply_blocked(const product *p, operands kind) {
    if (p->rows == 0)
        return;
    if (p->depth <= DEPTH_BLOCK) {
        multiply_block(p, kind);
        return;
    }
    const int32_t depth = DIVIDE_UP(p->depth, DIVIDE_UP(p->depth, DEPTH_BLOCK));
    product block = *p;
    for (int32_t done = 0; done < p->depth; done += depth, block.accumulate = true) {
        block.depth = MIN(depth, p->depth - done);
        block.a_depths = p->a_depths + done;
        block.b = (const float *)p->b + (ptrdiff_t)done * p->b_stride;
        block.clamp = done + depth < p->depth ? NULL : p->clamp;
        multiply_block(&block, kind);
    }
}

void KERNEL(multiply)(const product *p) {
    multiply_blocked(p, FLOATS);
}

void KERNEL(multiply_lanewise)(const product *p) {
    multiply_blocked(p, LANEWISE);
}

void KERNEL(multiply_words)(const product *p) {
    multiply_blocked(p, WORDS);
}
