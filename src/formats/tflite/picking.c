/* TFLite operators that pick positions along axes. */
#include <math.h>

#include "formats/tflite/reader.h"

static tempr_status integers_at(tflite_reader *r, const tflite_call *call, size_t position,
                                integers *list) {
    return tflite_integers(r, input_index(call, position), list);
}

static tempr_status slice_axis(tflite_reader *r, tflite_call *call, int32_t axis, slice s) {
    int own;
    if (axis >= 0 && axis < call->input.rank && s.start == 0 && s.end >= call->input.dims[axis] &&
        s.step == 1)
        return TEMPR_OK;
    TRY(tflite_axis(r, call, axis, &own));
    return compose_slice(tflite_composer(r, call), own, s);
}

enum { BEGIN_MASK, END_MASK, ELLIPSIS_MASK, NEW_AXIS_MASK, SHRINK_MASK, ENDS_ARE_OFFSETS };

static bool has_bit(const tflite_call *call, int mask, size_t entry) {
    return option(call, mask, 0) >> entry & 1;
}

tempr_status read_strided_slice(tflite_reader *r, const tflite_call *call, size_t entry, slice *s) {
    integers begins, ends, steps;
    TRY(integers_at(r, call, 1, &begins));
    TRY(integers_at(r, call, 2, &ends));
    TRY(integers_at(r, call, 3, &steps));
    const bool back = steps.items[entry] < 0;
    s->start = has_bit(call, BEGIN_MASK, entry) ? -back : begins.items[entry];
    s->end =
        has_bit(call, END_MASK, entry)
            ? (back ? -2 : 1) * MAX_ELEMENTS
            : ends.items[entry] + (small_option(call, ENDS_ARE_OFFSETS) ? begins.items[entry] : 0);
    s->step = steps.items[entry];
    if (has_bit(call, SHRINK_MASK, entry))
        *s = (slice){s->start, s->start == -1 ? MAX_ELEMENTS : s->start + 1, 1};
    return TEMPR_OK;
}

tempr_status import_strided_slice(tflite_reader *r, tflite_call *call) {
    integers begins;
    slice s;
    TRY(integers_at(r, call, 1, &begins));
    const int32_t named =
        (int32_t)begins.count - __builtin_popcount((unsigned)option(call, NEW_AXIS_MASK, 0));
    for (int32_t entry = 0, axis = 0; (size_t)entry < begins.count; entry++) {
        if (has_bit(call, ELLIPSIS_MASK, (size_t)entry)) {
            axis += call->input.rank - named + 1;
        } else if (!has_bit(call, NEW_AXIS_MASK, (size_t)entry)) {
            TRY(read_strided_slice(r, call, (size_t)entry, &s));
            TRY(slice_axis(r, call, axis++, s));
        }
    }
    return TEMPR_OK;
}

tempr_status import_sized_slice(tflite_reader *r, tflite_call *call) {
    integers begins, sizes;
    TRY(integers_at(r, call, 1, &begins));
    TRY(integers_at(r, call, 2, &sizes));
    for (int i = 0; i < call->input.rank; i++)
        TRY(slice_axis(r, call, i,
                       (slice){begins.items[i],
                               sizes.items[i] < 0 ? MAX_ELEMENTS : begins.items[i] + sizes.items[i],
                               1}));
    return TEMPR_OK;
}

/* SPLIT has its axis first and its data second; SPLIT_V has its axis third. */
tempr_status import_parts(tflite_reader *r, tflite_call *call) {
    integers listed;
    int64_t start = 0;
    int own;
    TRY(integers_at(r, call, call->inputs.count == 2 ? 0 : 2, &listed));
    TRY(tflite_axis(r, call, listed.items[0], &own));
    const int32_t axis = (listed.items[0] + call->input.rank) % call->input.rank;
    for (size_t i = 0; i < call->output_index; i++) {
        file_tensor earlier;
        TRY(tflite_describe(r, flat_integer_at(call->outputs, i), &earlier));
        start = CLAMP(start + earlier.dims[axis], 0, MAX_ELEMENTS);
    }
    return slice_axis(r, call, axis,
                      (slice){(int32_t)start, (int32_t)start + call->output.dims[axis], 1});
}

tempr_status import_unpack(tflite_reader *r, tflite_call *call) {
    return slice_axis(r, call, option(call, 1, 0),
                      (slice){(int32_t)call->output_index, (int32_t)call->output_index + 1, 1});
}

