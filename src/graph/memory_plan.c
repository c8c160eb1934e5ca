#include "graph/memory_plan.h"

#include <stdlib.h>
#include <string.h>

void block_use(memory_block *block, size_t bytes, size_t time) {
    block->first = block->bytes ? MIN(block->first, time) : time;
    block->last = block->bytes ? MAX(block->last, time) : time;
    block->bytes = MAX(block->bytes, bytes);
}

static int larger_first(const void *left, const void *right) {
    const memory_block *a = *(memory_block *const *)left, *b = *(memory_block *const *)right;
    if (a->bytes != b->bytes)
        return a->bytes > b->bytes ? -1 : 1;
    return a < b ? -1 : a > b;
}

/* Largest first, each into the lowest gap that is free for its whole life. */
tempr_status memory_plan(memory_block *blocks, size_t count, size_t alignment, size_t *total) {
    memory_block **order;
    ALLOCATE(order, calloc(count + 1, sizeof(memory_block *)));
    size_t used = 0;
    for (size_t i = 0; i < count; i++)
        if (blocks[i].bytes)
            order[used++] = &blocks[i];
    qsort(order, used, sizeof(memory_block *), larger_first);

    *total = 0;
    for (size_t placed = 0; placed < used; placed++) { /* the placed ones stay sorted by offset */
        memory_block *block = order[placed];
        size_t offset = 0, at = 0;
        for (size_t i = 0; i < placed && order[i]->offset < offset + block->bytes; i++)
            if (order[i]->first <= block->last && block->first <= order[i]->last)
                offset = MAX(offset, ROUND_UP(order[i]->offset + order[i]->bytes, alignment));
        block->offset = offset;
        *total = MAX(*total, ROUND_UP(offset + block->bytes, alignment));
        while (at < placed && order[at]->offset <= offset)
            at++;
        memmove(order + at + 1, order + at, (placed - at) * sizeof(memory_block *));
        order[at] = block;
    }
    free(order);
    return TEMPR_OK;
}
