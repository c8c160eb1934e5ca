/* A graph as a device runs it: kernel calls, their constants, and one arena. */
#ifndef TEMPR_GRAPH_DEVICE_PLAN_H
#define TEMPR_GRAPH_DEVICE_PLAN_H

#include "graph/step.h"
#include "trt_stream.h"

#define DEVICE_ALIGNMENT 16

/* No goal changes a result. */
typedef enum {
    PLAN_SPEED,    /* tuned kernels; an output overwrites its input where it can */
    PLAN_RAM,      /* the same, and rows stream through chains of layers */
    PLAN_FLASH,    /* as for speed, but with the plain kernels */
    PLAN_REFERENCE /* plain kernels; a step's output is apart from its inputs */
} plan_goal;

/* One step, or several that run as a stream. The stages with a kernel are those steps, in order. */
typedef struct {
    size_t first, count;
    trt_stage *stages; /* NULL for one step */
    int32_t stage_count;
} device_pass;

/* An array in flash, and its first use. Those of the states count as steps after the last. */
typedef struct {
    step_array array;
    size_t step;
    const char *role;
} device_constant;

typedef struct {
    const graph *graph;
    plan_goal goal;
    step_list steps;
    device_pass *passes;
    size_t pass_count;
    device_constant *constants; /* in the order of their steps */
    size_t constant_count;
    size_t *offsets; /* of each computed tensor, or of its latest rows, in the arena */
    size_t arena_bytes, weight_bytes;
} device_plan;

/* As the "optimize" option names them. */
const char *plan_goal_name(plan_goal goal);
plan_goal plan_goal_named(const char *name);

tempr_status device_plan_for(arena *memory, const graph *g, plan_goal goal, device_plan *plan);
/* For PLAN_REFERENCE. */
tempr_status device_plan_make(arena *memory, const graph *g, device_plan *plan);

/* Gives the states their first values. */
void device_plan_reset(const device_plan *plan, void *device_arena);
/* Runs one sample. Inputs, outputs and states are at their offsets in `device_arena`. */
void device_plan_run(const device_plan *plan, void *device_arena);
/* The same in parts: each pass, and then the states. */
void device_pass_run(const device_plan *plan, const device_pass *pass, void *device_arena);
void device_plan_keep_states(const device_plan *plan, void *device_arena);

/* The `data` of these two is NULL for a computed tensor, and for a field that is no array. */
step_array value_array(const tensor *t);
step_array field_array(const device_step *s, const step_field *field);
/* The plan's constant with the same values, or NULL. */
const device_constant *stored_constant(const device_plan *plan, step_array array);
/* Of the constants that a step is the first to need. */
size_t step_bytes(const device_plan *plan, size_t step);
/* A state's first value. Its `data` is NULL when all bytes are alike, and need no storing. */
step_array initial_state(const graph *g, size_t state);
/* Where `inspect` lists a node, from 1. A trace calls the input 0. */
int32_t layer_number(const graph *g, const node *n);

#endif
