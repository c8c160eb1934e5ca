/* Writes a graph as ONNX. An int8 operator becomes its float form between DequantizeLinear and
 * QuantizeLinear, holding the very scales that give its multipliers back on reading. */
#include "formats/onnx/writer.h"
#include "graph/scale.h"

#define OPSET 17
#define IR_VERSION 8

static const char *real_bias(writer *w, const node *n) {
    const tensor *bias = input_of(w->graph, n, 2);
    const char *name =
        build_constant(&w->b, (shape){1, {n->window.out_c}}, bias->format.type, bias->data);
    return real_parameter(w, input_of(w->graph, n, 1), name, bias->format.type,
                          input_of(w->graph, n, 0)->format.scale, 0);
}

static void window_attributes(writer *w, const node *n, int axes) {
    const trt_window *v = &n->window;
    const int skipped = 2 - axes;
    const int64_t size[] = {v->size_h, v->size_w}, stride[] = {v->stride_h, v->stride_w};
    const int64_t dilation[] = {v->dilation_h, v->dilation_w};
    const int64_t pads[] = {v->pad_top, v->pad_left, n->pad_bottom, n->pad_right};
    build_list_attribute(&w->b, "kernel_shape", size + skipped, axes);
    build_list_attribute(&w->b, "strides", stride + skipped, axes);
    build_list_attribute(&w->b, "pads", skipped ? (const int64_t[]){pads[1], pads[3]} : pads,
                         2 * axes);
    if (n->op == &op_conv) {
        build_list_attribute(&w->b, "dilations", dilation + skipped, axes);
        build_integer_attribute(&w->b, "group", n->groups);
    }
}

static written write_windowed(writer *w, const node *n, const char *type) {
    const int rank = input_of(w->graph, n, 0)->shape.rank;
    const layout channels_first = layout_ending_with(0, rank);
    const char *inputs[4] = {first_operand(w, n, channels_first)};
    if (n->op == &op_conv) {
        const tensor *weights = input_of(w->graph, n, 1);
        const int order[] = {3, 2, 0, 1};
        shape of = shape_permuted(&weights->shape, order);
        of.dims[rank] = of.dims[3];
        of.rank = rank + 1;
        inputs[1] =
            real_parameter(w, weights, permuted_constant(w, weights, weights->shape, order, of),
                           weights->format.type, 1, 0);
        inputs[2] = real_bias(w, n);
    }
    const char *name = build_node(&w->b, type, inputs);
    window_attributes(w, n, rank - 1);
    if (n->was_unsigned)
        annotate(w, json_pack("{si}", "was_unsigned", 1));
    return (written){name, channels_first};
}

static written write_dense(writer *w, const node *n, const char *type) {
    const tensor *t = input_of(w->graph, n, 1);
    const char *in = first_operand(w, n, SAME_LAYOUT), *bias = real_bias(w, n);
    const char *weights = real_parameter(
        w, t, build_constant(&w->b, t->shape, t->format.type, t->data), t->format.type, 1, 1);
    if (input_of(w->graph, n, 0)->shape.rank == 1)
        return (written){BUILD(&w->b, type, in, weights, bias), SAME_LAYOUT};
    return (written){BUILD(&w->b, "Add", BUILD(&w->b, "MatMul", in, weights), bias), SAME_LAYOUT};
}

static written write_mean(writer *w, const node *n, const char *type) {
    const int rank = MAX(input_of(w->graph, n, 0)->shape.rank, 2);
    const layout in =
        rank > input_of(w->graph, n, 0)->shape.rank ? SAME_LAYOUT : w->values[n->inputs[0]].layout;
    int64_t axes[MAX_RANK];
    for (int i = 0, count = 0; i < rank; i++)
        if (in.axes[i] != rank - 1)
            axes[count++] = i + 1;
    const char *name = BUILD(&w->b, type, operand(w, n, 0, rank, in));
    build_list_attribute(&w->b, "axes", axes, rank - 1);
    build_integer_attribute(&w->b, "keepdims", 0);
    return (written){name, SAME_LAYOUT};
}

