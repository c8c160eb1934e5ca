/* The layers that the notation names. */
#ifndef TEMPR_TRAIN_LAYERS_H
#define TEMPR_TRAIN_LAYERS_H

#include "graph/op.h"

typedef struct {
    tempr_context *ctx;
    graph *graph;
    rng random;
    int value;               /* the tensor so far */
    int sequence, last_step; /* of the latest recurrent layer, so that another can follow it */
} network;

typedef struct {
    int32_t h, w; /* 0 when not given */
} pair;

/* What stood in a layer's brackets. */
typedef struct {
    double amount; /* NaN when not given */
    pair size, stride, dilation, groups;
    bool valid; /* no padding */
    bool same, all_steps;
} layer_arguments;

typedef struct layer_kind {
    const char *name;
    const char *keys; /* the first letters of its named arguments; '#' for a leading number */
    const op *op;
    tempr_status (*add)(network *net, const struct layer_kind *kind, layer_arguments given);
} layer_kind;

/* NULL for an unknown name. */
const layer_kind *layer_named(const char *name, size_t length);
const char *layer_names(arena *memory);
tempr_status add_logits(network *net, int32_t classes);

#endif
