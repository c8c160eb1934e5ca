#include "formats/tflite/tflite.h"

#include "formats/tflite/reader.h"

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
    if (t.format.type != TEMPR_FLOAT32 && t.format.type != TEMPR_INT8)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "it is not float32, int8 or uint8");
    if (r->graph->inputs.count == 0)
        r->batch = t.rank > 1 ? t.dims[0] : 1;
    TRY(tflite_sample_shape(r, &t, &sample));
    TRY(graph_add_input(r->ctx, r->graph, name, sample, t.format, &r->slots[index].value));
    r->graph->tensors[r->slots[index].value].is_unsigned = t.is_unsigned;
    return TEMPR_OK;
}

static tempr_status import_output(tflite_reader *r, int64_t index) {
    const tensor_list *outputs = &r->graph->outputs;
    const char *name;
    int value;
    TRY(tflite_operand(r, index, &value));
    ALLOCATE(name, name_of(r, index, "output"));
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
