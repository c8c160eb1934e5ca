/* From the file's tensors to the graph's. */
#include "formats/tflite/reader.h"

static tempr_status read_format(tflite_reader *r, flat_table table, file_tensor *t) {
    const int64_t type = flat_integer(table, TENSOR_TYPE, 1, TYPE_FLOAT32);
    t->quantization = flat_child(table, TENSOR_QUANTIZATION);
    t->format = (number_format){type == TYPE_INT8    ? TEMPR_INT8
                                : type == TYPE_INT32 ? TEMPR_INT32
                                : type == TYPE_INT64 ? TEMPR_INT64
                                                     : TEMPR_FLOAT32};
    if (t->format.type == TEMPR_FLOAT32 && type != TYPE_FLOAT32)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "a tensor is neither float32 nor int8");
    if (type != TYPE_INT8)
        return TEMPR_OK;
    const flat_vector scales = flat_vector_of(t->quantization, QUANTIZATION_SCALES, 4);
    const flat_vector zeros = flat_vector_of(t->quantization, QUANTIZATION_ZEROS, 8);
    if (scales.count == 0)
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "an int8 tensor has no scale");
    t->format.scale = scales.count == 1 ? flat_float_at(scales, 0) : 1;
    for (size_t i = 0; i < zeros.count && t->format.zero == 0; i++) {
        const int64_t zero = flat_integer_at(zeros, i);
        t->format.zero = (int32_t)CLAMP(zero, INT32_MIN, INT32_MAX);
    }
    return TEMPR_OK;
}

tempr_status tflite_describe(tflite_reader *r, int64_t index, file_tensor *t) {
    const flat_table table = flat_table_at(r->tensors, (size_t)index);
    const flat_vector dims = flat_vector_of(table, TENSOR_SHAPE, 4);
    const size_t buffer = (uint32_t)flat_integer(table, TENSOR_BUFFER, 4, 0);
    if (r->file.damaged)
        return TEMPR_BAD_MODEL;
    if (dims.count > MAX_RANK + 1)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "a tensor has %zu axes", dims.count);
    if (flat_child(table, TENSOR_SPARSITY).at)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "a tensor is stored in sparse form");
    *t = (file_tensor){.rank = (int)dims.count};
    for (size_t i = 0; i < dims.count; i++) {
        const int64_t length = flat_integer_at(dims, i);
        t->dims[i] = (int32_t)CLAMP(length, -1, MAX_ELEMENTS + 1);
    }
    if (buffer)
        t->data = flat_vector_of(flat_table_at(r->buffers, buffer), 0, 1);
    if (r->widened[index].bytes.size)
        t->data = (flat_vector){&r->widened[index], 0, r->widened[index].bytes.size, 1};
    return read_format(r, table, t);
}

tempr_status tflite_widen(tflite_reader *r, int64_t from, int64_t to) {
    const size_t buffer =
        (uint32_t)flat_integer(flat_table_at(r->tensors, (size_t)from), TENSOR_BUFFER, 4, 0);
    flat_vector halves = flat_vector_of(flat_table_at(r->buffers, buffer), 0, 1);
    file_tensor t;
    float *values;
    TRY(tflite_describe(r, to, &t));
    halves = (flat_vector){halves.buffer, halves.at, halves.count / 2, 2};
    NEW(&r->ctx->scratch, values, halves.count);
    for (size_t i = 0; i < halves.count; i++)
        values[i] = float_from_half((uint16_t)flat_integer_at(halves, i));
    r->widened[to].bytes = (byte_span){(const uint8_t *)values, halves.count * sizeof(float)};
    return TEMPR_OK;
}

static tempr_status trailing_axes(tflite_reader *r, const file_tensor *t, int skipped, shape *of) {
    if (t->rank - skipped > MAX_RANK)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "a tensor has over %d axes in a sample", MAX_RANK);
    *of = (shape){.rank = t->rank - skipped};
    memcpy(of->dims, t->dims + skipped, (size_t)of->rank * sizeof *t->dims);
    if (!shape_is_valid(of))
        return FAIL(r->ctx, TEMPR_BAD_MODEL,
                    "a tensor of shape %s is empty or has over %d elements", shape_text(of).text,
                    MAX_ELEMENTS);
    return TEMPR_OK;
}

