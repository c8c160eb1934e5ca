/* Grouping a plan's steps into passes, and giving everything its place in the arena. */
#ifndef TEMPR_GRAPH_DEVICE_PASSES_H
#define TEMPR_GRAPH_DEVICE_PASSES_H

#include "graph/device_plan.h"

/* constants.c: sets the constants and `weight_bytes`. */
tempr_status list_constants(arena *memory, device_plan *plan);
/* Sets the passes, the offsets and `arena_bytes`. */
tempr_status arrange_passes(arena *memory, device_plan *plan);

/* The rest is for this folder. Tensors are named by their storage, so a view is never one. */

typedef struct {
    const graph *graph;
    const step_list *steps;
    size_t *last_reader; /* of each tensor: a step, or the count of steps if it outlives them */
} step_order;

/* A tensor that a pass is the last to read. The output may start `lead` or more bytes below it. */
typedef struct {
    int value;
    size_t lead;
} spent_input;

/* What a pass needs, before any of it has a place. */
typedef struct {
    size_t first, count, scratch_bytes;
    spent_input spent[2];
    size_t spent_count;
    trt_stage stages[TRT_MOST_STAGES]; /* all but their offsets */
    int values[TRT_MOST_STAGES];       /* the tensor of each */
    int32_t stage_count;
} pass_draft;

static inline int step_input(const graph *g, const device_step *s, int position) {
    return graph_storage(g, s->node->inputs[position]);
}

/* overlap.c */
void draft_single_step(const step_order *order, size_t step, pass_draft *draft);
/* Records that the output may overlap `value`, if the pass is the last to read that. */
void offer_overlap(const step_order *order, int value, size_t lead, pass_draft *draft);

/* stream.c. False if these steps cannot stream together. */
bool draft_stream(const step_order *order, size_t first, size_t count, pass_draft *draft);

/* place.c */
tempr_status place_passes(arena *memory, const pass_draft *drafts, size_t count, bool tightly,
                          device_plan *plan);

#endif
