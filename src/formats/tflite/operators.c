/* The operators that run, by their names in the schema. */
#include "formats/tflite/reader.h"
#include "graph/scale.h"

tempr_status tflite_finish(tflite_reader *r, tflite_call *call) {
    return graph_add(r->ctx, r->graph, call->node, call->output.format, &call->result);
}

tempr_status tflite_set_clamp(tflite_reader *r, tflite_call *call, int fused) {
    static const bounds clamps[] = {
        [FUSED_RELU] = {0, FLT_MAX}, [FUSED_RELU_ONE] = {-1, 1}, [FUSED_RELU6] = {0, 6}};
    if (fused < FUSED_NONE || fused > FUSED_RELU6)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "its fused activation is not a ReLU");
    call->node.clamped = fused != FUSED_NONE;
    call->node.clamp = clamps[fused];
    return TEMPR_OK;
}

tempr_status tflite_finish_clamped(tflite_reader *r, tflite_call *call, int fused) {
    TRY(tflite_set_clamp(r, call, fused));
    return tflite_finish(r, call);
}

unsigned tflite_outcomes(const tflite_call *call) {
    static const char *const names[] = {[WHEN_LESS] = "LESS",
                                        [WHEN_EQUAL] = "EQUAL",
                                        [WHEN_GREATER] = "GREATER",
                                        [WHEN_LESS | WHEN_EQUAL] = "LESS_EQUAL",
                                        [WHEN_LESS | WHEN_GREATER] = "NOT_EQUAL",
                                        [WHEN_GREATER | WHEN_EQUAL] = "GREATER_EQUAL"};
    for (unsigned outcomes = 1; outcomes < COUNT_OF(names); outcomes++)
        if (is_named(call, names[outcomes]))
            return outcomes;
    return 0;
}

