/* Walks the operators of a subgraph. */
#include "formats/tflite/reader.h"

/* Of all subgraphs together. Many operators on shapes leave no node. */
#define MOST_OPERATORS (4 * MAX_NODES)
#define MOST_TENSORS (4 * MOST_OPERATORS)

bool tflite_is_too_large(const tflite_file *file) {
    return file->operators_read > (size_t)MOST_OPERATORS;
}

tempr_status tflite_open_subgraph(tflite_reader *r, int64_t index) {
    const flat_table own = flat_table_at(
        flat_vector_of(flat_root(&r->file->bytes), MODEL_SUBGRAPHS, 4), (size_t)index);
    r->tensors = flat_vector_of(own, SUBGRAPH_TENSORS, 4);
    r->inputs = flat_vector_of(own, SUBGRAPH_INPUTS, 4);
    r->outputs = flat_vector_of(own, SUBGRAPH_OUTPUTS, 4);
    r->operators = flat_vector_of(own, SUBGRAPH_OPERATORS, 4);
    r->file->operators_read +=
        1 + MAX(r->operators.count, MAX(r->tensors.count, r->inputs.count + r->outputs.count) / 4);
    if (r->file->bytes.damaged)
        return TEMPR_BAD_MODEL;
    if (tflite_is_too_large(r->file))
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "the model has over %d operators or %d tensors",
                    MOST_OPERATORS, MOST_TENSORS);
    NEW(&r->ctx->scratch, r->slots, r->tensors.count);
    for (size_t i = 0; i < r->tensors.count; i++)
        r->slots[i].value = -1;
    return TEMPR_OK;
}

static flat_table code_table(const tflite_reader *r, flat_table entry) {
    const flat_vector codes = flat_vector_of(flat_root(&r->file->bytes), MODEL_CODES, 4);
    return flat_table_at(codes, (size_t)flat_integer(entry, OPERATOR_CODE, 4, 0));
}

static int64_t code_of(const tflite_reader *r, flat_table entry) {
    const flat_table table = code_table(r, entry);
    return MAX(flat_integer(table, CODE_SHORT, 1, 0), flat_integer(table, CODE_LONG, 4, 0));
}

tflite_call tflite_call_of(const tflite_reader *r, flat_table entry) {
    const char *name = entry.at ? tflite_operator_name(code_of(r, entry)) : NULL;
    return (tflite_call){name ? name : "", flat_vector_of(entry, OPERATOR_INPUTS, 4),
                         flat_vector_of(entry, OPERATOR_OUTPUTS, 4),
                         .options = flat_child(entry, OPERATOR_OPTIONS)};
}

tflite_call tflite_producer(const tflite_reader *r, int64_t index) {
    for (size_t i = 0; i < r->operators.count; i++) {
        const flat_table entry = flat_table_at(r->operators, i);
        const flat_vector outputs = flat_vector_of(entry, OPERATOR_OUTPUTS, 4);
        if (outputs.count && flat_integer_at(outputs, 0) == index)
            return tflite_call_of(r, entry);
    }
    return tflite_call_of(r, (flat_table){&r->file->bytes});
}

const char *tflite_text(const tflite_reader *r, flat_table table, int slot, const char *fallback) {
    const flat_vector text = flat_vector_of(table, slot, 1);
    return text.count ? arena_printf(&r->ctx->scratch, "%.*s", (int)MIN(text.count, 1000),
                                     (const char *)flat_data(text))
                      : fallback;
}

static int64_t type_at(const tflite_reader *r, flat_vector list, size_t position) {
    return position < list.count ? tflite_type(r, flat_integer_at(list, position)) : TYPE_FLOAT32;
}

static bool is_number(int64_t type) {
    return is_held_as_float(type) || type == TYPE_INT8 || type == TYPE_UINT8;
}

/* Such an operator is folded. If its integers depend on the data they are left without values, for
 * whatever reads them to refuse. */
