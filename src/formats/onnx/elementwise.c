/* ONNX operators that work value by value. */
#include "formats/onnx/reader.h"

/* ONNX's Softmax has no beta, so one is written as a multiplication before it. */
static bool is_softmax_gain(onnx_reader *r, const constant *factor) {
    return r->op == &op_mul && factor && !factor->stored && factor->type == TEMPR_FLOAT32 &&
           factor->shape.rank == 0 && *(const float *)factor->data > 0 &&
           is_op(only_reader(r, r->at->output[0]), "Softmax");
}

tempr_status import_binary(onnx_reader *r) {
    onnx_value second;
    layout shared;
    TRY(onnx_find(r, input_name(r->at, 0), &r->result));
    TRY(onnx_find(r, input_name(r->at, 1), &second));
    if (!r->result.constant && is_softmax_gain(r, second.constant)) {
        r->result.gain = *(const float *)second.constant->data;
        return TEMPR_OK;
    }
    TRY(add_operands(r, &shared));
    return finish_node(r, shared);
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
    return finish_node(r, in.layout);
}

tempr_status import_prelu(onnx_reader *r) {
    TRY(add_operands(r, &r->result.layout));
    if (r->node.input_count != 2)
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "it has no slopes");
    r->result.tensor = r->node.inputs[0];
    return compose_prelu((composer){r->ctx, r->graph, &r->result.tensor}, r->node.inputs[1]);
}

tempr_status import_composite(onnx_reader *r) {
    const composer c = {r->ctx, r->graph, &r->result.tensor};
    TRY(onnx_activation(r, 0, &r->result));
    if (is_op(r->at, "Gelu"))
        return compose_gelu(c, text_attribute_is(r->at, "approximate", "tanh"));
    if (is_op(r->at, "Neg"))
        return graph_apply_constant(r->ctx, r->graph, &op_mul, c.value, (shape){0}, &(float){-1});
    return compose_hard_sigmoid(c, float_attribute(r->at, "alpha", 0.2f),
                                float_attribute(r->at, "beta", 0.5f));
}

tempr_status import_cast(onnx_reader *r) {
    TRY(onnx_activation(r, 0, &r->result));
    if (integer_attribute(r->at, "to", 0) != ONNX_FLOAT ||
        is_int8(&r->graph->tensors[r->result.tensor]))
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "it casts computed values to another type");
    return TEMPR_OK;
}
