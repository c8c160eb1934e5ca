#include "formats/tflite/tflite.h"

#include "formats/tflite/reader.h"

#define MOST_LABEL_MOVES 8

bool is_tflite(byte_span bytes) {
    return bytes.size >= 8 && memcmp(bytes.data + 4, "TFL3", 4) == 0;
}

static const char *name_of(const tflite_reader *r, int64_t index, const char *fallback) {
    return tflite_text(r, flat_table_at(r->tensors, (size_t)index), TENSOR_NAME, fallback);
}

static tempr_status import_input(tflite_reader *r, int64_t index) {
    const char *name;
    file_tensor t;
    shape sample;
    TRY(tflite_describe(r, index, &t));
    ALLOCATE(name, name_of(r, index, "input"));
    if (is_integer(tflite_type(r, index)))
        return refuse_integers(r->ctx);
    if (r->graph->inputs.count == 0)
        r->batch = t.rank > 1 ? t.dims[0] : 1;
    TRY(tflite_sample_shape(r, &t, &sample));
    TRY(graph_add_input(r->ctx, r->graph, name, sample, t.format, &r->slots[index].value));
    r->graph->tensors[r->slots[index].value].is_unsigned = t.is_unsigned;
    return TEMPR_OK;
}

/* From an integer output to the scores of the ARG_MAX that it is, perhaps cast or reshaped. */
static tempr_status find_scores(tflite_reader *r, int64_t *index) {
    tflite_call call = tflite_producer(r, *index);
    integers listed;
    int axis;
    for (int i = 0; i < MOST_LABEL_MOVES && tflite_keeps_values(&call); i++)
        call = tflite_producer(r, input_index(&call, 0));
    if (!is_named(&call, "ARG_MAX"))
        return FAIL(r->ctx, TEMPR_UNSUPPORTED,
                    "it holds integers%s%s; export the model up to its scores",
                    *call.name ? " from " : "", call.name);
    *index = input_index(&call, 0);
    TRY(tflite_describe(r, *index, &call.input));
    TRY(tflite_operand(r, *index, &call.node.inputs[0]));
    TRY(tflite_integers(r, input_index(&call, 1), &listed));
    TRY(tflite_axis(r, &call, listed.items[0], &axis));
    return drop_arg_max((composer){r->ctx, r->graph, call.node.inputs}, axis);
}

static tempr_status import_output(tflite_reader *r, int64_t index) {
    const tensor_list *outputs = &r->graph->outputs;
    const char *name;
    int value;
    ALLOCATE(name, name_of(r, index, "output"));
    if (is_integer(tflite_type(r, index)))
        TRY(find_scores(r, &index));
    TRY(tflite_operand(r, index, &value));
    if (r->slots[index].dilation[0])
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "it comes from SPACE_TO_BATCH_ND");
    TRY(graph_add_output(r->ctx, r->graph, name, value));
    r->graph->tensors[outputs->items[outputs->count - 1]].is_unsigned =
        tflite_type(r, index) == TYPE_UINT8;
    return TEMPR_OK;
}

/* The converter shuffles a subgraph's outputs. Its signature keeps the author's order. */
static int64_t output_index(const tflite_reader *r, size_t position) {
    const flat_vector signatures = flat_vector_of(flat_root(&r->file->bytes), MODEL_SIGNATURES, 4);
    if (r->outputs.count > 1 && signatures.count) {
        const flat_table first = flat_table_at(signatures, 0);
        const flat_vector listed = flat_vector_of(first, SIGNATURE_OUTPUTS, 4);
        if (listed.count == r->outputs.count && flat_integer(first, SIGNATURE_SUBGRAPH, 4, 0) == 0)
            return flat_integer(flat_table_at(listed, position), SIGNED_TENSOR, 4, 0);
    }
    return flat_integer_at(r->outputs, position);
}

static tempr_status import_model(tflite_reader *r) {
    TRY(tflite_open_subgraph(r, 0));
    TRY(tflite_list_unsupported(r, NULL));
    for (size_t i = 0; i < r->inputs.count; i++)
        TRY_AT(r->ctx, import_input(r, flat_integer_at(r->inputs, i)), "input %zu", i);
    TRY(tflite_import_operators(r, NULL));
    for (size_t i = 0; i < r->outputs.count; i++)
        TRY_AT(r->ctx, import_output(r, output_index(r, i)), "output %zu", i);
    return tflite_finish_variables(r);
}

tempr_status tflite_read(tempr_context *ctx, byte_span bytes, graph *g) {
    tflite_file file = {{bytes}};
    const tempr_status status = import_model(&(tflite_reader){ctx, g, &file, 1});
    /* Whatever else went wrong followed from the damage. */
    if (file.bytes.damaged)
        return FAIL(ctx, TEMPR_BAD_MODEL,
                    "the TFLite file is truncated or damaged: it points outside its %zu bytes",
                    bytes.size);
    return status;
}
