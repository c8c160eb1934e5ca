/* Inputs and outputs. A state is one of each: `state_N`, which has its first value as a default,
 * and `next_state_N`. */
#include "formats/onnx/writer.h"

/* Between the int8 of the graph and the uint8 of a port. */
static const char *change_sign(writer *w, const char *name, number_format format, bool outwards) {
    const char *scale = build_scalar(w, format.scale);
    const char *zero = build_constant(&w->b, (shape){0}, TEMPR_UINT8,
                                      &(uint8_t){(uint8_t)(format.zero - INT8_MIN)});
    return outwards ? BUILD(&w->b, "QuantizeLinear", as_real(w, name, format), scale, zero)
                    : convert(w, "QuantizeLinear",
                              BUILD(&w->b, "DequantizeLinear", name, scale, zero), format);
}

static const char *state_name(writer *w, const char *prefix, size_t state) {
    const char *name = arena_printf(w->b.memory, "%sstate_%zu", prefix, state);
    w->b.failed |= !name;
    return name ? name : "";
}

static void write_state(writer *w, size_t state) {
    const graph_state *s = &w->graph->states[state];
    const tensor *t = &w->graph->tensors[s->before];
    const shape row = {1, {(int32_t)tensor_size(t)}};
    const char *name = state_name(w, "", state);
    onnx_builder *b = &w->b;
    build_constant(b, shape_extended(&row, 2), t->format.type, s->initial);
    if (!b->failed)
        b->graph.initializer[b->graph.n_initializer - 1]->name = (char *)name;
    build_port(b, false, name, row, t->format.type);
    const char *scale = is_int8(t) ? build_scalar(w, t->format.scale) : NULL;
    const char *zero =
        scale ? build_constant(b, (shape){0}, TEMPR_INT8, &(int8_t){(int8_t)t->format.zero}) : NULL;
    const char *read = BUILD(b, "Identity", name);
    annotate(w, json_pack("{ss s[ss*s*]}", "op", OWN_STATE, "inputs", name, scale, zero));
    w->values[s->before] = (written){reshaped(w, read, t->shape), SAME_LAYOUT};
}

void write_inputs(writer *w) {
    const graph *g = w->graph;
    for (size_t i = 0; i < g->inputs.count; i++) {
        const tensor *t = &g->tensors[g->inputs.items[i]];
        w->values[g->inputs.items[i]] = (written){
            t->is_unsigned ? change_sign(w, t->name, t->format, false) : t->name, SAME_LAYOUT};
        build_port(&w->b, false, t->name, t->shape, port_type(t));
    }
    for (size_t i = 0; i < g->state_count; i++)
        write_state(w, i);
}

static const char *in_file_order(writer *w, int value) {
    return rearranged(w, w->values[value], w->graph->tensors[value].shape.rank, SAME_LAYOUT);
}

void write_outputs(writer *w) {
    const graph *g = w->graph;
    onnx_builder *b = &w->b;
    for (size_t i = 0; i < g->outputs.count; i++) {
        const tensor *t = &g->tensors[g->outputs.items[i]];
        const char *name = in_file_order(w, g->outputs.items[i]);
        if (t->is_unsigned)
            change_sign(w, name, t->format, true);
        else if (g->outputs.count > 1 || g->state_count || !last_built(b) ||
                 last_built(b)->output[0] != name)
            BUILD(b, "Identity", name);
        name_last_output(b, t->name);
        build_port(b, true, t->name, t->shape, port_type(t));
    }
    for (size_t i = 0; i < g->state_count; i++) {
        const tensor *t = &g->tensors[g->states[i].after];
        const shape row = {1, {(int32_t)tensor_size(t)}};
        const char *name = state_name(w, "next_", i);
        BUILD(b, "Identity", reshaped(w, in_file_order(w, g->states[i].after), row));
        annotate(w, json_pack("{ss sI}", "op", OWN_NEXT_STATE, "state", (json_int_t)i));
        name_last_output(b, name);
        build_port(b, true, name, row, t->format.type);
    }
}