/* Operators that work in any layout. */
written write_in_place(writer *w, const node *n, const char *type) {
    const tensor *first = input_of(w->graph, n, 0);
    const int rank = output_of(w->graph, n)->shape.rank;
    const layout shared =
        first->data || first->shape.rank < rank ? SAME_LAYOUT : w->values[n->inputs[0]].layout;
    const char *inputs[MAX_INPUTS + 2] = {0};
    int64_t pads[2 * (MAX_RANK + 1)] = {0};
    for (int i = 0; i < n->input_count; i++)
        inputs[i] = operand(w, n, i, rank, shared);
    for (int i = 0; i < rank; i++) {
        pads[i + 1] = n->before[shared.axes[i]];
        pads[rank + i + 2] = n->after[shared.axes[i]];
    }
    if (n->op == &op_pad)
        inputs[1] = build_integers(&w->b, pads, 2 * rank + 2);
    if (n->op == &op_gather)
        inputs[1] = build_constant(&w->b, (shape){1, {n->index_count}}, TEMPR_INT32, n->indices);
    const char *name = type ? build_node(&w->b, type, inputs) : inputs[0];
    if (n->op == &op_leaky_relu || n->op == &op_elu)
        build_float_attribute(&w->b, "alpha", n->amount);
    if (n->op == &op_concat || n->op == &op_gather)
        build_integer_attribute(&w->b, "axis", layout_inverse(shared.axes, rank).axes[n->axis] + 1);
    return (written){name, shared};
}

static written write_softmax(writer *w, const node *n, const char *type) {
    const char *name = first_operand(w, n, SAME_LAYOUT);
    if (n->amount != 1)
        name = BUILD(&w->b, "Mul", name, build_scalar(w, n->amount));
    return (written){BUILD(&w->b, type, name), SAME_LAYOUT};
}

static written write_matmul(writer *w, const node *n, const char *type) {
    const char *left = first_operand(w, n, SAME_LAYOUT);
    return (written){BUILD(&w->b, type, left, operand(w, n, 1, 3, SAME_LAYOUT)), SAME_LAYOUT};
}

static written write_unit_length(writer *w, const node *n, const char *type) {
    const char *name = BUILD(&w->b, "LpNormalization", first_operand(w, n, SAME_LAYOUT));
    annotate(w, json_pack("{ss}", "op", type));
    return (written){name, SAME_LAYOUT};
}

/* Works on the stored values. A change of scale is stated by a round trip in the new one. */
static written write_view(writer *w, const node *n) {
    const tensor *in = input_of(w->graph, n, 0), *out = output_of(w->graph, n);
    written value = w->values[n->inputs[0]];
    if (n->op == &op_transpose) {
        const layout back = layout_inverse(n->order, in->shape.rank);
        for (int i = 0; i < in->shape.rank; i++)
            value.layout.axes[i] = back.axes[value.layout.axes[i]];
    }
    if (n->op != &op_transpose && !shape_equal(&in->shape, &out->shape))
        value =
            (written){reshaped(w, rearranged(w, value, in->shape.rank, SAME_LAYOUT), out->shape),
                      SAME_LAYOUT};
    if (!format_equal(in->format, out->format))
        value.name = convert(w, "QuantizeLinear", as_real(w, value.name, out->format), out->format);
    return value;
}

static const struct {
    const op *op;
    const char *type; /* NULL when the clamp or the QuantizeLinear is all there is */
    written (*write)(writer *w, const node *n, const char *type);
} forms[] = {
    {&op_conv, "Conv", write_windowed},
    {&op_max_pool, "MaxPool", write_windowed},
    {&op_average_pool, "AveragePool", write_windowed},
    {&op_dense, "Gemm", write_dense},
    {&op_matmul, "MatMul", write_matmul},
    {&op_unit_length, OWN_UNIT_LENGTH, write_unit_length},
    {&op_mean, "ReduceMean", write_mean},
    {&op_softmax, "Softmax", write_softmax},
    {&op_add, "Add", write_in_place},
    {&op_mul, "Mul", write_in_place},
    {&op_sub, "Sub", write_in_place},
    {&op_div, "Div", write_in_place},
    {&op_gather, "Gather", write_in_place},
    {&op_leaky_relu, "LeakyRelu", write_in_place},
    {&op_elu, "Elu", write_in_place},
    {&op_hard_swish, "HardSwish", write_in_place},
    {&op_erf, "Erf", write_in_place},
    {&op_exp, "Exp", write_in_place},
    {&op_log, "Log", write_in_place},
    {&op_sqrt, "Sqrt", write_in_place},
    {&op_softplus, "Softplus", write_in_place},
    {&op_round, "Round", write_in_place},
    {&op_floor, "Floor", write_in_place},
    {&op_normal, "RandomNormalLike", write_in_place},
    {&op_uniform, "RandomUniformLike", write_in_place},
    {&op_maximum, "Max", write_in_place},
    {&op_minimum, "Min", write_in_place},
    {&op_prelu, "PRelu", write_in_place},
    {&op_signed_log, OWN_SIGNED_LOG, write_signed_log},
    {&op_step, OWN_STEP, write_step},
    {&op_squared_difference, OWN_SQUARED_DIFFERENCE, write_squared_difference},
    {&op_table, OWN_TABLE, write_table},
    {&op_dynamic_round, OWN_DYNAMIC_ROUND, write_dynamic_round},
    {&op_log_softmax, "LogSoftmax", write_softmax},
    {&op_concat, "Concat", write_in_place},
    {&op_pad, "Pad", write_in_place},
    {&op_sigmoid, "Sigmoid", write_in_place},
    {&op_tanh, "Tanh", write_in_place},
    {&op_clip, NULL, write_in_place},
    {&op_quantize, NULL, write_in_place},
    {&op_dequantize, "Identity", write_in_place}, /* which keeps a reader from fusing past it */
};

