/* Random changes to a sample, drawn afresh each time that it is learned from. */
#ifndef TEMPR_TRAIN_AUGMENT_H
#define TEMPR_TRAIN_AUGMENT_H

#include "infer/feed.h"

typedef struct augmenter augmenter;

/* From the "augment" option. Leaves NULL if that is empty. */
tempr_status augmenter_create(tempr_context *ctx, const feed *f, const augmenter **made);
/* `room` is as canvas_load() needs it. */
void augment(const augmenter *a, rng random, float *raw, float *room);

#endif
