/* ONNX operators that reduce or normalise along axes. */
#include "formats/onnx/reader.h"

/* Bits for the graph's axes that hold ONNX's axes `first` and later. */
static tempr_status trailing_axes(onnx_reader *r, const onnx_value *in, int64_t first,
                                  unsigned *axes) {
    const int rank = onnx_shape(r, in).rank, full = full_rank(r, rank);
    *axes = 0;
    for (int64_t i = first < 0 ? first + full : first; i < full; i++) {
        int own;
        TRY(onnx_axis(r, i, rank, &own));
        *axes |= 1u << in->layout.axes[own];
    }
    return TEMPR_OK;
}

static tempr_status reduced_axes(onnx_reader *r, onnx_value *in, unsigned *axes) {
    integer_list listed;
    if (strncmp(r->at->op_type, "Global", 6) == 0) {
        TRY(put_batch_at(r, in, 0));
        return trailing_axes(r, in, 2, axes);
    }
    TRY(read_integers(r, "axes", 1, &listed));
    *axes = 0;
    if (listed.count == 0 && !integer_attribute(r->at, "noop_with_empty_axes", 0))
        return trailing_axes(r, in, 0, axes);
    for (int i = 0, own; i < listed.count; i++) {
        TRY(onnx_axis(r, listed.items[i], onnx_shape(r, in).rank, &own));
        *axes |= 1u << in->layout.axes[own];
    }
    return TEMPR_OK;
}

static reduction reduction_of(const Onnx__Node *n) {
    return is_op(n, "ReduceSum")   ? REDUCE_SUM
           : is_op(n, "ReduceMin") ? REDUCE_MIN
           : is_op(n, "ReduceL1")  ? REDUCE_L1
           : is_op(n, "ReduceL2")  ? REDUCE_L2
                                   : REDUCE_SQUARES;
}

tempr_status import_reduce(onnx_reader *r) {
    onnx_value in;
    unsigned axes;
    TRY(onnx_activation(r, 0, &in));
    TRY(reduced_axes(r, &in, &axes));
    shape stored = r->graph->tensors[in.tensor].shape, kept = {0};
    start_result(r, in.tensor, in.layout);
    TRY(r->op ? graph_reduce(r->ctx, r->graph, r->op, &r->result.tensor, axes, r->format)
              : compose_reduce(on_result(r), reduction_of(r->at), axes));
    node *reduce = graph_producer(r->graph, graph_storage(r->graph, r->result.tensor));
    if (r->node.clamped && reduce)
        reduce->clamped = true, reduce->clamp = r->node.clamp;
    for (int axis = 0; axis < stored.rank; axis++)
        if (axes >> axis & 1)
            stored.dims[axis] = 1;
        else
            kept.dims[kept.rank++] = stored.dims[axis];
    if (integer_attribute(r->at, "keepdims", 1))
        return graph_reshape(r->ctx, r->graph, &r->result.tensor, stored);
    r->result.layout = SAME_LAYOUT;
    for (int i = 0, count = 0; i < stored.rank; i++) {
        const int axis = in.layout.axes[i];
        if (!(axes >> axis & 1))
            r->result.layout.axes[count++] = axis - __builtin_popcount(axes & ((1u << axis) - 1));
        else if (i < r->batch_axis)
            r->result.batch_axis--;
    }
    return graph_reshape(r->ctx, r->graph, &r->result.tensor, kept);
}

/* Applies the gain and offset in inputs 1 and 2. With `by_channel` they run along ONNX's axis 1. */
static tempr_status apply_gain_and_offset(onnx_reader *r, bool by_channel) {
    for (size_t position = 1; position <= 2; position++) {
        const constant *given;
        int operand;
        TRY(onnx_constant(r, input_name(r->at, position), &given));
        if (!given)
            continue;
        constant c = {given->shape, given->type, given->data};
        while (by_channel && c.shape.rank < onnx_shape(r, &r->result).rank)
            c.shape.dims[c.shape.rank++] = 1;
        TRY(add_constant_operand(r, &c, &r->result, &operand));
        TRY(compose_binary(on_result(r), position == 1 ? &op_mul : &op_add, operand));
    }
    return TEMPR_OK;
}

tempr_status import_normalization(onnx_reader *r) {
    const bool by_channel = is_op(r->at, "InstanceNormalization");
    unsigned axes;
    TRY(onnx_activation(r, 0, &r->result));
    if (by_channel)
        TRY(put_batch_at(r, &r->result, 0));
    TRY(trailing_axes(r, &r->result, by_channel ? 2 : integer_attribute(r->at, "axis", -1), &axes));
    TRY(compose_standardize(on_result(r), axes, float_attribute(r->at, "epsilon", 1e-5f)));
    return apply_gain_and_offset(r, by_channel);
}

