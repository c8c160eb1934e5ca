/* Each of the graph's operators as TFLite's, keeping to those that TensorFlow Lite Micro has. */
#include "formats/tflite/write/writer.h"
#include "graph/scale.h"
#include "trt_lookup.h"

typedef struct {
    const op *op;
    file_value (*write)(tflite_writer *w, const node *n);
    const char *name;
    int version;
} translation;

static const translation *translation_of(const op *kind);

static file_value with_scalar(tflite_writer *w, const char *name, file_value x, float value) {
    return put_binary(w, name, x, put_scalar(w, x, value));
}

static file_value translate_plain(tflite_writer *w, const node *n) {
    const translation *t = translation_of(n->op);
    return APPLY(w, OPERATOR(t->name, .version = t->version), result_of(w, n),
                 put_operand(w, n, 0));
}

static file_value translate_binary(tflite_writer *w, const node *n) {
    const file_operator call = binary_operator(translation_of(n->op)->name, fused_activation(w, n));
    const file_value first = put_operand(w, n, 0),
                     x = APPLY(w, call, result_of(w, n), first, put_operand(w, n, 1));
    return call.kind ? finish_clamp(w, n, x) : put_clamp(w, x, stored_bounds(w->graph, n));
}

/* Any int8 function of one value: the input, from 0, picks from its 256 answers. */
static file_value translate_lookup(tflite_writer *w, const node *n) {
    const file_value x = put_operand(w, n, 0), result = result_of(w, n);
    step_list steps = {0};
    w->b.failed |= n->op->lower(w->b.memory, w->graph, n, &steps) != TEMPR_OK;
    if (w->b.failed)
        return result;
    const trt_lookup_params *p = steps.items->params;
    const file_value table =
        put_tensor(w, (file_value){0, {1, {256}}, result.format, true}, (tensor_extras){p->table});
    const file_value wide =
        APPLY(w, OPERATOR("CAST", .version = 1), ((file_value){0, x.shape, {TEMPR_INT32}}), x);
    return APPLY(w, OPERATOR("GATHER", GATHER_OPTIONS), result, table,
                 with_scalar(w, "ADD", wide, -INT8_MIN));
}

static file_value translate_clip(tflite_writer *w, const node *n) {
    const file_value x = put_operand(w, n, 0), result = result_of(w, n);
    const bounds stored = stored_bounds(w->graph, n);
    const bool rescales = !format_equal(x.format, result.format);
    if (fused_activation(w, n) == FUSED_RELU6 && !rescales)
        return put_unary(w, "RELU6", x);
    if (n->clamped && stored.low >= (float)result.format.zero) {
        const float low = stored.low > (float)result.format.zero ? stored.low : -FLT_MAX;
        return put_clamp(w, APPLY(w, OPERATOR("RELU"), result, x), (bounds){low, stored.high});
    }
    return rescales ? translate_lookup(w, n) : put_clamp(w, x, stored);
}

static file_value translate_leaky_relu(tflite_writer *w, const node *n) {
    return APPLY(w, OPERATOR("LEAKY_RELU", LEAKY_OPTIONS, {{flat_real(n->amount)}}, 1),
                 result_of(w, n), put_operand(w, n, 0));
}

static file_value translate_elu(tflite_writer *w, const node *n) {
    if (n->amount == 1)
        return translate_plain(w, n);
    if (is_int8(output_of(w->graph, n)))
        return translate_lookup(w, n);
    const file_value x = put_operand(w, n, 0), above = put_unary(w, "RELU", x);
    return put_binary(
        w, "ADD", above,
        with_scalar(w, "MUL", put_unary(w, "ELU", with_scalar(w, "MINIMUM", x, 0)), n->amount));
}

