/* Positions sorted by a key, and by position among equals, so that the order is always the same. */
#ifndef TEMPR_ATTACK_RANKED_H
#define TEMPR_ATTACK_RANKED_H

#include <stdlib.h>

typedef struct {
    float key; /* not NaN */
    size_t index;
} ranked;

static inline int compare_ranked(const void *a, const void *b) {
    const ranked *x = a, *y = b;
    return x->key != y->key ? (x->key > y->key) - (x->key < y->key)
                            : (x->index > y->index) - (x->index < y->index);
}

static inline void sort_ranked(ranked *items, size_t count) {
    qsort(items, count, sizeof *items, compare_ranked);
}

#endif
