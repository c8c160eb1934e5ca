/* The int8 mean of each channel. Unlike average pooling, it rescales. */
#ifndef TRT_MEAN_H
#define TRT_MEAN_H

#include "trt_core.h"

typedef struct {
    int32_t pixels, channels, in_zero, out_zero;
    trt_scale scale; /* includes the division by `pixels` */
} trt_mean_params;

static inline void trt_mean_i8(const void *params, const void *input, const void *other,
                               void *output) {
    const trt_mean_params *p = (const trt_mean_params *)params;
    (void)other;
    for (int32_t channel = 0; channel < p->channels; channel++) {
        int32_t sum = 0;
        for (int32_t pixel = 0; pixel < p->pixels; pixel++)
            sum += ((const int8_t *)input)[pixel * p->channels + channel] - p->in_zero;
        sum = trt_add_wrapping(trt_rescale(sum, p->scale), p->out_zero);
        ((int8_t *)output)[channel] = trt_clamp_i8(sum, INT8_MIN, INT8_MAX);
    }
}

#endif
