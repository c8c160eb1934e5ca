/* ONNX's LSTM, GRU and RNN. Each direction becomes one layer. */
#include "graph/recurrent/recurrent.h"

#include "formats/onnx/reader.h"

enum { X, WEIGHTS, LOOP, BIAS, LENGTHS, FIRST_HIDDEN, FIRST_CELL, PEEPHOLES };

typedef struct {
    onnx_reader *r;
    recurrence is;
    int32_t gates, units, steps, directions, direction;
    bool batch_first;
} reading;

static int32_t source_row(const reading *s, int32_t row) {
    return onnx_gate(s->is.cell, row / s->units) * s->units + row % s->units;
}

static tempr_status stored_input(const reading *s, size_t position, size_t each,
                                 const constant **c) {
    TRY(onnx_constant(s->r, input_name(s->r->at, position), c));
    if (*c ? (*c)->type == TEMPR_FLOAT32 && shape_count(&(*c)->shape) == s->directions * each
           : position > LOOP)
        return TEMPR_OK;
    return FAIL(s->r->ctx, TEMPR_BAD_MODEL, "input %zu does not suit %d units", position, s->units);
}

static tempr_status add_weights(const reading *s, size_t position, int32_t depth, int *value) {
    onnx_reader *r = s->r;
    const int32_t rows = s->gates * s->units;
    const constant *c;
    TRY(stored_input(s, position, (size_t)rows * depth, &c));
    const bool stays_int8 = has_int8_weights(c, 1) && c->shape.dims[1] == rows;
    const constant *source = stays_int8 ? c->stored : c;
    const size_t size = type_size(source->type);
    TRY(graph_add_constant(r->ctx, r->graph, (shape){2, {depth, rows}},
                           stays_int8 ? (number_format){TEMPR_INT8, 1} : FLOAT_FORMAT, NULL,
                           value));
    tensor *t = &r->graph->tensors[*value];
    if (stays_int8)
        NEW(r->graph->memory, t->scales, rows);
    for (int32_t row = 0; row < rows; row++) {
        const size_t first = ((size_t)s->direction * rows + source_row(s, row)) * depth;
        for (size_t k = 0; k < (size_t)depth; k++)
            memcpy((char *)t->data + (k * rows + row) * size,
                   (const char *)source->data + (first + k) * size, size);
        if (stays_int8)
            t->scales[row] = scale_at(c, (size_t)source_row(s, row));
    }
    return graph_check_finite(r->ctx, t);
}

/* ONNX has a bias for each of the two products. Only the usual GRU must keep them apart. */
static tempr_status add_bias(const reading *s, int *value) {
    onnx_reader *r = s->r;
    const int32_t units = s->units, rows = s->gates * units;
    const constant *given, *peepholes;
    TRY(stored_input(s, BIAS, 2 * (size_t)rows, &given));
    TRY(stored_input(s, PEEPHOLES, 3 * (size_t)units, &peepholes));
    if (peepholes && s->is.cell != TRT_LSTM)
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "only an LSTM has peepholes");
    const shape of = {1, {rows + units * (peepholes ? 3 : s->is.cell == TRT_GRU)}};
    TRY(graph_add_constant(r->ctx, r->graph, of,
                           r->in_int8 ? (number_format){TEMPR_INT32} : FLOAT_FORMAT, NULL, value));
    const tensor *t = &r->graph->tensors[*value];
    float *bias = t->data;
    if (r->in_int8 && !(given && given->stored && given->stored->type == TEMPR_INT32))
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "its bias is not int32");
    for (int32_t row = 0; given && row < rows; row++) {
        const size_t at = (size_t)s->direction * 2 * rows + source_row(s, row);
        if (r->in_int8) {
            ((int32_t *)t->data)[row] = ((const int32_t *)given->stored->data)[at];
            continue;
        }
        bias[row] = ((const float *)given->data)[at];
        bias[row + (s->is.cell == TRT_GRU && row >= 2 * units ? units : 0)] +=
            ((const float *)given->data)[at + rows];
    }
    for (int32_t i = 0; peepholes && i < 3 * units; i++)
        bias[rows + i] =
            ((const float *)peepholes
                 ->data)[(s->direction * 3 + onnx_peephole(i / units)) * units + i % units];
    return graph_check_finite(r->ctx, t);
}

static tempr_status read_start(const reading *s, size_t position, int *value) {
    onnx_reader *r = s->r;
    const int batch_axis = !s->batch_first;
    onnx_value in;
    shape of;
    *value = -1;
    if (!*input_name(r->at, position))
        return TEMPR_OK;
    TRY(onnx_find(r, input_name(r->at, position), &in));
    if (full_shape_of(r, &in).rank != 3)
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "its first state does not have 3 axes");
    if (in.constant) {
        TRY(constant_sample(r, &in.constant, full_shape_of(r, &in), batch_axis, &of));
        TRY(add_onnx_constant(r, in.constant, of, SAME_LAYOUT.axes, value));
    } else {
        TRY(dequantize_now(r, &in));
        TRY(put_batch_at(r, &in, batch_axis));
        TRY(arrange(r, &in, SAME_LAYOUT));
        *value = in.tensor;
    }
    return compose_slice((composer){r->ctx, r->graph, value}, 0,
                         (slice){s->direction, s->direction + 1, 1});
}

