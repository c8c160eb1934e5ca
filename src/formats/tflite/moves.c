/* TFLite operators that reshape, move or join values. */
#include "formats/tflite/reader.h"

/* All three leave the reshaping to the caller, and say what shape the output has. */
tempr_status import_declared_shape(tflite_reader *r, tflite_call *call) {
    file_tensor *out = &call->output;
    const int32_t *in = call->input.dims;
    if (!call->dilation[0])
        return TEMPR_OK;
    /* Around a dilated 1-D convolution, a height of one comes and goes. */
    if (call->input.rank + out->rank != 7 || (call->input.rank == 4 ? in : out->dims)[1] != 1)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "it stands inside a dilated convolution");
    out->dims[out->rank - 2] = in[call->input.rank - 2];
    return TEMPR_OK;
}

tempr_status import_new_shape(tflite_reader *r, tflite_call *call) {
    file_tensor *out = &call->output;
    integers listed;
    if (call->dilation[0] || input_index(call, 1) < 0 ||
        tflite_integers(r, input_index(call, 1), &listed) != TEMPR_OK ||
        listed.count > MAX_RANK + 1)
        return import_declared_shape(r, call);
    double rest = (double)tensor_size(&r->graph->tensors[call->result]) * r->batch;
    for (size_t i = 0; i < listed.count; i++)
        rest /= MAX(listed.items[i], 1);
    out->rank = (int)listed.count;
    for (int i = 0; i < out->rank; i++)
        out->dims[i] =
            listed.items[i] == -1 ? (int32_t)MIN(rest, MAX_ELEMENTS + 1) : listed.items[i];
    return TEMPR_OK;
}

static tempr_status insert_axis(tflite_reader *r, file_tensor *t, int32_t axis) {
    axis += axis < 0 ? t->rank + 1 : 0;
    if (axis < 0 || axis > t->rank || t->rank > MAX_RANK)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "its new axis is out of range");
    memmove(t->dims + axis + 1, t->dims + axis, (size_t)(t->rank++ - axis) * sizeof *t->dims);
    t->dims[axis] = 1;
    return TEMPR_OK;
}

tempr_status import_expand_dims(tflite_reader *r, tflite_call *call) {
    integers axis;
    if (call->dilation[0])
        return import_declared_shape(r, call);
    TRY(tflite_integers(r, input_index(call, 1), &axis));
    call->output.rank = call->input.rank;
    memcpy(call->output.dims, call->input.dims, sizeof call->input.dims);
    return insert_axis(r, &call->output, axis.items[0]);
}

tempr_status import_permutation(tflite_reader *r, tflite_call *call) {
    const int rank = input_of(r->graph, &call->node, 0)->shape.rank,
              skipped = call->input.rank - rank;
    integers order;
    TRY(tflite_integers(r, input_index(call, 1), &order));
    for (int i = 0; i < rank; i++)
        TRY(tflite_axis(r, call, order.items[i + skipped], &call->node.order[i]));
    if (!is_permutation(call->node.order, rank))
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "its order does not name each axis once");
    return graph_transpose(r->ctx, r->graph, &call->result, call->node.order);
}

/* PAD, and PADV2 with its value. */
tempr_status import_padding(tflite_reader *r, tflite_call *call) {
    integers pairs;
    float fill = 0;
    int axis, given;
    TRY(tflite_integers(r, input_index(call, 1), &pairs));
    for (int i = 0; i < call->input.rank; i++)
        if (pairs.items[2 * i] || pairs.items[2 * i + 1]) {
            TRY(tflite_axis(r, call, i, &axis));
            call->node.before[axis] = pairs.items[2 * i];
            call->node.after[axis] = pairs.items[2 * i + 1];
        }
    if (input_index(call, 2) >= 0) {
        TRY(tflite_operand(r, input_index(call, 2), &given));
        const tensor *t = &r->graph->tensors[given];
        if (!t->data)
            return FAIL(r->ctx, TEMPR_UNSUPPORTED, "it pads with a computed value");
        fill = real_value(t->format, t->data, 0);
    }
    return compose_pad(tflite_composer(r, call), call->node, call->output.format, fill);
}

