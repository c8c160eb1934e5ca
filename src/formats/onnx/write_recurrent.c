#include "formats/onnx/writer.h"
#include "graph/recurrent/recurrent.h"

static size_t onnx_row(const node *n, size_t units, size_t row) {
    return onnx_gate(n->recurrence.cell, (int32_t)(row / units)) * units + row % units;
}

/* From [input][gate, unit] to [1][gate, unit][input], in ONNX's order of gates. */
static const char *gate_matrix(writer *w, const node *n, int position, size_t units) {
    tensor moved = *input_of(w->graph, n, position);
    const tensor *t = input_of(w->graph, n, position);
    const size_t depth = (size_t)t->shape.dims[0], rows = (size_t)t->shape.dims[1];
    const size_t size = type_size(t->format.type);
    char *data = arena_alloc(w->b.memory, rows * depth, size);
    moved.scales = arena_alloc(w->b.memory, rows, sizeof(float));
    w->b.failed |= !data || !moved.scales;
    for (size_t row = 0; !w->b.failed && row < rows; row++) {
        const size_t to = onnx_row(n, units, row);
        for (size_t k = 0; k < depth; k++)
            memcpy(data + (to * depth + k) * size, (const char *)t->data + (k * rows + row) * size,
                   size);
        moved.scales[to] = channel_scale(t, (int32_t)row);
    }
    const shape of = {3, {1, t->shape.dims[1], t->shape.dims[0]}};
    return real_parameter(w, &moved, build_constant(&w->b, of, t->format.type, data),
                          t->format.type, 1, 1);
}

/* The input's biases and then the loop's, which are zero except for a GRU's candidate. */
static const char *both_biases(writer *w, const node *n, size_t units) {
    const tensor *bias = input_of(w->graph, n, RECURRENT_BIAS);
    const size_t rows = gate_count(n->recurrence.cell) * units;
    tensor scaled = {{2, {1, 2 * (int32_t)rows}}};
    int32_t *words = arena_alloc(w->b.memory, 2 * rows, sizeof *words);
    scaled.scales = arena_alloc(w->b.memory, 2 * rows, sizeof(float));
    w->b.failed |= !words || !scaled.scales;
    for (size_t row = 0; !w->b.failed && row < rows; row++) {
        const size_t to = onnx_row(n, units, row);
        memcpy(&words[to], (const int32_t *)bias->data + row, sizeof *words);
        if (n->recurrence.cell == TRT_GRU && row >= 2 * units)
            memcpy(&words[rows + to], (const float *)bias->data + row + units, sizeof *words);
        scaled.scales[to] = scaled.scales[rows + to] =
            channel_scale(input_of(w->graph, n, RECURRENT_WEIGHTS), (int32_t)row);
    }
    return real_parameter(w, &scaled, build_constant(&w->b, scaled.shape, bias->format.type, words),
                          bias->format.type, input_of(w->graph, n, 0)->format.scale, 1);
}

static const char *peepholes(writer *w, const tensor *bias, size_t units) {
    float *values = arena_alloc(w->b.memory, 3 * units, sizeof *values);
    for (int32_t gate = 0; values && gate < 3; gate++)
        memcpy(values + onnx_peephole(gate) * units, (const float *)bias->data + (4 + gate) * units,
               units * sizeof *values);
    return build_constant(&w->b, (shape){2, {1, 3 * (int32_t)units}}, TEMPR_FLOAT32, values);
}

static const char *swap_first_axes(writer *w, const char *name) {
    name = BUILD(&w->b, "Transpose", name);
    build_list_attribute(&w->b, "perm", (const int64_t[]){1, 0, 2}, 3);
    return name;
}

/* An operand of `rows` rows, with its batch axis second. */
static const char *time_first(writer *w, const node *n, int position, int32_t rows) {
    const tensor *t = input_of(w->graph, n, position);
    const shape of = {3, {1, rows, (int32_t)tensor_size(t) / rows}};
    const char *name =
        t->data ? build_constant(&w->b, of, t->format.type, t->data)
                : rearranged(w, w->values[n->inputs[position]], t->shape.rank, SAME_LAYOUT);
    if (!t->data && position == RECURRENT_START)
        name = reshaped(w, name, shape_without_axis(&of, 0));
    return as_real(w, swap_first_axes(w, name), t->format);
}

static void write_attributes(writer *w, const node *n, int32_t units) {
    const recurrence *is = &n->recurrence;
    const int count = is->cell == TRT_LSTM ? 3 : is->cell == TRT_RNN ? 1 : 2;
    build_integer_attribute(&w->b, "hidden_size", units);
    if (is->cell == TRT_GRU)
        build_integer_attribute(&w->b, "linear_before_reset", 1);
    if (is->relu)
        build_texts_attribute(&w->b, "activations",
                              (const char *[]){"Sigmoid", "Relu", "Relu"} + (count == 1), count);
    annotate(w, json_pack("{sf si so*}", "cell_clip", is->cell_clip, "dynamic", is->dynamic,
                          "cell_scale",
                          is_int8(output_of(w->graph, n)) ? json_real(is->cell_scale) : NULL));
}

written write_recurrent(writer *w, const node *n) {
    const tensor *out = output_of(w->graph, n), *bias = input_of(w->graph, n, RECURRENT_BIAS);
    const int32_t cell = n->recurrence.cell, units = shape_last(&out->shape);
    const bool peeps = tensor_size(bias) == 7 * (size_t)units;
    const char *inputs[9] = {time_first(w, n, 0, input_of(w->graph, n, 0)->shape.dims[0])};
    inputs[1] = gate_matrix(w, n, RECURRENT_WEIGHTS, (size_t)units);
    inputs[2] = gate_matrix(w, n, RECURRENT_LOOP, (size_t)units);
    inputs[3] = both_biases(w, n, (size_t)units);
    if (peeps)
        inputs[4] = inputs[5] = inputs[6] = "", inputs[7] = peepholes(w, bias, (size_t)units);
    if (n->input_count > RECURRENT_START) {
        const char *start = time_first(w, n, RECURRENT_START, cell == TRT_LSTM ? 2 : 1);
        inputs[4] = "";
        for (int64_t part = 0; part <= (cell == TRT_LSTM); part++)
            inputs[5 + part] = BUILD(&w->b, "Gather", start, build_integers(&w->b, &part, 1));
    }
    const char *type = cell == TRT_LSTM ? "LSTM" : cell == TRT_RNN ? "RNN" : "GRU";
    const char *name = build_node(&w->b, type, inputs);
    write_attributes(w, n, units);
    if (n->recurrence.gives_cell) {
        name_last_output(&w->b, "");
        build_further_output(&w->b, "");
        build_further_output(&w->b, name);
    } else {
        if (is_int8(out))
            name = convert(w, "QuantizeLinear", name, out->format);
        name = BUILD(&w->b, "Squeeze", name, build_integers(&w->b, &(int64_t){1}, 1));
    }
    return (written){swap_first_axes(w, name), SAME_LAYOUT};
}
