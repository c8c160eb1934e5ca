/* ONNX operators that work value by value. */
#include "formats/onnx/reader.h"

#include "graph/scale.h"

/* ONNX's Softmax has no beta, so one is written as a multiplication before it. */
static bool is_softmax_gain(onnx_reader *r, const constant *factor) {
    return r->op == &op_mul && factor && !factor->stored && factor->type == TEMPR_FLOAT32 &&
           factor->shape.rank == 0 && *(const float *)factor->data > 0 &&
           is_op(only_reader(r, r->at->output[0]), "Softmax");
}

/* A maximum or minimum against one number is a clip, which can fuse. */
static bool is_clip(const onnx_reader *r, const node *n, bounds *clamp) {
    const tensor *limit = input_of(r->graph, n, 1);
    if ((n->op != &op_maximum && n->op != &op_minimum) || !limit->data || is_int8(limit) ||
        tensor_size(limit) != 1)
        return false;
    *clamp = NO_BOUNDS;
    *(n->op == &op_maximum ? &clamp->low : &clamp->high) = *(const float *)limit->data;
    return true;
}

/* Sum, Mean, Max and Min take any number of inputs. */
tempr_status import_binary(onnx_reader *r) {
    const size_t count = r->at->n_input;
    onnx_value second = {0};
    int *values;
    TRY(onnx_find(r, input_name(r->at, 0), &r->result));
    if (count == 2)
        TRY(onnx_find(r, input_name(r->at, 1), &second));
    if (!r->result.constant && is_softmax_gain(r, second.constant)) {
        r->result.gain = *(const float *)second.constant->data;
        return TEMPR_OK;
    }
    TRY(add_operands(r, &values, &r->result));
    r->result.tensor = values[0];
    for (size_t i = 1; i < count; i++) {
        node *n = &r->node;
        bounds clamp;
        n->inputs[0] = r->result.tensor, n->inputs[1] = values[i], n->input_count = 2;
        TRY(is_clip(r, n, &clamp) ? compose_clip(on_result(r), clamp)
                                  : finish_node(r, r->result.layout));
    }
    return is_op(r->at, "Mean") ? compose_scalar(on_result(r), &op_div, (float)count) : TEMPR_OK;
}

/* Computed truth values are floats, 1 or 0. */
tempr_status import_choice(onnx_reader *r) {
    const Onnx__Node *n = r->at;
    const composer c = on_result(r);
    int *values;
    TRY(add_operands(r, &values, &r->result));
    if (n->n_input != 2u + is_op(n, "Where"))
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "it cannot take %zu inputs", n->n_input);
    r->result.tensor = values[0];
    if (is_op(n, "Where"))
        return compose_select(c, values[1], values[2]);
    return outcomes_of(n) ? compose_comparison(c, outcomes_of(n), values[1])
                          : compose_binary(c, is_op(n, "And") ? &op_mul : &op_maximum, values[1]);
}

tempr_status import_activation(onnx_reader *r) {
    onnx_value in;
    TRY(onnx_activation(r, 0, &in));
    r->node.inputs[0] = in.tensor;
    /* An absolute value is a leak of -1. */
    r->node.amount =
        is_op(r->at, "Abs") ? -1 : float_attribute(r->at, "alpha", r->op == &op_elu ? 1 : 0.01f);
    r->node.clamped = r->op == &op_clip;
    if (r->node.clamped)
        TRY(read_clamp(r, r->at, &r->node.clamp));
    r->node.clamp.low = MIN(r->node.clamp.low, r->node.clamp.high);
    r->node.dynamic = (int32_t)integer_attribute(r->at, "dynamic", 0);
    r->node.run = (int32_t)integer_attribute(r->at, "run",
                                             (int64_t)tensor_size(&r->graph->tensors[in.tensor]));
    return finish_node(r, in.layout);
}

tempr_status import_random(onnx_reader *r) {
    const bool normal = r->op == &op_normal;
    const float offset = float_attribute(r->at, normal ? "mean" : "low", 0);
    const float gain =
        normal ? float_attribute(r->at, "scale", 1) : float_attribute(r->at, "high", 1) - offset;
    TRY(import_activation(r));
    TRY(gain == 1 ? TEMPR_OK : compose_scalar(on_result(r), &op_mul, gain));
    return offset == 0 ? TEMPR_OK : compose_scalar(on_result(r), &op_add, offset);
}

