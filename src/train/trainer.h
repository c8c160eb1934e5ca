/* Steps of training. A batch is cut into chunks whose gradients add up, and those into shards, by
 * the model and batch size alone. Shards are summed in order, so the thread count changes no bit.
 */
#ifndef TEMPR_TRAIN_TRAINER_H
#define TEMPR_TRAIN_TRAINER_H

#include "train/lesson.h"
#include "train/optimizer.h"

#define MOST_SHARDS 64

typedef struct {
    teaching plan;
    optimizer_settings settings;
    size_t batch;         /* the most rows in a step */
    size_t micro_batches; /* the least chunks in a step */

    /* trainer_prepare() sets these. */
    engine *engine;
    optimizer optimizer;
    lesson *lessons; /* for each worker */
    size_t most_shards;
    float *gradients[MOST_SHARDS];
    rng random;
} trainer;

/* To train the graph of the feed's model, whose weights must be floats. */
tempr_status trainer_prepare(tempr_context *ctx, trainer *t);
/* Returns the summed loss of the rows, before the step. */
double trainer_step(tempr_context *ctx, trainer *t, const size_t *rows, size_t count,
                    float learning_rate);

#endif
