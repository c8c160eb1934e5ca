/* The inputs that a threat allows around one sample.
 *
 * Attacks work on points: changes measured in each input's radius. So the whole budget is the unit
 * ball of its norm, whatever the columns' sizes, and the sample itself is the point 0. */
#ifndef TEMPR_ATTACK_REGION_H
#define TEMPR_ATTACK_REGION_H

#include "attack/threat.h"
#include "base/random.h"

/* Floats that a region needs, in multiples of its size. */
#define REGION_ARRAYS 8

typedef struct {
    const threat *threat;
    const kernel_set *kernels;
    size_t size;
    float share;                /* of the budget: the radius of the ball */
    bool roams;                 /* only the data's range limits it */
    float *origin;              /* the raw sample */
    float *least, *most;        /* raw corners */
    float *low, *high;          /* the same corners, as points */
    float *base, *under, *over; /* origin and corners, as logarithms for logged inputs */
} region;

/* The caller then fills `origin`. */
void region_init(region *r, const threat *t, float *memory);
void region_open(region *r, float share);
/* Everything in the range that differs from the sample only where `within` can. */
void region_open_wide(region *r, const region *within);

static inline box region_box(const region *r) {
    return (box){r->size, r->low, r->high};
}

/* The raw input nearest to a point that is valid, representable and inside the region. */
void region_realize(const region *r, const float *point, float *raw, float *spare);
/* The same without rounding, for attacks that need a smooth path. It is no example. */
void region_relax(const region *r, const float *point, float *raw);
void region_point_of(const region *r, const float *raw, float *point);
/* Completes the gradient by the point at `raw`, for logarithms and categories. */
void region_pull_back(const region *r, const float *raw, float *gradient);

/* In the threat's norm. */
float region_length(const region *r, const float *point);
/* To the nearest point of the region. */
void region_project(const region *r, float *point);
/* The steepest step of this length in the threat's norm, then a projection. */
void region_step(const region *r, float *point, const float *gradient, float length);
void region_random(const region *r, rng *random, float *point);

#endif
