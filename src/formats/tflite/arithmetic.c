/* TFLite operators that work value by value, or reduce along axes. */
#include <math.h>

#include "formats/tflite/reader.h"
#include "graph/scale.h"
#include "trt_unit_length.h"

static bool in_int8(const tflite_call *call) {
    return call->output.format.type == TEMPR_INT8;
}

static tempr_status add_second_operand(tflite_reader *r, tflite_call *call, size_t position) {
    const int64_t index = input_index(call, position);
    call->node.input_count = 2;
    TRY(tflite_operand(r, index, &call->node.inputs[1]));
    const tensor *other = input_of(r->graph, &call->node, 1);
    if (r->slots[index].dilation[0] ||
        (call->dilation[0] && tensor_size(other) != (size_t)shape_last(&other->shape)))
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "it stands inside a dilated convolution");
    return TEMPR_OK;
}

tempr_status import_fused_binary(tflite_reader *r, tflite_call *call) {
    TRY(add_second_operand(r, call, 1));
    return tflite_finish_clamped(r, call, small_option(call, 0));
}

tempr_status import_plain_binary(tflite_reader *r, tflite_call *call) {
    TRY(add_second_operand(r, call, 1));
    /* A maximum or minimum takes stored values as they are. */
    for (int i = 0; call->node.op->has_int8_form && i < 2; i++)
        TRY(graph_reinterpret(r->ctx, r->graph, &call->node.inputs[i], call->output.format));
    return tflite_finish(r, call);
}

tempr_status import_add_n(tflite_reader *r, tflite_call *call) {
    for (size_t i = 1; i < call->inputs.count; i++) {
        call->node.inputs[0] = call->result;
        TRY(add_second_operand(r, call, i));
        TRY(tflite_finish(r, call));
    }
    return TEMPR_OK;
}

tempr_status import_relu(tflite_reader *r, tflite_call *call) {
    return tflite_finish_clamped(r, call, FUSED_RELU);
}

/* TFLM's ReLU6 clamps in the input's units and never rescales, whatever the output claims. */
tempr_status import_relu6(tflite_reader *r, tflite_call *call) {
    TRY(tflite_set_clamp(r, call, FUSED_RELU6));
    return graph_add(r->ctx, r->graph, call->node,
                     (call->input.is_unsigned ? call->output : call->input).format, &call->result);
}

tempr_status import_relu_one(tflite_reader *r, tflite_call *call) {
    return tflite_finish_clamped(r, call, FUSED_RELU_ONE);
}

tempr_status import_relu_unit(tflite_reader *r, tflite_call *call) {
    call->node.clamped = true;
    call->node.clamp = (bounds){0, 1};
    return tflite_finish(r, call);
}

/* Softmax's beta, or a leaky ReLU's alpha. */
tempr_status import_with_factor(tflite_reader *r, tflite_call *call) {
    call->node.amount = flat_float(call->options, 0);
    return tflite_finish(r, call);
}

tempr_status import_with_factor_one(tflite_reader *r, tflite_call *call) {
    call->node.amount = 1;
    return tflite_finish(r, call);
}

/* A leak of -1. */
tempr_status import_absolute(tflite_reader *r, tflite_call *call) {
    call->node.amount = -1;
    return tflite_finish(r, call);
}

tempr_status import_negation(tflite_reader *r, tflite_call *call) {
    return compose_scalar(tflite_composer(r, call), &op_mul, -1);
}

tempr_status import_ceiling(tflite_reader *r, tflite_call *call) {
    return compose_ceiling(tflite_composer(r, call));
}

tempr_status import_square(tflite_reader *r, tflite_call *call) {
    return compose_power(tflite_composer(r, call), 2);
}

tempr_status import_pow(tflite_reader *r, tflite_call *call) {
    TRY(add_second_operand(r, call, 1));
    const tensor *exponent = input_of(r->graph, &call->node, 1);
    if (!exponent->data || tensor_size(exponent) != 1 || exponent->format.type != TEMPR_FLOAT32)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "its exponent is not one stored number");
    return compose_power(tflite_composer(r, call), *(const float *)exponent->data);
}

