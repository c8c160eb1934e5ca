/* Walks an ONNX file's nodes. */
#include "formats/onnx/reader.h"

#define OLDEST_OPSET 7
/* A QDQ file has several nodes for each operator. */
#define MOST_ONNX_NODES (4 * MAX_NODES)

typedef struct {
    const char *type;
    const op *op;                           /* NULL for those that never run in int8 themselves */
    tempr_status (*import)(onnx_reader *r); /* NULL for those that only fold */
    tempr_status (*fold)(onnx_reader *r);   /* takes its place when all inputs are constants */
} onnx_operator;

static const onnx_operator operators[] = {
    {"Abs", &op_leaky_relu, import_activation},
    {"Add", &op_add, import_binary, fold_elementwise},
    {"AveragePool", &op_average_pool, import_pool},
    {"BatchNormalization", NULL, import_batch_norm},
    {"Cast", NULL, import_cast, fold_elementwise},
    {"Ceil", .fold = fold_elementwise},
    {"Clip", &op_clip, import_activation},
    {"Concat", &op_concat, import_concat, fold_concat},
    {"Constant", NULL, import_constant},
    {"ConstantOfShape", .fold = fold_constant_of_shape},
    {"Conv", &op_conv, import_conv},
    {"ConvTranspose", NULL, import_transposed_conv},
    {"DequantizeLinear", NULL, import_dequantize},
    {"Div", &op_div, import_binary, fold_elementwise},
    {"Dropout", NULL, import_identity},
    {"Elu", &op_elu, import_activation},
    {"Equal", .fold = fold_elementwise},
    {"Erf", &op_erf, import_activation},
    {"Exp", &op_exp, import_activation, fold_elementwise},
    {"Expand", .fold = fold_elementwise},
    {"Flatten", &op_reshape, import_flatten},
    {"Floor", .fold = fold_elementwise},
    {"Gather", &op_gather, import_gather, fold_gather},
    {"Gelu", NULL, import_composite},
    {"Gemm", &op_dense, import_dense},
    {"GlobalAveragePool", &op_mean, import_reduce},
    {"GlobalMaxPool", &op_max_pool, import_reduce},
    {"HardSigmoid", NULL, import_composite},
    {"HardSwish", &op_hard_swish, import_activation},
    {"Identity", NULL, import_identity},
    {"LeakyRelu", &op_leaky_relu, import_activation},
    {"Log", &op_log, import_activation, fold_elementwise},
    {"LogSoftmax", &op_log_softmax, import_softmax},
    {"MatMul", &op_dense, import_dense},
    {"MaxPool", &op_max_pool, import_pool},
    {"Mod", .fold = fold_elementwise},
    {"Mul", &op_mul, import_binary, fold_elementwise},
    {"Neg", NULL, import_composite, fold_elementwise},
    {"PRelu", NULL, import_prelu},
    {"Pad", &op_pad, import_pad},
    {"QuantizeLinear", NULL, import_quantize, fold_quantize},
    {"ReduceMax", &op_max_pool, import_reduce},
    {"ReduceMean", &op_mean, import_reduce},
    {"ReduceProd", .fold = fold_product},
    {"Relu", &op_clip, import_activation},
    {"Reshape", &op_reshape, import_reshape},
    {"Resize", NULL, import_resize},
    {"Shape", .fold = fold_shape},
    {"Sigmoid", &op_sigmoid, import_activation},
    {SIGNED_LOG, &op_signed_log, import_activation},
    {"Slice", &op_gather, import_slice, fold_slice},
    {"Softmax", &op_softmax, import_softmax},
    {"Softplus", &op_softplus, import_activation},
    {"Split", &op_gather, import_split},
    {"Sqrt", &op_sqrt, import_activation, fold_elementwise},
    {"Squeeze", &op_reshape, import_squeeze},
    {"Sub", &op_sub, import_binary, fold_elementwise},
    {"Tanh", &op_tanh, import_activation},
    {"Transpose", &op_transpose, import_transpose},
    {"Unsqueeze", &op_reshape, import_squeeze},
    {"Upsample", NULL, import_resize},
    {"Where", .fold = fold_elementwise},
};

static bool is_standard_domain(const char *domain) {
    return !domain || !*domain || strcmp(domain, "ai.onnx") == 0;
}

static const onnx_operator *operator_for(const Onnx__Node *n) {
    for (size_t i = 0; is_standard_domain(n->domain) && i < COUNT_OF(operators); i++)
        if (is_op(n, operators[i].type))
            return &operators[i];
    return NULL;
}

