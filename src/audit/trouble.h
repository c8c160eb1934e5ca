/* Ordinary trouble, at five severities. Each kind changes one sample in place. */
#ifndef TEMPR_AUDIT_TROUBLE_H
#define TEMPR_AUDIT_TROUBLE_H

#include "base/random.h"

#define SEVERITIES 5

/* Values are [height][width][channels], with each one's range mapped to 0 to 1. */
typedef struct {
    size_t height, width, channels;
    float *values;
    float *spare; /* room for as many again, and for TROUBLE_EXTRA_FLOATS */
    rng random;
} canvas;

#define TROUBLE_EXTRA_FLOATS 1024

typedef struct {
    const char *name, *unit;
    float amounts[SEVERITIES];
    bool in_raw_units; /* it works on raw values, and not on shares of their range */
    bool (*apply)(canvas *c, float amount); /* false when memory runs out */
} trouble;

/* Each list ends with a zeroed entry. */
extern const trouble image_troubles[], signal_troubles[];

static inline size_t canvas_size(const canvas *c) {
    return c->height * c->width * c->channels;
}

/* jpeg_trip.c: to a JPEG of this quality, and back. */
bool jpeg_trip(canvas *c, float quality);

#endif
