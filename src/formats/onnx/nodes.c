/* Walks the nodes of an ONNX graph. */
#include "formats/onnx/reader.h"

typedef struct {
    const char *type;
    const op *op;                           /* NULL for those that never run in int8 themselves */
    tempr_status (*import)(onnx_reader *r); /* NULL for those that only fold */
    tempr_status (*fold)(
        onnx_reader *r); /* takes its place when all inputs are constants, of any type */
} onnx_operator;

static const onnx_operator operators[] = {
    {"Abs", &op_leaky_relu, import_activation},
    {"Add", &op_add, import_binary, fold_elementwise},
    {"And", NULL, import_choice, fold_elementwise},
    {"ArgMax", NULL, import_arg_max},
    {"AveragePool", &op_average_pool, import_pool},
    {"BatchNormalization", NULL, import_batch_norm},
    {"Cast", NULL, import_cast, fold_elementwise},
    {"CastLike", NULL, import_cast, fold_elementwise},
    {"Ceil", NULL, import_composite, fold_elementwise},
    {"Celu", NULL, import_composite},
    {"Clip", &op_clip, import_activation},
    {"Concat", &op_concat, import_concat, fold_concat},
    {"Constant", NULL, import_constant},
    {"ConstantOfShape", .fold = fold_constant_of_shape},
    {"Conv", &op_conv, import_conv},
    {"ConvTranspose", NULL, import_transposed_conv},
    {"DepthToSpace", &op_gather, import_blocks},
    {"DequantizeLinear", NULL, import_dequantize},
    {"Div", &op_div, import_binary, fold_elementwise},
    {"Dropout", NULL, import_dropout},
    {"Elu", &op_elu, import_activation},
    {"Equal", NULL, import_choice, fold_elementwise},
    {"Erf", &op_erf, import_activation},
    {"Erfc", NULL, import_composite},
    {"Exp", &op_exp, import_activation, fold_elementwise},
    {"Expand", &op_gather, import_repeat, fold_elementwise},
    {"Flatten", &op_reshape, import_flatten},
    {"Floor", &op_floor, import_activation, fold_elementwise},
    {"GRU", NULL, import_recurrent},
    {"Gather", &op_gather, import_gather, fold_gather},
    {"Gelu", NULL, import_composite},
    {"Gemm", &op_dense, import_dense},
    {"GlobalAveragePool", &op_mean, import_reduce},
    {"GlobalMaxPool", &op_max_pool, import_reduce},
    {"Greater", NULL, import_choice, fold_elementwise},
    {"GreaterOrEqual", NULL, import_choice, fold_elementwise},
    {"GroupNormalization", NULL, import_group_normalization},
    {"HardSigmoid", NULL, import_composite},
    {"HardSwish", &op_hard_swish, import_activation},
    {"Identity", NULL, import_identity},
    {"InstanceNormalization", NULL, import_normalization},
    {"LSTM", NULL, import_recurrent},
    {"LayerNormalization", NULL, import_normalization},
    {"LeakyRelu", &op_leaky_relu, import_activation},
    {"Less", NULL, import_choice, fold_elementwise},
    {"LessOrEqual", NULL, import_choice, fold_elementwise},
    {"Log", &op_log, import_activation, fold_elementwise},
    {"LogSoftmax", &op_log_softmax, import_softmax},
    {"Loop", NULL, import_loop},
    {"LpNormalization", NULL, import_unit_length},
    {"MatMul", &op_dense, import_dense},
    {"Max", &op_maximum, import_binary, fold_elementwise},
    {"MaxPool", &op_max_pool, import_pool},
    {"Mean", &op_add, import_binary},
    {"Min", &op_minimum, import_binary, fold_elementwise},
    {"Mish", NULL, import_composite},
    {"Mod", .fold = fold_elementwise},
    {"Mul", &op_mul, import_binary, fold_elementwise},
    {"Neg", NULL, import_composite, fold_elementwise},
    {"Not", NULL, import_composite, fold_elementwise},
    {"Or", NULL, import_choice, fold_elementwise},
    {"PRelu", &op_prelu, import_binary},
    {"Pad", &op_pad, import_pad},
    {"Pow", NULL, import_power, fold_elementwise},
    {"QuantizeLinear", NULL, import_quantize, fold_quantize},
    {"RNN", NULL, import_recurrent},
    {"RandomNormalLike", &op_normal, import_random},
    {"RandomUniformLike", &op_uniform, import_random},
    {"Range", .fold = fold_range},
    {"Reciprocal", NULL, import_composite},
    {"ReduceL1", NULL, import_reduce},
    {"ReduceL2", NULL, import_reduce},
    {"ReduceMax", &op_max_pool, import_reduce},
    {"ReduceMean", &op_mean, import_reduce},
    {"ReduceMin", NULL, import_reduce},
    {"ReduceProd", .fold = fold_product},
    {"ReduceSum", NULL, import_reduce},
    {"ReduceSumSquare", NULL, import_reduce},
    {"Relu", &op_clip, import_activation},
    {"Reshape", &op_reshape, import_reshape},
    {"Resize", NULL, import_resize},
    {"ReverseSequence", &op_gather, import_reverse_sequence},
    {"Round", &op_round, import_activation},
    {"Selu", NULL, import_composite},
    {"Shape", .fold = fold_shape},
    {"Sigmoid", &op_sigmoid, import_activation},
    {"Slice", &op_gather, import_slice, fold_slice},
    {"Softmax", &op_softmax, import_softmax},
    {"Softplus", &op_softplus, import_activation},
    {"Softsign", NULL, import_composite},
    {"SpaceToDepth", &op_gather, import_blocks},
    {"Split", &op_gather, import_split},
    {"Sqrt", &op_sqrt, import_activation, fold_elementwise},
    {"Squeeze", &op_reshape, import_squeeze},
    {"Sub", &op_sub, import_binary, fold_elementwise},
    {"Sum", &op_add, import_binary},
    {"Swish", NULL, import_composite},
    {"Tanh", &op_tanh, import_activation},
    {"Tile", &op_gather, import_repeat},
    {"Transpose", &op_transpose, import_transpose},
    {"Trilu", .fold = fold_triangle},
    {"Unsqueeze", &op_reshape, import_squeeze},
    {"Upsample", NULL, import_resize},
    {"Where", NULL, import_choice, fold_elementwise},
    {OWN_DYNAMIC_ROUND, &op_dynamic_round, import_activation},
    {OWN_NEXT_STATE, NULL, import_next_state},
    {OWN_SIGNED_LOG, &op_signed_log, import_activation},
    {OWN_SQUARED_DIFFERENCE, &op_squared_difference, import_binary},
    {OWN_STATE, NULL, import_state},
    {OWN_STEP, &op_step, import_activation},
    {OWN_TABLE, &op_table, import_table},
    {OWN_UNIT_LENGTH, &op_unit_length, import_row_length},
};

