/* Float data times weights that are float, or int8 with a scale for each channel. */
#ifndef TRT_DOT_H
#define TRT_DOT_H

#include "trt_core.h"

typedef struct {
    const float *real; /* or else the other two */
    const int8_t *stored;
    const float *scales;
} trt_weights;

/* Adds `count` products to `sum`, with the weights that start at `first`. */
static inline float trt_dot(float sum, const float *in, trt_weights w, int32_t channel,
                            int32_t first, int32_t count) {
    for (int32_t k = 0; w.real && k < count; k++)
        sum += in[k] * w.real[first + k];
    for (int32_t k = 0; !w.real && k < count; k++)
        sum += in[k] * ((float)w.stored[first + k] * w.scales[channel]);
    return sum;
}

#endif