static bool computes_integers(const tflite_reader *r, const tflite_call *call) {
    const int64_t out = type_at(r, call->outputs, 0);
    return !is_named(call, "CUSTOM") && call->outputs.count == 1 &&
           (is_integer(out) || (out == TYPE_BOOL && !is_named(call, "FILL") &&
                                is_integer(type_at(r, call->inputs, 0))));
}

/* What stops an operator from running, as it should be listed; "" when nothing does. */
static const char *obstacle(tflite_reader *r, flat_table entry) {
    static const char *const types[] = {"float32", "float16", "int32", "uint8",     "int64",
                                        "string",  "bool",    "int16", "complex64", "int8"};
    arena *scratch = &r->ctx->scratch;
    const tflite_call call = tflite_call_of(r, entry);
    const char *name = call.name;
    const tflite_operator *known = tflite_operator_for(name);
    if (computes_integers(r, &call) || (known && known->own_tensors))
        return "";
    if (is_named(&call, "CUSTOM"))
        return tflite_text(r, code_table(r, entry), CODE_CUSTOM_NAME, name);
    if (!known)
        return *name ? name : arena_printf(scratch, "operator code %d", (int)code_of(r, entry));
    const int64_t in = type_at(r, call.inputs, known->data_input);
    const int64_t type = is_number(in) ? type_at(r, call.outputs, 0) : in;
    if (is_number(type) && (!known->floats_only || is_held_as_float(type)))
        return "";
    return arena_printf(scratch, "%s on %s", name,
                        (uint64_t)type < COUNT_OF(types) ? types[type] : "another type");
}

tempr_status tflite_list_unsupported(tflite_reader *r, const bool *needed) {
    text_list found = {0};
    for (size_t i = 0; i < r->operators.count && !r->file->bytes.damaged; i++) {
        const char *name;
        ALLOCATE(name, needed && !needed[i] ? "" : obstacle(r, flat_table_at(r->operators, i)));
        if (*name)
            TRY(text_list_add_once(&r->ctx->scratch, &found, name));
    }
    return r->file->bytes.damaged ? TEMPR_BAD_MODEL : refuse_operators(r->ctx, &found);
}

tempr_status tflite_axis(tflite_reader *r, tflite_call *call, int32_t axis, int *own) {
    const int rank = call->input.rank, sample_rank = input_of(r->graph, &call->node, 0)->shape.rank;
    if (axis < -rank || axis >= rank)
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "axis %d is out of range", axis);
    *own = (axis < 0 ? axis + rank : axis) - (rank - sample_rank);
    call->crossed = *own < 0;
    return call->crossed ? FAIL(r->ctx, TEMPR_UNSUPPORTED,
                                "it works across the batch; export with a batch of one")
                         : TEMPR_OK;
}

tempr_status tflite_define(tflite_reader *r, int64_t index, const file_tensor *as, int value) {
    tensor_slot *slot = &r->slots[index];
    shape sample;
    TRY(tflite_sample_shape(r, as, &sample));
    /* Where TFLM passes stored values on unchanged, they take the output's scale all the same. */
    const tensor *made = &r->graph->tensors[value];
    if (!format_equal(made->format, as->format) || !shape_equal(&made->shape, &sample))
        TRY(graph_add(r->ctx, r->graph, (node){&op_reshape, {value}, 1, .target = sample},
                      as->format, &value));
    slot->value = value;
    slot->has_dims = true;
    slot->rank = as->rank;
    memcpy(slot->dims, as->dims, sizeof slot->dims);
    return TEMPR_OK;
}

