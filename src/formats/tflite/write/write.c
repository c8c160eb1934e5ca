/* The file as a whole: ports, states, subgraphs and metadata. */
#include "formats/tflite/write/write.h"

#include "formats/tflite/write/writer.h"

#define SCHEMA_VERSION 3
#define NOTES_NAME "tempr"

enum { METADATA_NAME, METADATA_BUFFER };

static void finish_subgraph(tflite_writer *w, const int *ports, size_t inputs, size_t outputs) {
    const flat_ref tensors = build_tables(&w->b, w->tensors.items, w->tensors.count);
    const flat_ref operators = build_tables(&w->b, w->operators.items, w->operators.count);
    const flat_ref given = build_vector(&w->b, ports, inputs, sizeof *ports);
    const flat_ref wanted = build_vector(&w->b, ports + inputs, outputs, sizeof *ports);
    list_ref(
        w, &w->subgraphs,
        BUILD_TABLE(
            &w->b, [SUBGRAPH_TENSORS] = flat_link(tensors), [SUBGRAPH_INPUTS] = flat_link(given),
            [SUBGRAPH_OUTPUTS] = flat_link(wanted), [SUBGRAPH_OPERATORS] = flat_link(operators)));
    w->tensors = w->operators = (ref_list){0};
}

static file_value put_handle(tflite_writer *w, size_t state) {
    const file_value handle =
        put_tensor(w, (file_value){.is_whole = true}, (tensor_extras){.type = TYPE_RESOURCE});
    char name[32];
    snprintf(name, sizeof name, "state%zu", state);
    const flat_ref container = build_string(&w->b, ""), text = build_string(&w->b, name);
    put_operator(
        w, OPERATOR("VAR_HANDLE", VAR_HANDLE_OPTIONS, {{flat_link(container), flat_link(text)}}),
        false, NULL, 0, handle.index);
    return handle;
}

static void assign_state(tflite_writer *w, file_value handle, file_value value) {
    put_operator(w, OPERATOR("ASSIGN_VARIABLE"), false, (const int[]){handle.index, value.index}, 2,
                 -1);
}

static int put_input(tflite_writer *w, int value) {
    const tensor *t = &w->graph->tensors[value];
    const file_value port =
        put_tensor(w, (file_value){0, t->shape, t->format},
                   (tensor_extras){.name = t->name, .type = t->is_unsigned ? TYPE_UINT8 : 0});
    w->values[value] =
        t->is_unsigned ? APPLY(w, OPERATOR("QUANTIZE", .version = 1), port, port) : port;
    return port.index;
}

/* An output's name is known only here, so its tensor is described again. */
static int put_output(tflite_writer *w, int value) {
    const tensor *t = &w->graph->tensors[value];
    const file_value x = w->values[value];
    const file_value port =
        put_tensor(w, x, (tensor_extras){.name = t->name, .type = t->is_unsigned ? TYPE_UINT8 : 0});
    if (t->is_unsigned)
        put_operator(w, OPERATOR("QUANTIZE", .version = 1), true, &x.index, 1, port.index);
    else if (!w->b.failed)
        w->tensors.items[x.index] = w->tensors.items[--w->tensors.count];
    return t->is_unsigned ? port.index : x.index;
}

static tempr_status write_main_subgraph(tflite_writer *w) {
    const graph *g = w->graph;
    file_value *handles;
    int *ports;
    NEW(w->b.memory, ports, g->inputs.count + g->outputs.count);
    NEW(w->b.memory, handles, g->state_count);
    if (g->state_count)
        put_operator(w, OPERATOR("CALL_ONCE", CALL_ONCE_OPTIONS, {{flat_number(1)}}), false, NULL,
                     0, -1);
    for (size_t i = 0; i < g->inputs.count; i++)
        ports[i] = put_input(w, g->inputs.items[i]);
    for (size_t i = 0; i < g->state_count; i++) {
        const tensor *t = &g->tensors[g->states[i].before];
        handles[i] = put_handle(w, i);
        w->values[g->states[i].before] =
            APPLY(w, OPERATOR("READ_VARIABLE"), ((file_value){0, t->shape, t->format}), handles[i]);
    }
    for (const node *n = g->nodes; n < g->nodes + g->node_count; n++) {
        w->values[n->output] = translate_node(w, n);
        TRY_AT(w->ctx, w->status, "its %s layer", n->op->name);
    }
    for (size_t i = 0; i < g->state_count; i++)
        assign_state(w, handles[i], w->values[g->states[i].after]);
    for (size_t i = 0, at = g->inputs.count; i < g->outputs.count; i++, at++) {
        file_value *x = &w->values[g->outputs.items[i]];
        for (size_t earlier = 0; earlier < at; earlier++)
            *x = ports[earlier] == x->index ? put_view(w, *x, *x) : *x;
        ports[at] = put_output(w, g->outputs.items[i]);
    }
    finish_subgraph(w, ports, g->inputs.count, g->outputs.count);
    return TEMPR_OK;
}