tempr_status import_dropout(onnx_reader *r) {
    const constant *rate, *trains;
    TRY(onnx_constant(r, input_name(r->at, 1), &rate));
    TRY(onnx_constant(r, input_name(r->at, 2), &trains));
    if (!holds_number(trains, 1))
        return import_identity(r);
    TRY(onnx_activation(r, 0, &r->result));
    const double share =
        rate && shape_count(&rate->shape) ? element_get(rate->data, rate->type, 0) : 0.5;
    return compose_dropout(on_result(r), (float)CLAMP(share, -1, 1));
}

tempr_status import_table(onnx_reader *r) {
    const constant *table;
    TRY(onnx_constant(r, input_name(r->at, 1), &table));
    r->node.table = table && table->type == TEMPR_INT8 && shape_count(&table->shape) == 256
                        ? table->data
                        : NULL;
    return import_activation(r);
}

tempr_status import_power(onnx_reader *r) {
    const constant *exponent;
    TRY(onnx_activation(r, 0, &r->result));
    TRY(onnx_constant(r, input_name(r->at, 1), &exponent));
    if (!exponent || shape_count(&exponent->shape) != 1)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "it has more than one exponent");
    const double power = element_get(exponent->data, exponent->type, 0);
    return compose_power(on_result(r), (float)CLAMP(power, -FLT_MAX, FLT_MAX));
}

/* Those that are x times a gate, or x divided by one. */
static tempr_status import_gated(onnx_reader *r, composer c) {
    int gate = *c.value;
    const composer on = composer_on(c, &gate);
    if (is_op(r->at, "Softsign")) {
        TRY(compose_node(on, (node){&op_leaky_relu, .amount = -1}));
        TRY(compose_scalar(on, &op_add, 1));
        return compose_binary(c, &op_div, gate);
    }
    const bool is_mish = is_op(r->at, "Mish");
    TRY(is_mish ? compose_node(on, (node){&op_softplus})
                : compose_scalar(on, &op_mul, float_attribute(r->at, "alpha", 1)));
    TRY(compose_node(on, (node){is_mish ? &op_tanh : &op_sigmoid}));
    return compose_binary(c, &op_mul, gate);
}

/* gain * elu(x / stretch) */
static tempr_status scaled_elu(composer c, float stretch, float alpha, float gain) {
    if (stretch != 1)
        TRY(compose_scalar(c, &op_div, stretch));
    TRY(compose_node(c, (node){&op_elu, .amount = alpha}));
    return compose_scalar(c, &op_mul, gain);
}

tempr_status import_composite(onnx_reader *r) {
    const composer c = on_result(r);
    const Onnx__Node *n = r->at;
    TRY(onnx_activation(r, 0, &r->result));
    if (is_op(n, "Gelu"))
        return compose_gelu(c, text_attribute_is(n, "approximate", "tanh"));
    if (is_op(n, "Neg"))
        return compose_scalar(c, &op_mul, -1);
    if (is_op(n, "Not"))
        return compose_complement(c);
    if (is_op(n, "Ceil"))
        return compose_ceiling(c);
    if (is_op(n, "Reciprocal"))
        return compose_power(c, -1);
    if (is_op(n, "Selu"))
        return scaled_elu(c, 1, float_attribute(n, "alpha", 1.67326319f),
                          float_attribute(n, "gamma", 1.05070102f));
    if (is_op(n, "Celu"))
        return scaled_elu(c, float_attribute(n, "alpha", 1), 1, float_attribute(n, "alpha", 1));
    if (is_op(n, "HardSigmoid"))
        return compose_hard_sigmoid(c, float_attribute(n, "alpha", 0.2f),
                                    float_attribute(n, "beta", 0.5f));
    if (!is_op(n, "Erfc")) /* not a standard operator, but Keras writes it */
        return import_gated(r, c);
    TRY(compose_node(c, (node){&op_erf}));
    return compose_complement(c);
}

tempr_status import_cast(onnx_reader *r) {
    TRY(onnx_activation(r, 0, &r->result));
    const tensor in = r->graph->tensors[r->result.tensor];
    const int64_t to = integer_attribute(r->at, "to", ONNX_FLOAT);
    if (to == ONNX_INT32 || to == ONNX_INT64)
        return refuse_integers(r->ctx);
    if (to == ONNX_BOOL)
        return compose_nonzero(on_result(r));
    if (to != ONNX_FLOAT && to != ONNX_FLOAT16)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED,
                    "it casts computed values to a type other than float32 or float16");
    if (to == ONNX_FLOAT16)
        TRY(add_notice(r->graph, NOTICE_HALVES));
    if (!is_int8(&in))
        return TEMPR_OK;
    r->result.dequantized = true;
    return graph_reinterpret(r->ctx, r->graph, &r->result.tensor,
                             whole_bytes(r->result.is_unsigned));
}
