/* Dynamic-range models keep int8 weights and float data, and round each layer's input to 8 bits
 * with a scale that they take from that very input. */
#ifndef TRT_DYNAMIC_H
#define TRT_DYNAMIC_H

#include "trt_core.h"

typedef enum { TRT_UNROUNDED, TRT_SYMMETRIC, TRT_ASYMMETRIC } trt_dynamic_kind;

typedef struct {
    int32_t rows, run, kind; /* each run of values has its own scale */
} trt_dynamic_params;

static inline void trt_round_run(int32_t kind, const float *in, float *out, int32_t count) {
    /* Compared through their bits, a form in which compilers can vectorise the loop. */
    uint32_t lowest = 0x80000000u;
    int32_t highest = 0;
    float least, most;
    for (int32_t i = 0; i < count; i++) {
        int32_t bits;
        memcpy(&bits, &in[i], sizeof bits);
        lowest = (uint32_t)bits > lowest ? (uint32_t)bits : lowest;
        highest = bits > highest ? bits : highest;
    }
    memcpy(&least, &lowest, sizeof least);
    memcpy(&most, &highest, sizeof most);
    const float span = kind == TRT_ASYMMETRIC ? most - least : most > -least ? most : -least;
    const float steps = kind == TRT_ASYMMETRIC ? 255.0f : 127.0f, scale = span / steps;
    const float gain = span > 1e-30f ? steps / span : 0.0f;
    /* Adding and subtracting 1.5 * 2^23 leaves the nearest whole number. */
    const float shift = 12582912.0f;
    const float top = kind == TRT_ASYMMETRIC ? steps - (float)trt_round(-least * gain, 1) : steps;
    for (int32_t i = 0; i < count; i++) {
        const float shifted = in[i] * gain + shift, whole = shifted - shift;
        out[i] = (whole < top ? whole : top) * scale;
    }
}

static inline void trt_dynamic_round(const void *params, const void *input, const void *other,
                                     void *output) {
    const trt_dynamic_params p = *(const trt_dynamic_params *)params;
    (void)other;
    for (int32_t at = 0; at < p.rows * p.run; at += p.run)
        trt_round_run(p.kind, (const float *)input + at, (float *)output + at, p.run);
}

#endif
