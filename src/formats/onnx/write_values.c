/* Names, constants and layouts of the values that nodes read. */
#include "formats/onnx/writer.h"

const char *build_scalar(writer *w, float value) {
    return build_constant(&w->b, (shape){0}, TEMPR_FLOAT32, &value);
}

const char *convert(writer *w, const char *type, const char *name, number_format format) {
    const char *scale = build_scalar(w, format.scale);
    return BUILD(&w->b, type, name, scale,
                 build_constant(&w->b, (shape){0}, TEMPR_INT8, &(int8_t){(int8_t)format.zero}));
}

const char *as_real(writer *w, const char *name, number_format format) {
    return format.type == TEMPR_INT8 ? convert(w, "DequantizeLinear", name, format) : name;
}

const char *rearranged(writer *w, written value, int rank, layout wanted) {
    const layout place = layout_inverse(value.layout.axes, rank);
    int64_t order[MAX_RANK + 1] = {0};
    bool moves = false;
    for (int i = 0; i < rank; i++)
        moves |= (order[i + 1] = place.axes[wanted.axes[i]] + 1) != i + 1;
    if (!moves)
        return value.name;
    const char *name = BUILD(&w->b, "Transpose", value.name);
    build_list_attribute(&w->b, "perm", order, rank + 1);
    return name;
}

const char *reshaped(writer *w, const char *name, shape target) {
    int64_t dims[MAX_RANK + 1] = {-1};
    for (int i = 0; i < target.rank; i++)
        dims[i + 1] = target.dims[i];
    return BUILD(&w->b, "Reshape", name, build_integers(&w->b, dims, target.rank + 1));
}

const char *permuted_constant(writer *w, const tensor *t, shape of, const int *order,
                              shape result) {
    void *moved = arena_alloc(w->b.memory, tensor_bytes(t), 1);
    if (moved)
        permute_array(moved, t->data, &of, order, type_size(t->format.type));
    return build_constant(&w->b, result, t->format.type, moved);
}

const char *operand(writer *w, const node *n, int position, int rank, layout wanted) {
    const tensor *t = input_of(w->graph, n, position);
    const shape extended = shape_extended(&t->shape, rank);
    written value = w->values[n->inputs[position]];
    if (t->data) {
        shape result = shape_permuted(&extended, wanted.axes);
        if (n->op == &op_concat && rank < MAX_RANK)
            result = shape_extended(&result, rank + 1);
        return as_real(w, permuted_constant(w, t, extended, wanted.axes, result), t->format);
    }
    if (t->shape.rank < rank)
        value = (written){reshaped(w, rearranged(w, value, t->shape.rank, SAME_LAYOUT), extended),
                          SAME_LAYOUT};
    return as_real(w, rearranged(w, value, rank, wanted), t->format);
}

const char *first_operand(writer *w, const node *n, layout wanted) {
    return operand(w, n, 0, input_of(w->graph, n, 0)->shape.rank, wanted);
}

const char *real_parameter(writer *w, const tensor *weights, const char *name, tempr_type type,
                           float factor, int axis) {
    if (type == TEMPR_FLOAT32)
        return name;
    const int32_t count = weights->scales ? shape_last(&weights->shape) : 1;
    const shape of = {weights->scales != NULL, {count}};
    float *scales = arena_alloc(w->b.memory, (size_t)count, sizeof(float));
    for (int32_t c = 0; scales && c < count; c++)
        scales[c] = factor * channel_scale(weights, c);
    const char *scale = build_constant(&w->b, of, TEMPR_FLOAT32, scales);
    int8_t *zeros = arena_alloc(w->b.memory, (size_t)count, 4);
    if (zeros && type == TEMPR_INT8)
        *zeros = (int8_t)weights->format.zero;
    const char *zero = build_constant(&w->b, of, type, zeros);
    name = BUILD(&w->b, "DequantizeLinear", name, scale, zero);
    if (weights->scales)
        build_integer_attribute(&w->b, "axis", axis);
    return name;
}

void annotate(writer *w, json_t *note) {
    build_note(&w->b, ONNX_NOTES_KEY, arena_adopt(w->b.memory, json_dumps(note, JSON_COMPACT)));
    json_decref(note);
}
