/* The self-test's inputs, which are made on the spot so that they take no flash. */
#ifndef TRT_PATTERN_H
#define TRT_PATTERN_H

#include <stddef.h>
#include <stdint.h>

#define TRT_PATTERNS 4
#define TRT_PATTERN_SEED 1u

/* From 0 to 255. Later patterns stay nearer the middle, where fewer outputs saturate. */
static inline int32_t trt_pattern(uint32_t *state, int32_t pattern) {
    *state = *state * 1664525u + 1013904223u;
    return (int32_t)(*state >> (24 + 2 * pattern)) + 128 - (128 >> (2 * pattern));
}

/* FNV-1a. */
static inline uint32_t trt_checksum(const void *bytes, size_t count) {
    uint32_t sum = 2166136261u;
    for (size_t i = 0; i < count; i++)
        sum = (sum ^ ((const uint8_t *)bytes)[i]) * 16777619u;
    return sum;
}

#endif
