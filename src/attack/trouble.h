/* Ordinary trouble, at five severities. Each kind changes one sample in place. */
#ifndef TEMPR_ATTACK_TROUBLE_H
#define TEMPR_ATTACK_TROUBLE_H

#include "attack/canvas.h"

#define SEVERITIES 5

typedef struct {
    const char *name, *unit;
    float amounts[SEVERITIES];
    bool in_raw_units; /* it works on raw values, and not on shares of their range */
    bool (*apply)(canvas *c, float amount); /* false when memory runs out */
} trouble;

/* Each list ends with a zeroed entry. */
extern const trouble image_troubles[], signal_troubles[];

/* Each pixel reads from its own offset to the centre, turned and scaled by (along, across), and
 * then shifted. Values between pixels are bilinear, and the edges repeat. */
bool canvas_warp(canvas *c, float along, float across, float down, float right);
/* These two move each sensor up or down, at random. */
bool canvas_offset(canvas *c, float amount);
bool canvas_gain(canvas *c, float amount);
bool canvas_noise(canvas *c, float deviation);

/* jpeg_trip.c: to a JPEG of this quality, and back. */
bool jpeg_trip(canvas *c, float quality);

#endif