tempr_status tflite_sample_shape(tflite_reader *r, const file_tensor *t, shape *sample) {
    const bool batched = t->rank > 0 && t->dims[0] == r->batch;
    if (!batched && r->batch != 1)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "it mixes the samples of a batch");
    return trailing_axes(r, t, batched, sample);
}

static tempr_status constant_shape(tflite_reader *r, const file_tensor *t, int skipped, shape *of) {
    TRY(trailing_axes(r, t, skipped, of));
    if (t->data.count == 0)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "an input that should be a constant has no data");
    if (t->data.count != shape_count(of) * type_size(t->format.type))
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "a constant of shape %s has %zu bytes",
                    shape_text(of).text, t->data.count);
    return TEMPR_OK;
}

tempr_status tflite_operand(tflite_reader *r, int64_t index, int *value) {
    file_tensor t;
    shape of;
    TRY(tflite_describe(r, index, &t));
    if ((*value = r->values[index]) >= 0)
        return TEMPR_OK;
    if (t.data.count == 0)
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "it reads tensor %d, which nothing has written",
                    (int)index);
    if (flat_vector_of(t.quantization, QUANTIZATION_SCALES, 4).count > 1 &&
        t.format.type == TEMPR_INT8)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "an operand has a scale for each channel");
    TRY(constant_shape(r, &t, t.rank > 1 && t.dims[0] == 1, &of));
    return graph_add_constant(r->ctx, r->graph, of, t.format, flat_data(t.data), value);
}

tempr_status tflite_weights(tflite_reader *r, int64_t index, int rank, const int *order,
                            int *value) {
    file_tensor t;
    shape of;
    TRY(tflite_describe(r, index, &t));
    TRY(constant_shape(r, &t, 0, &of));
    if (of.rank != rank)
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "its weights have the shape %s", shape_text(&of).text);
    void *ordered;
    ALLOCATE(ordered, arena_alloc(&r->ctx->scratch, t.data.count, 1));
    permute_array(ordered, flat_data(t.data), &of, order, type_size(t.format.type));
    TRY(graph_add_constant(r->ctx, r->graph, shape_permuted(&of, order), t.format, ordered, value));

    const flat_vector scales = flat_vector_of(t.quantization, QUANTIZATION_SCALES, 4);
    if (t.format.type != TEMPR_INT8 || scales.count == 1)
        return TEMPR_OK;
    if (flat_integer(t.quantization, QUANTIZATION_AXIS, 4, 0) != order[rank - 1] ||
        scales.count != (size_t)of.dims[order[rank - 1]])
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "its weight scales do not follow output channels");
    ALLOCATE(r->graph->tensors[*value].scales,
             arena_copy(r->graph->memory, flat_data(scales), scales.count * sizeof(float)));
    return TEMPR_OK;
}

tempr_status tflite_integers(tflite_reader *r, int64_t index, int32_t *values, size_t most,
                             size_t *count) {
    file_tensor t;
    shape of;
    TRY(tflite_describe(r, index, &t));
    TRY(constant_shape(r, &t, 0, &of));
    *count = shape_count(&of);
    if (*count > most || (t.format.type != TEMPR_INT32 && t.format.type != TEMPR_INT64))
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "its list of axes or sizes is malformed");
    const flat_vector items = {t.data.buffer, t.data.at, *count, type_size(t.format.type)};
    for (size_t i = 0; i < *count; i++) {
        const int64_t item = flat_integer_at(items, i);
        values[i] = (int32_t)CLAMP(item, -2 * MAX_ELEMENTS, 2 * MAX_ELEMENTS);
    }
    return TEMPR_OK;
}
