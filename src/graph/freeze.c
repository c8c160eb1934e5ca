/* From a graph that trains to one that infers. */
#include <math.h>

#include "graph/op.h"
#include "graph/passes.h"

tempr_status graph_add_normalization(tempr_context *ctx, graph *g, int *value,
                                     const float *const parameters[4], float epsilon) {
    const shape channels = {1, {shape_last(&g->tensors[*value].shape)}};
    float *gain, *offset;
    NEW(g->memory, gain, channels.dims[0]);
    NEW(g->memory, offset, channels.dims[0]);
    for (int32_t c = 0; c < channels.dims[0]; c++) {
        gain[c] = parameters[0][c] / sqrtf(parameters[3][c] + epsilon);
        offset[c] = parameters[1][c] - parameters[2][c] * gain[c];
    }
    TRY(graph_apply_constant(ctx, g, &op_mul, value, channels, gain));
    return graph_apply_constant(ctx, g, &op_add, value, channels, offset);
}

static tempr_status append_node(tempr_context *ctx, graph *to, const graph *from, const node *n,
                                int *copies) {
    int *value = &copies[n->output];
    *value = copies[n->inputs[0]];
    if (n->op == &op_dropout || n->op == &op_dynamic_round)
        return TEMPR_OK;
    if (n->op == &op_batch_norm) {
        const float *parameters[4];
        for (int i = 0; i < 4; i++)
            parameters[i] = input_of(from, n, i + 1)->data;
        TRY(graph_add_normalization(ctx, to, value, parameters, n->amount));
        to->nodes[to->node_count - 1].clamped = n->clamped;
        to->nodes[to->node_count - 1].clamp = n->clamp;
        return TEMPR_OK;
    }
    node copy = *n;
    copy.recurrence.dynamic = 0;
    for (int i = 0; i < n->input_count; i++) {
        const tensor *in = input_of(from, n, i);
        copy.inputs[i] = copies[n->inputs[i]];
        tensor constant = *in;
        if (in->data && is_int8(in) && !is_int8(output_of(from, n))) {
            constant = (tensor){in->shape, FLOAT_FORMAT};
            ALLOCATE(constant.data, real_weights(&ctx->scratch, in));
        }
        if (in->data)
            TRY(graph_copy_constant(ctx, to, constant, &copy.inputs[i]));
    }
    return graph_add(ctx, to, copy, output_of(from, n)->format, value);
}

tempr_status graph_append_frozen(tempr_context *ctx, graph *to, const graph *from, int *value) {
    int *copies;
    if (from->state_count)
        return FAIL(ctx, TEMPR_UNSUPPORTED,
                    "the model streams, keeping state from row to row; use its non-streaming form");
    NEW(to->memory, copies, from->tensor_count);
    copies[from->inputs.items[0]] = *value;
    for (size_t i = 0; i < from->node_count; i++)
        TRY(append_node(ctx, to, from, &from->nodes[i], copies));
    *value = copies[from->outputs.items[0]];
    to->rounding = from->rounding;
    return TEMPR_OK;
}

tempr_status graph_copy_frozen(tempr_context *ctx, graph *to, const graph *from) {
    const tensor *input = graph_input(from);
    int value;
    if (from->inputs.count != 1 || from->outputs.count != 1)
        return FAIL(ctx, TEMPR_UNSUPPORTED,
                    "this needs a model with one input and one output, not %zu and %zu",
                    from->inputs.count, from->outputs.count);
    TRY(graph_add_input(ctx, to, input->name, input->shape, input->format, &value));
    to->tensors[value].is_unsigned = input->is_unsigned;
    TRY(graph_append_frozen(ctx, to, from, &value));
    TRY(graph_add_output(ctx, to, graph_output(from)->name, value));
    to->tensors[to->outputs.items[0]].is_unsigned = graph_output(from)->is_unsigned;
    return graph_simplify(to);
}
