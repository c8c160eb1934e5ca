/* TFLite operators that have weights or windows. Numbers passed to option() are field slots. */
#include "formats/tflite/reader.h"
#include "trt_dynamic.h"

static const shape *input_shape(const tflite_reader *r, const tflite_call *call) {
    return &input_of(r->graph, &call->node, 0)->shape;
}

/* With int8 weights, a float layer first rounds its data, in runs that share a scale. */
static tempr_status round_if_hybrid(tflite_reader *r, tflite_call *call, bool asymmetric,
                                    size_t run) {
    node *n = &call->node;
    if (call->input.format.type != TEMPR_FLOAT32 || !is_int8(input_of(r->graph, n, 1)))
        return TEMPR_OK;
    return compose_dynamic_round((composer){r->ctx, r->graph, &n->inputs[0]},
                                 asymmetric ? TRT_ASYMMETRIC : TRT_SYMMETRIC, (int32_t)run);
}

static tempr_status add_parameters(tflite_reader *r, tflite_call *call, int rank, const int *order,
                                   size_t bias_input) {
    node *n = &call->node;
    const int64_t bias = input_index(call, bias_input);
    n->input_count = 3;
    TRY(tflite_weights(r, flat_integer_at(call->inputs, 1), rank, order, &n->inputs[1]));
    if (bias >= 0)
        return tflite_operand(r, bias, &n->inputs[2]);
    const tensor *weights = input_of(r->graph, n, 1);
    return graph_add_constant(
        r->ctx, r->graph, (shape){1, {shape_last(&weights->shape)}},
        (number_format){call->input.format.type == TEMPR_INT8 ? TEMPR_INT32 : TEMPR_FLOAT32}, NULL,
        &n->inputs[2]);
}

static tempr_status read_window(tflite_reader *r, tflite_call *call) {
    call->node.padding = small_option(call, 0) == 0 ? PAD_SAME : PAD_AS_GIVEN;
    call->node.window = (trt_window){.stride_w = option(call, 1, 0),
                                     .stride_h = option(call, 2, 0),
                                     .dilation_h = 1,
                                     .dilation_w = 1};
    if (input_shape(r, call)->rank != 3)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "its input is not one image for each sample");
    return TEMPR_OK;
}

static tempr_status import_any_conv(tflite_reader *r, tflite_call *call, const int *order,
                                    int activation_slot) {
    node *n = &call->node;
    TRY(read_window(r, call));
    n->window.dilation_w = option(call, activation_slot + 1, 1);
    n->window.dilation_h = option(call, activation_slot + 2, 1);
    if (call->dilation[0]) {
        trt_window *w = &n->window;
        if (n->padding != PAD_AS_GIVEN || w->stride_h != 1 || w->stride_w != 1 ||
            w->dilation_h != 1 || w->dilation_w != 1)
            return FAIL(r->ctx, TEMPR_UNSUPPORTED,
                        "it pads, strides or dilates after SPACE_TO_BATCH_ND");
        w->dilation_h = call->dilation[0], w->dilation_w = call->dilation[1];
    }
    TRY(add_parameters(r, call, 4, order, 2));
    TRY(round_if_hybrid(r, call, order[3] || input_of(r->graph, n, 1)->scales,
                        shape_count(input_shape(r, call))));
    n->groups = shape_last(input_shape(r, call)) / input_of(r->graph, n, 1)->shape.dims[2];
    return tflite_finish_clamped(r, call, small_option(call, activation_slot));
}

tempr_status import_conv_2d(tflite_reader *r, tflite_call *call) {
    return import_any_conv(r, call, (const int[]){1, 2, 3, 0}, 3);
}

tempr_status import_depthwise(tflite_reader *r, tflite_call *call) {
    return import_any_conv(r, call, (const int[]){1, 2, 0, 3}, 4);
}

static int32_t cropped_first(const tflite_call *call, int axis, int32_t size, int32_t stride) {
    const int64_t out = call->output.dims[axis];
    const int64_t total =
        stride > 0 && call->node.padding == PAD_SAME ? (out - 1) / stride * stride + size - out : 0;
    return (int32_t)MAX(total / 2, 0);
}

tempr_status import_transposed(tflite_reader *r, tflite_call *call) {
    trt_window *w = &call->node.window;
    TRY(read_window(r, call));
    TRY(add_parameters(r, call, 4, (const int[]){1, 2, 3, 0}, 3));
    TRY(tflite_set_clamp(r, call, small_option(call, 3)));
    TRY(round_if_hybrid(r, call, true, shape_count(input_shape(r, call))));
    call->result = call->node.inputs[0];
    integers listed;
    if (tflite_integers(r, input_index(call, 0), &listed) == TEMPR_OK && listed.count == 4)
        memcpy(call->output.dims, listed.items, 4 * sizeof *listed.items);
    const shape *size = &input_of(r->graph, &call->node, 1)->shape;
    w->out_h = call->output.dims[1],
    w->pad_top = cropped_first(call, 1, size->dims[0], w->stride_h);
    w->out_w = call->output.dims[2],
    w->pad_left = cropped_first(call, 2, size->dims[1], w->stride_w);
    call->node.groups = 1;
    return compose_transposed_conv(tflite_composer(r, call), call->node, call->output.format);
}

