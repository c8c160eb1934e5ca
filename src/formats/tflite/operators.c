/* From the file's operators to the graph's. Numbers passed to option() are field slots. */
#include "formats/tflite/reader.h"
#include "graph/scale.h"

enum { FUSED_NONE, FUSED_RELU, FUSED_RELU_ONE, FUSED_RELU6 };

static const shape *input_shape(const tflite_reader *r, const tflite_call *call) {
    return &input_of(r->graph, &call->node, 0)->shape;
}

static tempr_status finish(tflite_reader *r, tflite_call *call) {
    return graph_add(r->ctx, r->graph, call->node, call->output.format, &call->result);
}

static tempr_status set_clamp(tflite_reader *r, tflite_call *call, int fused) {
    static const bounds clamps[] = {
        [FUSED_RELU] = {0, FLT_MAX}, [FUSED_RELU_ONE] = {-1, 1}, [FUSED_RELU6] = {0, 6}};
    if (fused < FUSED_NONE || fused > FUSED_RELU6)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "its fused activation is not a ReLU");
    call->node.clamped = fused != FUSED_NONE;
    call->node.clamp = clamps[fused];
    return TEMPR_OK;
}

static tempr_status finish_clamped(tflite_reader *r, tflite_call *call, int fused) {
    TRY(set_clamp(r, call, fused));
    return finish(r, call);
}

tempr_status tflite_axis(tflite_reader *r, const tflite_call *call, int32_t axis, int *own) {
    const int rank = call->input.rank, sample_rank = input_shape(r, call)->rank;
    if (axis < -rank || axis >= rank)
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "axis %d is out of range", axis);
    *own = (axis < 0 ? axis + rank : axis) - (rank - sample_rank);
    return *own >= 0 ? TEMPR_OK : FAIL(r->ctx, TEMPR_UNSUPPORTED, "it works across the batch");
}

static tempr_status add_parameters(tflite_reader *r, tflite_call *call, int rank, const int *order,
                                   size_t bias_input) {
    node *n = &call->node;
    const int64_t bias =
        call->inputs.count > bias_input ? flat_integer_at(call->inputs, bias_input) : -1;
    n->input_count = 3;
    TRY(tflite_weights(r, flat_integer_at(call->inputs, 1), rank, order, &n->inputs[1]));
    if (bias >= 0)
        return tflite_operand(r, bias, &n->inputs[2]);
    const tensor *weights = input_of(r->graph, n, 1);
    return graph_add_constant(r->ctx, r->graph, (shape){1, {shape_last(&weights->shape)}},
                              (number_format){is_int8(weights) ? TEMPR_INT32 : TEMPR_FLOAT32}, NULL,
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
    TRY(add_parameters(r, call, 4, order, 2));
    n->groups = shape_last(input_shape(r, call)) / input_of(r->graph, n, 1)->shape.dims[2];
    return finish_clamped(r, call, small_option(call, activation_slot));
}

static tempr_status import_conv(tflite_reader *r, tflite_call *call) {
    return import_any_conv(r, call, (const int[]){1, 2, 3, 0}, 3);
}

static tempr_status import_depthwise(tflite_reader *r, tflite_call *call) {
    return import_any_conv(r, call, (const int[]){1, 2, 0, 3}, 4);
}

static int32_t cropped_first(const tflite_call *call, int axis, int32_t size, int32_t stride) {
    const int64_t out = call->output.dims[axis];
    const int64_t total =
        stride > 0 && call->node.padding == PAD_SAME ? (out - 1) / stride * stride + size - out : 0;
    return (int32_t)MAX(total / 2, 0);
}

static tempr_status import_transposed(tflite_reader *r, tflite_call *call) {
    trt_window *w = &call->node.window;
    TRY(read_window(r, call));
    TRY(add_parameters(r, call, 4, (const int[]){1, 2, 3, 0}, 3));
    TRY(set_clamp(r, call, small_option(call, 3)));
    const shape *size = &input_of(r->graph, &call->node, 1)->shape;
    w->out_h = call->output.dims[1],
    w->pad_top = cropped_first(call, 1, size->dims[0], w->stride_h);
    w->out_w = call->output.dims[2],
    w->pad_left = cropped_first(call, 2, size->dims[1], w->stride_w);
    call->node.groups = 1;
    return compose_transposed_conv(tflite_composer(r, call), call->node, call->output.format);
}

static tempr_status import_dense(tflite_reader *r, tflite_call *call) {
    node *n = &call->node;
    if (small_option(call, 1) != 0)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "its weights are stored shuffled");
    TRY(add_parameters(r, call, 2, (const int[]){1, 0}, 2));
    const int32_t depth = input_of(r->graph, n, 1)->shape.dims[0];
    const int32_t rows = (int32_t)shape_count(input_shape(r, call)) / depth;
    TRY(graph_reshape(r->ctx, r->graph, &n->inputs[0],
                      rows > 1 ? (shape){2, {rows, depth}} : (shape){1, {depth}}));
    return finish_clamped(r, call, small_option(call, 0));
}

