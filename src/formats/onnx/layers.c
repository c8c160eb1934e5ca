/* ONNX operators that have weights or windows. */
#include "formats/onnx/reader.h"
#include "graph/passes.h"

/* Makes the first input the node's. It has the batch first and channels second. */
static tempr_status take_channels(onnx_reader *r, onnx_value *in) {
    TRY(onnx_activation(r, 0, in));
    TRY(put_batch_at(r, in, 0));
    return store_last(r, 1, in);
}

static tempr_status read_pair(onnx_reader *r, const char *name, int axes, int32_t *h, int32_t *w) {
    integer_list list;
    TRY(read_integers(r, name, 0, &list));
    if (list.count && list.count != axes)
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "its %s do not match its input's axes", name);
    *h = list.count == 2 ? list.items[0] : 1;
    *w = list.count ? list.items[axes - 1] : 1;
    return TEMPR_OK;
}

static tempr_status read_window(onnx_reader *r, onnx_value *in) {
    node *n = &r->node;
    trt_window *w = &n->window;
    integer_list pads;
    TRY(take_channels(r, in));
    const int axes = onnx_shape(r, in).rank - 1;
    if (axes != 1 && axes != 2)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "it is %d-D; only 1-D and 2-D run", axes);
    TRY(read_pair(r, "kernel_shape", axes, &w->size_h, &w->size_w));
    TRY(read_pair(r, "strides", axes, &w->stride_h, &w->stride_w));
    TRY(read_pair(r, "dilations", axes, &w->dilation_h, &w->dilation_w));
    TRY(read_integers(r, "pads", 0, &pads));
    if (pads.count && pads.count != 2 * axes)
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "its pads do not match its input's axes");
    w->pad_top = axes == 2 ? pads.items[0] : 0;
    w->pad_left = pads.items[axes - 1];
    n->pad_bottom = axes == 2 ? pads.items[2] : 0;
    n->pad_right = pads.items[2 * axes - 1];
    n->padding = text_attribute_is(r->at, "auto_pad", "SAME_UPPER")   ? PAD_SAME
                 : text_attribute_is(r->at, "auto_pad", "SAME_LOWER") ? PAD_SAME_LEADING
                 : integer_attribute(r->at, "ceil_mode", 0)           ? PAD_TO_COVER
                                                                      : PAD_AS_GIVEN;
    return TEMPR_OK;
}

static tempr_status add_bias(onnx_reader *r) {
    const shape channels = {1, {shape_last(&input_of(r->graph, &r->node, 1)->shape)}};
    const constant *bias;
    TRY(onnx_constant(r, r->bias_name, &bias));
    r->node.input_count = 3;
    if (r->in_int8)
        return graph_add_constant(r->ctx, r->graph, channels, (number_format){TEMPR_INT32},
                                  bias ? bias->stored->data : NULL, &r->node.inputs[2]);
    const size_t count = bias ? shape_count(&bias->shape) : 1;
    if (bias && (bias->type != TEMPR_FLOAT32 || (count != 1 && count != shape_count(&channels))))
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "its bias, of %s, does not suit %d channels",
                    shape_text(&bias->shape).text, channels.dims[0]);
    float *values;
    NEW(&r->ctx->scratch, values, channels.dims[0]);
    for (size_t c = 0; bias && c < shape_count(&channels); c++)
        values[c] = ((const float *)bias->data)[c % count] * float_attribute(r->at, "beta", 1);
    return graph_add_constant(r->ctx, r->graph, channels, FLOAT_FORMAT, values, &r->node.inputs[2]);
}

static tempr_status read_weights(onnx_reader *r, int rank, const constant **weights) {
    TRY(onnx_constant(r, input_name(r->at, 1), weights));
    if (!*weights || (*weights)->shape.rank != rank)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "its weights do not have %d axes", rank);
    return TEMPR_OK;
}

/* Int8 weights stay so even where the data is float, as in a dynamic-range model. */
static tempr_status add_weights(onnx_reader *r, const constant *weights, shape of,
                                const int *order) {
    const bool in_int8 = r->in_int8;
    r->in_int8 |=
        has_int8_weights(weights, order[of.rank - 1]) && float_attribute(r->at, "alpha", 1) == 1;
    const tempr_status status = add_onnx_constant(r, weights, of, order, &r->node.inputs[1]);
    r->in_int8 = in_int8;
    return status;
}