/* The gain and offset are by channel, or in opset 18 by group. */
tempr_status import_group_normalization(onnx_reader *r) {
    const int32_t groups = (int32_t)integer_attribute(r->at, "num_groups", 0);
    const composer c = on_result(r);
    TRY(onnx_activation(r, 0, &r->result));
    TRY(put_batch_at(r, &r->result, 0));
    TRY(store_last(r, 1, &r->result));
    const shape whole = composed(c).shape;
    const int32_t channels = shape_last(&whole);
    if (groups < 1 || channels % groups)
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "%d groups do not divide its %d channels", groups,
                    channels);
    TRY(graph_reshape(
        r->ctx, r->graph, c.value,
        (shape){3, {(int32_t)shape_count(&whole) / channels, groups, channels / groups}}));
    TRY(compose_standardize(c, 1u << 0 | 1u << 2, float_attribute(r->at, "epsilon", 1e-5f)));
    for (size_t position = 1; position <= 2; position++) {
        const shape each = {2, {groups, r->opset < 21 ? 1 : channels / groups}};
        const constant *given;
        TRY(onnx_constant(r, input_name(r->at, position), &given));
        if (!given || given->type != TEMPR_FLOAT32 ||
            shape_count(&given->shape) != shape_count(&each))
            return FAIL(r->ctx, TEMPR_BAD_MODEL, "its gain or offset is not %zu floats",
                        shape_count(&each));
        TRY(graph_apply_constant(r->ctx, r->graph, position == 1 ? &op_mul : &op_add, c.value, each,
                                 given->data));
    }
    return graph_reshape(r->ctx, r->graph, c.value, whole);
}

/* TFLite's L2 normalisation, as tempr saves it. */
tempr_status import_row_length(onnx_reader *r) {
    onnx_value in;
    TRY(onnx_activation(r, 0, &in));
    TRY(store_last(r, -1, &in));
    return finish_node(r, in.layout);
}

tempr_status import_arg_max(onnx_reader *r) {
    int axis;
    for (size_t i = 0; i < r->source->n_node; i++)
        for (size_t j = 0; j < r->source->node[i]->n_input; j++)
            if (r->is_in_loop || strcmp(r->source->node[i]->input[j], r->at->output[0]) == 0)
                return FAIL(
                    r->ctx, TEMPR_UNSUPPORTED,
                    "it is not last, and has no gradient; export the model up to the scores");
    TRY(onnx_activation(r, 0, &r->result));
    TRY(onnx_axis(r, integer_attribute(r->at, "axis", 0), onnx_shape(r, &r->result).rank, &axis));
    return drop_arg_max(on_result(r), r->result.layout.axes[axis]);
}

tempr_status import_unit_length(onnx_reader *r) {
    int axis;
    TRY(onnx_activation(r, 0, &r->result));
    TRY(onnx_axis(r, integer_attribute(r->at, "axis", -1), onnx_shape(r, &r->result).rank, &axis));
    return compose_unit_length(on_result(r),
                               integer_attribute(r->at, "p", 2) == 1 ? REDUCE_L1 : REDUCE_L2,
                               1u << r->result.layout.axes[axis], 1e-30f);
}

tempr_status import_softmax(onnx_reader *r) {
    /* Before opset 13, a softmax spans its axis and all that follow. */
    const bool flattens = integer_attribute(r->at, "opset", r->opset) < 13;
    const int64_t axis = integer_attribute(r->at, "axis", flattens ? 1 : -1);
    onnx_value in;
    unsigned axes = 1;
    TRY(onnx_activation(r, 0, &in));
    TRY(store_last(r, flattens ? -1 : axis, &in));
    if (flattens)
        TRY(trailing_axes(r, &in, axis, &axes));
    const shape whole = r->graph->tensors[in.tensor].shape;
    shape rows = whole;
    for (; rows.rank > whole.rank + 1 - __builtin_popcount(axes); rows.rank--)
        rows.dims[rows.rank - 2] *= rows.dims[rows.rank - 1];
    TRY(graph_reshape(r->ctx, r->graph, &r->node.inputs[0], rows));
    r->node.amount = in.gain ? in.gain : 1;
    TRY(finish_node(r, in.layout));
    return graph_reshape(r->ctx, r->graph, &r->result.tensor, whole);
}
