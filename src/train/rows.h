/* A set of a data set's rows, in one bit for each, and random walks through it that need no list.
 */
#ifndef TEMPR_TRAIN_ROWS_H
#define TEMPR_TRAIN_ROWS_H

#include "base/arena.h"
#include "base/random.h"

typedef struct {
    uint8_t *bits;
    size_t limit, count; /* the data's rows, and the members */
} row_set;

tempr_status row_set_of_all(arena *memory, size_t limit, row_set *set);
tempr_status row_set_copy(arena *memory, row_set *to, const row_set *from);

static inline bool row_set_has(const row_set *set, size_t row) {
    return set->bits[row / 8] >> row % 8 & 1;
}

/* `row` is a member. */
static inline void row_set_remove(row_set *set, size_t row) {
    set->bits[row / 8] ^= (uint8_t)(1 << row % 8);
    set->count--;
}

#define EACH_ROW(row, set)                              \
    for (size_t row = 0; (row) < (set)->limit; (row)++) \
        if (row_set_has(set, row))

#define WALK_ROUNDS 6

/* Visits each member once. */
typedef struct {
    const row_set *set;
    uint64_t keys[WALK_ROUNDS], visited;
    int low_bits, high_bits;
} row_walk;

row_walk walk_start(const row_set *set, rng random);
/* At most once for each member. */
size_t walk_next(row_walk *walk);

#endif
