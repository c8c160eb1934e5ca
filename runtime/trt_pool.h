/* Max and average pooling. Padding counts towards neither. */
#ifndef TRT_POOL_H
#define TRT_POOL_H

#include "trt_core.h"

typedef struct {
    trt_window window;
    int32_t average, ties_up; /* an int8 average otherwise rounds ties away from zero */
    float low, high;          /* in quantised units for int8 */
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

static inline void trt_pool_i8(const void *params, const void *input, const void *other,
                               void *output) {
    const trt_pool_params *p = (const trt_pool_params *)params;
    const trt_window *w = &p->window;
    const int32_t low = (int32_t)p->low, high = (int32_t)p->high;
    int8_t *out = (int8_t *)output;
    (void)other;
    for (int32_t at = 0; at < w->out_h * w->out_w; at++)
        for (int32_t channel = 0; channel < w->in_c; channel++) {
            int32_t sum = 0, count = 0, result = INT8_MIN;
            for (int32_t ky = 0; ky < w->size_h; ky++)
                for (int32_t kx = 0; kx < w->size_w; kx++) {
                    int32_t pixel = trt_tap_pixel(w, at / w->out_w, at % w->out_w, ky, kx);
                    if (pixel < 0)
                        continue;
                    int32_t value = ((const int8_t *)input)[pixel * w->in_c + channel];
                    result = value > result ? value : result;
                    sum += value;
                    count++;
                }
            if (p->average && count > 0 && p->ties_up)
                result = (sum + 128 * count + count / 2) / count - 128;
            else if (p->average && count > 0)
                result = (sum > 0 ? sum + count / 2 : sum - count / 2) / count;
            *out++ = trt_clamp_i8(result, low, high);
        }
}

#endif
