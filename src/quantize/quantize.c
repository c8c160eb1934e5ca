/* Post-training quantisation, as TensorFlow Lite's int8 specification has it: asymmetric
 * activations, symmetric weights with a scale for each channel, and int32 biases. */
#include <math.h>

#include "graph/passes.h"
#include "graph/scale.h"
#include "quantize/quantize.h"

#define MOST_BIAS 0x1p30
#define LEAST_SCALE 1e-15f
#define MASKED_SCORE (-5000.0f)

typedef struct {
    tempr_context *ctx;
    const graph *from;
    graph *to;
    bounds *ranges;
    int *copies;
    int *rounded; /* the int8 form of a copy that is float, once there is one; else 0 */
} quantizer;

static number_format format_for(bounds range) {
    const float scale =
        range.high > range.low ? MAX((range.high - range.low) / 255, LEAST_SCALE) : 1;
    return (number_format){TEMPR_INT8, scale,
                           (int32_t)CLAMP(lroundf(-range.low / scale), 0, 255) + INT8_MIN};
}

static bool is_fixed_scaling(const graph *g, const node *n) {
    return (n->op == &op_add || n->op == &op_mul) && input_of(g, n, 1)->data;
}

/* Whether the node joins two branches of the scaling, as that of a table's logarithms does. */
static bool joins_scalings(const graph *g, const node *n) {
    for (int i = 0; n->op == &op_add && i < n->input_count; i++) {
        const node *branch = graph_producer(g, n->inputs[i]);
        if (!branch || !is_fixed_scaling(g, branch))
            return false;
    }
    return n->op == &op_add;
}

/* Raw columns can differ in size by orders of magnitude, so leading scaling stays in float. */
static size_t count_float_nodes(const graph *g) {
    size_t count = 0;
    for (size_t i = 0; i < g->node_count; i++) {
        const node *n = &g->nodes[i];
        if (is_fixed_scaling(g, n) || n->op == &op_signed_log || joins_scalings(g, n))
            count = i + 1;
        else if (!n->op->is_view && n->op != &op_transpose)
            break;
    }
    return count;
}

/* Attention masks a score by adding -10,000 or less. Beside that, int8 would make all other scores
 * equal, so the way from the mask to its softmax stays in float. */
static bool carries_mask(const quantizer *q, const node *n) {
    if (q->ranges[n->op == &op_softmax ? n->inputs[0] : n->output].low > MASKED_SCORE)
        return false;
    while (n && (n->op == &op_add || n->op == &op_sub || n->op == &op_mul || n->op->is_view))
        n = graph_only_reader(q->from, n->output);
    return n && n->op == &op_softmax && n != graph_final_squash(q->from);
}

/* Where 8-bit data maps onto the int8 grid one to one, the input loses nothing. */
static number_format input_format(const feed *f, bounds range) {
    const float gain = f->gain ? f->gain[0] : 1, offset = f->gain ? f->offset[0] : 0;
    const double zero = INT8_MIN - type_lowest(f->data->type) - offset / gain;
    bool exact = type_size(f->data->type) == 1 && zero >= INT8_MIN && zero <= INT8_MAX &&
                 fabs(zero - round(zero)) < 1e-3;
    for (size_t i = 0; f->gain && i < f->size; i++)
        exact &= f->gain[i] == gain && f->offset[i] == offset;
    return exact ? (number_format){TEMPR_INT8, gain, (int32_t)lround(zero)} : format_for(range);
}

static tempr_status quantize_linear(quantizer *q, const node *from, node *n) {
    const tensor *weights = input_of(q->from, from, 1);
    const float *real = weights->data, *real_bias = input_of(q->from, from, 2)->data;
    const size_t channels = (size_t)shape_last(&weights->shape), count = tensor_size(weights);
    const double in_scale = input_of(q->to, n, 0)->format.scale;
    float *scales;
    NEW(q->to->memory, scales, channels);
    TRY(graph_add_constant(q->ctx, q->to, weights->shape, (number_format){TEMPR_INT8, 1}, NULL,
                           &n->inputs[1]));
    TRY(graph_add_constant(q->ctx, q->to, (shape){1, {(int32_t)channels}},
                           (number_format){TEMPR_INT32}, NULL, &n->inputs[2]));
    input_of(q->to, n, 1)->scales = scales;
    int8_t *stored = input_of(q->to, n, 1)->data;
    int32_t *bias = input_of(q->to, n, 2)->data;
    for (size_t i = 0; i < count; i++)
        scales[i % channels] = MAX(scales[i % channels], fabsf(real[i]) / INT8_MAX);
    for (size_t c = 0; c < channels; c++) {
        /* A channel of tiny weights must not push its bias out of 32 bits. */
        scales[c] = (float)fmin(
            fmax(fmaxf(scales[c], LEAST_SCALE), fabsf(real_bias[c]) / in_scale / MOST_BIAS),
            FLT_MAX);
        bias[c] = (int32_t)lround(real_bias[c] / (in_scale * scales[c]));
    }
    for (size_t i = 0; i < count; i++)
        stored[i] = (int8_t)lroundf(real[i] / scales[i % channels]);
    return TEMPR_OK;
}

