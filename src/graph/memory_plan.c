#include "graph/memory_plan.h"

#include <stdlib.h>
#include <string.h>

#include "base/random.h"

#define MOST_TRIES 400
#define MOST_COMPARISONS 2000000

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

/* How far below `upper` the block `lower` must start. */
static size_t distance(const memory_block *lower, const memory_block *upper, size_t alignment) {
    size_t least = lower->bytes;
    for (size_t i = 0; i < COUNT_OF(lower->overlaps); i++)
        if (lower->overlaps[i].block == upper)
            least = MIN(least, lower->overlaps[i].lead);
    return ROUND_UP(least, alignment);
}

/* Each in turn at the lowest offset that is allowed. Returns the end of the highest. */
static size_t place_in_order(memory_block *blocks, const size_t *order, size_t count,
                             size_t alignment) {
    size_t total = 0;
    for (size_t placed = 0; placed < count; placed++) {
        memory_block *block = &blocks[order[placed]];
        block->offset = 0;
        for (bool moved = true; moved;) {
            moved = false;
            for (size_t i = 0; i < placed; i++) {
                const memory_block *other = &blocks[order[i]];
                if (other->first > block->last || block->first > other->last)
                    continue;
                const size_t above = other->offset + distance(other, block, alignment);
                if (block->offset < above &&
                    block->offset + distance(block, other, alignment) > other->offset)
                    block->offset = above, moved = true;
            }
        }
        total = MAX(total, ROUND_UP(block->offset + block->bytes, alignment));
    }
    return total;
}

/* An output lies below the input that it overlaps, so the later block wants placing first. */
static bool comes_before(const memory_block *a, const memory_block *b, bool by_size) {
    return by_size && a->bytes != b->bytes ? a->bytes > b->bytes
           : a->last != b->last            ? a->last > b->last
                                           : a->first < b->first;
}

static size_t sort_blocks(const memory_block *blocks, size_t count, bool by_size, size_t *order) {
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        size_t at = used;
        if (!blocks[i].bytes)
            continue;
        for (used++; at > 0 && comes_before(&blocks[i], &blocks[order[at - 1]], by_size); at--)
            order[at] = order[at - 1];
        order[at] = i;
    }
    return used;
}

static void move_item(size_t *order, size_t from, size_t to) {
    const size_t moved = order[from];
    for (; from != to; from += from < to ? 1 : -1)
        order[from] = order[from < to ? from + 1 : from - 1];
    order[to] = moved;
}

/* Moves one block at a time in the order, and keeps each move that does no harm. */
static size_t improve_order(memory_block *blocks, size_t *order, size_t count, size_t alignment) {
    size_t best = place_in_order(blocks, order, count, alignment);
    rng random = {0};
    const size_t tries =
        MIN(MIN(MOST_TRIES, count * count / 2), MOST_COMPARISONS / (count * count + 1));
    for (size_t i = 0; i < tries; i++) {
        const size_t from = rng_below(&random, count), to = rng_below(&random, count);
        move_item(order, from, to);
        const size_t total = place_in_order(blocks, order, count, alignment);
        if (total > best)
            move_item(order, to, from);
        best = MIN(best, total);
    }
    return best;
}

tempr_status memory_plan_tightly(arena *memory, memory_block *blocks, size_t count,
                                 size_t alignment, size_t *total) {
    size_t *orders, used = 0, totals[2];
    NEW(memory, orders, 2 * count);
    for (int by_size = 0; by_size < 2; by_size++) {
        used = sort_blocks(blocks, count, by_size, orders + by_size * count);
        totals[by_size] = improve_order(blocks, orders + by_size * count, used, alignment);
    }
    const bool by_size = totals[1] <= totals[0];
    TRY(memory_plan(blocks, count, alignment, total));
    if (totals[by_size] < *total)
        *total = place_in_order(blocks, orders + by_size * count, used, alignment);
    return TEMPR_OK;
}
