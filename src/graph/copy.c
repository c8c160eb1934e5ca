#include "graph/passes.h"

#define TABLE_BYTES 256

/* Gives a pointer that is not NULL a copy of its own. */
#define OWN(pointer, bytes)                                            \
    do {                                                               \
        if (pointer)                                                   \
            ALLOCATE(pointer, arena_copy(to->memory, pointer, bytes)); \
    } while (0)

tempr_status graph_copy(graph *to, const graph *from) {
    *to = (graph){to->memory, .rounding = from->rounding, .stored_bytes = from->stored_bytes};
    for (size_t i = 0; i < from->tensor_count; i++) {
        tensor t = from->tensors[i];
        OWN(t.data, tensor_bytes(&t));
        OWN(t.scales, shape_last(&t.shape) * sizeof(float));
        OWN(t.name, strlen(t.name) + 1);
        APPEND(to->memory, to->tensors, to->tensor_count, t);
    }
    for (size_t i = 0; i < from->node_count; i++) {
        node n = from->nodes[i];
        OWN(n.indices, n.index_count * sizeof(int32_t));
        OWN(n.table, TABLE_BYTES);
        APPEND(to->memory, to->nodes, to->node_count, n);
    }
    for (size_t i = 0; i < from->state_count; i++) {
        graph_state s = from->states[i];
        OWN(s.initial, tensor_bytes(&from->tensors[s.before]));
        APPEND(to->memory, to->states, to->state_count, s);
    }
    for (size_t i = 0; i < from->inputs.count; i++)
        APPEND(to->memory, to->inputs.items, to->inputs.count, from->inputs.items[i]);
    for (size_t i = 0; i < from->outputs.count; i++)
        APPEND(to->memory, to->outputs.items, to->outputs.count, from->outputs.items[i]);
    return TEMPR_OK;
}
