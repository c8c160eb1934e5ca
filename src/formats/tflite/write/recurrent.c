/* Recurrent layers. A float one is unrolled: TFLite's own LSTM keeps its state from one run to the
 * next, and it has no GRU. The int8 LSTM has no other form. */
#include "graph/recurrent/recurrent.h"

#include "formats/tflite/write/writer.h"

enum {
    LSTM_WEIGHTS = 1,
    LSTM_LOOP = 5,
    LSTM_BIASES = 12,
    LSTM_HIDDEN = 18,
    LSTM_CELL,
    LSTM_INPUTS = 24
};

typedef struct {
    tflite_writer *w;
    const node *n;
    int32_t units;
    file_value loop[4], loop_bias[4], peepholes[3];
    file_value from_input[4]; /* each gate's sums over the input, with its bias, for all steps */
    bool peeps;
} unrolling;

static file_value put_bias_row(tflite_writer *w, const node *n, int32_t row, int32_t units,
                               float scale) {
    const tensor *bias = input_of(w->graph, n, RECURRENT_BIAS);
    return put_tensor(w, (file_value){0, {1, {units}}, {bias->format.type, scale}, true},
                      (tensor_extras){(const int32_t *)bias->data + row * units});
}

static file_value write_integer_lstm(tflite_writer *w, const node *n) {
    const file_value x = put_operand(w, n, RECURRENT_DATA);
    file_value result = result_of(w, n);
    const int32_t units = shape_last(&result.shape);
    const shape row = {1, {units}};
    int inputs[LSTM_INPUTS], intermediates[5];
    memset(inputs, -1, sizeof inputs);
    inputs[0] = x.index;
    for (int32_t gate = 0; gate < 4; gate++) {
        const file_value weights =
            put_matrix(w, input_of(w->graph, n, RECURRENT_WEIGHTS), gate * units, units);
        inputs[LSTM_WEIGHTS + gate] = weights.index;
        inputs[LSTM_LOOP + gate] =
            put_matrix(w, input_of(w->graph, n, RECURRENT_LOOP), gate * units, units).index;
        inputs[LSTM_BIASES + gate] =
            put_bias_row(w, n, gate, units, x.format.scale * weights.format.scale).index;
    }
    inputs[LSTM_HIDDEN] =
        put_tensor(w, (file_value){0, row, result.format}, (tensor_extras){.is_variable = true})
            .index;
    inputs[LSTM_CELL] = put_tensor(w, (file_value){0, row, {TEMPR_INT16, n->recurrence.cell_scale}},
                                   (tensor_extras){.type = TYPE_INT16, true})
                            .index;
    /* LiteRT wants these five, and takes the hidden state's format from the last. */
    for (size_t i = 0; i < COUNT_OF(intermediates); i++)
        intermediates[i] =
            put_tensor(w, (file_value){0, {1, {0}}, i == 4 ? result.format : FLOAT_FORMAT, true},
                       (tensor_extras){0})
                .index;
    const float clip = n->recurrence.cell_clip == FLT_MAX ? 0 : n->recurrence.cell_clip;
    const flat_ref listed =
        build_vector(&w->b, intermediates, COUNT_OF(intermediates), sizeof(int));
    result = put_tensor(w, result, (tensor_extras){0});
    put_operator(w,
                 OPERATOR("UNIDIRECTIONAL_SEQUENCE_LSTM", LSTM_OPTIONS,
                          {{flat_number(FUSED_TANH), flat_real(clip)}}, 1, listed),
                 true, inputs, LSTM_INPUTS, result.index);
    return result;
}

static file_value from_loop(const unrolling *u, int32_t gate, file_value hidden) {
    return put_dense(u->w, hidden, u->loop[gate], u->loop_bias[gate], hidden, FUSED_NONE,
                     u->n->recurrence.dynamic);
}

static file_value from_input(const unrolling *u, int32_t gate, int32_t step) {
    return put_slice(u->w, u->from_input[gate], 0, step, 1);
}

static file_value gate_sum(const unrolling *u, int32_t gate, int32_t step, file_value hidden) {
    const file_value x = from_input(u, gate, step);
    return put_binary(u->w, "ADD", x, from_loop(u, gate, hidden));
}

static file_value activate(const unrolling *u, file_value x) {
    return put_unary(u->w, u->n->recurrence.relu ? "RELU" : "TANH", x);
}

static file_value lstm_gate(const unrolling *u, int32_t gate, int32_t step, file_value hidden,
                            file_value cell) {
    file_value sum = gate_sum(u, gate, step, hidden);
    if (u->peeps)
        sum =
            put_binary(u->w, "ADD", sum, put_binary(u->w, "MUL", cell, u->peepholes[MIN(gate, 2)]));
    return put_unary(u->w, "LOGISTIC", sum);
}

