#include "train/rows.h"

#include <string.h>

tempr_status row_set_of_all(arena *memory, size_t limit, row_set *set) {
    *set = (row_set){NULL, limit, limit};
    NEW(memory, set->bits, DIVIDE_UP(limit, 8));
    memset(set->bits, 0xff, DIVIDE_UP(limit, 8));
    return TEMPR_OK;
}

tempr_status row_set_copy(arena *memory, row_set *to, const row_set *from) {
    *to = *from;
    ALLOCATE(to->bits, arena_copy(memory, from->bits, DIVIDE_UP(from->limit, 8)));
    return TEMPR_OK;
}

row_walk walk_start(const row_set *set, rng random) {
    row_walk walk = {set, .low_bits = 2, .high_bits = 2};
    while ((uint64_t)1 << (walk.low_bits + walk.high_bits) < set->limit)
        ++*(walk.low_bits > walk.high_bits ? &walk.high_bits : &walk.low_bits);
    for (int round = 0; round < WALK_ROUNDS; round++)
        walk.keys[round] = rng_next(&random);
    return walk;
}

static uint64_t scrambled(uint64_t half, uint64_t key, int bits) {
    const uint64_t mixed = (half ^ key) * 0x9e3779b97f4a7c15u;
    return (mixed ^ mixed >> 32) * 0xbf58476d1ce4e5b9u >> (64 - bits);
}

/* A Feistel network permutes the numbers up to a power of two; those that are no members are
 * passed over. */
size_t walk_next(row_walk *walk) {
    for (;;) {
        uint64_t high = walk->visited >> walk->low_bits,
                 low = walk->visited - (high << walk->low_bits);
        walk->visited++;
        for (int round = 0; round < WALK_ROUNDS; round += 2) {
            low ^= scrambled(high, walk->keys[round], walk->low_bits);
            high ^= scrambled(low, walk->keys[round + 1], walk->high_bits);
        }
        const size_t row = high << walk->low_bits | low;
        if (row < walk->set->limit && row_set_has(walk->set, row))
            return row;
    }
}
