/* Runs a graph. A thread takes a chunk of a few samples through the whole network, forward and
 * back, in a workspace small enough to stay in cache. Nothing is allocated after planning. */
#ifndef TEMPR_ENGINE_ENGINE_H
#define TEMPR_ENGINE_ENGINE_H

#include "graph/memory_plan.h"
#include "graph/op.h"

typedef enum {
    ENGINE_INFER,
    ENGINE_OBSERVE,         /* inference that keeps every tensor */
    ENGINE_INPUT_GRADIENT,  /* of a loss on the logits */
    ENGINE_TRAIN,           /* gradients of the parameters */
    ENGINE_TRAIN_AND_ATTACK /* those, or that of the input, as each pass chooses */
} engine_mode;

typedef struct {
    layer layer;
    bool runs_backward;
    bool after_training; /* a layer before it trains */
    bool masked; /* its gradient stops where its output is not strictly inside `mask_bounds` */
    bounds mask_bounds;
    const memory_block *mask, *saved, *forward_scratch, *backward_scratch;
    /* Where each input's gradient goes. If not to the input's own block, it is then added there. */
    const memory_block *gradient_targets[MAX_INPUTS];
    size_t gradient_start, extra_start, gradient_end; /* in floats */
} stage;

typedef struct {
    const struct engine *engine;
    char *memory;
} workspace;

typedef struct engine {
    const graph *graph;
    const kernel_set *kernels;
    engine_mode mode;
    int chunk, workers, logits;
    stage *stages;
    int *storage;                     /* graph_storage() of each tensor */
    memory_block *values, *gradients; /* by storage */
    size_t workspace_bytes, gradient_floats;
    workspace *workspaces; /* one for each worker */
} engine;

/* Takes the instruction set and thread count from the options. The engine borrows the graph. */
tempr_status engine_create(tempr_context *ctx, arena *memory, const graph *g, engine_mode mode,
                           engine **made);

/* A model with state has one worker and takes one row at a time. This starts its stream again. */
void engine_reset(const engine *e);

/* Inputs, outputs and logits stay valid until the next forward pass. */
void *workspace_value(const workspace *w, int value);
void *workspace_input(const workspace *w);
const void *workspace_output(const workspace *w);
float *workspace_gradient(const workspace *w, int value);
void workspace_real_logits(const workspace *w, int sample, float *logits);

/* `random` drives dropout and random layers: give both passes the same. */
void workspace_forward(const workspace *w, int samples, rng random);
/* Starts from the gradient of the logits, and adds to `weight_gradients`. With NULL, it gives the
 * gradient of the input instead. */
void workspace_backward(const workspace *w, int samples, rng random, float *weight_gradients);

/* Samples `first` to `first + samples`, in one workspace. */
typedef struct {
    const workspace *space;
    int worker, samples;
    size_t first;
    rng random; /* for a randomised model */
} chunk;

typedef void (*chunk_task)(void *job, chunk c);

/* Covers `count` samples in chunks, on all workers, or as one stream from its start. `stage_name`
 * is for progress, or NULL. */
tempr_status engine_for_chunks(tempr_context *ctx, const engine *e, const char *stage_name,
                               size_t count, chunk_task run, void *job);
/* From input tensors in their port_type(), to output tensors as the graph stores them. */
tempr_status engine_infer(tempr_context *ctx, const engine *e, const char *stage_name,
                          const void *input, void *output, size_t count);

#endif