static tempr_status add_table(tflite_reader *r, tflite_call *call, const int8_t *table) {
    call->node.op = &op_table;
    call->node.table = table;
    return tflite_finish(r, call);
}

/* As TFLite fills its tables. */
static tempr_status tabulate(tflite_reader *r, tflite_call *call, float (*function)(float)) {
    const number_format in = call->input.format, out = call->output.format;
    int8_t table[256];
    for (int32_t stored = INT8_MIN; stored <= INT8_MAX; stored++)
        table[stored - INT8_MIN] = trt_clamp_i8(
            trt_round(function(in.scale * (float)(stored - in.zero)) * (1 / out.scale), false) +
                out.zero,
            INT8_MIN, INT8_MAX);
    return add_table(r, call, table);
}

static float logistic(float x) {
    return 1 / (1 + expf(-x));
}

tempr_status import_function(tflite_reader *r, tflite_call *call) {
    const op *kind = call->node.op;
    const bool squashes = kind == &op_sigmoid || kind == &op_tanh;
    if (!in_int8(call) || (squashes && !call->input.is_unsigned))
        return tflite_finish(r, call);
    return tabulate(r, call,
                    kind == &op_exp    ? expf
                    : kind == &op_log  ? logf
                    : kind == &op_sqrt ? sqrtf
                    : kind == &op_tanh ? tanhf
                                       : logistic);
}

/* 2^20 / sqrt(value) */
static int32_t inverse_root(int32_t value) {
    const trt_scale root = trt_inverse_root(value);
    return trt_rescale(1, (trt_scale){root.multiplier, root.shift + 20});
}

tempr_status import_rsqrt(tflite_reader *r, tflite_call *call) {
    const number_format in = call->input.format, out = call->output.format;
    int8_t table[256];
    if (!in_int8(call))
        return compose_power(tflite_composer(r, call), -0.5f);
    const trt_scale scale = scale_from_real(0x1p-20 / (double)(sqrtf(in.scale) * out.scale));
    for (int32_t stored = INT8_MIN; stored <= INT8_MAX; stored++)
        table[stored - INT8_MIN] = trt_clamp_i8(
            stored > in.zero
                ? trt_add_wrapping(trt_rescale(inverse_root(stored - in.zero), scale), out.zero)
                : INT8_MAX,
            INT8_MIN, INT8_MAX);
    return add_table(r, call, table);
}

static float exact_gelu(float x) {
    return 0.5f * x * erfcf(x * (float)-M_SQRT1_2);
}

static float tanh_gelu(float x) {
    return 0.5f * x * (1 + tanhf(0.7978845608f * (x + 0.044715f * x * x * x)));
}

tempr_status import_gelu(tflite_reader *r, tflite_call *call) {
    return in_int8(call) ? tabulate(r, call, small_option(call, 0) ? tanh_gelu : exact_gelu)
                         : compose_gelu(tflite_composer(r, call), small_option(call, 0));
}

/* A stored value as TFLM compares it. */
static double comparable(number_format format, int32_t stored) {
    return trt_rescale((stored - format.zero) * 256, scale_from_real(format.scale));
}

tempr_status import_comparison(tflite_reader *r, tflite_call *call) {
    const composer c = tflite_composer(r, call);
    int8_t table[256];
    TRY(add_second_operand(r, call, 1));
    const tensor in = composed(c), bound = *input_of(r->graph, &call->node, 1);
    if (!is_int8(&in))
        return compose_comparison(c, tflite_outcomes(call), call->node.inputs[1]);
    if (!bound.data || !is_int8(&bound) || tensor_size(&bound) != 1)
        return FAIL(c.ctx, TEMPR_UNSUPPORTED, "in int8 it must compare with one stored number");
    for (int32_t stored = INT8_MIN; stored <= INT8_MAX; stored++)
        table[stored - INT8_MIN] =
            (int8_t)comparison_holds(tflite_outcomes(call), comparable(in.format, stored),
                                     comparable(bound.format, *(const int8_t *)bound.data));
    TRY(graph_add(c.ctx, c.graph, (node){&op_table, {*c.value}, 1, .table = table},
                  whole_bytes(false), c.value));
    TRY(graph_add(c.ctx, c.graph, (node){&op_dequantize, {*c.value}, 1}, FLOAT_FORMAT, c.value));
    return compose_node(c, (node){&op_step}); /* which stops the table's gradient */
}

