/* Any function from int8 to int8. */
#ifndef TRT_LOOKUP_H
#define TRT_LOOKUP_H

#include "trt_core.h"

typedef struct {
    int32_t count;
    const int8_t *table; /* 256 entries, from -128 up */
} trt_lookup_params;

static inline void trt_lookup_i8(const void *params, const void *input, const void *other,
                                 void *output) {
    const trt_lookup_params p = *(const trt_lookup_params *)params;
    (void)other;
    for (int32_t i = 0; i < p.count; i++)
        ((int8_t *)output)[i] = p.table[((const int8_t *)input)[i] - INT8_MIN];
}

TRT_COUNT_BAND(trt_lookup_i8, trt_lookup_params)

#endif
