#include "formats/tflite/tflite.h"

#include "formats/tflite/reader.h"

enum { DEQUANTIZE_CODE = 6, CUSTOM_CODE = 32, SHAPE_CODE = 77 };

bool is_tflite(byte_span bytes) {
    return bytes.size >= 8 && memcmp(bytes.data + 4, "TFL3", 4) == 0;
}

static flat_table code_table(tflite_reader *r, flat_table entry) {
    const flat_vector codes = flat_vector_of(flat_root(&r->file), MODEL_CODES, 4);
    return flat_table_at(codes, (size_t)flat_integer(entry, OPERATOR_CODE, 4, 0));
}

static int64_t code_of(tflite_reader *r, flat_table entry) {
    const flat_table table = code_table(r, entry);
    return MAX(flat_integer(table, CODE_SHORT, 1, 0), flat_integer(table, CODE_LONG, 4, 0));
}

static const char *text_of(tflite_reader *r, flat_table table, int slot, const char *fallback) {
    const flat_vector text = flat_vector_of(table, slot, 1);
    return text.count ? arena_printf(&r->ctx->scratch, "%.*s", (int)MIN(text.count, 200),
                                     (const char *)flat_data(text))
                      : fallback;
}

static int64_t type_at(tflite_reader *r, flat_table entry, int slot, size_t position) {
    const flat_vector list = flat_vector_of(entry, slot, 4);
    if (position >= list.count)
        return TYPE_FLOAT32;
    const flat_table table = flat_table_at(r->tensors, (size_t)flat_integer_at(list, position));
    return flat_integer(table, TENSOR_TYPE, 1, TYPE_FLOAT32);
}

static int64_t tensor_at(flat_table entry, int slot, size_t position) {
    return flat_integer_at(flat_vector_of(entry, slot, 4), position);
}

static bool widens_weights(tflite_reader *r, flat_table entry) {
    return code_of(r, entry) == DEQUANTIZE_CODE &&
           type_at(r, entry, OPERATOR_INPUTS, 0) == TYPE_FLOAT16;
}

/* Every tensor declares its shape, so arithmetic on shapes need not run. */
static bool computes_shape(tflite_reader *r, flat_table entry) {
    const int64_t code = code_of(r, entry);
    return code != CUSTOM_CODE && type_at(r, entry, OPERATOR_OUTPUTS, 0) == TYPE_INT32 &&
           (code == SHAPE_CODE || type_at(r, entry, OPERATOR_INPUTS, 0) == TYPE_INT32);
}

/* What stops an operator from running, as it should be listed; "" when nothing does. */
static const char *obstacle(tflite_reader *r, flat_table entry) {
    static const char *const types[] = {"float32", "float16", "int32", "uint8",
                                        "int64",   "string",  "bool",  "int16"};
    arena *scratch = &r->ctx->scratch;
    const int64_t code = code_of(r, entry);
    const char *name = tflite_operator_name(code);
    const tflite_operator *known = tflite_operator_for(code);
    if (widens_weights(r, entry) || computes_shape(r, entry))
        return "";
    if (code == CUSTOM_CODE)
        return text_of(r, code_table(r, entry), CODE_CUSTOM_NAME, name);
    if (!known)
        return name ? name : arena_printf(scratch, "operator code %d", (int)code);
    const int64_t in = type_at(r, entry, OPERATOR_INPUTS, known->data_input);
    const int64_t type =
        in == TYPE_FLOAT32 || in == TYPE_INT8 ? type_at(r, entry, OPERATOR_OUTPUTS, 0) : in;
    if (type != TYPE_FLOAT32 && type != TYPE_INT8)
        return arena_printf(scratch, "%s on %s", name,
                            (uint64_t)type < COUNT_OF(types) ? types[type] : "another type");
    if (known->floats_only && type == TYPE_INT8)
        return arena_printf(scratch, "%s on int8", name);
    if (known->op->macs && in == TYPE_FLOAT32 && type_at(r, entry, OPERATOR_INPUTS, 1) != in)
        return arena_printf(scratch, "%s with quantised weights on float data", name);
    return "";
}

static tempr_status list_unsupported(tflite_reader *r, flat_vector operators) {
    text_list found = {0};
    if (operators.count > MAX_NODES)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "the model has over %d operators", MAX_NODES);
    for (size_t i = 0; i < operators.count && !r->file.damaged; i++) {
        const char *name;
        ALLOCATE(name, obstacle(r, flat_table_at(operators, i)));
        if (*name)
            TRY(text_list_add_once(&r->ctx->scratch, &found, name));
    }
    return refuse_operators(r->ctx, &found);
}

