/* Packs buffers into one arena, so that those whose lives do not overlap share memory. */
#ifndef TEMPR_GRAPH_MEMORY_PLAN_H
#define TEMPR_GRAPH_MEMORY_PLAN_H

#include "base/arena.h"

/* A zeroed block is unused. */
typedef struct {
    size_t bytes, first, last;
    size_t offset; /* the planner's answer */
} memory_block;

/* Makes the block at least this large, and alive at `time`. */
void block_use(memory_block *block, size_t bytes, size_t time);

tempr_status memory_plan(memory_block *blocks, size_t count, size_t alignment, size_t *total);

#endif
