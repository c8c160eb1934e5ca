/* Packs buffers into one arena, so that those whose lives do not overlap share memory. */
#ifndef TEMPR_GRAPH_MEMORY_PLAN_H
#define TEMPR_GRAPH_MEMORY_PLAN_H

#include "base/arena.h"

/* A block whose first use is another's last may start `lead` or more bytes below that one. */
typedef struct {
    const struct memory_block *block;
    size_t lead;
} block_overlap;

/* A zeroed block is unused. */
typedef struct memory_block {
    size_t bytes, first, last;
    size_t offset; /* the planner's answer */
    block_overlap overlaps[2];
} memory_block;

/* Makes the block at least this large, and alive at `time`. */
void block_use(memory_block *block, size_t bytes, size_t time);

tempr_status memory_plan(memory_block *blocks, size_t count, size_t alignment, size_t *total);
/* Slower, and never larger: it uses the overlaps, and searches for a good order of placing. */
tempr_status memory_plan_tightly(arena *memory, memory_block *blocks, size_t count,
                                 size_t alignment, size_t *total);

#endif
