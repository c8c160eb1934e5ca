/* Opens an ONNX file. */
#include "formats/onnx/reader.h"

#define OLDEST_OPSET 7

bool is_standard_domain(const char *domain) {
    return !domain || !*domain || strcmp(domain, "ai.onnx") == 0;
}

const char *find_notes(Onnx__Entry *const *entries, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (entries[i]->key && strcmp(entries[i]->key, ONNX_NOTES_KEY) == 0)
            return entries[i]->value;
    return NULL;
}

tempr_status check_names(tempr_context *ctx, const Onnx__Graph *g) {

    bool named = true;
    for (size_t i = 0; i < g->n_node; i++)
        if (!g->node[i]->op_type || g->node[i]->n_output == 0)
            return FAIL(ctx, TEMPR_BAD_MODEL, "node %zu has no type or no output", i);
    for (size_t i = 0; i < g->n_initializer; i++)
        named &= g->initializer[i]->name != NULL;
    for (size_t i = 0; i < g->n_input + g->n_output; i++)
        named &= (i < g->n_input ? g->input[i] : g->output[i - g->n_input])->name != NULL;
    if (!named)
        return FAIL(ctx, TEMPR_BAD_MODEL, "an input, output or constant has no name");
    return onnx_check_size(ctx, g);
}

static tempr_status import_graph(onnx_reader *r) {
    TRY(import_nodes(r));
    for (size_t i = 0; i < r->source->n_output; i++)
        TRY_AT(r->ctx, import_output(r, r->source->output[i]->name), "output '%s'",
               r->source->output[i]->name);
    return TEMPR_OK;
}

/* A first axis of fixed length is the batch, unless the model mixes it. */
static tempr_status import_either_way(onnx_reader fresh) {
    const graph empty = *fresh.graph;
    onnx_reader r = fresh;
    const tempr_status status = import_graph(&r);
    if (status == TEMPR_OK || !r.crossed || r.batch == 1)
        return status;
    *fresh.graph = empty;
    fresh.takes_whole = true;
    TRY_AT(r.ctx, import_graph(&fresh),
           "it mixes its batch of %d with other axes, so export it with a batch of one; taken as "
           "one sample",
           (int)r.batch);
    return add_notice(r.graph, NOTICE_WHOLE);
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

tempr_status onnx_unpack(tempr_context *ctx, const ProtobufCMessageDescriptor *type,
                         byte_span bytes, void **message) {
    parser_memory memory = {&ctx->scratch};
    ProtobufCAllocator allocator = {allocate, release, &memory};
    *message = protobuf_c_message_unpack(type, &allocator, bytes.size, bytes.data);
    return memory.exhausted ? TEMPR_NO_MEMORY : TEMPR_OK;
}

tempr_status onnx_read(tempr_context *ctx, model_files *files, tempr_model *model) {
    const byte_span bytes = files->items[0];
    Onnx__Model *file;
    TRY(onnx_unpack(ctx, &onnx__model__descriptor, bytes, (void **)&file));
    onnx_reader r = {ctx, &model->graph, file ? file->graph : NULL, .batch = 1};
    const char *notes = file ? find_notes(file->metadata_props, file->n_metadata_props) : NULL;
    for (size_t i = 0; file && i < file->n_opset_import; i++)
        if (is_standard_domain(file->opset_import[i]->domain))
            r.opset = file->opset_import[i]->version;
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
    TRY(check_names(ctx, r.source));
    TRY(read_external_data(ctx, r.source, files));
    TRY(rewrite_graph(&r, file->graph, model));
    return import_either_way(r);
}