static tempr_status import_pool(tflite_reader *r, tflite_call *call) {
    TRY(read_window(r, call));
    call->node.window.size_w = option(call, 3, 0);
    call->node.window.size_h = option(call, 4, 0);
    return finish_clamped(r, call, small_option(call, 5));
}

static tempr_status add_other_operands(tflite_reader *r, tflite_call *call) {
    if (call->inputs.count > MAX_INPUTS)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "it has over %d inputs", MAX_INPUTS);
    for (node *n = &call->node; n->input_count < (int)call->inputs.count; n->input_count++)
        TRY(tflite_operand(r, flat_integer_at(call->inputs, (size_t)n->input_count),
                           &n->inputs[n->input_count]));
    return TEMPR_OK;
}

static tempr_status import_binary(tflite_reader *r, tflite_call *call) {
    TRY(add_other_operands(r, call));
    return finish_clamped(r, call, small_option(call, 0));
}

static tempr_status import_concat(tflite_reader *r, tflite_call *call) {
    if (small_option(call, 1) != FUSED_NONE)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "it has a fused activation");
    TRY(add_other_operands(r, call));
    TRY(tflite_axis(r, call, option(call, 0, 0), &call->node.axis));
    return finish(r, call);
}

static tempr_status import_reshape(tflite_reader *r, tflite_call *call) {
    TRY(tflite_sample_shape(r, &call->output, &call->node.target));
    return finish(r, call);
}

static tempr_status import_transpose(tflite_reader *r, tflite_call *call) {
    const int skipped = call->input.rank - input_shape(r, call)->rank;
    int32_t order[MAX_RANK + 1] = {0};
    size_t count;
    TRY(tflite_integers(r, flat_integer_at(call->inputs, 1), order, COUNT_OF(order), &count));
    for (int i = skipped; i < call->input.rank; i++)
        TRY(tflite_axis(r, call, order[i], &call->node.order[i - skipped]));
    return finish(r, call);
}

static tempr_status import_pad(tflite_reader *r, tflite_call *call) {
    int32_t pairs[MAX_RANK + 1][2] = {0};
    size_t count;
    TRY(tflite_integers(r, flat_integer_at(call->inputs, 1), (int32_t *)pairs, 2 * COUNT_OF(pairs),
                        &count));
    for (int i = 0, axis; i < call->input.rank; i++)
        if (pairs[i][0] || pairs[i][1]) {
            TRY(tflite_axis(r, call, i, &axis));
            call->node.before[axis] = pairs[i][0];
            call->node.after[axis] = pairs[i][1];
        }
    return finish(r, call);
}