static void write_first_states(tflite_writer *w) {
    for (size_t i = 0; i < w->graph->state_count; i++) {
        const graph_state *s = &w->graph->states[i];
        const tensor *t = &w->graph->tensors[s->before];
        const file_value handle = put_handle(w, i);
        assign_state(w, handle, put_constant(w, t->shape, t->format, s->initial));
    }
    finish_subgraph(w, (const int[]){0}, 0, 0);
}

static flat_ref build_metadata(tflite_writer *w, const char *notes) {
    const int64_t buffer = put_buffer(w, notes, strlen(notes));
    const flat_ref name = build_string(&w->b, NOTES_NAME);
    const flat_ref entry = BUILD_TABLE(
        &w->b, [METADATA_NAME] = flat_link(name), [METADATA_BUFFER] = flat_number(buffer));
    return build_tables(&w->b, &entry, 1);
}

tempr_status tflite_write(tempr_context *ctx, const graph *g, const char *notes, byte_span *bytes) {
    tflite_writer w = {ctx, g, .b = {&ctx->scratch}};
    NEW(&ctx->scratch, w.values, g->tensor_count);
    put_buffer(&w, NULL, 0); /* buffer 0 stands for none */
    TRY(write_main_subgraph(&w));
    if (g->state_count)
        write_first_states(&w);
    const flat_ref metadata = build_metadata(&w, notes),
                   description = build_string(&w.b, "tempr " TEMPR_VERSION);
    const flat_ref codes = build_tables(&w.b, w.codes.items, w.codes.count);
    const flat_ref subgraphs = build_tables(&w.b, w.subgraphs.items, w.subgraphs.count);
    const flat_ref buffers = build_tables(&w.b, w.buffers.items, w.buffers.count);
    return build_finish(
        &w.b,
        BUILD_TABLE(
            &w.b, [MODEL_VERSION] = flat_number(SCHEMA_VERSION), [MODEL_CODES] = flat_link(codes),
            [MODEL_SUBGRAPHS] = flat_link(subgraphs), [MODEL_DESCRIPTION] = flat_link(description),
            [MODEL_BUFFERS] = flat_link(buffers), [MODEL_METADATA] = flat_link(metadata)),
        "TFL3", bytes);
}

tempr_status tflite_notes(tempr_context *ctx, byte_span bytes, const char **notes) {
    flat_buffer file = {bytes};
    const flat_vector entries = flat_vector_of(flat_root(&file), MODEL_METADATA, 4);
    *notes = NULL;
    for (size_t i = 0; i < entries.count && !*notes; i++) {
        const flat_table entry = flat_table_at(entries, i);
        const flat_vector name = flat_vector_of(entry, METADATA_NAME, 1);
        if (name.count != strlen(NOTES_NAME) ||
            memcmp(flat_data(name), NOTES_NAME, name.count) != 0)
            continue;
        const flat_table buffer = flat_table_at(flat_vector_of(flat_root(&file), MODEL_BUFFERS, 4),
                                                (size_t)flat_integer(entry, METADATA_BUFFER, 4, 0));
        const flat_vector text = flat_vector_of(buffer, BUFFER_DATA, 1);
        ALLOCATE(*notes, arena_printf(&ctx->scratch, "%.*s", (int)text.count,
                                      text.count ? (const char *)flat_data(text) : ""));
    }
    return TEMPR_OK;
}