/* Where the converter did not know a length, it declares 1, and -1 in the tensor's signature. */
static void settle_open_lengths(const tflite_reader *r, int64_t index, tflite_call *call) {
    const flat_vector signature =
        flat_vector_of(flat_table_at(r->tensors, (size_t)index), TENSOR_SIGNATURE, 4);
    const shape made = r->graph->tensors[call->result].shape;
    file_tensor *t = &call->output;
    const int skipped = t->rank - made.rank;
    double rest = (double)shape_count(&made) * r->batch;
    int open = -1, open_count = 0;
    for (int i = 0; i < t->rank; i++) {
        rest /= t->dims[i];
        if (i && (size_t)i < signature.count && flat_integer_at(signature, (size_t)i) < 0)
            open = i, open_count++;
    }
    if (!(rest > 1 && rest <= MAX_ELEMENTS))
        return;
    /* Rows that were flattened into the batch. */
    if (!open_count && !call->dilation[0] && r->batch == 1 && t->rank && signature.count &&
        flat_integer_at(signature, 0) < 0)
        open = 0, open_count = 1;
    if (open_count == 1 && !call->dilation[0])
        t->dims[open] = (int32_t)MIN(rest * t->dims[open], MAX_ELEMENTS + 1);
    else if ((open_count || call->dilation[0]) && (skipped == 0 || skipped == 1))
        memcpy(t->dims + skipped, made.dims, (size_t)made.rank * sizeof *made.dims);
}

static tempr_status import_result(tflite_reader *r, const tflite_operator *known,
                                  tflite_call *call) {
    const int64_t input = flat_integer_at(call->inputs, known->data_input);
    const int64_t output = flat_integer_at(call->outputs, call->output_index);
    shape whole;
    TRY(tflite_describe(r, input, &call->input));
    TRY(tflite_describe(r, output, &call->output));
    TRY(tflite_operand(r, input, &call->result));
    if (call->without_batch) {
        TRY(tflite_whole_shape(r, &call->input, &whole));
        TRY(graph_reshape(r->ctx, r->graph, &call->result, whole));
    }
    memcpy(call->dilation, r->slots[input].dilation, sizeof call->dilation);
    if (call->dilation[0] && !known->spans_dilation)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED,
                    "SPACE_TO_BATCH_ND runs only as part of a dilated convolution");
    if (call->dilation[0] && call->output.rank)
        call->output.dims[0] = r->batch;
    call->node = (node){known->op, {call->result}, 1, .was_unsigned = call->input.is_unsigned};
    if (tflite_type(r, output) == TYPE_FLOAT16)
        TRY(add_notice(r->graph, NOTICE_HALVES));
    TRY(known->import(r, call));
    settle_open_lengths(r, output, call);
    memcpy(r->slots[output].dilation, call->dilation, sizeof call->dilation);
    return tflite_define(r, output, &call->output, call->result);
}

static bool unpacks_constant(tflite_reader *r, const tflite_call *call) {
    const int64_t input = input_index(call, 0);
    return is_named(call, "DEQUANTIZE") && (size_t)input < r->tensors.count &&
           r->slots[input].value < 0;
}

static tempr_status import_operator(tflite_reader *r, tflite_call call) {
    const tflite_operator *known = tflite_operator_for(call.name);
    if (computes_integers(r, &call))
        return is_named(&call, "READ_VARIABLE") ? TEMPR_OK : tflite_fold_integers(r, &call);
    if (unpacks_constant(r, &call))
        return import_unpacking(r, &call);
    const int64_t looked_up = tflite_lookup_source(r, &call);
    if (looked_up >= 0)
        return tflite_import_lookup(r, &call, looked_up);
    if (known->own_tensors)
        return known->import(r, &call);
    for (; call.output_index < call.outputs.count; call.output_index++) {
        call.crossed = false;
        const tempr_status status = import_result(r, known, &call);
        const bool again = status != TEMPR_OK && call.crossed && r->batch == 1;
        call.without_batch |= again;
        TRY(again ? import_result(r, known, &call) : status);
    }
    return TEMPR_OK;
}

tempr_status tflite_import_operators(tflite_reader *r, const bool *needed) {
    for (size_t i = 0; i < r->operators.count; i++) {
        const tflite_call call = tflite_call_of(r, flat_table_at(r->operators, i));
        if (!needed || needed[i])
            TRY_AT(r->ctx, import_operator(r, call), "operator %zu (%s)", i, call.name);
    }
    return TEMPR_OK;
}