static tempr_status import_reduce(tflite_reader *r, tflite_call *call) {
    int32_t listed[MAX_RANK + 1];
    size_t count;
    unsigned axes = 0;
    TRY(tflite_integers(r, flat_integer_at(call->inputs, 1), listed, COUNT_OF(listed), &count));
    for (size_t i = 0; i < count; i++) {
        int axis;
        TRY(tflite_axis(r, call, listed[i], &axis));
        axes |= 1u << axis;
    }
    call->result = call->node.inputs[0];
    return graph_reduce(r->ctx, r->graph, call->node.op, &call->result, axes, call->output.format);
}

static tempr_status import_sloped_relu(tflite_reader *r, tflite_call *call) {
    int slopes;
    TRY(tflite_operand(r, flat_integer_at(call->inputs, 1), &slopes));
    return compose_binary(tflite_composer(r, call), &op_prelu, slopes);
}

static tempr_status import_gelu(tflite_reader *r, tflite_call *call) {
    return compose_gelu(tflite_composer(r, call), small_option(call, 0));
}

static tempr_status import_with_factor_one(tflite_reader *r, tflite_call *call) {
    call->node.amount = 1;
    return finish(r, call);
}

/* Softmax's beta, or a leaky ReLU's alpha. */
static tempr_status import_with_factor(tflite_reader *r, tflite_call *call) {
    call->node.amount = flat_float(call->options, 0);
    return finish(r, call);
}

static tempr_status import_relu(tflite_reader *r, tflite_call *call) {
    return finish_clamped(r, call, FUSED_RELU);
}

/* TFLM's ReLU6 clamps in the input's units and never rescales, whatever the output claims. */
static tempr_status import_relu6(tflite_reader *r, tflite_call *call) {
    TRY(set_clamp(r, call, FUSED_RELU6));
    return graph_add(r->ctx, r->graph, call->node, call->input.format, &call->result);
}

static const tflite_operator operators[] = {
    {0, &op_add, import_binary},
    {1, &op_average_pool, import_pool},
    {2, &op_concat, import_concat},
    {3, &op_conv, import_conv},
    {4, &op_conv, import_depthwise},
    {6, &op_dequantize, finish},
    {9, &op_dense, import_dense},
    {14, &op_sigmoid, finish},
    {17, &op_max_pool, import_pool},
    {18, &op_mul, import_binary},
    {19, &op_clip, import_relu},
    {21, &op_clip, import_relu6},
    {22, &op_reshape, import_reshape},
    {23, &op_gather, import_resize_bilinear, .floats_only = true},
    {25, &op_softmax, import_with_factor},
    {28, &op_tanh, finish},
    {34, &op_pad, import_pad},
    {39, &op_transpose, import_transpose},
    {40, &op_mean, import_reduce},
    {41, &op_sub, import_binary},
    {42, &op_div, import_binary, .floats_only = true},
    {43, &op_reshape, import_reshape}, /* SQUEEZE */
    {45, &op_gather, import_strided_slice},
    {49, &op_gather, import_parts, .data_input = 1},
    {50, &op_log_softmax, import_with_factor_one, .floats_only = true},
    {54, &op_mul, import_sloped_relu, .floats_only = true},
    {65, &op_gather, import_sized_slice},
    {67, &op_conv, import_transposed, .data_input = 2},
    {70, &op_reshape, import_reshape}, /* EXPAND_DIMS */
    {82, &op_max_pool, import_reduce},
    {88, &op_gather, import_unpack},
    {97, &op_gather, import_resize_nearest},
    {98, &op_leaky_relu, import_with_factor},
    {100, &op_gather, import_mirror_pad},
    {102, &op_gather, import_parts},
    {111, &op_elu, import_with_factor_one},
    {114, &op_quantize, finish},
    {117, &op_hard_swish, finish},
    {150, &op_erf, import_gelu, .floats_only = true},
};

const tflite_operator *tflite_operator_for(int64_t code) {
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (operators[i].code == code)
            return &operators[i];
    return NULL;
}