static tempr_status add_dense(tflite_reader *r, tflite_call *call, const int *order,
                              bool asymmetric) {
    node *n = &call->node;
    TRY(add_parameters(r, call, 2, order, 2));
    const int32_t depth = input_of(r->graph, n, 1)->shape.dims[0];
    const int32_t rows = (int32_t)shape_count(input_shape(r, call)) / depth;
    TRY(graph_reshape(r->ctx, r->graph, &n->inputs[0],
                      rows > 1 ? (shape){2, {rows, depth}} : (shape){1, {depth}}));
    return round_if_hybrid(r, call, asymmetric, (size_t)depth);
}

tempr_status import_fully_connected(tflite_reader *r, tflite_call *call) {
    if (small_option(call, 1) != 0)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "its weights are stored shuffled");
    TRY(add_dense(r, call, (const int[]){1, 0}, small_option(call, 3)));
    return tflite_finish_clamped(r, call, small_option(call, 0));
}

tempr_status import_pool_2d(tflite_reader *r, tflite_call *call) {
    TRY(read_window(r, call));
    call->node.window.size_w = option(call, 3, 0);
    call->node.window.size_h = option(call, 4, 0);
    return tflite_finish_clamped(r, call, small_option(call, 5));
}

/* An operand of BATCH_MATMUL, whose option at the same position says whether it is transposed. */
static tempr_status take_matrices(tflite_reader *r, const tflite_call *call, int side, int *value) {
    file_tensor t;
    shape of;
    TRY(tflite_describe(r, input_index(call, (size_t)side), &t));
    TRY(tflite_operand(r, input_index(call, (size_t)side), value));
    const tensor given = r->graph->tensors[*value];
    if (r->batch != 1 &&
        (given.data ? given.shape.rank >= call->output.rank : t.rank < MAX(call->output.rank, 3)))
        return FAIL(r->ctx, TEMPR_UNSUPPORTED,
                    "it mixes the samples of a batch; export with a batch of one");
    of = shape_extended(&given.shape, MAX(given.shape.rank, 2));
    TRY(graph_reshape(r->ctx, r->graph, value, of));
    int order[MAX_RANK] = {0, 1, 2, 3};
    order[of.rank - 2] = of.rank - 1, order[of.rank - 1] = of.rank - 2;
    return small_option(call, side) ? graph_transpose(r->ctx, r->graph, value, order) : TEMPR_OK;
}

tempr_status import_batch_matmul(tflite_reader *r, tflite_call *call) {
    const int transposed = small_option(call, 1) != 0;
    file_tensor weights;
    TRY(tflite_describe(r, input_index(call, 1), &weights));
    if (small_option(call, 0) || weights.rank != 2 || !weights.data.count) {
        int other;
        TRY(take_matrices(r, call, 0, &call->result));
        TRY(take_matrices(r, call, 1, &other));
        return compose_matmul(tflite_composer(r, call), other, call->output.format);
    }
    TRY(add_dense(r, call, (const int[]){transposed, !transposed}, small_option(call, 2)));
    return tflite_finish(r, call);
}

/* The block sizes, and the amounts before and after, of one or two axes. */
static tempr_status read_blocks(tflite_reader *r, const tflite_call *call, integers *blocks,
                                integers *amounts) {
    TRY(tflite_integers(r, input_index(call, 1), blocks));
    TRY(tflite_integers(r, input_index(call, 2), amounts));
    if (blocks->count > 2 || (size_t)input_shape(r, call)->rank != blocks->count + 1 ||
        blocks->items[0] < 1 || blocks->items[blocks->count - 1] < 1)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "it does not take blocks of a signal or an image");
    return TEMPR_OK;
}

/* The converter may spell a dilated convolution as these two around a plain one. All that they need
 * do is pad and crop, with the convolution dilated instead. */
tempr_status import_space_to_batch(tflite_reader *r, tflite_call *call) {
    integers blocks, pads;
    TRY(read_blocks(r, call, &blocks, &pads));
    for (size_t i = 0; i < blocks.count; i++)
        call->node.before[i] = pads.items[2 * i], call->node.after[i] = pads.items[2 * i + 1];
    call->dilation[0] = blocks.count == 2 ? blocks.items[0] : 1;
    call->dilation[1] = blocks.items[blocks.count - 1];
    call->output.dims[0] = r->batch;
    return tflite_finish(r, call);
}

tempr_status import_batch_to_space(tflite_reader *r, tflite_call *call) {
    integers blocks, crops;
    TRY(read_blocks(r, call, &blocks, &crops));
    if (call->dilation[1] != blocks.items[blocks.count - 1] ||
        call->dilation[0] != (blocks.count == 2 ? blocks.items[0] : 1))
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "it does not end a dilated convolution");
    for (size_t i = 0; i < blocks.count; i++)
        TRY(compose_edge_pad(tflite_composer(r, call), (int)i, -crops.items[2 * i],
                             -crops.items[2 * i + 1], EDGE_REPEAT));
    call->dilation[0] = call->dilation[1] = 0;
    return TEMPR_OK;
}
