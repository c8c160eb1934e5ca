/* Float convolution and dense layers, four channels at a time. Each sum is taken in the order of
 * trt_conv_f32(), so the results are the same. It needs one group, and float weights. */
#ifndef TRT_CONV_FOUR_H
#define TRT_CONV_FOUR_H

#include "trt_conv.h"

/* Channels `first` to `first` + 3 of one pixel. */
static inline void trt_four_channels(const trt_conv_f32_params *p, const float *input, int32_t oy,
                                     int32_t ox, int32_t first, float *out) {
    const trt_window *w = &p->window;
    const int32_t depth = w->size_h * w->size_w * w->in_c;
    const float *weights = p->weights.real + first * depth;
    float a = p->bias[first], b = p->bias[first + 1], c = p->bias[first + 2],
          d = p->bias[first + 3];
    for (int32_t ky = 0; ky < w->size_h; ky++)
        for (int32_t kx = 0; kx < w->size_w; kx++, weights += w->in_c) {
            const int32_t pixel = trt_tap_pixel(w, oy, ox, ky, kx);
            if (pixel < 0)
                continue;
            const float *in = input + pixel * w->in_c;
            for (int32_t k = 0; k < w->in_c; k++) {
                a += in[k] * weights[k], b += in[k] * weights[depth + k];
                c += in[k] * weights[2 * depth + k], d += in[k] * weights[3 * depth + k];
            }
        }
    out[first] = trt_clamp_f32(a, p->low, p->high),
    out[first + 1] = trt_clamp_f32(b, p->low, p->high);
    out[first + 2] = trt_clamp_f32(c, p->low, p->high),
                out[first + 3] = trt_clamp_f32(d, p->low, p->high);
}

/* For four channels or more. The last four may cover some of them again. */
static inline void trt_conv_four_f32(const void *params, const void *input, const void *other,
                                     void *output) {
    const trt_conv_f32_params *p = (const trt_conv_f32_params *)params;
    const int32_t channels = p->window.out_c;
    float *out = (float *)output;
    (void)other;
    for (int32_t oy = 0; oy < p->window.out_h; oy++)
        for (int32_t ox = 0; ox < p->window.out_w; ox++, out += channels)
            for (int32_t done = 0; done < channels; done += 4)
                trt_four_channels(p, (const float *)input, oy, ox,
                                  done < channels - 4 ? done : channels - 4, out);
}

TRT_WINDOW_BAND(trt_conv_four_f32, trt_conv_f32_params)

#endif
