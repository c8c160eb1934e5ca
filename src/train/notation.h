/* Networks from one line of text, such as "conv(16) bn relu maxpool(2) dense(64) relu".
 * docs/training.md has the grammar. */
#ifndef TEMPR_TRAIN_NOTATION_H
#define TEMPR_TRAIN_NOTATION_H

#include "graph/graph.h"

typedef struct {
    const char *name, *layers;
    shape input; /* of the workload that it was designed for */
    int32_t classes;
} preset;

/* NULL if `name` is no preset. */
const preset *preset_named(const char *name);
const char *preset_names(arena *memory);

/* Builds a graph that trains, with seeded weights. A dense layer of `classes` logits ends it. */
tempr_status network_build(tempr_context *ctx, const char *name_or_layers, shape input,
                           int32_t classes, graph *g);

#endif
