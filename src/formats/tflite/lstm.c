/* UNIDIRECTIONAL_SEQUENCE_LSTM. Each sample starts from a state of zeros. */
#include "formats/tflite/reader.h"
#include "graph/recurrent/recurrent.h"

/* Positions of its inputs. Gates come in the graph's order. */
enum {
    WEIGHTS = 1,
    LOOP = 5,
    PEEPHOLES = 9,
    BIASES = 12,
    PROJECTION = 16,
    HIDDEN = 18,
    CELL,
    NORMS
};
enum { ACTIVATION, CELL_CLIP, TIME_MAJOR = 3, ASYMMETRIC };

/* Puts tensors side by side, each keeping its scale. Vectors count as one row. */
static tempr_status join(tflite_reader *r, const int *parts, int32_t count, int *joined) {
    const tensor first = r->graph->tensors[parts[0]];
    const int32_t units = shape_last(&first.shape);
    const size_t bytes = (size_t)units * type_size(first.format.type);
    shape of = first.shape;
    of.dims[of.rank - 1] *= count;
    TRY(graph_add_constant(r->ctx, r->graph, of, first.format, NULL, joined));
    tensor *all = &r->graph->tensors[*joined];
    if (is_int8(all))
        NEW(r->graph->memory, all->scales, (size_t)count * units);
    for (int32_t i = 0; i < count; i++) {
        const tensor *part = &r->graph->tensors[parts[i]];
        if (!shape_equal(&part->shape, &first.shape) || part->format.type != first.format.type ||
            part->format.zero)
            return FAIL(r->ctx, TEMPR_BAD_MODEL, "its gates differ in shape or type");
        for (size_t row = 0; row < tensor_size(part) / units; row++)
            memcpy((char *)all->data + (row * count + i) * bytes,
                   (const char *)part->data + row * bytes, bytes);
        for (int32_t j = 0; all->scales && j < units; j++)
            all->scales[i * units + j] = channel_scale(part, j);
    }
    return TEMPR_OK;
}

static tempr_status add_gates(tflite_reader *r, const tflite_call *call, size_t first,
                              int *joined) {
    const bool are_biases = first == BIASES;
    const int32_t count = are_biases && input_index(call, PEEPHOLES) >= 0 ? 7 : 4;
    int parts[7];
    for (int32_t i = 0; i < count; i++)
        TRY(tflite_weights(r, input_index(call, (i < 4 ? first : PEEPHOLES - 4) + i),
                           are_biases ? 1 : 2, (const int[]){!are_biases, 0}, &parts[i]));
    return join(r, parts, count, joined);
}

tempr_status import_fused_lstm(tflite_reader *r, tflite_call *call) {
    const int activation = small_option(call, ACTIVATION);
    const composer c = tflite_composer(r, call);
    const int32_t *dims = call->input.dims;
    node *n = &call->node;
    file_tensor hidden;
    if (input_index(call, WEIGHTS) < 0 || input_index(call, PROJECTION) >= 0 ||
        input_index(call, NORMS + 1) >= 0 || (activation != FUSED_TANH && activation != FUSED_RELU))
        return FAIL(r->ctx, TEMPR_UNSUPPORTED,
                    "it has coupled gates, a projection, layer norm, or an activation other than "
                    "tanh and ReLU");
    const int time_axis = !small_option(call, TIME_MAJOR);
    if (call->input.rank != 3 || dims[!time_axis] != r->batch)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "its input is not one sequence for each sample");
    TRY(graph_reshape(r->ctx, r->graph, c.value, (shape){2, {dims[time_axis], dims[2]}}));
    TRY(add_gates(r, call, WEIGHTS, &n->inputs[RECURRENT_WEIGHTS]));
    TRY(add_gates(r, call, BIASES, &n->inputs[RECURRENT_BIAS]));
    TRY(add_gates(r, call, LOOP, &n->inputs[RECURRENT_LOOP]));
    TRY(tflite_describe(r, input_index(call, HIDDEN), &hidden));
    const flat_table cell =
        flat_child(flat_table_at(r->tensors, (size_t)input_index(call, CELL)), TENSOR_QUANTIZATION);
    const bool integer = hidden.format.type == TEMPR_INT8;
    n->recurrence = (recurrence){
        TRT_LSTM, .relu = activation == FUSED_RELU,
        .cell_clip = flat_float(call->options, CELL_CLIP),
        .cell_scale = integer ? flat_float_at(flat_vector_of(cell, QUANTIZATION_SCALES, 4), 0) : 0};
    if (!integer && is_int8(input_of(r->graph, n, RECURRENT_LOOP)))
        n->recurrence.dynamic = small_option(call, ASYMMETRIC) ? TRT_ASYMMETRIC : TRT_SYMMETRIC;
    TRY(compose_dynamic_round(c, n->recurrence.dynamic, dims[2]));
    return compose_recurrent(c, *n, hidden.format, &(recurrent_state){-1, -1});
}