static const tflite_operator operators[] = {
    {"ABS", &op_leaky_relu, import_absolute},
    {"ADD", &op_add, import_fused_binary, .spans_dilation = true},
    {"ADD_N", &op_add, import_add_n, .floats_only = true},
    {"ASSIGN_VARIABLE", NULL, import_assign_variable, .own_tensors = true},
    {"AVERAGE_POOL_2D", &op_average_pool, import_pool_2d},
    {"BATCH_MATMUL", &op_dense, import_batch_matmul},
    {"BATCH_TO_SPACE_ND", NULL, import_batch_to_space, .spans_dilation = true},
    {"BROADCAST_TO", NULL, import_broadcast},
    {"CALL_ONCE", NULL, import_call_once, .own_tensors = true},
    {"CAST", &op_dequantize, import_from_bytes, .floats_only = true},
    {"CEIL", NULL, import_ceiling, .floats_only = true},
    {"CONCATENATION", NULL, import_concatenation},
    {"CONV_2D", &op_conv, import_conv_2d, .spans_dilation = true},
    {"DENSIFY", NULL, import_unpacking, .own_tensors = true},
    {"DEPTHWISE_CONV_2D", &op_conv, import_depthwise, .spans_dilation = true},
    {"DEPTH_TO_SPACE", NULL, import_depth_to_space},
    {"DEQUANTIZE", &op_dequantize, tflite_finish},
    {"DIV", &op_div, import_fused_binary, .floats_only = true},
    {"ELU", &op_elu, import_with_factor_one},
    {"EQUAL", NULL, import_comparison},
    {"EXP", &op_exp, import_function},
    {"EXPAND_DIMS", NULL, import_expand_dims, .spans_dilation = true},
    {"FILL", NULL, import_fill, .data_input = 1},
    {"FLOOR", &op_floor, tflite_finish, .floats_only = true},
    {"FULLY_CONNECTED", &op_dense, import_fully_connected},
    {"GATHER", NULL, import_positions},
    {"GELU", NULL, import_gelu},
    {"GREATER", NULL, import_comparison},
    {"GREATER_EQUAL", NULL, import_comparison},
    {"HARD_SWISH", &op_hard_swish, tflite_finish},
    {"L2_NORMALIZATION", &op_unit_length, import_l2_normalization},
    {"LEAKY_RELU", &op_leaky_relu, import_with_factor},
    {"LESS", NULL, import_comparison},
    {"LESS_EQUAL", NULL, import_comparison},
    {"LOG", &op_log, import_function},
    {"LOGICAL_AND", &op_mul, import_plain_binary},
    {"LOGICAL_NOT", NULL, import_complement},
    {"LOGICAL_OR", &op_maximum, import_plain_binary},
    {"LOGISTIC", &op_sigmoid, import_function},
    {"LOG_SOFTMAX", &op_log_softmax, import_with_factor_one, .floats_only = true},
    {"MAXIMUM", &op_maximum, import_plain_binary},
    {"MAX_POOL_2D", &op_max_pool, import_pool_2d},
    {"MEAN", &op_mean, import_reduction},
    {"MINIMUM", &op_minimum, import_plain_binary},
    {"MIRROR_PAD", NULL, import_mirror_pad},
    {"MUL", &op_mul, import_fused_binary, .spans_dilation = true},
    {"NEG", NULL, import_negation, .floats_only = true},
    {"NOT_EQUAL", NULL, import_comparison},
    {"PACK", NULL, import_pack},
    {"PAD", &op_pad, import_padding},
    {"PADV2", &op_pad, import_padding},
    {"POW", NULL, import_pow, .floats_only = true},
    {"PRELU", &op_prelu, import_plain_binary},
    {"QUANTIZE", &op_quantize, tflite_finish, .spans_dilation = true},
    {"READ_VARIABLE", NULL, import_read_variable, .own_tensors = true},
    {"REDUCE_ANY", &op_max_pool, import_reduction},
    {"REDUCE_MAX", &op_max_pool, import_reduction},
    {"RELU", &op_clip, import_relu, .spans_dilation = true},
    {"RELU6", &op_clip, import_relu6, .spans_dilation = true},
    {"RELU_0_TO_1", &op_clip, import_relu_unit},
    {"RELU_N1_TO_1", &op_clip, import_relu_one},
    {"RESHAPE", NULL, import_new_shape, .spans_dilation = true},
    {"RESIZE_BILINEAR", NULL, import_resize_bilinear},
    {"RESIZE_NEAREST_NEIGHBOR", NULL, import_resize_nearest},
    {"REVERSE_V2", NULL, import_reverse},
    {"ROUND", &op_round, tflite_finish, .floats_only = true},
    {"RSQRT", NULL, import_rsqrt},
    {"SELECT", NULL, import_select, .data_input = 1},
    {"SELECT_V2", NULL, import_select, .data_input = 1},
    {"SLICE", NULL, import_sized_slice},
    {"SOFTMAX", &op_softmax, import_with_factor},
    {"SPACE_TO_BATCH_ND", &op_pad, import_space_to_batch},
    {"SPACE_TO_DEPTH", NULL, import_space_to_depth},
    {"SPLIT", NULL, import_parts, .data_input = 1},
    {"SPLIT_V", NULL, import_parts},
    {"SQRT", &op_sqrt, import_function, .floats_only = true},
    {"SQUARE", NULL, import_square, .floats_only = true},
    {"SQUARED_DIFFERENCE", &op_squared_difference, import_plain_binary},
    {"SQUEEZE", NULL, import_declared_shape, .spans_dilation = true},
    {"STRIDED_SLICE", NULL, import_strided_slice},
    {"SUB", &op_sub, import_fused_binary},
    {"SUM", NULL, import_sum, .floats_only = true},
    {"TANH", &op_tanh, import_function},
    {"TILE", NULL, import_tile},
    {"TRANSPOSE", NULL, import_permutation},
    {"TRANSPOSE_CONV", &op_conv, import_transposed, .data_input = 2},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM", NULL, import_fused_lstm},
    {"UNPACK", NULL, import_unpack},
    {"VAR_HANDLE", NULL, import_variable_handle, .own_tensors = true},
    {"WHILE", NULL, import_while, .own_tensors = true},
};

const tflite_operator *tflite_operator_for(const char *name) {
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (strcmp(operators[i].name, name) == 0)
            return &operators[i];
    return NULL;
}