static tempr_status import_result(tflite_reader *r, flat_table entry, size_t position) {
    const tflite_operator *known = tflite_operator_for(code_of(r, entry));
    const int64_t input = tensor_at(entry, OPERATOR_INPUTS, known->data_input);
    const int64_t output = tensor_at(entry, OPERATOR_OUTPUTS, position);
    tflite_call call = {.inputs = flat_vector_of(entry, OPERATOR_INPUTS, 4),
                        .outputs = flat_vector_of(entry, OPERATOR_OUTPUTS, 4),
                        .output_index = position,
                        .options = flat_child(entry, OPERATOR_OPTIONS),
                        .node = {.op = known->op, .input_count = 1}};
    shape declared;
    TRY(tflite_describe(r, input, &call.input));
    TRY(tflite_describe(r, output, &call.output));
    TRY(tflite_sample_shape(r, &call.output, &declared));
    TRY(tflite_operand(r, input, &call.result));
    call.node.inputs[0] = call.result;
    TRY(known->import(r, &call));
    /* Where TFLM passes stored values on unchanged, they take the output's scale all the same. */
    const tensor *made = &r->graph->tensors[call.result];
    if (!format_equal(made->format, call.output.format) || !shape_equal(&made->shape, &declared))
        TRY(graph_add(r->ctx, r->graph, (node){&op_reshape, {call.result}, 1, .target = declared},
                      call.output.format, &call.result));
    r->values[output] = call.result;
    return TEMPR_OK;
}

static tempr_status import_operator(tflite_reader *r, flat_table entry) {
    const size_t outputs = flat_vector_of(entry, OPERATOR_OUTPUTS, 4).count;
    if (widens_weights(r, entry))
        return tflite_widen(r, tensor_at(entry, OPERATOR_INPUTS, 0),
                            tensor_at(entry, OPERATOR_OUTPUTS, 0));
    for (size_t i = 0; !computes_shape(r, entry) && i < outputs; i++)
        TRY(import_result(r, entry, i));
    return TEMPR_OK;
}

static tempr_status import_input(tflite_reader *r, int64_t index) {
    const char *name;
    file_tensor t;
    shape sample;
    TRY(tflite_describe(r, index, &t));
    ALLOCATE(name, text_of(r, flat_table_at(r->tensors, (size_t)index), TENSOR_NAME, "input"));
    if (r->graph->inputs.count == 0)
        r->batch = t.rank > 1 ? t.dims[0] : 1;
    TRY(tflite_sample_shape(r, &t, &sample));
    return graph_add_input(r->ctx, r->graph, name, sample, t.format, &r->values[index]);
}

static tempr_status import_output(tflite_reader *r, int64_t index) {
    const char *name;
    int value;
    TRY(tflite_operand(r, index, &value));
    ALLOCATE(name, text_of(r, flat_table_at(r->tensors, (size_t)index), TENSOR_NAME, "output"));
    return graph_add_output(r->ctx, r->graph, name, value);
}

static tempr_status import_model(tflite_reader *r) {
    const flat_table model = flat_root(&r->file);
    const flat_table main = flat_table_at(flat_vector_of(model, MODEL_SUBGRAPHS, 4), 0);
    const flat_vector operators = flat_vector_of(main, SUBGRAPH_OPERATORS, 4);
    const flat_vector inputs = flat_vector_of(main, SUBGRAPH_INPUTS, 4);
    const flat_vector outputs = flat_vector_of(main, SUBGRAPH_OUTPUTS, 4);
    r->tensors = flat_vector_of(main, SUBGRAPH_TENSORS, 4);
    r->buffers = flat_vector_of(model, MODEL_BUFFERS, 4);
    TRY(list_unsupported(r, operators));
    if (r->file.damaged)
        return TEMPR_BAD_MODEL;

    NEW(&r->ctx->scratch, r->values, r->tensors.count);
    NEW(&r->ctx->scratch, r->widened, r->tensors.count);
    memset(r->values, -1, r->tensors.count * sizeof *r->values);
    for (size_t i = 0; i < inputs.count; i++)
        TRY_AT(r->ctx, import_input(r, flat_integer_at(inputs, i)), "input %zu", i);
    for (size_t i = 0; i < operators.count; i++) {
        const flat_table entry = flat_table_at(operators, i);
        TRY_AT(r->ctx, import_operator(r, entry), "operator %zu (%s)", i,
               tflite_operator_name(code_of(r, entry)));
    }
    for (size_t i = 0; i < outputs.count; i++)
        TRY_AT(r->ctx, import_output(r, flat_integer_at(outputs, i)), "output %zu", i);
    return TEMPR_OK;
}

tempr_status tflite_read(tempr_context *ctx, byte_span bytes, graph *g) {
    tflite_reader r = {.ctx = ctx, .graph = g, .file = {bytes}};
    const tempr_status status = import_model(&r);
    /* Whatever else went wrong followed from the damage. */
    if (r.file.damaged)
        return FAIL(ctx, TEMPR_BAD_MODEL,
                    "the TFLite file is truncated or damaged: it points outside its %zu bytes",
                    bytes.size);
    return status;
}
