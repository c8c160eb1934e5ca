/* From the file's tensors to the graph's. */
#include "formats/tflite/reader.h"

int64_t tflite_type(const tflite_reader *r, int64_t index) {
    return flat_integer(flat_table_at(r->tensors, (size_t)index), TENSOR_TYPE, 1, TYPE_FLOAT32);
}

static tempr_status read_format(tflite_reader *r, int64_t type, file_tensor *t) {
    t->is_unsigned = type == TYPE_UINT8;
    t->format = type == TYPE_INT8 || t->is_unsigned
                    ? whole_bytes(t->is_unsigned)
                    : (number_format){type == TYPE_INT32   ? TEMPR_INT32
                                      : type == TYPE_INT64 ? TEMPR_INT64
                                                           : TEMPR_FLOAT32};
    if (t->format.type == TEMPR_FLOAT32 && !is_held_as_float(type))
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "a tensor is not float32, int8 or uint8");
    const flat_vector scales = flat_vector_of(t->quantization, QUANTIZATION_SCALES, 4);
    const flat_vector zeros = flat_vector_of(t->quantization, QUANTIZATION_ZEROS, 8);
    int64_t zero = 0;
    if (t->format.type != TEMPR_INT8 || scales.count == 0)
        return TEMPR_OK;
    for (size_t i = 0; i < zeros.count && zero == 0; i++)
        zero = flat_integer_at(zeros, i);
    t->format.scale = scales.count == 1 ? flat_float_at(scales, 0) : 1;
    t->format.zero += (int32_t)CLAMP(zero, INT16_MIN, INT16_MAX);
    return TEMPR_OK;
}

tempr_status tflite_describe(tflite_reader *r, int64_t index, file_tensor *t) {
    const flat_table table = flat_table_at(r->tensors, (size_t)index);
    const flat_vector dims = flat_vector_of(table, TENSOR_SHAPE, 4);
    if (r->file->bytes.damaged)
        return TEMPR_BAD_MODEL;
    if (dims.count > MAX_RANK + 1)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "a tensor has %zu axes", dims.count);
    const tensor_slot *slot = &r->slots[index];
    *t = (file_tensor){slot->has_dims ? slot->rank : (int)dims.count,
                       .quantization = flat_child(table, TENSOR_QUANTIZATION)};
    for (int i = 0; i < t->rank; i++) {
        const int64_t length = slot->has_dims ? slot->dims[i] : flat_integer_at(dims, (size_t)i);
        t->dims[i] = (int32_t)CLAMP(length, -1, MAX_ELEMENTS + 1);
    }
    TRY(read_format(r, tflite_type(r, index), t));
    return tflite_unpack(r, index, t);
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
        return FAIL(r->ctx, TEMPR_UNSUPPORTED,
                    "it mixes the samples of a batch; export with a batch of one");
    return trailing_axes(r, t, batched, sample);
}

tempr_status tflite_whole_shape(tflite_reader *r, const file_tensor *t, shape *whole) {
    return trailing_axes(r, t, 0, whole);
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
    if ((*value = r->slots[index].value) >= 0)
        return r->graph->tensors[*value].data
                   ? graph_copy_constant(r->ctx, r->graph, r->graph->tensors[*value], value)
                   : TEMPR_OK;
    if (t.data.count == 0 && tflite_type(r, index) == TYPE_BOOL)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED,
                    "it reads a comparison of integers that depend on the data, or that are too "
                    "many to fold");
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
    if (t.format.type != TEMPR_INT8 || scales.count <= 1)
        return TEMPR_OK;
    if (flat_integer(t.quantization, QUANTIZATION_AXIS, 4, 0) != order[rank - 1] ||
        scales.count != (size_t)of.dims[order[rank - 1]])
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "its weight scales do not follow output channels");
    ALLOCATE(r->graph->tensors[*value].scales,
             arena_copy(r->graph->memory, flat_data(scales), scales.count * sizeof(float)));
    return TEMPR_OK;
}

tempr_status tflite_integers(tflite_reader *r, int64_t index, integers *list) {
    file_tensor t;
    TRY(tflite_describe(r, index, &t));
    const size_t size = type_size(t.format.type);
    const flat_vector items = {t.data.buffer, 0, t.data.count / size, size};
    *list = (integers){.count = items.count};
    if (items.count == 0 || items.count > MOST_INTEGERS ||
        (t.format.type != TEMPR_INT32 && t.format.type != TEMPR_INT64))
        return FAIL(r->ctx, TEMPR_UNSUPPORTED,
                    "its list of axes or sizes is malformed, or is computed from the data");
    for (size_t i = 0; i < items.count; i++) {
        const int64_t item = flat_integer_at(items, i);
        list->items[i] = (int32_t)CLAMP(item, -2 * MAX_ELEMENTS, 2 * MAX_ELEMENTS);
    }
    return TEMPR_OK;
}