static written write_node(writer *w, const node *n) {
    const tensor *out = output_of(w->graph, n);
    size_t form = 0;
    if (n->op == &op_recurrent)
        return write_recurrent(w, n);
    while (forms[form].op != n->op)
        if (++form == COUNT_OF(forms))
            return write_view(w, n);
    written value = forms[form].write(w, n, forms[form].type);
    if (n->clamped && n->clamp.low == 0 && n->clamp.high == FLT_MAX) {
        value.name = BUILD(&w->b, "Relu", value.name);
    } else if (n->clamped) {
        const char *low = build_scalar(w, n->clamp.low);
        value.name = BUILD(&w->b, "Clip", value.name, low, build_scalar(w, n->clamp.high));
    }
    if (is_int8(out))
        value.name = convert(w, "QuantizeLinear", value.name, out->format);
    return value;
}

/* Neither Concat nor a recurrent layer repeats a constant operand along the batch. */
static bool needs_one_sample(const graph *g) {
    for (const node *n = g->nodes; n < g->nodes + g->node_count; n++)
        for (int i = 0; (n->op == &op_concat || n->op == &op_recurrent) && i < n->input_count; i++)
            if (n->op->roles[i] == ROLE_OPERAND && input_of(g, n, i)->data)
                return true;
    return g->state_count > 0;
}

static void write_graph(writer *w) {
    const graph *g = w->graph;
    w->b.halves = !graph_is_quantized(g) && !graph_is_hybrid(g);
    w->b.one_sample = needs_one_sample(g);
    write_inputs(w);
    for (const node *n = g->nodes; n < g->nodes + g->node_count; n++)
        w->values[n->output] = write_node(w, n);
    write_outputs(w);
}

tempr_status onnx_write(tempr_context *ctx, const tempr_model *model, byte_span *bytes) {
    writer w = {{&ctx->scratch, ONNX__GRAPH__INIT, ONNX_PRODUCER}, &model->graph};
    NEW(&ctx->scratch, w.values, model->graph.tensor_count);
    w.b.graph.name = "network";
    write_graph(&w);
    if (w.b.failed)
        return TEMPR_NO_MEMORY;
    TRY(onnx_check_size(ctx, &w.b.graph));

    Onnx__OperatorSet opset = ONNX__OPERATOR_SET__INIT;
    opset.domain = "";
    opset.has_version = true;
    opset.version = OPSET;
    Onnx__Entry notes = ONNX__ENTRY__INIT;
    notes.key = ONNX_NOTES_KEY;
    TRY(notes_write(ctx, model, &notes.value));
    Onnx__Model file = ONNX__MODEL__INIT;
    file.has_ir_version = true;
    file.ir_version = IR_VERSION;
    file.producer_name = ONNX_PRODUCER;
    file.producer_version = TEMPR_VERSION;
    file.graph = &w.b.graph;
    file.n_opset_import = file.n_metadata_props = 1;
    file.opset_import = (Onnx__OperatorSet *[]){&opset};
    file.metadata_props = (Onnx__Entry *[]){&notes};

    uint8_t *packed;
    NEW(&ctx->scratch, packed, onnx__model__get_packed_size(&file));
    *bytes = (byte_span){packed, onnx__model__pack(&file, packed)};
    return TEMPR_OK;
}