/* Gates must be sigmoids, and the rest all tanh or all ReLU. */
static tempr_status read_activations(reading *s) {
    const Onnx__Attribute *listed = attribute(s->r->at, "activations");
    const size_t each = s->is.cell == TRT_LSTM ? 3 : s->is.cell == TRT_RNN ? 1 : 2;
    const size_t first = s->direction * each;
    if (!listed)
        return TEMPR_OK;
    bool known = listed->n_strings >= first + each;
    s->is.relu = known && text_is(listed->strings[first + each - 1], "Relu");
    for (size_t i = 0; known && i < each; i++)
        known = text_is(listed->strings[first + i], i == 0 && each > 1 ? "Sigmoid"
                                                    : s->is.relu       ? "Relu"
                                                                       : "Tanh");
    return known ? TEMPR_OK
                 : FAIL(s->r->ctx, TEMPR_UNSUPPORTED,
                        "its activations are not sigmoid with tanh, or sigmoid with ReLU");
}

/* Gives the sequence as [step][1][unit], and the last hidden state and cell as [1][unit]. */
static tempr_status add_direction(reading *s, int data, int results[3]) {
    onnx_reader *r = s->r;
    const bool reversed = s->direction || text_attribute_is(r->at, "direction", "reverse");
    const slice order = reversed ? (slice){-1, -2 * MAX_ELEMENTS, -1} : (slice){0, s->steps, 1};
    const composer c = {r->ctx, r->graph, &data};
    recurrent_state state;
    TRY(read_activations(s));
    node n = {.recurrence = s->is};
    TRY(add_weights(s, WEIGHTS, composed(c).shape.dims[1], &n.inputs[RECURRENT_WEIGHTS]));
    TRY(add_weights(s, LOOP, s->units, &n.inputs[RECURRENT_LOOP]));
    TRY(add_bias(s, &n.inputs[RECURRENT_BIAS]));
    TRY(read_start(s, FIRST_HIDDEN, &state.hidden));
    TRY(read_start(s, FIRST_CELL, &state.cell));
    TRY(compose_slice(c, 0, order));
    TRY(compose_recurrent(c, n, r->format, &state));
    TRY(compose_slice(c, 0, order));
    TRY(graph_reshape(r->ctx, r->graph, &data, (shape){3, {s->steps, 1, s->units}}));
    results[0] = data, results[1] = state.hidden, results[2] = state.cell;
    return TEMPR_OK;
}

static tempr_status check_plain(const reading *s) {
    onnx_reader *r = s->r;
    const constant *lengths;
    TRY(onnx_constant(r, input_name(r->at, LENGTHS), &lengths));
    for (size_t i = 0; lengths && i < shape_count(&lengths->shape); i++)
        if (element_get(lengths->data, lengths->type, i) != s->steps)
            return FAIL(r->ctx, TEMPR_UNSUPPORTED, "its sequences stop before their end");
    if (attribute(r->at, "clip") || integer_attribute(r->at, "input_forget", 0))
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "it clips its gates, or couples two of them");
    if (s->units < 1 || s->units > MAX_ELEMENTS / 8 || r->at->n_output > 2u + (s->gates == 4) ||
        s->is.dynamic < TRT_UNROUNDED || s->is.dynamic > TRT_ASYMMETRIC)
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "its size or its number of outputs is out of range");
    return TEMPR_OK;
}

/* Only tempr writes a cell's scale, for an int8 layer between DequantizeLinear and QuantizeLinear.
 */
static tempr_status read_integer_form(onnx_reader *r) {
    const Onnx__Node *next = only_reader(r, r->at->output[0]);
    r->in_int8 = attribute(r->at, "cell_scale") && is_op(next, "QuantizeLinear") &&
                 r->at->n_output == 1 && r->at->n_input == LENGTHS;
    return r->in_int8 ? read_quantized_format(r, next, false, &r->format) : TEMPR_OK;
}

tempr_status import_recurrent(onnx_reader *r) {
    const Onnx__Node *n = r->at;
    reading s = {r,
                 {.cell = is_op(n, "LSTM")                                 ? TRT_LSTM
                          : is_op(n, "RNN")                                ? TRT_RNN
                          : integer_attribute(n, "linear_before_reset", 0) ? TRT_GRU
                                                                           : TRT_GRU_RESET_FIRST,
                  .dynamic = (int32_t)integer_attribute(n, "dynamic", 0),
                  .cell_clip = float_attribute(n, "cell_clip", 0),
                  .cell_scale = float_attribute(n, "cell_scale", 0)},
                 .directions = text_attribute_is(n, "direction", "bidirectional") ? 2 : 1,
                 .batch_first = integer_attribute(n, "layout", 0) != 0};
    const constant *loop;
    onnx_value in;
    int results[2][3];
    TRY(read_integer_form(r));
    TRY(onnx_activation(r, X, &in));
    TRY(put_batch_at(r, &in, !s.batch_first));
    TRY(arrange(r, &in, SAME_LAYOUT));
    TRY(onnx_constant(r, input_name(n, LOOP), &loop));
    if (!loop || onnx_shape(r, &in).rank != 2)
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "it lacks weights, or its input does not have 3 axes");
    s.gates = gate_count(s.is.cell), s.units = shape_last(&loop->shape);
    s.steps = onnx_shape(r, &in).dims[0];
    TRY(check_plain(&s));
    for (; s.direction < s.directions; s.direction++)
        TRY(add_direction(&s, in.tensor, results[s.direction]));
    for (size_t i = 0; i < n->n_output; i++) {
        onnx_value out = {.layout = SAME_LAYOUT,
                          .batch_axis = s.batch_first ? 0
                                        : i           ? 1
                                                      : 2,
                          .dequantized = r->in_int8};
        TRY(compose_concat((composer){r->ctx, r->graph, &out.tensor},
                           (const int[]){results[0][i], results[s.directions - 1][i]},
                           (size_t)s.directions, i == 0));
        TRY(define_value(r, n->output[i], out));
    }
    return TEMPR_OK;
}
