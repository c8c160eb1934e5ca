/* A node with no operator has been removed. Each node owns its constants, so folds edit them. */
#include <math.h>

#include "graph/op.h"
#include "graph/passes.h"

static bool is_linear(const node *n) {
    return n && (n->op == &op_conv || n->op == &op_dense);
}

/* `kept` now produces what `removed` did. */
static void absorb(node *kept, node *removed) {
    kept->output = removed->output;
    kept->clamped = removed->clamped;
    kept->clamp = removed->clamp;
    removed->op = NULL;
}

/* Subtracting or dividing by a float constant becomes adding or multiplying, which can fold. */
static void prefer_commuting(graph *g, node *n) {
    const tensor *constant = n->op == &op_sub || n->op == &op_div ? input_of(g, n, 1) : NULL;
    if (!constant || !constant->data || is_int8(constant))
        return;
    float *values = constant->data;
    for (size_t i = 0; n->op == &op_div && i < tensor_size(constant); i++)
        if (!isnormal(values[i]))
            return;
    for (size_t i = 0; i < tensor_size(constant); i++)
        values[i] = n->op == &op_sub ? -values[i] : 1 / values[i];
    n->op = n->op == &op_sub ? &op_add : &op_mul;
}

static bool fold_following(graph *g, node *n) {
    node *next = graph_only_reader(g, n->output);
    const tensor *out = output_of(g, n);
    if (!next || n->clamped || is_int8(out))
        return false;
    if (next->op == &op_clip && n->op->takes_clamp) {
        absorb(n, next);
        return true;
    }
    if (!is_linear(n) || (next->op != &op_add && next->op != &op_mul))
        return false;
    const tensor *operand = input_of(g, next, 1), *weights = input_of(g, n, 1);
    const size_t channels = (size_t)shape_last(&out->shape), count = tensor_size(operand);
    if (!operand->data || (next->op == &op_mul && is_int8(weights)) ||
        count != (size_t)shape_last(&operand->shape) ||
        !shape_equal(&out->shape, &output_of(g, next)->shape))
        return false;
    const float *constant = operand->data;
    float *bias = input_of(g, n, 2)->data, *weight = weights->data;
    for (size_t c = 0; c < channels; c++)
        bias[c] =
            next->op == &op_add ? bias[c] + constant[c % count] : bias[c] * constant[c % count];
    for (size_t i = 0; next->op == &op_mul && i < tensor_size(weights); i++)
        weight[i] *= constant[i % count];
    absorb(n, next);
    return true;
}

/* The linear node that alone reads `value`, perhaps through views. */
static node *linear_reader(const graph *g, int value) {
    node *reader = graph_only_reader(g, value);
    while (reader && reader->op->is_view)
        reader = graph_only_reader(g, reader->output);
    return is_linear(reader) ? reader : NULL;
}

static void bypass(graph *g, node *n) {
    graph_only_reader(g, n->output)->inputs[0] = n->inputs[0];
    n->op = NULL;
}

/* Only one gain for all inputs: gains that differ would spoil the weights' quantisation. */
static void fold_leading_gain(graph *g, node *n) {
    if (n->op != &op_mul || n->clamped || is_int8(output_of(g, n)))
        return;
    const tensor *gain = input_of(g, n, 1);
    const node *reader = linear_reader(g, n->output);
    if (!reader || is_int8(input_of(g, reader, 1)) || !gain->data || tensor_size(gain) != 1 ||
        !shape_equal(&input_of(g, n, 0)->shape, &output_of(g, n)->shape))
        return;
    const tensor *weights = input_of(g, reader, 1);
    for (size_t i = 0; i < tensor_size(weights); i++)
        ((float *)weights->data)[i] *= *(const float *)gain->data;
    bypass(g, n);
}

/* Flattening in another axis order only reorders a dense layer's rows. */
static tempr_status fold_transpose(graph *g, node *n) {
    if (n->op != &op_transpose)
        return TEMPR_OK;
    const tensor *out = output_of(g, n);
    const node *reader = linear_reader(g, n->output);
    if (!reader || reader->op != &op_dense || !graph_only_reader(g, n->output)->op->is_view ||
        tensor_size(out) != (size_t)input_of(g, reader, 1)->shape.dims[0])
        return TEMPR_OK;
    tensor *weights = input_of(g, reader, 1);
    int back[MAX_RANK] = {0};
    invert_order(n->order, out->shape.rank, back);
    void *reordered;
    ALLOCATE(reordered, arena_alloc(g->memory, tensor_bytes(weights), 1));
    permute_array(reordered, weights->data, &out->shape, back,
                  tensor_bytes(weights) / tensor_size(out));
    weights->data = reordered;
    bypass(g, n);
    return TEMPR_OK;
}

static tempr_status remove_unneeded(graph *g) {
    bool *needed;
    NEW(g->memory, needed, g->tensor_count);
    for (size_t i = 0; i < g->outputs.count; i++)
        needed[g->outputs.items[i]] = true;
    for (size_t i = 0; i < g->state_count; i++)
        needed[g->states[i].after] = true;
    for (size_t at = g->node_count; at-- > 0;) {
        node *n = &g->nodes[at];
        if (!needed[n->output])
            n->op = NULL;
        for (int i = 0; n->op && i < n->input_count; i++)
            needed[n->inputs[i]] = true;
    }
    size_t kept = 0;
    for (size_t at = 0; at < g->node_count; at++)
        if (g->nodes[at].op)
            g->nodes[kept++] = g->nodes[at];
    g->node_count = kept;
    return TEMPR_OK;
}

tempr_status graph_simplify(graph *g) {
    TRY(remove_unneeded(g));
    for (size_t i = 0; i < g->node_count; i++)
        prefer_commuting(g, &g->nodes[i]);
    /* To the end, so that saving and reloading finds nothing more to fold. */
    for (size_t before = SIZE_MAX; g->node_count < before;) {
        before = g->node_count;
        for (node *n = g->nodes; n < g->nodes + g->node_count; n++) {
            while (n->op && fold_following(g, n))
                continue;
            fold_leading_gain(g, n);
            TRY(fold_transpose(g, n));
        }
        TRY(remove_unneeded(g));
    }
    return TEMPR_OK;
}
