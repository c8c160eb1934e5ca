/* The graph's inputs, outputs and states. */
#include "formats/onnx/reader.h"

/* An 8-bit input has its scale in the DequantizeLinear that it reaches, through any moves. Without
 * one, its bytes are plain numbers. */
static tempr_status find_input_format(onnx_reader *r, const char *name, bool is_unsigned,
                                      number_format *format) {
    *format = whole_bytes(is_unsigned);
    for (size_t i = 0; i < r->source->n_node; i++) {
        const Onnx__Node *n = r->source->node[i];
        if (strcmp(input_name(n, 0), name) != 0)
            continue;
        if (is_op(n, "DequantizeLinear"))
            return read_quantized_format(r, n, is_unsigned, format);
        if (is_op(n, "Cast"))
            break;
        name = n->output[0];
    }
    return TEMPR_OK;
}

/* The first axis, except where a recurrent layer reads the input and takes time first. */
static int find_batch_axis(const onnx_reader *r, const char *name, size_t rank) {
    for (size_t i = 0; rank == 3 && i < r->source->n_node; i++) {
        const Onnx__Node *n = r->source->node[i];
        if ((is_op(n, "LSTM") || is_op(n, "GRU") || is_op(n, "RNN")) &&
            strcmp(input_name(n, 0), name) == 0)
            return !integer_attribute(n, "layout", 0);
    }
    return rank < 2 || r->takes_whole ? NO_BATCH : 0;
}

tempr_status import_input(onnx_reader *r, const Onnx__ValueInfo *info) {
    const Onnx__TensorType *type = info->type ? info->type->tensor_type : NULL;
    const int code = type ? type->elem_type : 0;
    number_format format = FLOAT_FORMAT;
    const bool is_bytes = code == ONNX_INT8 || code == ONNX_UINT8;
    if (code == ONNX_INT32 || code == ONNX_INT64)
        return refuse_integers(r->ctx);
    if (code != ONNX_FLOAT && code != ONNX_FLOAT16 && !is_bytes)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED,
                    "it is not a float32, float16, int8 or uint8 tensor");
    if (code == ONNX_FLOAT16)
        TRY(add_notice(r->graph, NOTICE_HALVES));
    if (!type->shape || type->shape->n_dim > MAX_RANK + 1)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "it needs a stated shape, of at most %d axes",
                    MAX_RANK + 1);
    onnx_value value = {.layout = SAME_LAYOUT,
                        .batch_axis = find_batch_axis(r, info->name, type->shape->n_dim),
                        .is_unsigned = code == ONNX_UINT8};
    full_shape of = {(int)type->shape->n_dim};
    shape sample;
    for (int i = 0; i < of.rank; i++) {
        const int64_t length = type->shape->dim[i]->dim_value;
        if (length < 1 && i != value.batch_axis && of.rank > 1)
            return FAIL(r->ctx, TEMPR_UNSUPPORTED, "axis %d has no fixed length; export with one",
                        i);
        of.dims[i] = (int32_t)CLAMP(length, 1, MAX_ELEMENTS + 1);
    }
    const int64_t batch = value.batch_axis == NO_BATCH ? 1 : of.dims[value.batch_axis];
    if (r->graph->inputs.count && batch != r->batch)
        return refuse_crossing(r);
    r->batch = batch;
    r->takes_time_first |= value.batch_axis > 0;
    TRY(sample_shape(r, of, value.batch_axis, &sample));
    if (is_bytes)
        TRY(find_input_format(r, info->name, value.is_unsigned, &format));
    TRY(graph_add_input(r->ctx, r->graph, info->name, sample, format, &value.tensor));
    r->graph->tensors[value.tensor].is_unsigned = value.is_unsigned;
    return define_value(r, info->name, value);
}

tempr_status import_output(onnx_reader *r, const char *name) {
    onnx_value value;
    TRY(onnx_find(r, name, &value));
    if (value.is_state)
        return TEMPR_OK;
    if (value.constant)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "it is a constant");
    if (r->batch > 1 && value.batch_axis > 0 && !r->takes_time_first)
        return refuse_crossing(r);
    const full_shape of = full_shape_of(r, &value);
    if (value.batch_axis == NO_BATCH && of.rank > 1 && of.dims[0] == 1)
        TRY(put_batch_at(r, &value, 0));
    TRY(dequantize_now(r, &value));
    TRY(arrange(r, &value, SAME_LAYOUT));
    TRY(graph_add_output(r->ctx, r->graph, name, value.tensor));
    tensor *added = &r->graph->tensors[r->graph->outputs.items[r->graph->outputs.count - 1]];
    added->is_unsigned = value.is_unsigned && is_int8(added);
    return TEMPR_OK;
}

/* The input is one row, which is its first value. A scale and zero point follow for int8. */
tempr_status import_state(onnx_reader *r) {
    const constant *first;
    int initial;
    TRY(onnx_constant(r, input_name(r->at, 0), &first));
    if (r->at->n_input > 1)
        TRY(read_quantized_format(r, r->at, false, &r->format));
    if (!first || first->type != r->format.type || r->batch != 1)
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "the state's first value is damaged");
    TRY(graph_add_constant(r->ctx, r->graph, (shape){1, {(int32_t)shape_count(&first->shape)}},
                           r->format, first->data, &initial));
    r->result.layout = SAME_LAYOUT;
    return graph_add_state(r->ctx, r->graph, initial, &r->result.tensor);
}

tempr_status import_next_state(onnx_reader *r) {
    const size_t state = (size_t)integer_attribute(r->at, "state", -1);
    TRY(onnx_activation(r, 0, &r->result));
    if (state >= r->graph->state_count)
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "it sets a state that nothing has read");
    r->result.is_state = true;
    return graph_finish_state(r->ctx, r->graph, state, r->result.tensor);
}
