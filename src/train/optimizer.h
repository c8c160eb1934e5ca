/* The parameters of a graph in training, and the steps that change them in place. */
#ifndef TEMPR_TRAIN_OPTIMIZER_H
#define TEMPR_TRAIN_OPTIMIZER_H

#include "engine/engine.h"

typedef struct {
    bool adam; /* AdamW, or else SGD with momentum */
    float momentum, weight_decay;
    bool prunes;
    const graph *origin; /* when fine-tuning: the model's own graph, of which this is the twin */
    const float *units;  /* when fine-tuning a regression: the deviation of each output */
} optimizer_settings;

/* One tensor. Each array has a float for each of its values. */
typedef struct {
    role role;
    size_t count, channels, gradient_start;
    float *values;
    float *exact; /* what the steps change: `values` itself, unless those are rounded to a grid */
    float *velocity, *energy, *pace;
    const tensor *grid; /* the int8 weights that it will become, or NULL */
} parameter;

typedef struct {
    const stage *stage;
    parameter *parameters;
    size_t parameter_count;
} trained_layer;

typedef struct {
    optimizer_settings settings;
    const engine *engine;
    trained_layer *layers; /* largest first, so that threads finish together */
    size_t layer_count;
    parameter *parameters; /* in the graph's order */
    size_t parameter_count, value_count, weight_count;
    size_t steps;
    float elimination, weight_scale; /* of REDNN's penalty, as a mean over the weights */
} optimizer;

/* The sums of a batch's gradients, in shards. */
typedef struct {
    float *const *shards;
    size_t shard_count;
    size_t samples, passes;
    float learning_rate;
} gradient_batch;

tempr_status optimizer_create(tempr_context *ctx, const engine *e, optimizer_settings settings,
                              optimizer *o);
void optimizer_step(tempr_context *ctx, optimizer *o, const gradient_batch *batch);
/* Weights smaller than `least` become zero, and stay so. */
void optimizer_prune(const optimizer *o, float least);

/* Between the parameters and a flat array: of their values, or with `whole` of all that a step
 * depends on. */
size_t optimizer_floats(const optimizer *o, bool whole);
void optimizer_save(const optimizer *o, bool whole, float *to);
void optimizer_load(const optimizer *o, bool whole, const float *from);

#endif
