/* A sample as ordinary trouble and augmentation see it, whatever its layout and units. */
#ifndef TEMPR_ATTACK_CANVAS_H
#define TEMPR_ATTACK_CANVAS_H

#include "attack/threat.h"
#include "attack/view.h"
#include "base/random.h"

#define CANVAS_EXTRA_FLOATS 1024

/* Values are [height][width][channels], with each one's range mapped to 0 to 1. */
typedef struct {
    size_t height, width, channels;
    float *values;
    float *spare; /* room for as many again, and for CANVAS_EXTRA_FLOATS */
    rng random;
} canvas;

static inline size_t canvas_size(const canvas *c) {
    return c->height * c->width * c->channels;
}

/* How a model's raw inputs map onto a canvas. */
typedef struct {
    const threat *limits;
    view view;
    size_t *order;     /* for each value of a canvas, its place in the model's input */
    float *low, *span; /* in a canvas's order; of the logarithm, for a logged input */
    bool *fixed;       /* a category or flag, which has no noise */
} canvas_map;

/* `limits` has a range. */
tempr_status canvas_map_create(tempr_context *ctx, const threat *limits, canvas_map *map);
/* `room` has twice the sample's size and CANVAS_EXTRA_FLOATS. `in_raw_units` leaves the values
 * unmapped. */
canvas canvas_load(const canvas_map *map, const float *raw, bool in_raw_units, float *room,
                   rng random);
/* Changes the sample that was loaded, to values that its range and type allow. */
void canvas_store(const canvas_map *map, const canvas *c, bool in_raw_units, float *raw);

#endif