static file_value lstm_step(const unrolling *u, int32_t step, file_value hidden, file_value *cell) {
    tflite_writer *w = u->w;
    const float clip = u->n->recurrence.cell_clip;
    const file_value candidate = activate(u, gate_sum(u, 2, step, hidden));
    const file_value added = put_binary(w, "MUL", lstm_gate(u, 0, step, hidden, *cell), candidate);
    const file_value kept = put_binary(w, "MUL", lstm_gate(u, 1, step, hidden, *cell), *cell);
    *cell = put_clamp(w, put_binary(w, "ADD", kept, added), (bounds){-clip, clip});
    const file_value shown = activate(u, *cell);
    return put_binary(w, "MUL", lstm_gate(u, 3, step, hidden, *cell), shown);
}

static file_value gru_step(const unrolling *u, int32_t step, file_value hidden) {
    tflite_writer *w = u->w;
    const file_value keep = put_unary(w, "LOGISTIC", gate_sum(u, 0, step, hidden));
    const file_value reset = put_unary(w, "LOGISTIC", gate_sum(u, 1, step, hidden));
    const file_value loop = u->n->recurrence.cell == TRT_GRU_RESET_FIRST
                                ? from_loop(u, 2, put_binary(w, "MUL", reset, hidden))
                                : put_binary(w, "MUL", reset, from_loop(u, 2, hidden));
    const file_value candidate = activate(u, put_binary(w, "ADD", from_input(u, 2, step), loop));
    return put_binary(w, "ADD", candidate,
                      put_binary(w, "MUL", keep, put_binary(w, "SUB", hidden, candidate)));
}

static void prepare_gates(unrolling *u, const float *zeros) {
    tflite_writer *w = u->w;
    const node *n = u->n;
    const file_value x = put_operand(w, n, RECURRENT_DATA),
                     sums = {0, {2, {x.shape.dims[0], u->units}}};
    const file_value no_bias =
        put_tensor(w, (file_value){0, {1, {u->units}}, .is_whole = true}, (tensor_extras){zeros});
    for (int32_t gate = 0; gate < gate_count(n->recurrence.cell); gate++) {
        const file_value weights =
            put_matrix(w, input_of(w->graph, n, RECURRENT_WEIGHTS), gate * u->units, u->units);
        u->from_input[gate] = put_dense(w, x, weights, put_bias_row(w, n, gate, u->units, 0), sums,
                                        FUSED_NONE, n->recurrence.dynamic);
        u->loop[gate] =
            put_matrix(w, input_of(w->graph, n, RECURRENT_LOOP), gate * u->units, u->units);
        u->loop_bias[gate] = n->recurrence.cell == TRT_GRU && gate == 2
                                 ? put_bias_row(w, n, 3, u->units, 0)
                                 : no_bias;
    }
    u->peeps = tensor_size(input_of(w->graph, n, RECURRENT_BIAS)) == 7 * (size_t)u->units;
    for (int32_t i = 0; u->peeps && i < 3; i++)
        u->peepholes[i] = put_bias_row(w, n, 4 + i, u->units, 0);
}

file_value translate_recurrent(tflite_writer *w, const node *n) {
    if (is_int8(output_of(w->graph, n)))
        return write_integer_lstm(w, n);
    const int32_t steps = input_of(w->graph, n, RECURRENT_DATA)->shape.dims[0],
                  kind = n->recurrence.cell;
    unrolling u = {w, n, shape_last(&output_of(w->graph, n)->shape)};
    const float *zeros = arena_alloc(w->b.memory, (size_t)u.units, sizeof *zeros);
    file_value *rows = arena_alloc(w->b.memory, (size_t)steps, sizeof *rows), hidden, cell;
    w->b.failed |= !zeros || !rows;
    if (w->b.failed)
        return result_of(w, n);
    prepare_gates(&u, zeros);
    if (n->input_count > RECURRENT_START) {
        const file_value start = put_reshape(w, put_operand(w, n, RECURRENT_START),
                                             (shape){2, {1 + (kind == TRT_LSTM), u.units}});
        hidden = put_slice(w, start, 0, 0, 1);
        cell = put_slice(w, start, 0, kind == TRT_LSTM, 1);
    } else {
        hidden = cell = put_constant(w, (shape){2, {1, u.units}}, FLOAT_FORMAT, zeros);
    }
    for (int32_t step = 0; step < steps; step++)
        rows[step] = hidden = kind == TRT_LSTM  ? lstm_step(&u, step, hidden, &cell)
                              : kind == TRT_RNN ? activate(&u, gate_sum(&u, 0, step, hidden))
                                                : gru_step(&u, step, hidden);
    return n->recurrence.gives_cell ? cell : put_concat(w, rows, (size_t)steps, 0);
}