/* By the formula of trt_erf(). A large gain and a clamp give the sign. */
static file_value translate_erf(tflite_writer *w, const node *n) {
    static const float terms[] = {1.061405429f, -1.453152027f, 1.421413741f, -0.284496736f,
                                  0.254829592f};
    if (is_int8(output_of(w->graph, n)))
        return translate_lookup(w, n);
    const file_value x = put_operand(w, n, 0), one = put_scalar(w, x, 1);
    const file_value t = put_binary(
        w, "DIV", one,
        with_scalar(w, "ADD", with_scalar(w, "MUL", put_unary(w, "ABS", x), 0.3275911f), 1));
    file_value series = with_scalar(w, "MUL", t, terms[0]);
    for (size_t i = 1; i < COUNT_OF(terms); i++)
        series = put_binary(w, "MUL", t, with_scalar(w, "ADD", series, terms[i]));
    series = put_binary(w, "MUL", series,
                        put_unary(w, "EXP", put_unary(w, "NEG", put_binary(w, "MUL", x, x))));
    const file_value sign = put_clamp(w, with_scalar(w, "MUL", x, 1e9f), (bounds){-1, 1});
    return put_binary(w, "MUL", sign, put_binary(w, "SUB", one, series));
}

static file_value log_one_plus(tflite_writer *w, file_value x) {
    return put_unary(w, "LOG", with_scalar(w, "ADD", x, 1));
}

static file_value translate_softplus(tflite_writer *w, const node *n) {
    const file_value x = put_operand(w, n, 0), above = put_unary(w, "RELU", x);
    return put_binary(
        w, "ADD", above,
        log_one_plus(w, put_unary(w, "EXP", put_unary(w, "NEG", put_unary(w, "ABS", x)))));
}

static file_value translate_signed_logarithm(tflite_writer *w, const node *n) {
    const file_value x = put_operand(w, n, 0), above = log_one_plus(w, put_unary(w, "RELU", x));
    return put_binary(w, "SUB", above,
                      log_one_plus(w, put_unary(w, "RELU", put_unary(w, "NEG", x))));
}

/* The graph's logarithm and root stop at the edge of their domain, where TFLite's give NaN. */
static file_value translate_bounded(tflite_writer *w, const node *n) {
    return put_unary(
        w, translation_of(n->op)->name,
        with_scalar(w, "MAXIMUM", put_operand(w, n, 0), n->op == &op_log ? FLT_MIN : 0));
}

static file_value translate_positive(tflite_writer *w, const node *n) {
    const file_value x = put_operand(w, n, 0), zero = put_scalar(w, x, 0);
    const file_value truth = put_tensor(w, x, (tensor_extras){.type = TYPE_BOOL});
    put_operator(w, OPERATOR("GREATER"), false, (const int[]){x.index, zero.index}, 2, truth.index);
    return put_unary(w, "CAST", truth);
}

static file_value translate_softmax(tflite_writer *w, const node *n) {
    const file_value x = put_operand(w, n, 0);
    if (n->op == &op_softmax)
        return APPLY(w, OPERATOR("SOFTMAX", SOFTMAX_OPTIONS, {{flat_real(n->amount)}}),
                     result_of(w, n), x);
    return put_unary(w, "LOG_SOFTMAX", n->amount == 1 ? x : with_scalar(w, "MUL", x, n->amount));
}

static file_value translate_mean(tflite_writer *w, const node *n) {
    const trt_window *v = &n->window;
    const file_value given = put_operand(w, n, 0);
    const file_value x =
        given.shape.rank == 3 ? given : put_reshape(w, given, (shape){3, {1, v->in_w, v->in_c}});
    return APPLY(w, OPERATOR("MEAN", REDUCER_OPTIONS), result_of(w, n), x,
                 put_integers(w, (shape){1, {2}}, (const int32_t[]){1, 2}));
}

static file_value translate_matmul(tflite_writer *w, const node *n) {
    const file_value first = put_operand(w, n, 0);
    return APPLY(w, OPERATOR("BATCH_MATMUL", MATMUL_OPTIONS), result_of(w, n), first,
                 put_operand(w, n, 1));
}

static file_value translate_unit_length(tflite_writer *w, const node *n) {
    return APPLY(w, OPERATOR("L2_NORMALIZATION", L2_OPTIONS), result_of(w, n),
                 put_operand(w, n, 0));
}