static const onnx_operator *operator_for(const Onnx__Node *n) {
    for (size_t i = 0; is_standard_domain(n->domain) && i < COUNT_OF(operators); i++)
        if (is_op(n, operators[i].type))
            return &operators[i];
    return NULL;
}

static bool only_constants_go_in(const Onnx__Node *n, const text_map *constants) {
    bool all = true;
    for (size_t i = 0; i < (is_op(n, "CastLike") ? MIN(n->n_input, 1) : n->n_input); i++)
        all = all && (!*n->input[i] || onnx_find_name(constants, n->input[i]));
    return (all && !is_op(n, OWN_STATE)) || is_op(n, "Shape");
}

/* Also marks the nodes that give constants. */
static tempr_status list_unsupported(onnx_reader *r) {
    arena *scratch = &r->ctx->scratch;
    text_list found = {0};
    text_map constants = {0};
    NEW(scratch, r->is_static, r->source->n_node);
    for (size_t i = 0; i < r->value_count; i++)
        if (r->values[i].initializer || r->values[i].constant)
            TRY(onnx_set_name(r, &constants, r->values[i].name, 0));
    for (size_t i = 0; i < r->source->n_node; i++) {
        const Onnx__Node *n = r->source->node[i];
        const onnx_operator *known = operator_for(n);
        r->is_static[i] = only_constants_go_in(n, &constants);
        for (size_t j = 0; r->is_static[i] && j < n->n_output; j++)
            TRY(onnx_set_name(r, &constants, n->output[j], 0));
        if (!known || !(known->import || r->is_static[i]))
            TRY(text_list_add_once(scratch, &found, n->op_type));
    }
    return refuse_operators(r->ctx, &found);
}

