/* Int8 convolution and dense layers as matrix products. `other` is scratch memory.
 *
 * Weights are [pair of channels][depth / 4][2][4], with zeros to fill the last of each, and
 * TRT_WEIGHT_SLACK bytes after them. The input's zero point is folded into the bias.
 *
 * Each instruction set has its own trt_pack_*(), which copies inputs into the form that its
 * trt_multiply_*() reads. A tile's inputs are thus safe before any of its outputs is written. */
#ifndef TRT_PRODUCT_H
#define TRT_PRODUCT_H

#include "trt_product_dsp.h"
#include "trt_product_helium.h"
#include "trt_product_portable.h"

#define TRT_WEIGHT_SLACK 24

typedef struct {
    trt_window window;
    int32_t depth; /* rounded up to 4 for a convolution, and to 8 for a dense layer */
    int32_t in_zero;
    const int8_t *weights;
    trt_outputs outputs;
} trt_product_params;

/* The most room that any instruction set packs one pixel into. */
TRT_INLINE int32_t trt_packed_bytes(int32_t depth) {
    return depth < 8 ? 16 : 2 * depth;
}

/* Whether the input holds each patch as it is, so that none needs gathering. */
TRT_INLINE int trt_has_whole_patches(const trt_product_params *p) {
    const trt_window *w = &p->window;
    return p->depth == w->in_c && w->size_h * w->size_w == 1 && (w->pad_top | w->pad_left) == 0 &&
           trt_meets_no_padding(w, (w->out_h - 1) * w->stride_h, (w->out_w - 1) * w->stride_w);
}

TRT_SHARED void trt_gather_border(const trt_product_params *p, const int8_t *in, int32_t top,
                                  int32_t left, int8_t *patch) {
    const trt_window *w = &p->window;
    const int32_t channels = w->in_c;
    memset(patch, (int)p->in_zero, (size_t)p->depth);
    for (int32_t kx = 0, run; kx < w->size_w; kx += run) {
        const int32_t x = left + kx * w->dilation_w;
        run = 1;
        if (x < 0 || x >= w->in_w)
            continue;
        if (w->dilation_w == 1)
            run = w->size_w - kx < w->in_w - x ? w->size_w - kx : w->in_w - x;
        for (int32_t ky = 0, y = top; ky < w->size_h; ky++, y += w->dilation_h)
            if (y >= 0 && y < w->in_h)
                trt_copy(patch + (ky * w->size_w + kx) * channels,
                         in + (y * w->in_w + x) * channels, run * channels);
    }
}

TRT_INLINE void trt_gather_patch(const trt_product_params *p, const int8_t *in, int32_t top,
                                 int32_t left, int8_t *patch) {
    const trt_window *w = &p->window;
    const int32_t run = w->size_w * w->in_c, down = w->dilation_h * w->in_w * w->in_c;
    if (w->dilation_w != 1 || !trt_meets_no_padding(w, top, left)) {
        trt_gather_border(p, in, top, left, patch);
        return;
    }
    for (int32_t rows = w->size_h, at = (top * w->in_w + left) * w->in_c; rows > 0;
         rows--, at += down, patch += run)
        trt_copy(patch, in + at, run);
}

/* The scratch holds the sums, the packed tile, and then any gathered patches. */
static inline void trt_conv_tiles(const void *params, const void *input, const void *other,
                                  void *output) {
    const trt_product_params *p = (const trt_product_params *)params;
    const trt_window *w = &p->window;
    const int32_t depth = p->depth, channels = w->out_c, whole = trt_has_whole_patches(p);
    const int8_t *in = (const int8_t *)input, *rows[TRT_PIXELS];
    int32_t *sums = (int32_t *)trt_scratch(other);
    int8_t *packed = (int8_t *)(sums + TRT_PIXELS * TRT_CHUNK);
    int8_t *patches = packed + TRT_PIXELS * trt_packed_bytes(depth);
    for (trt_walk walk = trt_walk_start(w, output); walk.left_to_do > 0;) {
        for (int32_t i = 0; i < TRT_PIXELS; i++) {
            rows[i] = whole ? in + (walk.top * w->in_w + walk.left) * depth : patches + i * depth;
            if (!whole)
                trt_gather_patch(p, in, walk.top, walk.left, patches + i * depth);
            trt_walk_on(w, &walk, i);
        }
        trt_pack_tile(rows, depth, packed);
        for (int32_t first = 0; first < channels; first += TRT_CHUNK) {
            const int32_t count = channels - first < TRT_CHUNK ? channels - first : TRT_CHUNK;
            trt_multiply_tile(packed, p->weights + first * depth, depth, (count + 1) >> 1, sums);
            trt_finish_tile(&p->outputs, sums, first, count, &walk.places);
        }
    }
}

TRT_WINDOW_BAND(trt_conv_tiles, trt_product_params)

/* One output pixel, whose patch is the whole input. The scratch holds the sums and the packed row.
 */
static inline void trt_dense_row(const void *params, const void *input, const void *other,
                                 void *output) {
    const trt_product_params *p = (const trt_product_params *)params;
    const int32_t depth = p->depth, channels = p->window.out_c;
    const trt_places to = {{(int8_t *)output, (int8_t *)output, (int8_t *)output}};
    int32_t *sums = (int32_t *)trt_scratch(other);
    trt_pack_row((const int8_t *)input, p->window.in_c, sums + TRT_CHUNK);
    for (int32_t first = 0; first < channels; first += TRT_CHUNK) {
        const int32_t count = channels - first < TRT_CHUNK ? channels - first : TRT_CHUNK;
        trt_multiply_row(sums + TRT_CHUNK, p->weights + first * depth, depth, (count + 1) >> 1,
                         sums);
        if (p->outputs.step)
            trt_finish(&p->outputs, sums, first, count, &to, 1, 1);
        else
            trt_finish(&p->outputs, sums, first, count, &to, 1, 0);
    }
}

#endif
