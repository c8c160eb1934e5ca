/* Max and average pooling. Padding counts towards neither. */
#ifndef TRT_POOL_H
#define TRT_POOL_H

#include "trt_core.h"

typedef struct {
    trt_window window;
    int32_t average, ties_up;        /* an int8 average otherwise rounds ties away from zero */
    float low, high;                 /* in quantised units for int8 */
    int32_t stored_low, stored_high; /* the same for int8, which then needs no floating point */
} trt_pool_params;

static inline void trt_pool_f32(const void *params, const void *input, const void *other,
                                void *output) {
    const trt_pool_params *p = (const trt_pool_params *)params;
    const trt_window *w = &p->window;
    float *out = (float *)output;
    (void)other;
    for (int32_t at = 0; at < w->out_h * w->out_w; at++)
        for (int32_t channel = 0; channel < w->in_c; channel++) {
            float sum = 0.0f, most = 0.0f;
            int32_t count = 0;
            for (int32_t ky = 0; ky < w->size_h; ky++)
                for (int32_t kx = 0; kx < w->size_w; kx++) {
                    int32_t pixel = trt_tap_pixel(w, at / w->out_w, at % w->out_w, ky, kx);
                    if (pixel < 0)
                        continue;
                    float value = ((const float *)input)[pixel * w->in_c + channel];
                    most = count++ == 0 || value > most ? value : most;
                    sum += value;
                }
            *out++ = trt_clamp_f32(p->average ? sum / (float)count : most, p->low, p->high);
        }
}

/* How many of a window's `size` positions from `*start` on lie inside, and the first of them. */
static inline int32_t trt_clip_span(int32_t *start, int32_t size, int32_t limit) {
    const int32_t end = *start + size < limit ? *start + size : limit;
    *start = *start < 0 ? 0 : *start;
    return end - *start;
}

/* The part of an int8 window that is not padding. */
typedef struct {
    const int8_t *corner;
    int32_t height, width;
} trt_pool_span;

static inline trt_pool_span trt_pool_span_at(const trt_window *w, const void *input, int32_t oy,
                                             int32_t ox) {
    int32_t top = oy * w->stride_h - w->pad_top, left = ox * w->stride_w - w->pad_left;
    trt_pool_span span;
    span.height = trt_clip_span(&top, w->size_h, w->in_h);
    span.width = trt_clip_span(&left, w->size_w, w->in_w);
    span.corner = (const int8_t *)input + (top * w->in_w + left) * w->in_c;
    return span;
}

/* Of one channel of a window that is `height` by `width`, where a row has `row` values. */
static inline int32_t trt_pool_one(const trt_pool_params *p, const int8_t *in, int32_t height,
                                   int32_t width, int32_t row) {
    const int32_t channels = p->window.in_c, count = height * width;
    int32_t across = width * channels;
    int32_t sum = 0, most = INT8_MIN;
    if (across == row) /* then the rows are one run */
        across *= height, height = 1;
    if (!p->average) {
        for (int32_t start = 0; height-- > 0; start += row)
            for (int32_t at = start; at != start + across; at += channels)
                most = in[at] > most ? in[at] : most;
        return most;
    }
    for (int32_t start = 0; height-- > 0; start += row)
        for (int32_t at = start; at != start + across; at += channels)
            sum += in[at];
    if (p->ties_up)
        return (sum + 128 * count + count / 2) / count - 128;
    return (sum > 0 ? sum + count / 2 : sum - count / 2) / count;
}

static inline void trt_pool_i8(const void *params, const void *input, const void *other,
                               void *output) {
    const trt_pool_params p = *(const trt_pool_params *)params;
    const trt_window *w = &p.window;
    int8_t *out = (int8_t *)output;
    (void)other;
    for (int32_t oy = 0; oy < w->out_h; oy++)
        for (int32_t ox = 0; ox < w->out_w; ox++) {
            const trt_pool_span span = trt_pool_span_at(w, input, oy, ox);
            for (int32_t channel = 0; channel < w->in_c; channel++)
                *out++ = trt_clamp_i8(trt_pool_one(&p, span.corner + channel, span.height,
                                                   span.width, w->in_w * w->in_c),
                                      p.stored_low, p.stored_high);
        }
}

TRT_WINDOW_BAND(trt_pool_f32, trt_pool_params)
TRT_WINDOW_BAND(trt_pool_i8, trt_pool_params)

#endif