/* The graph computes a node of float constants at once. Its result is a constant to ONNX too. */
static tempr_status settle_constant(onnx_reader *r) {
    if (r->result.constant || !r->graph->tensors[r->result.tensor].data)
        return TEMPR_OK;
    TRY(dequantize_now(r, &r->result));
    TRY(put_batch_at(r, &r->result, NO_BATCH));
    TRY(arrange(r, &r->result, SAME_LAYOUT));
    const tensor *t = &r->graph->tensors[r->result.tensor];
    ALLOCATE(r->result.constant,
             arena_copy(&r->ctx->scratch, &(constant){t->shape, t->format.type, t->data},
                        sizeof(constant)));
    return TEMPR_OK;
}

static tempr_status import_result(onnx_reader *r, const onnx_operator *known) {
    const char *result_name = r->at->output[r->output_index];
    r->op = known->op;
    r->in_int8 = r->is_unsigned = r->crossed = false;
    r->batch_axis = 0;
    r->format = FLOAT_FORMAT;
    r->bias_name = input_name(r->at, 2);
    r->node = (node){.op = known->op,
                     .input_count = 1,
                     .was_unsigned = integer_attribute(r->at, "was_unsigned", 0) != 0};
    r->result = (onnx_value){0};
    if (known->op && !r->folds)
        TRY(plan_fusion(r, &result_name));
    TRY((r->folds && known->fold ? known->fold : known->import)(r));
    if (known->import == import_recurrent || known->import == import_loop)
        return TEMPR_OK;
    TRY(settle_constant(r));
    return define_value(r, result_name, r->result);
}

static tempr_status import_node(onnx_reader *r) {
    static const onnx_operator without_weights = {"MatMul", &op_matmul, import_matmul};
    const onnx_operator *known = operator_for(r->at);
    if (is_op(r->at, "MatMul")) {
        onnx_value second;
        TRY(onnx_find(r, input_name(r->at, 1), &second));
        if (!second.constant || second.constant->shape.rank > 2)
            known = &without_weights;
    }
    r->without_batch = false;
    const tempr_status status = import_result(r, known);
    r->without_batch = status != TEMPR_OK && r->crossed && r->batch == 1;
    return r->without_batch ? import_result(r, known) : status;
}

static tempr_status import_at(onnx_reader *r, size_t index) {
    const Onnx__Node *n = r->at = r->source->node[index];
    const size_t outputs = r->absorbed[index] ? 0 : is_op(n, "Split") ? n->n_output : 1;
    r->folds = r->is_static[index];
    for (r->output_index = 0; r->output_index < outputs; r->output_index++)
        TRY_AT(r->ctx, import_node(r), "node %zu (%s '%s')", index, n->op_type,
               n->name && *n->name ? n->name : n->output[0]);
    r->absorbed[index] = true;
    return TEMPR_OK;
}

static bool is_ready(onnx_reader *r, const Onnx__Node *n) {
    bool known = true;
    for (size_t i = 0; i < n->n_input; i++)
        known = known && (!*n->input[i] || onnx_find_name(&r->places, n->input[i]));
    return known;
}

tempr_status import_nodes(onnx_reader *r) {
    const Onnx__Graph *source = r->source;
    NEW(&r->ctx->scratch, r->absorbed, source->n_node);
    for (size_t i = 0; i < source->n_initializer; i++)
        TRY(define_value(r, source->initializer[i]->name,
                         (onnx_value){.initializer = source->initializer[i]}));
    TRY(list_unsupported(r));
    /* Constants come first, so that fusion can read those of the nodes ahead of it. */
    for (size_t i = 0; i < source->n_node; i++)
        if (r->is_static[i] && is_ready(r, source->node[i]))
            TRY(import_at(r, i));
    for (size_t i = 0; i < source->n_input; i++) {
        const char *name = source->input[i]->name;
        if (!onnx_find_name(&r->places, name)) /* old exporters list the weights as inputs too */
            TRY_AT(r->ctx, import_input(r, source->input[i]), "input '%s'", name);
    }
    for (size_t i = 0; i < source->n_node; i++)
        TRY(import_at(r, i));
    return TEMPR_OK;
}
