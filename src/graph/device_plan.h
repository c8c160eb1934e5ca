/* A graph as a device runs it: kernel calls, their constants, and one arena. */
#ifndef TEMPR_GRAPH_DEVICE_PLAN_H
#define TEMPR_GRAPH_DEVICE_PLAN_H

#include "graph/step.h"

#define DEVICE_ALIGNMENT 16

typedef struct {
    const graph *graph;
    step_list steps;
    size_t *offsets; /* of each computed tensor, in the arena */
    size_t arena_bytes, weight_bytes;
} device_plan;

tempr_status device_plan_make(arena *memory, const graph *g, device_plan *plan);
/* Runs one sample. Inputs, outputs and states are at their offsets in `device_arena`. */
void device_plan_run(const device_plan *plan, void *device_arena);

/* A constant operand of a step, as an array; its `data` is NULL for a computed one. */
step_array step_operand(const graph *g, const device_step *s, int position);

/* Of the constants that a step needs. */
size_t step_bytes(const graph *g, const device_step *s);
/* A state's first value. Its `data` is NULL when all bytes are alike, and need no storing. */
step_array initial_state(const graph *g, size_t state);

#endif
