#include "formats/onnx/writer.h"
#include "trt_dynamic.h"

static written noted(writer *w, written in, const char *name, const char *type) {
    annotate(w, json_pack("{ss s[o]}", "op", type, "inputs", json_text(in.name)));
    return (written){name, in.layout};
}

written write_signed_log(writer *w, const node *n, const char *type) {
    const written in = write_in_place(w, n, NULL);
    const char *sign = BUILD(&w->b, "Sign", in.name), *size = BUILD(&w->b, "Abs", in.name);
    size = BUILD(&w->b, "Add", size, build_scalar(w, 1));
    return noted(w, in, BUILD(&w->b, "Mul", sign, BUILD(&w->b, "Log", size)), type);
}

written write_step(writer *w, const node *n, const char *type) {
    const written in = write_in_place(w, n, NULL);
    return noted(w, in, BUILD(&w->b, "Relu", BUILD(&w->b, "Sign", in.name)), type);
}

written write_squared_difference(writer *w, const node *n, const char *type) {
    written value = write_in_place(w, n, "Sub");
    const Onnx__Node *difference = last_built(&w->b);
    value.name = BUILD(&w->b, "Mul", value.name, value.name);
    if (difference)
        annotate(w, json_pack("{ss s[oo]}", "op", type, "inputs", json_text(difference->input[0]),
                              json_text(difference->input[1])));
    return value;
}

written write_table(writer *w, const node *n, const char *type) {
    const written in = write_in_place(w, n, NULL);
    const char *table = build_constant(&w->b, (shape){1, {256}}, TEMPR_INT8, n->table);
    const char *at = BUILD(&w->b, "Cast", w->values[n->inputs[0]].name);
    build_integer_attribute(&w->b, "to", ONNX_INT64);
    at = BUILD(&w->b, "Add", at, build_integers(&w->b, &(int64_t){-INT8_MIN}, 1));
    const char *name =
        BUILD(&w->b, "Gather", as_real(w, table, output_of(w->graph, n)->format), at);
    annotate(w, json_pack("{ss s[os]}", "op", type, "inputs", json_text(in.name), table));
    return (written){name, in.layout};
}

/* The greatest of each row's values, times `sign`, and of zero. */
static const char *extreme(writer *w, const char *rows, float sign) {
    const char *name = BUILD(&w->b, "ReduceMax", BUILD(&w->b, "Mul", rows, build_scalar(w, sign)));
    build_list_attribute(&w->b, "axes", &(int64_t){-1}, 1);
    return BUILD(&w->b, "Relu", name);
}

written write_dynamic_round(writer *w, const node *n, const char *type) {
    const tensor *t = output_of(w->graph, n);
    const bool asymmetric = n->dynamic == TRT_ASYMMETRIC;
    const layout kept =
        (size_t)n->run == tensor_size(t) ? w->values[n->inputs[0]].layout : SAME_LAYOUT;
    onnx_builder *b = &w->b;
    const char *in = first_operand(w, n, kept), *rows = reshaped(w, in, (shape){1, {n->run}});
    const char *above = extreme(w, rows, 1), *below = extreme(w, rows, -1);
    const char *steps = build_scalar(w, asymmetric ? 255 : 127);
    const char *scale = BUILD(b, "Div", BUILD(b, asymmetric ? "Add" : "Max", above, below), steps);
    scale = BUILD(b, "Max", scale, build_scalar(w, 1e-32f));
    const char *whole = BUILD(b, "Round", BUILD(b, "Div", rows, scale));
    if (asymmetric)
        whole = BUILD(b, "Min", whole,
                      BUILD(b, "Sub", steps, BUILD(b, "Round", BUILD(b, "Div", below, scale))));
    const char *name =
        reshaped(w, BUILD(b, "Mul", whole, scale), shape_permuted(&t->shape, kept.axes));
    annotate(w, json_pack("{ss s[o] si si}", "op", type, "inputs", json_text(in), "dynamic",
                          n->dynamic, "run", n->run));
    return (written){name, kept};
}
