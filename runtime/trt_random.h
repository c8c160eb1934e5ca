/* Random layers. Their input is a counter of eight bytes, which each run moves on. The numbers
 * are SplitMix64's, and are not for cryptography. */
#ifndef TRT_RANDOM_H
#define TRT_RANDOM_H

#include "trt_function.h"

typedef enum { TRT_UNIFORM, TRT_NORMAL, TRT_NEXT_COUNTER } trt_random_kind;

typedef struct {
    int32_t count, kind, layer;
} trt_random_params;

/* SplitMix64 (Steele, Lea and Flood, 2014). */
static inline uint64_t trt_random_bits(uint64_t *state) {
    uint64_t z = *state += UINT64_C(0x9e3779b97f4a7c15);
    z = (z ^ z >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ z >> 27) * UINT64_C(0x94d049bb133111eb);
    return z ^ z >> 31;
}

/* In [0, 1). */
static inline float trt_random_uniform(uint64_t *state) {
    return (float)(uint32_t)(trt_random_bits(state) >> 40) / 16777216.0f;
}

/* By Marsaglia's polar method. */
static inline float trt_random_normal(uint64_t *state) {
    for (;;) {
        const float x = 2.0f * trt_random_uniform(state) - 1.0f;
        const float y = 2.0f * trt_random_uniform(state) - 1.0f, squared = x * x + y * y;
        if (squared > 0.0f && squared < 1.0f)
            return x * trt_function(TRT_SQRT, -2.0f * trt_function(TRT_LOG, squared) / squared);
    }
}

static inline void trt_random(const void *params, const void *input, const void *other,
                              void *output) {
    const trt_random_params p = *(const trt_random_params *)params;
    uint64_t state, mixed;
    (void)other;
    memcpy(&state, input, sizeof state);
    mixed = trt_random_bits(&state) + (uint64_t)p.layer;
    if (p.kind == TRT_NEXT_COUNTER)
        memcpy(output, &state, sizeof state);
    state = trt_random_bits(&mixed);
    for (int32_t i = 0; i < p.count; i++)
        ((float *)output)[i] =
            p.kind == TRT_NORMAL ? trt_random_normal(&state) : trt_random_uniform(&state);
}

#endif
