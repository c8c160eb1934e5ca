/* Questions about a graph. None changes it. */
#include "graph/op.h"

node *graph_producer(const graph *g, int value) {
    for (size_t i = 0; i < g->node_count; i++)
        if (g->nodes[i].op && g->nodes[i].output == value)
            return &g->nodes[i];
    return NULL;
}

node *graph_only_reader(const graph *g, int value) {
    node *reader = NULL;
    for (size_t i = 0; i < g->outputs.count; i++)
        if (g->outputs.items[i] == value)
            return NULL;
    for (size_t i = 0; i < g->state_count; i++)
        if (g->states[i].after == value)
            return NULL;
    for (node *n = g->nodes; n < g->nodes + g->node_count; n++)
        for (int i = 0; n->op && i < n->input_count; i++)
            if (n->inputs[i] == value) {
                if (reader)
                    return NULL;
                reader = n;
            }
    return reader;
}

int graph_storage(const graph *g, int value) {
    for (const node *n; (n = graph_producer(g, value)) && n->op->is_view;)
        value = n->inputs[0];
    return value;
}

static int before_conversions(const graph *g, int value) {
    for (const node *n; (n = graph_producer(g, value)) && (n->op->is_view || n->op->converts);)
        value = n->inputs[0];
    return value;
}

const node *graph_final_squash(const graph *g) {
    const node *n = graph_producer(g, before_conversions(g, g->outputs.items[0]));
    return n && (n->op == &op_softmax || n->op == &op_log_softmax || n->op == &op_sigmoid) ? n
                                                                                           : NULL;
}

int graph_logits(const graph *g) {
    const node *squash = graph_final_squash(g);
    return before_conversions(g, squash ? squash->inputs[0] : g->outputs.items[0]);
}

bool has_weights(const node *n) {
    return n->op->roles[1] == ROLE_WEIGHT;
}

size_t count_weighted_layers(const graph *g) {
    size_t count = 0;
    for (size_t i = 0; i < g->node_count; i++)
        count += has_weights(&g->nodes[i]);
    return count;
}

const node *last_weighted_layer(const graph *g) {
    for (size_t i = g->node_count; i-- > 0;)
        if (has_weights(&g->nodes[i]))
            return &g->nodes[i];
    return NULL;
}

bool graph_is_quantized(const graph *g) {
    for (size_t i = 0; i < g->node_count; i++)
        if (is_int8(output_of(g, &g->nodes[i])))
            return true;
    return is_int8(graph_input(g));
}

bool graph_is_random(const graph *g) {
    for (size_t i = 0; i < g->node_count; i++)
        if (g->nodes[i].op == &op_normal || g->nodes[i].op == &op_uniform)
            return true;
    return false;
}

bool graph_is_hybrid(const graph *g) {
    for (const node *n = g->nodes; n < g->nodes + g->node_count; n++)
        for (int i = 0; !is_int8(output_of(g, n)) && i < n->input_count; i++)
            if (n->op->roles[i] == ROLE_WEIGHT && is_int8(input_of(g, n, i)))
                return true;
    return false;
}

graph_cost node_cost(const graph *g, const node *n) {
    graph_cost cost = {.macs = n->op->macs ? n->op->macs(g, n) : 0};
    for (int i = 0; i < n->input_count; i++)
        if (input_of(g, n, i)->data)
            cost.parameters += tensor_size(input_of(g, n, i));
    return cost;
}

graph_cost graph_total_cost(const graph *g) {
    graph_cost total = {0};
    for (size_t i = 0; i < g->node_count; i++) {
        graph_cost cost = node_cost(g, &g->nodes[i]);
        total.parameters += cost.parameters;
        total.macs += cost.macs;
    }
    return total;
}