static tempr_status check_nodes(onnx_reader *r) {
    size_t inputs = 0;
    for (size_t i = 0; i < r->source->n_node; i++) {
        const Onnx__Node *n = r->source->node[i];
        inputs += n->n_input + n->n_output;
        if (!n->op_type || n->n_output == 0)
            return FAIL(r->ctx, TEMPR_BAD_MODEL, "node %zu has no type or no output", i);
    }
    if (MAX(inputs / 4, MAX(r->source->n_node, r->source->n_initializer)) > (size_t)MOST_ONNX_NODES)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "the model has over %d nodes or constants",
                    MOST_ONNX_NODES);
    return TEMPR_OK;
}

static bool is_defined(const onnx_reader *r, const char *name) {
    for (size_t i = 0; i < r->value_count; i++)
        if (strcmp(r->values[i].name, name) == 0)
            return true;
    return false;
}

static bool only_constants_go_in(const Onnx__Node *n, const text_list *constants) {
    bool all = true;
    for (size_t i = 0; i < n->n_input; i++)
        all = all && (!*n->input[i] || text_list_find(constants, n->input[i]) >= 0);
    return all || is_op(n, "Shape");
}

/* Also marks the nodes that give constants. */
static tempr_status list_unsupported(onnx_reader *r) {
    arena *scratch = &r->ctx->scratch;
    text_list found = {0}, constants = {0};
    NEW(scratch, r->is_static, r->source->n_node);
    for (size_t i = 0; i < r->value_count; i++)
        APPEND(scratch, constants.items, constants.count, r->values[i].name);
    for (size_t i = 0; i < r->source->n_node; i++) {
        const Onnx__Node *n = r->source->node[i];
        const onnx_operator *known = operator_for(n);
        if ((r->is_static[i] = only_constants_go_in(n, &constants)))
            APPEND(scratch, constants.items, constants.count, n->output[0]);
        if (!known || !(known->import || r->is_static[i]))
            TRY(text_list_add_once(scratch, &found, n->op_type));
    }
    return refuse_operators(r->ctx, &found);
}

static tempr_status define(onnx_reader *r, const char *name, onnx_value value) {
    value.name = name ? name : "";
    APPEND(&r->ctx->scratch, r->values, r->value_count, value);
    return TEMPR_OK;
}

static tempr_status import_node(onnx_reader *r, const Onnx__Node *n, bool is_static,
                                size_t output) {
    const onnx_operator *known = operator_for(n);
    const char *result_name = n->output[output];
    r->at = n;
    r->output_index = output;
    r->op = known->op;
    r->in_int8 = r->is_unsigned = false;
    r->format = FLOAT_FORMAT;
    r->bias_name = input_name(n, 2);
    r->node = (node){.op = known->op, .input_count = 1};
    r->result = (onnx_value){0};
    if (known->op && !is_static)
        TRY(plan_fusion(r, &result_name));
    TRY((is_static && known->fold ? known->fold : known->import)(r));
    return define(r, result_name, r->result);
}

/* An int8 input has its scale in the DequantizeLinear that it reaches, through any moves. */
static tempr_status find_input_format(onnx_reader *r, const char *name, number_format *format) {
    for (size_t i = 0; i < r->source->n_node; i++) {
        const Onnx__Node *n = r->source->node[i];
        if (strcmp(input_name(n, 0), name) != 0)
            continue;
        if (is_op(n, "DequantizeLinear"))
            return read_quantized_format(r, n, false, format);
        name = n->output[0];
    }
    return FAIL(r->ctx, TEMPR_UNSUPPORTED, "it is int8, and nothing gives its scale");
}

static tempr_status import_input(onnx_reader *r, const Onnx__ValueInfo *info) {
    const Onnx__TensorType *type = info->type ? info->type->tensor_type : NULL;
    number_format format = FLOAT_FORMAT;
    if (!type || (type->elem_type != ONNX_FLOAT && type->elem_type != ONNX_INT8))
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "it is not a float32 or int8 tensor");
    if (!type->shape || type->shape->n_dim < 2 || type->shape->n_dim > MAX_RANK + 1)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "it needs a batch axis and 1 to %d more", MAX_RANK);
    shape sample = {0};
    for (size_t i = 1; i < type->shape->n_dim; i++) {
        const int64_t length = type->shape->dim[i]->dim_value;
        if (length < 1)
            return FAIL(r->ctx, TEMPR_UNSUPPORTED, "axis %zu has no fixed length; export with one",
                        i);
        sample.dims[sample.rank++] = (int32_t)MIN(length, MAX_ELEMENTS + 1);
    }
    r->batch = CLAMP(type->shape->dim[0]->dim_value, 1, MAX_ELEMENTS);
    if (type->elem_type == ONNX_INT8)
        TRY(find_input_format(r, info->name, &format));
    onnx_value value = {.layout = SAME_LAYOUT};
    TRY(graph_add_input(r->ctx, r->graph, info->name, sample, format, &value.tensor));
    return define(r, info->name, value);
}

