/* Moving elements unchanged: transposing, padding and concatenating. */
#ifndef TRT_MOVE_H
#define TRT_MOVE_H

#include "trt_core.h"

typedef struct {
    int32_t dims[4], in_steps[4], out_steps[4];
    int32_t in_start, out_start;
    int32_t element_bytes;
    int32_t fill_bytes, fill_value; /* the output is first filled this far with this byte */
} trt_move_params;

static inline void trt_move(const void *params, const void *input, const void *other,
                            void *output) {
    const trt_move_params p = *(const trt_move_params *)params;
    const int32_t size = p.element_bytes;
    (void)other;
    memset(output, (int)p.fill_value, (size_t)p.fill_bytes);
    for (int32_t a = 0; a < p.dims[0]; a++)
        for (int32_t b = 0; b < p.dims[1]; b++)
            for (int32_t c = 0; c < p.dims[2]; c++) {
                int32_t from = a * p.in_steps[0] + b * p.in_steps[1] + c * p.in_steps[2];
                int32_t to = a * p.out_steps[0] + b * p.out_steps[1] + c * p.out_steps[2];
                const uint8_t *in = (const uint8_t *)input + (p.in_start + from) * size;
                uint8_t *out = (uint8_t *)output + (p.out_start + to) * size;
                if (p.in_steps[3] == 1 && p.out_steps[3] == 1)
                    memcpy(out, in, (size_t)p.dims[3] * (size_t)size);
                else if (size == 4)
                    for (int32_t d = 0; d < p.dims[3]; d++)
                        memcpy(out + d * p.out_steps[3] * 4, in + d * p.in_steps[3] * 4, 4);
                else
                    for (int32_t d = 0; d < p.dims[3]; d++)
                        out[d * p.out_steps[3]] = in[d * p.in_steps[3]];
            }
}

#endif