/* Gives the copy of tensor `value` in int8: in `*format` if given, else in whatever suits it. */
static tempr_status int8_operand(quantizer *q, int value, const number_format *format, int *copy) {
    const tensor *source = &q->from->tensors[value];
    const number_format wanted = format ? *format : format_for(q->ranges[value]);
    if (source->data) {
        TRY(graph_add_constant(q->ctx, q->to, source->shape, wanted, NULL, copy));
        for (size_t i = 0; i < tensor_size(source); i++)
            ((int8_t *)q->to->tensors[*copy].data)[i] =
                quantize_value(wanted, ROUNDING_TFLM, ((const float *)source->data)[i]);
        return TEMPR_OK;
    }
    *copy = q->rounded[value] ? q->rounded[value] : q->copies[value];
    const tensor *own = &q->to->tensors[*copy];
    if (is_int8(own) && (!format || format_equal(own->format, wanted)))
        return TEMPR_OK;
    TRY(graph_add(q->ctx, q->to, (node){&op_quantize, {*copy}, 1}, wanted, copy));
    q->rounded[value] = format ? q->rounded[value] : *copy;
    return TEMPR_OK;
}

static tempr_status quantize_node(quantizer *q, const node *from) {
    const op *kind = from->op;
    const bool joins = kind == &op_concat;
    number_format format =
        kind->quantization == QUANTIZE_FIXED ? kind->fixed : format_for(q->ranges[from->output]);
    node n = *from;
    for (int i = 0; i < n.input_count; i++)
        if (kind->roles[i] == ROLE_OPERAND)
            TRY(int8_operand(q, from->inputs[i], joins ? &format : NULL, &n.inputs[i]));
    if (kind->roles[1] == ROLE_WEIGHT)
        TRY(quantize_linear(q, from, &n));
    if (kind->quantization == QUANTIZE_AS_INPUT)
        format = input_of(q->to, &n, 0)->format;
    return graph_add(q->ctx, q->to, n, format, &q->copies[from->output]);
}

static tempr_status copy_float_node(quantizer *q, const node *from) {
    node n = *from;
    for (int i = 0; i < n.input_count; i++) {
        const tensor *in = input_of(q->from, from, i);
        n.inputs[i] = q->copies[from->inputs[i]];
        if (in->data)
            TRY(graph_add_constant(q->ctx, q->to, in->shape, in->format, in->data, &n.inputs[i]));
        else if (is_int8(input_of(q->to, &n, i)))
            TRY(graph_add(q->ctx, q->to, (node){&op_dequantize, {n.inputs[i]}, 1}, FLOAT_FORMAT,
                          &n.inputs[i]));
    }
    return graph_add(q->ctx, q->to, n, FLOAT_FORMAT, &q->copies[from->output]);
}

/* A tensor that only feeds a concat takes the concat's range, and needs no rescaling there. */
static void share_ranges(quantizer *q) {
    const graph *g = q->from;
    for (size_t at = g->node_count; at-- > 0;) {
        const int value = g->nodes[at].output;
        const node *reader = graph_only_reader(g, value);
        if (reader && (reader->op == &op_concat || reader->op->is_view))
            q->ranges[value] = q->ranges[reader->output];
    }
}

/* The first node of an end that stays in float. Amounts may differ in size as raw columns do, and
 * an anomaly's error lies far outside any range that normal rows could calibrate. */
static size_t find_float_end(const tempr_model *model) {
    const graph *g = &model->graph;
    const node *last = last_weighted_layer(g);
    if (model->task == TASK_CLASSES || !last)
        return g->node_count;
    return (size_t)(last - g->nodes) + (model->task == TASK_ANOMALY);
}

static tempr_status quantize_graph(tempr_context *ctx, const feed *f, bounds *ranges, graph *to) {
    const graph *from = &f->model->graph;
    const int input = from->inputs.items[0];
    const size_t float_nodes = count_float_nodes(from), float_end = find_float_end(f->model);
    quantizer q = {ctx, from, to, ranges};
    NEW(&ctx->scratch, q.copies, from->tensor_count);
    NEW(&ctx->scratch, q.rounded, from->tensor_count);
    share_ranges(&q);
    to->rounding = ROUNDING_TFLM;
    TRY(graph_add_input(ctx, to, graph_input(from)->name, graph_input(from)->shape,
                        float_nodes || f->model->task == TASK_ANOMALY
                            ? FLOAT_FORMAT
                            : input_format(f, ranges[input]),
                        &q.copies[input]));
    for (size_t i = 0; i < from->node_count; i++)
        TRY_AT(ctx,
               (i < float_nodes || i >= float_end ||
                        from->nodes[i].op->quantization == QUANTIZE_NEVER ||
                        carries_mask(&q, &from->nodes[i])
                    ? copy_float_node
                    : quantize_node)(&q, &from->nodes[i]),
               "operator %zu (%s)", i, from->nodes[i].op->name);
    for (size_t i = 0; i < from->outputs.count; i++) {
        const int output = from->outputs.items[i];
        TRY(graph_add_output(ctx, to, from->tensors[output].name, q.copies[output]));
    }
    return TEMPR_OK;
}

/* A dynamic-range model is quantised from the float one that its weights stand for. */
tempr_status quantize_model(tempr_context *ctx, feed f, graph *to) {
    tempr_model in_float = *f.model;
    bounds *ranges;
    if (graph_is_hybrid(&in_float.graph) || in_float.graph.state_count) {
        in_float.graph = (graph){.memory = &ctx->scratch};
        TRY(graph_copy_frozen(ctx, &in_float.graph, &f.model->graph));
    }
    f.model = &in_float;
    TRY(calibrate(ctx, &f, &ranges));
    return quantize_graph(ctx, &f, ranges, to);
}
