/* Random numbers keyed by purpose and position, so that no result depends on thread timing. */
#ifndef TEMPR_BASE_RANDOM_H
#define TEMPR_BASE_RANDOM_H

#include <math.h>

#include "base/common.h"
#include "trt_random.h"

typedef enum {
    RANDOM_SAMPLE = 1,
    RANDOM_SPLIT,
    RANDOM_WEIGHTS,
    RANDOM_SHUFFLE,
    RANDOM_DROPOUT,
    RANDOM_ATTACK,
    RANDOM_SYNTHETIC,
    RANDOM_VOTES,
    RANDOM_NOISE,
    RANDOM_INTERVALS
} random_purpose;

typedef struct {
    uint64_t state;
} rng;

static inline uint64_t rng_next(rng *random) {
    return trt_random_bits(&random->state);
}

/* An independent stream for each key. */
static inline rng rng_fork(rng parent, uint64_t key) {
    rng mixed = {rng_next(&parent) ^ key};
    return (rng){rng_next(&mixed)};
}

static inline rng rng_for(int64_t seed, random_purpose purpose) {
    return rng_fork((rng){(uint64_t)seed}, purpose);
}

/* In [0, 1). */
static inline float rng_uniform(rng *random) {
    return trt_random_uniform(&random->state);
}

/* -1 or 1. */
static inline float rng_sign(rng *random) {
    return rng_next(random) >> 63 ? -1 : 1;
}

/* Standard normal values, by Marsaglia's polar method. */
static inline void rng_normals(rng *random, float *values, size_t count) {
    for (size_t i = 0; i < count;) {
        const float x = 2 * rng_uniform(random) - 1, y = 2 * rng_uniform(random) - 1;
        const float squared = x * x + y * y;
        if (squared >= 1 || squared == 0)
            continue;
        const float gain = sqrtf(-2 * logf(squared) / squared);
        values[i++] = x * gain;
        if (i < count)
            values[i++] = y * gain;
    }
}

/* The gamma distribution of scale 1 (Marsaglia and Tsang, 2000). */
static inline double rng_gamma(rng *random, double order) {
    const double boost = order < 1 ? pow(1 - rng_uniform(random), 1 / order) : 1;
    const double d = order + (order < 1) - 1.0 / 3;
    for (float x = 0;;) {
        rng_normals(random, &x, 1);
        const double root = 1 + x / sqrt(9 * d), v = root * root * root;
        if (v > 0 && logf(1 - rng_uniform(random)) < x * x / 2 + d * (1 - v + log(v)))
            return boost * d * v;
    }
}

static inline size_t rng_below(rng *random, size_t bound) {
    return (size_t)(rng_next(random) % bound);
}

static inline void rng_shuffle(rng *random, size_t *items, size_t count) {
    for (size_t i = count; i > 1; i--) {
        size_t j = rng_below(random, i), held = items[i - 1];
        items[i - 1] = items[j];
        items[j] = held;
    }
}

#endif
