/* From raw readings to a model's real input, as the host feeds them. */
#ifndef TRT_PREPARE_H
#define TRT_PREPARE_H

#include "trt_core.h"

typedef struct {
    const float *fills;           /* for each value, or NULL */
    const float *gains, *offsets; /* for each channel, or NULL */
    int32_t channels, run;        /* `run` values in a row are of one channel */
} trt_scaling;

/* By its bits, which no compiler option can reason away. */
static inline int trt_is_finite(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (bits & 0x7f800000u) != 0x7f800000u;
}

/* Returns 0 for a reading that is missing and has no fill. */
static inline int trt_prepare(const trt_scaling *s, int32_t at, float raw, float *real) {
    const int32_t channel = at / s->run % s->channels;
    if (!trt_is_finite(raw) && !s->fills)
        return 0;
    *real = trt_is_finite(raw) ? raw : s->fills[at];
    if (s->gains) {
        const volatile float scaled = *real * s->gains[channel]; /* never fused with the sum */
        *real = scaled + s->offsets[channel];
    }
    return 1;
}

#endif