tempr_status import_conv(onnx_reader *r) {
    const constant *weights;
    onnx_value in;
    TRY(read_window(r, &in));
    TRY(read_weights(r, onnx_shape(r, &in).rank + 1, &weights));
    const int32_t *dims = weights->shape.dims;
    const shape of =
        weights->shape.rank == 4 ? weights->shape : (shape){4, {dims[0], dims[1], 1, dims[2]}};
    TRY(add_weights(r, weights, of, (const int[]){2, 3, 1, 0}));
    TRY(add_bias(r));
    r->node.groups = (int32_t)integer_attribute(r->at, "group", 1);
    return finish_node(r, in.layout);
}

/* The length that a transposed convolution gives along one axis, and what it crops first. */
static tempr_status transposed_length(onnx_reader *r, int axis, int32_t in, int32_t size,
                                      int32_t *length) {
    node *n = &r->node;
    const bool is_width = length == &n->window.out_w;
    const int64_t stride = is_width ? n->window.stride_w : n->window.stride_h;
    int32_t *before = is_width ? &n->window.pad_left : &n->window.pad_top;
    integer_list extra, stated;
    TRY(read_integers(r, "output_padding", 0, &extra));
    TRY(read_integers(r, "output_shape", 0, &stated));
    const int64_t full =
        (in - 1) * stride +
        (int64_t)(size - 1) * (is_width ? n->window.dilation_w : n->window.dilation_h) + 1 +
        extra.items[axis];
    int64_t wanted = full - *before - (is_width ? n->pad_right : n->pad_bottom);
    if (stated.count || n->padding != PAD_AS_GIVEN) {
        wanted = stated.count ? stated.items[axis] : in * stride;
        *before = (int32_t)(CLAMP(full - wanted, 0, MAX_ELEMENTS) + (n->padding != PAD_SAME)) / 2;
    }
    *length = (int32_t)CLAMP(wanted, 0, MAX_ELEMENTS + 1);
    return TEMPR_OK;
}

tempr_status import_transposed_conv(onnx_reader *r) {
    const constant *weights;
    TRY(read_window(r, &r->result));
    const shape in = onnx_shape(r, &r->result);
    TRY(read_weights(r, in.rank + 1, &weights));
    const int32_t *dims = weights->shape.dims,
                  groups = (int32_t)integer_attribute(r->at, "group", 1);
    const int32_t height = in.rank == 3 ? dims[2] : 1, width = dims[in.rank];
    if (groups < 1 || dims[0] % groups)
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "%d groups do not divide its %d channels", groups,
                    dims[0]);
    /* From [group][in][out][tap] to [tap][in][group][out]. */
    TRY(add_onnx_constant(r, weights,
                          (shape){4, {groups, dims[0] / groups, dims[1], height * width}},
                          (const int[]){3, 1, 0, 2}, &r->node.inputs[1]));
    input_of(r->graph, &r->node, 1)->shape =
        (shape){4, {height, width, dims[0] / groups, groups * dims[1]}};
    TRY(add_bias(r));
    r->node.op = &op_conv;
    r->node.groups = groups;
    if (in.rank == 3)
        TRY(transposed_length(r, 0, in.dims[1], height, &r->node.window.out_h));
    TRY(transposed_length(r, in.rank - 2, shape_last(&in), width, &r->node.window.out_w));
    return compose_transposed_conv(on_result(r), r->node, FLOAT_FORMAT);
}

/* A Gemm's third input may also differ from row to row, or be computed. */
static tempr_status add_gemm_term(onnx_reader *r, onnx_value term) {
    const float beta = float_attribute(r->at, "beta", 1);
    if (term.constant) {
        TRY(add_constant_operand(r, term.constant, &r->result, &term.tensor));
    } else {
        TRY(dequantize_now(r, &term));
        TRY(align_operand(r, &term, &r->result));
    }
    if (beta != 1)
        TRY(compose_scalar(composer_on(on_result(r), &term.tensor), &op_mul, beta));
    return compose_binary(on_result(r), &op_add, term.tensor);
}