tempr_status import_positions(tflite_reader *r, tflite_call *call) {
    file_tensor t;
    int32_t *indices;
    int axis;
    TRY(tflite_axis(r, call, option(call, 0, 0), &axis));
    TRY(tflite_describe(r, input_index(call, 1), &t));
    const flat_vector items = {t.data.buffer, 0, t.data.count / type_size(t.format.type),
                               type_size(t.format.type)};
    if (!items.count || items.count > MAX_ELEMENTS || option(call, 1, 0) ||
        (t.format.type != TEMPR_INT32 && t.format.type != TEMPR_INT64))
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "its positions are computed, or differ by sample");
    NEW(&r->ctx->scratch, indices, items.count);
    for (size_t i = 0; i < items.count; i++) {
        const int64_t position = flat_integer_at(items, i);
        indices[i] = (int32_t)CLAMP(position, -1, MAX_ELEMENTS);
    }
    return compose_gather(tflite_composer(r, call), axis, indices, (int32_t)items.count);
}

tempr_status import_reverse(tflite_reader *r, tflite_call *call) {
    integers axes;
    TRY(integers_at(r, call, 1, &axes));
    for (size_t i = 0; i < axes.count; i++)
        TRY(slice_axis(r, call, axes.items[i], (slice){-1, -2 * MAX_ELEMENTS, -1}));
    return TEMPR_OK;
}

tempr_status import_tile(tflite_reader *r, tflite_call *call) {
    integers times;
    TRY(integers_at(r, call, 1, &times));
    for (int i = 0, own; i < call->input.rank; i++)
        if (times.items[i] != 1) {
            TRY(tflite_axis(r, call, i, &own));
            TRY(compose_tile(tflite_composer(r, call), own, times.items[i]));
        }
    return TEMPR_OK;
}

tempr_status import_mirror_pad(tflite_reader *r, tflite_call *call) {
    integers pairs;
    TRY(integers_at(r, call, 1, &pairs));
    for (int i = 0, own; i < call->input.rank; i++)
        if (pairs.items[2 * i] || pairs.items[2 * i + 1]) {
            TRY(tflite_axis(r, call, i, &own));
            TRY(compose_edge_pad(tflite_composer(r, call), own, pairs.items[2 * i],
                                 pairs.items[2 * i + 1],
                                 small_option(call, 0) ? EDGE_MIRROR_PAST : EDGE_MIRROR));
        }
    return TEMPR_OK;
}

static tempr_status resize(tflite_reader *r, tflite_call *call, bool nearest) {
    const bool aligns_corners = small_option(call, nearest ? 0 : 2),
               half_pixel = small_option(call, nearest ? 1 : 3);
    if (call->input.rank != 4 || call->output.rank != 4)
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "its input or output is not an image");
    integers size;
    if (integers_at(r, call, 1, &size) == TEMPR_OK)
        memcpy(call->output.dims + 1, size.items, 2 * sizeof *size.items);
    for (int i = 1, own; i <= 2; i++) {
        const int32_t in = call->input.dims[i], out = call->output.dims[i];
        const double step = aligns_corners && out > 1 ? (in - 1.0) / (out - 1) : (double)in / out;
        if (!nearest && call->input.format.type == TEMPR_INT8 && fmod(step * 128, 1) != 0)
            return FAIL(
                r->ctx, TEMPR_UNSUPPORTED,
                "in int8 its output's size must be the input's times a power of two, or divide it");
        TRY(tflite_axis(r, call, i, &own));
        TRY(compose_resize(tflite_composer(r, call), own,
                           (resizing){out, step, half_pixel ? (step - !nearest) / 2 : 0,
                                      !nearest         ? RESIZE_LINEAR
                                      : aligns_corners ? RESIZE_TIES_UP
                                                       : RESIZE_FLOOR}));
    }
    return TEMPR_OK;
}

tempr_status import_resize_nearest(tflite_reader *r, tflite_call *call) {
    return resize(r, call, true);
}

/* TFLM blends stored values with 10-bit weights. Floats do that exactly while the weights are
 * short. */
tempr_status import_resize_bilinear(tflite_reader *r, tflite_call *call) {
    const number_format bytes = whole_bytes(call->input.is_unsigned);
    if (call->input.format.type != TEMPR_INT8)
        return resize(r, call, false);
    TRY(graph_reinterpret(r->ctx, r->graph, &call->result, bytes));
    TRY(graph_add(r->ctx, r->graph, (node){&op_dequantize, {call->result}, 1}, FLOAT_FORMAT,
                  &call->result));
    TRY(resize(r, call, false));
    return graph_add(r->ctx, r->graph, (node){&op_quantize, {call->result}, 1}, bytes,
                     &call->result);
}
