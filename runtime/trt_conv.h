/* Convolution, grouped or not. A dense layer is a convolution with a 1x1 window. */
#ifndef TRT_CONV_H
#define TRT_CONV_H

#include "trt_dot.h"
#include "trt_outputs.h"

typedef struct {
    trt_window window;
    int32_t groups;
    trt_weights weights; /* [out_c][size_h][size_w][in_c / groups] */
    const float *bias;
    float low, high;
} trt_conv_f32_params;

typedef struct {
    trt_window window;
    int32_t groups;
    const int8_t *weights; /* [out_c][size_h][size_w][in_c / groups] */
    int32_t in_zero, weight_zero;
    trt_outputs outputs;
} trt_conv_i8_params;

static inline void trt_conv_f32(const void *params, const void *input, const void *other,
                                void *output) {
    const trt_conv_f32_params *p = (const trt_conv_f32_params *)params;
    const trt_window *w = &p->window;
    const int32_t depth = w->in_c / p->groups, per_group = w->out_c / p->groups;
    float *out = (float *)output;
    (void)other;
    for (int32_t at = 0; at < w->out_h * w->out_w; at++)
        for (int32_t channel = 0, first = 0; channel < w->out_c; channel++) {
            const float *in = (const float *)input + channel / per_group * depth;
            float sum = p->bias[channel];
            for (int32_t ky = 0; ky < w->size_h; ky++)
                for (int32_t kx = 0; kx < w->size_w; kx++, first += depth) {
                    int32_t pixel = trt_tap_pixel(w, at / w->out_w, at % w->out_w, ky, kx);
                    if (pixel >= 0)
                        sum = trt_dot(sum, in + pixel * w->in_c, p->weights, channel, first, depth);
                }
            *out++ = trt_clamp_f32(sum, p->low, p->high);
        }
}

static inline void trt_conv_i8(const void *params, const void *input, const void *other,
                               void *output) {
    const trt_conv_i8_params *p = (const trt_conv_i8_params *)params;
    const trt_window *w = &p->window;
    const int32_t depth = w->in_c / p->groups, per_group = w->out_c / p->groups;
    int8_t *out = (int8_t *)output;
    (void)other;
    for (int32_t at = 0; at < w->out_h * w->out_w; at++) {
        const int8_t *weight = p->weights;
        for (int32_t channel = 0; channel < w->out_c; channel++) {
            const int8_t *in = (const int8_t *)input + channel / per_group * depth;
            int32_t sum = 0;
            for (int32_t ky = 0; ky < w->size_h; ky++)
                for (int32_t kx = 0; kx < w->size_w; kx++, weight += depth) {
                    int32_t pixel = trt_tap_pixel(w, at / w->out_w, at % w->out_w, ky, kx);
                    for (int32_t k = 0; pixel >= 0 && k < depth; k++)
                        sum =
                            trt_add_wrapping(sum, (int32_t)(in[pixel * w->in_c + k] - p->in_zero) *
                                                      (weight[k] - p->weight_zero));
                }
            *out++ = trt_output(&p->outputs, channel, sum);
        }
    }
}

TRT_WINDOW_BAND(trt_conv_f32, trt_conv_f32_params)

TRT_WINDOW_BAND(trt_conv_i8, trt_conv_i8_params)

#endif