/* Only the uint8 kernel rescales the parts that it joins. */
static tempr_status rescale_part(tflite_reader *r, number_format out, int *part) {
    const number_format in = r->graph->tensors[*part].format;
    const float gain = in.scale * (1 / out.scale), offset = -(float)(in.zero + 128) * gain;
    int8_t table[256];
    for (int32_t stored = 0; stored < 256; stored++)
        table[stored] = trt_clamp_i8(trt_round((float)stored * gain + offset, false) + out.zero,
                                     INT8_MIN, INT8_MAX);
    return graph_add(r->ctx, r->graph, (node){&op_table, {*part}, 1, .table = table}, out, part);
}

/* With `stacks`, each part first gains the axis. */
static tempr_status join_inputs(tflite_reader *r, tflite_call *call, int32_t axis, bool stacks) {
    const int rank = call->input.rank + stacks;
    const int skipped = axis != 0 && axis != -rank && call->output.dims[0] == r->batch;
    int *parts;
    if (axis < -rank || axis >= rank || call->inputs.count > MAX_NODES ||
        (!skipped && r->batch != 1))
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "it joins along the batch, or an axis out of range");
    NEW(&r->ctx->scratch, parts, call->inputs.count);
    for (size_t i = 0; i < call->inputs.count; i++) {
        file_tensor t;
        shape of;
        TRY(tflite_describe(r, input_index(call, i), &t));
        TRY(stacks ? insert_axis(r, &t, axis) : TEMPR_OK);
        TRY((skipped ? tflite_sample_shape : tflite_whole_shape)(r, &t, &of));
        TRY(tflite_operand(r, input_index(call, i), &parts[i]));
        TRY(graph_reshape(r->ctx, r->graph, &parts[i], of));
        if (t.is_unsigned && !format_equal(t.format, call->output.format))
            TRY(rescale_part(r, call->output.format, &parts[i]));
    }
    return compose_concat(tflite_composer(r, call), parts, call->inputs.count,
                          (axis + rank) % rank - skipped);
}

tempr_status import_concatenation(tflite_reader *r, tflite_call *call) {
    if (small_option(call, 1) != FUSED_NONE)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "it has a fused activation");
    return join_inputs(r, call, option(call, 0, 0), false);
}

tempr_status import_pack(tflite_reader *r, tflite_call *call) {
    return join_inputs(r, call, option(call, 1, 0), true);
}

/* FILL and BROADCAST_TO. */
static tempr_status stretch(tflite_reader *r, tflite_call *call, size_t shape_input) {
    const composer c = tflite_composer(r, call);
    const shape in = composed(c).shape;
    integers listed;
    shape out;
    if (tflite_integers(r, input_index(call, shape_input), &listed) == TEMPR_OK &&
        listed.count == (size_t)call->output.rank)
        memcpy(call->output.dims, listed.items, listed.count * sizeof *listed.items);
    TRY(tflite_sample_shape(r, &call->output, &out));
    TRY(graph_reshape(r->ctx, r->graph, c.value, shape_extended(&in, MAX(in.rank, out.rank))));
    for (int i = 0; i < out.rank && in.rank <= out.rank; i++)
        TRY(compose_tile(c, i, composed(c).shape.dims[i] == 1 ? out.dims[i] : 1));
    return TEMPR_OK;
}

tempr_status import_fill(tflite_reader *r, tflite_call *call) {
    return stretch(r, call, 0);
}

tempr_status import_broadcast(tflite_reader *r, tflite_call *call) {
    return stretch(r, call, 1);
}

tempr_status import_depth_to_space(tflite_reader *r, tflite_call *call) {
    return compose_blocks(tflite_composer(r, call), option(call, 0, 0), true, false);
}

tempr_status import_space_to_depth(tflite_reader *r, tflite_call *call) {
    return compose_blocks(tflite_composer(r, call), option(call, 0, 0), false, false);
}