/* A view may also give the same bytes another scale. */
static file_value translate_view(tflite_writer *w, const node *n) {
    const file_value x = put_operand(w, n, 0), result = result_of(w, n);
    return format_equal(x.format, result.format) ? put_reshape(w, x, result.shape)
                                                 : put_view(w, x, result);
}

static file_value translate_transpose(tflite_writer *w, const node *n) {
    const file_value x = put_operand(w, n, 0);
    int32_t order[MAX_RANK + 1] = {0};
    for (int i = 0; i < x.shape.rank; i++)
        order[i + 1] = n->order[i] + 1;
    return APPLY(w, OPERATOR("TRANSPOSE"), result_of(w, n), x,
                 put_integers(w, (shape){1, {x.shape.rank + 1}}, order));
}

static file_value translate_pad(tflite_writer *w, const node *n) {
    return put_padding(w, put_operand(w, n, 0), n->before, n->after);
}

static file_value translate_gather(tflite_writer *w, const node *n) {
    return put_gather(w, put_operand(w, n, 0), n->axis, n->indices, n->index_count);
}

static file_value translate_concat(tflite_writer *w, const node *n) {
    file_value parts[MAX_INPUTS] = {0};
    for (int i = 0; i < n->input_count; i++)
        parts[i] = put_operand(w, n, i);
    return put_concat(w, parts, (size_t)n->input_count, n->axis);
}

static const translation translations[] = {
    {&op_add, translate_binary, "ADD"},
    {&op_average_pool, translate_pool},
    {&op_clip, translate_clip},
    {&op_concat, translate_concat},
    {&op_conv, translate_conv},
    {&op_dense, translate_dense},
    {&op_dequantize, translate_plain, "DEQUANTIZE"},
    {&op_div, translate_binary, "DIV"},
    {&op_dynamic_round, translate_view},
    {&op_elu, translate_elu, "ELU", 1},
    {&op_erf, translate_erf},
    {&op_exp, translate_plain, "EXP"},
    {&op_floor, translate_plain, "FLOOR"},
    {&op_gather, translate_gather},
    {&op_hard_swish, translate_plain, "HARD_SWISH", 1},
    {&op_leaky_relu, translate_leaky_relu},
    {&op_log, translate_bounded, "LOG"},
    {&op_log_softmax, translate_softmax},
    {&op_matmul, translate_matmul},
    {&op_max_pool, translate_pool},
    {&op_maximum, translate_binary, "MAXIMUM"},
    {&op_mean, translate_mean},
    {&op_minimum, translate_binary, "MINIMUM"},
    {&op_mul, translate_binary, "MUL"},
    {&op_pad, translate_pad},
    {&op_prelu, translate_binary, "PRELU"},
    {&op_quantize, translate_plain, "QUANTIZE", 1},
    {&op_recurrent, translate_recurrent},
    {&op_reshape, translate_view},
    {&op_round, translate_plain, "ROUND"},
    {&op_sigmoid, translate_plain, "LOGISTIC"},
    {&op_signed_log, translate_signed_logarithm},
    {&op_softmax, translate_softmax},
    {&op_softplus, translate_softplus},
    {&op_sqrt, translate_bounded, "SQRT"},
    {&op_squared_difference, translate_binary, "SQUARED_DIFFERENCE"},
    {&op_step, translate_positive},
    {&op_sub, translate_binary, "SUB"},
    {&op_table, translate_lookup},
    {&op_tanh, translate_plain, "TANH"},
    {&op_transpose, translate_transpose},
    {&op_unit_length, translate_unit_length},
};

static const translation *translation_of(const op *kind) {
    for (size_t i = 0; i < COUNT_OF(translations); i++)
        if (translations[i].op == kind)
            return &translations[i];
    return NULL;
}

file_value translate_node(tflite_writer *w, const node *n) {
    const translation *t = translation_of(n->op);
    if (t)
        return t->write(w, n);
    REFUSE(w, "TensorFlow Lite Micro has no such operator");
    return result_of(w, n);
}
