/* Rewrites the integer operators of ONNX Runtime's quantiser as plain ones on dequantised inputs.
 */
#include "formats/onnx/reader.h"
#include "trt_dynamic.h"

/* The QOperator form. Each operand is three inputs: its data, scale and zero point. */
static const struct {
    const char *fused, *plain;
    size_t operands, output_scale, bias; /* the last two are positions; a bias of 0 is none */
} fused_forms[] = {
    {"QLinearConv", "Conv", 2, 6, 8},
    {"QGemm", "Gemm", 2, 7, 6},
    {"QLinearMatMul", "MatMul", 2, 6},
    {"QLinearAdd", "Add", 2, 6},
    {"QLinearMul", "Mul", 2, 6},
    {"QLinearAveragePool", "AveragePool", 1, 3},
    {"QLinearGlobalAveragePool", "GlobalAveragePool", 1, 3},
    {"QLinearLeakyRelu", "LeakyRelu", 1, 3},
    {"QLinearSigmoid", "Sigmoid", 1, 3},
    {"QLinearSoftmax", "Softmax", 1, 3},
    {"QLinearConcat", "Concat", MAX_INPUTS, 0}, /* its operands follow the output's two */
};

static void expand_fused(onnx_builder *b, const Onnx__Node *n, size_t form) {
    const size_t out = fused_forms[form].output_scale, bias = fused_forms[form].bias;
    const bool is_conv = is_op(n, "QLinearConv");
    const char *inputs[MAX_INPUTS + 1] = {0};
    for (size_t i = 0, at = out ? 0 : 2; i < fused_forms[form].operands && at < n->n_input;
         i++, at += 3) {
        inputs[i] = BUILD(b, "DequantizeLinear", n->input[at], input_name(n, at + 1),
                          input_name(n, at + 2));
        build_integer_attribute(b, "axis", is_conv || integer_attribute(n, "transB", 0) ? 0 : -1);
    }
    if (bias && *input_name(n, bias)) {
        inputs[2] =
            BUILD(b, "DequantizeLinear", n->input[bias], BUILD(b, "Mul", n->input[1], n->input[4]));
        build_integer_attribute(b, "axis", -1);
    }
    const char *result = build_like(b, n, fused_forms[form].plain, inputs);
    if (*input_name(n, out))
        BUILD(b, "QuantizeLinear", result, n->input[out], input_name(n, out + 1));
    name_last_output(b, n->output[0]);
}

static const char *round_dynamically(onnx_builder *b, const char *name) {
    name = BUILD(b, OWN_DYNAMIC_ROUND, name);
    build_integer_attribute(b, "dynamic", TRT_ASYMMETRIC);
    return name;
}

/* Dynamic quantisation ends in a Mul of (Cast of an integer product) by (Mul of the two scales),
 * where DynamicQuantizeLinear gives the data and its scale. A bias follows on its own. */
static bool expand_dynamic(onnx_reader *r, onnx_builder *b, const Onnx__Node *n) {
    const Onnx__Node *cast = is_op(n, "Mul") ? producer_of(r, input_name(n, 0)) : NULL;
    const Onnx__Node *sums = is_op(cast, "Cast") ? producer_of(r, input_name(cast, 0)) : NULL;
    const bool is_conv = is_op(sums, "ConvInteger");
    if (!is_conv && !is_op(sums, "MatMulInteger"))
        return false;
    const Onnx__Node *scales = producer_of(r, input_name(n, 1)),
                     *data = producer_of(r, input_name(sums, 0));
    if (!is_op(scales, "Mul") || !is_op(data, "DynamicQuantizeLinear") || data->n_output != 3 ||
        strcmp(input_name(scales, 0), data->output[1]) != 0 ||
        strcmp(input_name(sums, 2), data->output[2]) != 0)
        return false;
    const char *weights = BUILD(b, "DequantizeLinear", input_name(sums, 1), input_name(scales, 1),
                                input_name(sums, 3));
    build_integer_attribute(b, "axis", is_conv ? 0 : -1);
    build_like(b, sums, is_conv ? "Conv" : "MatMul",
               (const char *[]){round_dynamically(b, input_name(data, 0)), weights, NULL});
    name_last_output(b, n->output[0]);
    return true;
}

/* Its weights are [direction][input][gate, unit], with scales for each direction or each column. */
static const char *lstm_weights(onnx_builder *b, const Onnx__Node *n, size_t position) {
    const int64_t each_direction[] = {text_attribute_is(n, "direction", "bidirectional") ? 2 : 1, 1,
                                      -1};
    const char *parts[3];
    for (size_t i = 0; i < 3; i++) {
        parts[i] = BUILD(b, "Cast", input_name(n, i ? 5 + 2 * position + i : position));
        build_integer_attribute(b, "to", ONNX_FLOAT);
        if (i)
            parts[i] = BUILD(b, "Reshape", parts[i], build_integers(b, each_direction, 3));
    }
    const char *name =
        BUILD(b, "Transpose", BUILD(b, "Mul", BUILD(b, "Sub", parts[0], parts[2]), parts[1]));
    build_list_attribute(b, "perm", (const int64_t[]){0, 2, 1}, 3);
    return name;
}

static void expand_dynamic_lstm(onnx_builder *b, const Onnx__Node *n) {
    const char *inputs[9] = {round_dynamically(b, input_name(n, 0)), lstm_weights(b, n, 1),
                             lstm_weights(b, n, 2)};
    for (size_t i = 3; i < 8; i++)
        inputs[i] = input_name(n, i);
    build_like(b, n, "LSTM", inputs);
    build_integer_attribute(b, "dynamic", TRT_ASYMMETRIC);
    for (size_t i = 0; i < n->n_output; i++)
        (i ? build_further_output : name_last_output)(b, n->output[i]);
}

bool expand_quantized(onnx_reader *r, onnx_builder *b, Onnx__Node *n) {
    if (is_op(n, "QuantizeLinear") || is_op(n, "DequantizeLinear"))
        n->domain = NULL; /* ONNX Runtime has copies of these in its own domain */
    if (is_op(n, "DynamicQuantizeLSTM")) {
        expand_dynamic_lstm(b, n);
        return true;
    }
    for (size_t form = 0; form < COUNT_OF(fused_forms); form++)
        if (is_op(n, fused_forms[form].fused) && !integer_attribute(n, "channels_last", 0)) {
            expand_fused(b, n, form);
            return true;
        }
    return expand_dynamic(r, b, n);
}
