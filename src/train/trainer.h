/* Optimiser steps on a float graph, whose constants it changes in place.
 * A batch is cut into shards by the model and batch size alone, and shards are summed in order,
 * so the thread count changes no bit. */
#ifndef TEMPR_TRAIN_TRAINER_H
#define TEMPR_TRAIN_TRAINER_H

#include "infer/feed.h"

/* Returns one sample's loss, and writes its gradient with respect to the logits. */
typedef float (*loss_function)(const void *targets, size_t row, const float *logits, size_t count,
                               float *gradient);

/* `targets` is an int32_t class for each row. One logit means two classes. */
float cross_entropy(const void *targets, size_t row, const float *logits, size_t count,
                    float *gradient);

typedef struct {
    bool adam; /* AdamW, or else SGD with momentum */
    float momentum, weight_decay;
    size_t batch; /* the most rows in a step */
    loss_function loss;
    const void *targets;
} trainer_settings;

typedef struct trainer trainer;

/* Trains the graph of the feed's model. */
tempr_status trainer_create(tempr_context *ctx, const feed *f, trainer_settings settings,
                            trainer **made);
/* Returns the summed loss of the rows, before the step. */
double trainer_step(tempr_context *ctx, trainer *t, const size_t *rows, size_t count,
                    float learning_rate);

#endif
