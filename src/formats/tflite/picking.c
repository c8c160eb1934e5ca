/* TFLite operators that pick positions along axes. Output sizes are those that the file declares.
 */
#include "formats/tflite/reader.h"

typedef struct {
    int32_t items[2 * (MAX_RANK + 1)];
    size_t count;
} integers;

static tempr_status integers_at(tflite_reader *r, const tflite_call *call, size_t position,
                                integers *list) {
    *list = (integers){0};
    return tflite_integers(r, flat_integer_at(call->inputs, position), list->items,
                           COUNT_OF(list->items), &list->count);
}

static tempr_status slice_axis(tflite_reader *r, tflite_call *call, int32_t axis, slice s) {
    int own;
    if (axis >= 0 && axis < call->input.rank && s.start == 0 && s.end >= call->input.dims[axis] &&
        s.step == 1)
        return TEMPR_OK;
    TRY(tflite_axis(r, call, axis, &own));
    return compose_slice(tflite_composer(r, call), own, s);
}

tempr_status import_strided_slice(tflite_reader *r, tflite_call *call) {
    enum { BEGIN_MASK, END_MASK, ELLIPSIS_MASK, NEW_AXIS_MASK, SHRINK_MASK, ENDS_ARE_OFFSETS };
    integers begins, ends, steps;
    if (option(call, ELLIPSIS_MASK, 0) || option(call, NEW_AXIS_MASK, 0) ||
        small_option(call, ENDS_ARE_OFFSETS))
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "it has an ellipsis, a new axis or relative ends");
    TRY(integers_at(r, call, 1, &begins));
    TRY(integers_at(r, call, 2, &ends));
    TRY(integers_at(r, call, 3, &steps));
    for (int i = 0; i < (int)begins.count; i++) {
        const bool back = steps.items[i] < 0;
        slice s = {option(call, BEGIN_MASK, 0) >> i & 1 ? -back : begins.items[i],
                   option(call, END_MASK, 0) >> i & 1 ? (back ? -2 : 1) * MAX_ELEMENTS
                                                      : ends.items[i],
                   steps.items[i]};
        if (option(call, SHRINK_MASK, 0) >> i & 1)
            s = (slice){s.start, s.start == -1 ? MAX_ELEMENTS : s.start + 1, 1};
        TRY(slice_axis(r, call, i, s));
    }
    return TEMPR_OK;
}

tempr_status import_sized_slice(tflite_reader *r, tflite_call *call) {
    integers begins;
    TRY(integers_at(r, call, 1, &begins));
    for (int i = 0; i < call->output.rank; i++)
        TRY(slice_axis(r, call, i,
                       (slice){begins.items[i], begins.items[i] + call->output.dims[i], 1}));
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

tempr_status import_mirror_pad(tflite_reader *r, tflite_call *call) {
    integers pairs;
    if (small_option(call, 0) != 0)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "it repeats the edge in its mirror image");
    TRY(integers_at(r, call, 1, &pairs));
    for (int i = 0, own; i < call->input.rank; i++)
        if (pairs.items[2 * i] || pairs.items[2 * i + 1]) {
            TRY(tflite_axis(r, call, i, &own));
            TRY(compose_edge_pad(tflite_composer(r, call), own, pairs.items[2 * i],
                                 pairs.items[2 * i + 1], EDGE_MIRROR));
        }
    return TEMPR_OK;
}

static tempr_status resize(tflite_reader *r, tflite_call *call, bool nearest) {
    const bool aligns_corners = small_option(call, nearest ? 0 : 2),
               half_pixel = small_option(call, nearest ? 1 : 3);
    if (call->input.rank != 4 || call->output.rank != 4)
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "its input or output is not an image");
    for (int i = 1, own; i <= 2; i++) {
        const int32_t in = call->input.dims[i], out = call->output.dims[i];
        const double step = aligns_corners && out > 1 ? (in - 1.0) / (out - 1) : (double)in / out;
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

tempr_status import_resize_bilinear(tflite_reader *r, tflite_call *call) {
    return resize(r, call, false);
}
