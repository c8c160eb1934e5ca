/* Picking positions along one axis: slices, splits, nearest-neighbour resizing and the like. */
#ifndef TRT_GATHER_H
#define TRT_GATHER_H

#include "trt_core.h"

/* From each of `rows` rows of the input, copies `count` runs, one after another. */
typedef struct {
    int32_t rows, row_length, count, run, element_bytes;
    const int32_t *starts; /* of each run, in elements */
} trt_gather_params;

static inline void trt_gather(const void *params, const void *input, const void *other,
                              void *output) {
    const trt_gather_params p = *(const trt_gather_params *)params;
    const size_t size = (size_t)p.element_bytes, bytes = (size_t)p.run * size;
    uint8_t *out = (uint8_t *)output;
    (void)other;
    for (int32_t row = 0; row < p.rows; row++)
        for (int32_t i = 0; i < p.count; i++, out += bytes)
            memcpy(out, (const uint8_t *)input + (size_t)(row * p.row_length + p.starts[i]) * size,
                   bytes);
}

#endif
