/* Rewrites of the parsed file, which leave the importer one form of each thing to read. */
#include "base/json.h"
#include "formats/onnx/reader.h"

static void build_noted(onnx_builder *b, const Onnx__Node *n, json_t *note) {
    const json_t *type = json_object_get(note, "op"), *listed = json_object_get(note, "inputs");
    const char *inputs[MAX_INPUTS + 1] = {0}, *key;
    json_t *value;
    for (size_t i = 0; i < MIN(listed ? json_array_size(listed) : n->n_input, MAX_INPUTS); i++) {
        const char *name = listed ? json_string_value(json_array_get(listed, i)) : n->input[i];
        inputs[i] = build_text(b, name ? name : "");
    }
    build_like(b, n, json_is_string(type) ? build_text(b, json_string_value(type)) : n->op_type,
               inputs);
    for (size_t i = 0; i < n->n_output; i++)
        (i ? build_further_output : name_last_output)(b, n->output[i]);
    json_object_foreach(note, key, value) {
        if (json_is_integer(value))
            build_integer_attribute(b, build_text(b, key), json_integer_value(value));
        if (json_is_real(value))
            build_float_attribute(b, build_text(b, key),
                                  (float)CLAMP(json_real_value(value), -FLT_MAX, FLT_MAX));
    }
}

/* See annotate() in writer.h. */
static tempr_status expand_noted(onnx_reader *r, onnx_builder *b, const Onnx__Node *n,
                                 const char *text) {
    json_t *note = json_loads(text, 0, NULL);
    if (!note)
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "a node's '" ONNX_NOTES_KEY "' metadata is damaged");
    build_noted(b, n, note);
    json_decref(note);
    return TEMPR_OK;
}

/* A body may read any outer value. Listing those as inputs lets a loop be treated as any node. */
static tempr_status list_captures(onnx_reader *r, onnx_builder *b, Onnx__Node *loop) {
    text_list inputs = {0}, own = {0};
    Onnx__Graph *body;
    TRY(loop_body(r->ctx, loop, &body));
    if (body->n_node > MAX_LOOP_NODES)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "a loop has over %d nodes", MAX_LOOP_NODES);
    for (size_t i = 0; i < loop->n_input; i++)
        APPEND(b->memory, inputs.items, inputs.count, loop->input[i]);
    for (size_t i = 0; i < body->n_input + body->n_initializer; i++)
        APPEND(b->memory, own.items, own.count,
               i < body->n_input ? body->input[i]->name
                                 : body->initializer[i - body->n_input]->name);
    for (size_t at = 0; at < body->n_node; at++) {
        const Onnx__Node *n = body->node[at];
        for (size_t i = 0; i < n->n_input; i++)
            if (*n->input[i] && text_list_find(&own, n->input[i]) < 0) {
                APPEND(b->memory, inputs.items, inputs.count, n->input[i]);
                APPEND(b->memory, own.items, own.count, n->input[i]);
            }
        for (size_t i = 0; i < n->n_output; i++)
            APPEND(b->memory, own.items, own.count, n->output[i]);
    }
    loop->input = (char **)inputs.items;
    loop->n_input = inputs.count;
    return TEMPR_OK;
}

static tempr_status expand_all(onnx_reader *r, Onnx__Graph *g) {
    onnx_builder b = {&r->ctx->scratch, .prefix = "expanded"};
    for (size_t i = 0; i < g->n_initializer; i++)
        APPEND(b.memory, b.graph.initializer, b.graph.n_initializer, g->initializer[i]);
    for (size_t i = 0; i < g->n_node; i++) {
        Onnx__Node *n = g->node[i];
        const char *note = find_notes(n->metadata_props, n->n_metadata_props);
        if (is_op(n, "Loop"))
            TRY(list_captures(r, &b, n));
        if (note)
            TRY(expand_noted(r, &b, n, note));
        else if (!expand_quantized(r, &b, n) && !expand_scikit(r, &b, n))
            APPEND(b.memory, b.graph.node, b.graph.n_node, n);
    }
    g->node = b.graph.node, g->n_node = b.graph.n_node;
    g->initializer = b.graph.initializer, g->n_initializer = b.graph.n_initializer;
    return b.failed ? TEMPR_NO_MEMORY : TEMPR_OK;
}

static tempr_status drop_unneeded(onnx_reader *r, Onnx__Graph *g) {
    text_map needed = {0};
    size_t first = g->n_node;
    for (size_t i = 0; i < g->n_output; i++)
        TRY(onnx_set_name(r, &needed, g->output[i]->name, 0));
    for (size_t i = g->n_node; i-- > 0;) {
        Onnx__Node *n = g->node[i];
        bool wanted = false;
        for (size_t j = 0; j < n->n_output; j++)
            wanted |= *n->output[j] && onnx_find_name(&needed, n->output[j]);
        for (size_t j = 0; wanted && j < n->n_input; j++)
            TRY(onnx_set_name(r, &needed, n->input[j], 0));
        if (wanted)
            g->node[--first] = n;
    }
    g->node = first ? g->node + first : g->node;
    g->n_node -= first;
    return TEMPR_OK;
}

/* An output that only casts or reshapes an ArgMax becomes that ArgMax. */
static void end_at_arg_max(const onnx_reader *r, Onnx__ValueInfo *output) {
    const char *name = output->name;
    for (size_t i = r->source->n_node; i-- > 0;) {
        const Onnx__Node *n = r->source->node[i];
        if (strcmp(n->output[0], name) != 0)
            continue;
        if (is_op(n, "ArgMax"))
            output->name = n->output[0];
        if (!is_op(n, "Cast") && !is_op(n, "Identity") && !is_op(n, "Reshape") &&
            !is_op(n, "Squeeze") && !is_op(n, "Unsqueeze"))
            return;
        name = input_name(n, 0);
    }
}

tempr_status rewrite_graph(onnx_reader *r, Onnx__Graph *g, tempr_model *model) {
    TRY(drop_label_tail(r, g, model));
    for (size_t i = 0; i < g->n_output; i++)
        end_at_arg_max(r, g->output[i]);
    TRY(expand_all(r, g));
    return drop_unneeded(r, g);
}
