#include "train/twin.h"

#include "graph/passes.h"

enum { WEIGHTS = 1, BIAS };

double bias_step(const graph *g, const node *n, int32_t channel) {
    return input_of(g, n, BIAS)->format.type == TEMPR_INT32
               ? (double)input_of(g, n, 0)->format.scale *
                     channel_scale(input_of(g, n, WEIGHTS), channel)
               : 0;
}

static tempr_status make_parameters_real(const graph *origin, const node *n, graph *twin) {
    for (int i = WEIGHTS; n->op->roles[i] != ROLE_OPERAND; i++) {
        const tensor *stored = input_of(origin, n, i);
        float *real = input_of(twin, n, i)->data;
        if (is_int8(stored))
            ALLOCATE(real, real_weights(twin->memory, stored));
        for (size_t c = 0; stored->format.type == TEMPR_INT32 && c < tensor_size(stored); c++)
            real[c] =
                (float)(((const int32_t *)stored->data)[c] * bias_step(origin, n, (int32_t)c));
        *input_of(twin, n, i) = (tensor){stored->shape, FLOAT_FORMAT, real};
    }
    return TEMPR_OK;
}

static tempr_status add_in_float(tempr_context *ctx, graph *twin, node n) {
    const int output = n.output;
    int value;
    TRY(graph_add(ctx, twin, (node){&op_dequantize, {n.inputs[0]}, 1}, FLOAT_FORMAT, &n.inputs[0]));
    n.was_unsigned = false;
    TRY(graph_add(ctx, twin, n, FLOAT_FORMAT, &value));
    TRY(graph_add(ctx, twin, (node){&op_quantize, {value}, 1}, twin->tensors[output].format,
                  &value));
    twin->nodes[twin->node_count - 1].output = output;
    return TEMPR_OK;
}

tempr_status twin_build(tempr_context *ctx, const graph *origin, size_t frozen, graph *twin) {
    TRY(graph_copy(twin, origin));
    const node *nodes = twin->nodes;
    twin->nodes = NULL, twin->node_count = 0;
    for (size_t i = 0; i < origin->node_count; i++) {
        node n = nodes[i];
        n.frozen = has_weights(&n) && frozen > 0;
        frozen -= n.frozen;
        const bool trains = has_weights(&n) && !n.frozen;
        if (trains)
            TRY(make_parameters_real(origin, &n, twin));
        if (trains && is_int8(output_of(origin, &n)))
            TRY(add_in_float(ctx, twin, n));
        else
            APPEND(twin->memory, twin->nodes, twin->node_count, n);
    }
    return TEMPR_OK;
}

static void store_parameter(const graph *g, const node *n, int position, const float *real) {
    const tensor *to = input_of(g, n, position);
    const size_t channels = (size_t)shape_last(&to->shape);
    if (to->format.type == TEMPR_FLOAT32) {
        memcpy(to->data, real, tensor_bytes(to));
        return;
    }
    const double least = type_lowest(to->format.type), most = type_highest(to->format.type);
    for (size_t i = 0; i < tensor_size(to); i++) {
        const double step =
            is_int8(to) ? channel_scale(to, (int32_t)(i % channels)) : bias_step(g, n, (int32_t)i);
        if (step > 0)
            element_set(to->data, to->format.type, i,
                        fmin(fmax(rint(real[i] / step) + to->format.zero, least), most));
    }
}

void twin_write_back(const graph *twin, const graph *copy) {
    for (const node *n = copy->nodes; n < copy->nodes + copy->node_count; n++)
        for (int i = WEIGHTS; has_weights(n) && n->op->roles[i] != ROLE_OPERAND; i++)
            if (input_of(twin, n, i)->format.type == TEMPR_FLOAT32)
                store_parameter(copy, n, i, input_of(twin, n, i)->data);
}