static tempr_status import_output(onnx_reader *r, const char *name) {
    onnx_value value;
    TRY(onnx_find(r, name, &value));
    if (value.constant ||
        (value.is_unsigned && !value.dequantized && is_int8(&r->graph->tensors[value.tensor])))
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "it is a constant, or uint8");
    TRY(dequantize_now(r, &value));
    TRY(arrange(r, &value, SAME_LAYOUT));
    return graph_add_output(r->ctx, r->graph, name, value.tensor);
}

static tempr_status import_at(onnx_reader *r, size_t index) {
    const Onnx__Node *n = r->source->node[index];
    for (size_t output = 0; !r->absorbed[index] && output < (is_op(n, "Split") ? n->n_output : 1);
         output++)
        TRY_AT(r->ctx, import_node(r, n, r->is_static[index], output), "node %zu (%s '%s')", index,
               n->op_type, n->name && *n->name ? n->name : n->output[0]);
    r->absorbed[index] = true;
    return TEMPR_OK;
}

static bool is_ready(onnx_reader *r, const Onnx__Node *n) {
    bool known = true;
    for (size_t i = 0; i < n->n_input; i++)
        known = known && (!*n->input[i] || is_defined(r, n->input[i]));
    return known;
}

static tempr_status import_graph(onnx_reader *r) {
    const Onnx__Graph *source = r->source;
    NEW(&r->ctx->scratch, r->absorbed, source->n_node);
    for (size_t i = 0; i < source->n_initializer; i++)
        TRY(define(r, source->initializer[i]->name,
                   (onnx_value){.initializer = source->initializer[i]}));
    TRY(list_unsupported(r));
    /* Constants come first, so that fusion can read those of the nodes ahead of it. */
    for (size_t i = 0; i < source->n_node; i++)
        if (is_ready(r, source->node[i]))
            TRY(import_at(r, i));
    for (size_t i = 0; i < source->n_input; i++) {
        const char *name = source->input[i]->name;
        if (name && !is_defined(r, name)) /* old exporters list the weights as inputs too */
            TRY_AT(r->ctx, import_input(r, source->input[i]), "input '%s'", name);
    }
    for (size_t i = 0; i < source->n_node; i++)
        TRY(import_at(r, i));
    for (size_t i = 0; i < source->n_output; i++) {
        const char *name = source->output[i]->name ? source->output[i]->name : "";
        TRY_AT(r->ctx, import_output(r, name), "output '%s'", name);
    }
    return TEMPR_OK;
}

bool looks_like_onnx(byte_span bytes) {
    return bytes.size > 1 && bytes.data[0] == 0x08 && bytes.data[1] < 0x40;
}

/* The parser gives NULL both for a damaged file and when memory runs out. */
typedef struct {
    arena *memory;
    bool exhausted;
} parser_memory;

static void *allocate(void *memory, size_t bytes) {
    parser_memory *from = memory;
    void *block = arena_alloc(from->memory, bytes, 1);
    from->exhausted |= !block;
    return block;
}

static void release(void *memory, void *block) {
    (void)memory, (void)block;
}

tempr_status onnx_read(tempr_context *ctx, model_files *files, tempr_model *model) {
    const byte_span bytes = files->items[0];
    parser_memory memory = {&ctx->scratch};
    ProtobufCAllocator allocator = {allocate, release, &memory};
    const Onnx__Model *file = onnx__model__unpack(&allocator, bytes.size, bytes.data);
    if (memory.exhausted)
        return TEMPR_NO_MEMORY;
    onnx_reader r = {.ctx = ctx, .graph = &model->graph, .source = file ? file->graph : NULL};
    const char *notes = NULL;
    for (size_t i = 0; file && i < file->n_opset_import; i++)
        if (is_standard_domain(file->opset_import[i]->domain))
            r.opset = file->opset_import[i]->version;
    for (size_t i = 0; file && i < file->n_metadata_props; i++)
        if (file->metadata_props[i]->key && !strcmp(file->metadata_props[i]->key, ONNX_NOTES_KEY))
            notes = file->metadata_props[i]->value;
    if (!r.source || file->n_opset_import == 0 ||
        (!notes && file->producer_name && strcmp(file->producer_name, ONNX_PRODUCER) == 0))
        return FAIL(ctx, TEMPR_BAD_MODEL, "the ONNX file is truncated or damaged (%zu bytes)",
                    bytes.size);
    if (r.opset && r.opset < OLDEST_OPSET)
        return FAIL(ctx, TEMPR_UNSUPPORTED, "it uses opset %d; export it with %d or later",
                    (int)r.opset, OLDEST_OPSET);
    model->graph.rounding = ROUNDING_ONNX;
    if (notes)
        TRY(notes_read(ctx, notes, model));
    TRY(check_nodes(&r));
    TRY(read_external_data(ctx, r.source, files));
    TRY(rewrite_graph(&r, file->graph, model));
    return import_graph(&r);
}
