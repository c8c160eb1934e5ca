/* Folds the arithmetic that the converter does on shapes, and on the counters of loops. */
#include "formats/tflite/reader.h"

static int32_t bounded(int64_t value) {
    return (int32_t)CLAMP(value, -2 * MAX_ELEMENTS, 2 * MAX_ELEMENTS);
}

tempr_status tflite_set_integers(tflite_reader *r, int64_t index, const integers *list) {
    file_tensor t;
    void *data;
    TRY(tflite_describe(r, index, &t));
    if (!is_integer(tflite_type(r, index)) && tflite_type(r, index) != TYPE_BOOL)
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "a counter is not an integer");
    ALLOCATE(data, arena_alloc(&r->ctx->scratch, list->count, type_size(t.format.type)));
    for (size_t i = 0; i < list->count; i++)
        element_set(data, t.format.type, i, list->items[i]);
    r->slots[index].unpacked.bytes = (byte_span){data, list->count * type_size(t.format.type)};
    return TEMPR_OK;
}

static bool append(integers *list, int64_t value) {
    if (list->count == MOST_INTEGERS)
        return false;
    list->items[list->count++] = bounded(value);
    return true;
}

static bool append_from(integers *list, const integers *from, int64_t position) {
    return position >= 0 && (size_t)position < from->count && append(list, from->items[position]);
}

static bool append_combined(integers *list, const tflite_call *call, int64_t a, int64_t b) {
    const int64_t rest = b ? (a % b + b) % b : 0;
    if (is_named(call, "ADD") || is_named(call, "SUB"))
        return append(list, is_named(call, "ADD") ? a + b : a - b);
    if (is_named(call, "MUL"))
        return append(list, a * b);
    if (is_named(call, "MAXIMUM") || is_named(call, "MINIMUM"))
        return append(list, is_named(call, "MAXIMUM") ? MAX(a, b) : MIN(a, b));
    if (is_named(call, "FLOOR_DIV") || is_named(call, "FLOOR_MOD"))
        return b && append(list, is_named(call, "FLOOR_MOD") ? rest : (a - rest) / b);
    return tflite_outcomes(call) &&
           append(list, comparison_holds(tflite_outcomes(call), (double)a, (double)b));
}

static bool append_slice(integers *list, const integers *from, slice s) {
    bool known = s.step != 0;
    for (int32_t i = 0, count = known ? slice_settle(&s, (int32_t)from->count) : 0;
         known && i < count; i++)
        known = append_from(list, from, s.start + (int64_t)i * s.step);
    return known;
}

static bool read_list(tflite_reader *r, const tflite_call *call, size_t position, integers *list) {
    return input_index(call, position) >= 0 &&
           tflite_integers(r, input_index(call, position), list) == TEMPR_OK;
}

static bool evaluate(tflite_reader *r, const tflite_call *call, integers *out) {
    const bool gathers = is_named(call, "GATHER");
    integers a, b, sizes;
    slice s;
    bool known = read_list(r, call, 0, &a);
    if (tflite_keeps_values(call))
        return known && append_slice(out, &a, (slice){0, MOST_INTEGERS, 1});
    if (is_named(call, "CONCATENATION") || is_named(call, "PACK")) {
        for (size_t i = 0; known && i < call->inputs.count; i++)
            known =
                read_list(r, call, i, &b) && append_slice(out, &b, (slice){0, MOST_INTEGERS, 1});
        return known && (option(call, is_named(call, "PACK"), 0) == 0 || call->output.rank == 1);
    }
    if (!known || call->input.rank > 1 || !read_list(r, call, 1, &b))
        return false;
    if (is_named(call, "STRIDED_SLICE"))
        return read_strided_slice(r, call, 0, &s) == TEMPR_OK && append_slice(out, &a, s);
    if (is_named(call, "SLICE"))
        return read_list(r, call, 2, &sizes) &&
               append_slice(
                   out, &a,
                   (slice){b.items[0],
                           sizes.items[0] < 0 ? MOST_INTEGERS : b.items[0] + sizes.items[0], 1});
    if (is_named(call, "REDUCE_PROD")) {
        for (size_t i = 1; i < a.count; i++)
            a.items[0] = bounded((int64_t)a.items[0] * a.items[i]);
        return append(out, a.items[0]);
    }
    for (size_t i = 0; known && i < (gathers ? b.count : MAX(a.count, b.count)); i++)
        known = gathers ? append_from(out, &a, b.items[i])
                        : append_combined(out, call, a.items[i % a.count], b.items[i % b.count]);
    return known;
}

tempr_status tflite_fold_integers(tflite_reader *r, tflite_call *call) {
    const int64_t output = flat_integer_at(call->outputs, 0);
    const bool measures = is_named(call, "SHAPE");
    integers out = {0};
    TRY(tflite_describe(r, input_index(call, 0), &call->input));
    TRY(tflite_describe(r, output, &call->output));
    /* Int8 values may go on to pick from a table. Whatever else reads them refuses. */
    if (is_named(call, "CAST") && r->slots[input_index(call, 0)].value >= 0 &&
        tflite_type(r, input_index(call, 0)) != TYPE_INT8)
        return refuse_integers(r->ctx);
    for (int i = 0; measures && i < call->input.rank; i++)
        append(&out, call->input.dims[i]);
    return measures || evaluate(r, call, &out) ? tflite_set_integers(r, output, &out) : TEMPR_OK;
}