tempr_status import_dense(onnx_reader *r) {
    const int transposed = integer_attribute(r->at, "transB", 0) != 0;
    const float alpha = float_attribute(r->at, "alpha", 1);
    const constant *weights;
    onnx_value in, bias = {0};
    TRY(onnx_activation(r, 0, &in));
    if (integer_attribute(r->at, "transA", 0) && full_shape_of(r, &in).rank > 1) {
        int rows, columns;
        TRY(onnx_axis(r, -2, onnx_shape(r, &in).rank, &rows));
        TRY(onnx_axis(r, -1, onnx_shape(r, &in).rank, &columns));
        const layout given = in.layout;
        in.layout.axes[rows] = given.axes[columns], in.layout.axes[columns] = given.axes[rows];
    }
    TRY(store_last(r, -1, &in));
    TRY(onnx_constant(r, input_name(r->at, 1), &weights));
    const bool by_vector = is_op(r->at, "MatMul") && weights && weights->shape.rank == 1;
    TRY(read_weights(r, by_vector ? 1 : 2, &weights));
    TRY(*r->bias_name ? onnx_find(r, r->bias_name, &bias) : TEMPR_OK);
    const bool bias_has_rows = bias.constant ? shape_count(&bias.constant->shape) >
                                                   (size_t)shape_last(&bias.constant->shape)
                                             : *r->bias_name != 0;
    r->bias_name = bias_has_rows ? "" : r->bias_name;
    TRY(add_weights(r, weights,
                    by_vector ? (shape){2, {weights->shape.dims[0], 1}} : weights->shape,
                    (const int[]){transposed, !transposed}));
    const tensor *added = input_of(r->graph, &r->node, 1);
    for (size_t i = 0; alpha != 1 && i < tensor_size(added); i++)
        ((float *)added->data)[i] *= alpha;
    TRY(add_bias(r));
    TRY(finish_node(r, in.layout));
    if (by_vector) {
        full_shape of = full_shape_of(r, &r->result);
        of.rank--;
        TRY(regroup(r, &r->result, of, batch_axis_after(r, &r->result, of)));
    }
    return bias_has_rows ? add_gemm_term(r, bias) : TEMPR_OK;
}

tempr_status import_matmul(onnx_reader *r) {
    onnx_value in;
    int *values;
    for (size_t i = 0; i < 2; i++) {
        TRY(onnx_find(r, input_name(r->at, i), &in));
        if (full_shape_of(r, &in).rank < 2)
            return FAIL(r->ctx, TEMPR_UNSUPPORTED,
                        "one factor is a vector, and the other is no stored matrix; give the "
                        "vector a second axis");
    }
    TRY(add_operands(r, &values, &in));
    if (r->batch_axis >= full_shape_of(r, &in).rank - 2)
        return refuse_crossing(r);
    start_result(r, values[0], SAME_LAYOUT);
    return compose_matmul(on_result(r), values[1], r->format);
}

tempr_status import_batch_norm(onnx_reader *r) {
    const float *parameters[4];
    if (integer_attribute(r->at, "training_mode", 0))
        return FAIL(r->ctx, TEMPR_UNSUPPORTED,
                    "it is in training mode; export the model in eval mode");
    TRY(take_channels(r, &r->result));
    for (size_t i = 0; i < COUNT_OF(parameters); i++) {
        const constant *c;
        TRY(onnx_constant(r, input_name(r->at, i + 1), &c));
        if (!c || c->type != TEMPR_FLOAT32 ||
            shape_count(&c->shape) != (size_t)onnx_shape(r, &r->result).dims[0])
            return FAIL(r->ctx, TEMPR_BAD_MODEL, "it lacks a float32 value for each channel");
        parameters[i] = c->data;
    }
    return graph_add_normalization(r->ctx, r->graph, &r->result.tensor, parameters,
                                   float_attribute(r->at, "epsilon", 1e-5f));
}

/* An average that counts its padding reads real zeros. */
static tempr_status pad_beforehand(onnx_reader *r, int rank) {
    node *n = &r->node;
    trt_window *w = &n->window;
    node pad = {&op_pad, {n->inputs[0]}, 1};
    shape out = input_of(r->graph, n, 0)->shape;
    TRY(n->op->check(r->ctx, r->graph, n, r->format, &out));
    /* What ceil_mode adds past the stated padding is still left out of the count. */
    integer_list stated;
    TRY(read_integers(r, "pads", 0, &stated));
    const bool covers = integer_attribute(r->at, "ceil_mode", 0) != 0;
    pad.before[0] = w->pad_top, pad.after[0] = covers ? stated.items[2] : n->pad_bottom;
    pad.before[rank - 2] = w->pad_left;
    pad.after[rank - 2] = covers ? stated.items[2 * rank - 3] : n->pad_right;
    n->pad_bottom -= rank == 3 ? pad.after[0] : 0;
    n->pad_right -= pad.after[rank - 2];
    w->pad_top = w->pad_left = 0;
    if (!pad.before[0] && !pad.before[1] && !pad.after[0] && !pad.after[1])
        return TEMPR_OK;
    return graph_add(r->ctx, r->graph, pad, input_of(r->graph, n, 0)->format, &n->inputs[0]);
}

tempr_status import_pool(onnx_reader *r) {
    onnx_value in;
    TRY(read_window(r, &in));
    if (integer_attribute(r->at, "count_include_pad", 0))
        TRY(pad_beforehand(r, onnx_shape(r, &in).rank));
    return finish_node(r, in.layout);
}
