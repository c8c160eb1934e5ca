/* A device has no source of random numbers, so a model that draws them keeps a counter. */
#ifndef TEMPR_GRAPH_DEVICE_SEEDED_H
#define TEMPR_GRAPH_DEVICE_SEEDED_H

#include "graph/graph.h"

/* Replaces a random graph with a copy whose random layers read its last state. Tensors and nodes
 * keep their indices. */
tempr_status seed_random_layers(arena *memory, const graph **g);

#endif
