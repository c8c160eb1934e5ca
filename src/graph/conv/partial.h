/* Convolution and dense layers on one sample whose input has changed only in part. Integer results
 * are exact. Float results may differ from the full layer's in their last bits. */
#ifndef TEMPR_GRAPH_CONV_PARTIAL_H
#define TEMPR_GRAPH_CONV_PARTIAL_H

#include "graph/op.h"

typedef struct {
    size_t start, end;
} byte_range;

/* A buffer as it is now, and as it was. They are equal outside `changed`. */
typedef struct {
    char *now, *before;
    byte_range changed;
} revision;

typedef struct partial_layer partial_layer;

/* Leaves NULL for a layer that has no partial form. */
tempr_status partial_plan(const layer *l, partial_layer **made);
size_t partial_scratch_bytes(const partial_layer *p);
/* A dense layer keeps its sums between calls; for a convolution this is 0. */
size_t partial_sum_bytes(const partial_layer *p);
void partial_start_sums(const partial_layer *p, const void *in, void *sums, void *scratch);
/* Brings `out` and `sums` up to date with `in`. False if the full layer would be quicker. */
bool partial_run(const partial_layer *p, const revision *in, revision *out, revision *sums,
                 void *scratch);
/* An int8 dense layer's real outputs before they are rounded. False for any other layer. */
bool partial_unrounded(const partial_layer *p, const void *sums, float *outputs);

/* The smallest range inside `within` that holds every difference. */
byte_range revision_differences(const revision *r, byte_range within);

#endif