tempr_status import_complement(tflite_reader *r, tflite_call *call) {
    return compose_complement(tflite_composer(r, call));
}

/* Keeps an int8 `*value` where `truth` is 1, and makes it least elsewhere. */
static tempr_status keep_where(composer c, int truth) {
    const number_format least_or_most = {TEMPR_INT8, 1.0f / 255, INT8_MIN};
    TRY(graph_add(c.ctx, c.graph, (node){&op_quantize, {truth}, 1}, least_or_most, &truth));
    TRY(graph_reinterpret(c.ctx, c.graph, &truth, composed(c).format));
    return compose_binary(c, &op_minimum, truth);
}

tempr_status import_select(tflite_reader *r, tflite_call *call) {
    const composer c = tflite_composer(r, call);
    file_tensor condition;
    int branches[2];
    TRY(tflite_describe(r, input_index(call, 0), &condition));
    if (is_named(call, "SELECT") && condition.rank == 1 && call->input.rank > 1 &&
        condition.dims[0] > 1)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "it chooses whole rows");
    TRY(tflite_operand(r, input_index(call, 0), c.value));
    for (size_t i = 0; i < 2; i++) {
        TRY(tflite_operand(r, input_index(call, 1 + i), &branches[i]));
        TRY(graph_reinterpret(r->ctx, r->graph, &branches[i], call->output.format));
    }
    if (!in_int8(call))
        return compose_select(c, branches[0], branches[1]);
    TRY(keep_where(composer_on(c, &branches[0]), call->result));
    TRY(compose_complement(c));
    TRY(keep_where(composer_on(c, &branches[1]), call->result));
    call->result = branches[0];
    return compose_binary(c, &op_maximum, branches[1]);
}

/* CAST, which ignores any scale. */
tempr_status import_from_bytes(tflite_reader *r, tflite_call *call) {
    if (tflite_type(r, flat_integer_at(call->outputs, 0)) == TYPE_BOOL)
        return compose_nonzero(tflite_composer(r, call));
    if (call->input.format.type == TEMPR_FLOAT32)
        return TEMPR_OK;
    TRY(graph_reinterpret(r->ctx, r->graph, &call->node.inputs[0],
                          whole_bytes(call->input.is_unsigned)));
    return tflite_finish(r, call);
}

static tempr_status listed_axes(tflite_reader *r, tflite_call *call, unsigned *axes) {
    integers listed;
    TRY(tflite_integers(r, input_index(call, 1), &listed));
    *axes = 0;
    for (size_t i = 0; i < listed.count; i++) {
        int axis;
        TRY(tflite_axis(r, call, listed.items[i], &axis));
        *axes |= 1u << axis;
    }
    return TEMPR_OK;
}

tempr_status import_reduction(tflite_reader *r, tflite_call *call) {
    unsigned axes;
    TRY(listed_axes(r, call, &axes));
    return graph_reduce(r->ctx, r->graph, call->node.op, &call->result, axes, call->output.format);
}

tempr_status import_sum(tflite_reader *r, tflite_call *call) {
    unsigned axes;
    TRY(listed_axes(r, call, &axes));
    return compose_reduce(tflite_composer(r, call), REDUCE_SUM, axes);
}

tempr_status import_l2_normalization(tflite_reader *r, tflite_call *call) {
    int axis;
    TRY(tflite_axis(r, call, -1, &axis));
    if (call->input.is_unsigned)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED,
                    "it does not run in uint8; convert the model to int8");
    return tflite_finish(r, call);
}
