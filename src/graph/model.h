/* A model: a graph, and what is known about the data that it expects. */
#ifndef TEMPR_GRAPH_MODEL_H
#define TEMPR_GRAPH_MODEL_H

#include "graph/graph.h"

/* The input is (raw * scale - mean) / std. A zeroed scaling says nothing. */
typedef struct {
    double scale;
    number_list mean, std; /* empty, one value, or one for each channel */
} input_scaling;

struct tempr_model {
    arena memory;
    graph graph;
    text_list classes;
    bool takes_raw; /* trained here: the scaling is inside the graph */
    input_scaling scaling;
    number_list low, high; /* the range of raw inputs: empty, one value, or one for each input */
    const char *path;      /* of the file last read or written, if any */
    char sha256[65];
};

tempr_status model_create(tempr_model **model);
/* Copies everything but the graph, the path and the hash. */
tempr_status model_copy_notes(tempr_model *to, const tempr_model *from);
tempr_status number_list_copy(arena *memory, number_list *to, const number_list *from);

#endif
