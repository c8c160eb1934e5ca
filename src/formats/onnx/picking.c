/* ONNX operators that pick positions along axes. */
#include <math.h>

#include "formats/onnx/reader.h"

/* Starts the result as the first input. Picking keeps its layout and number format. */
static tempr_status start_picking(onnx_reader *r, composer *c, shape *of) {
    TRY(onnx_activation(r, 0, &r->result));
    r->result.dequantized = false;
    r->result.is_unsigned = r->is_unsigned;
    *c = on_result(r);
    *of = onnx_shape(r, &r->result);
    return TEMPR_OK;
}

tempr_status read_positions(onnx_reader *r, int32_t length, positions *p) {
    const constant *c;
    TRY(onnx_constant(r, input_name(r->at, 1), &c));
    if (!c || !type_is_integer(c->type))
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "its positions are not integers");
    *p = (positions){.count = (int32_t)shape_count(&c->shape), .shape = c->shape};
    NEW(&r->ctx->scratch, p->items, p->count);
    for (int32_t i = 0; i < p->count; i++) {
        const double position = element_get(c->data, c->type, (size_t)i);
        if (position < -length || position >= length)
            return FAIL(r->ctx, TEMPR_BAD_MODEL, "position %.0f is outside an axis of %d", position,
                        length);
        p->items[i] = (int32_t)position + (position < 0 ? length : 0);
    }
    return TEMPR_OK;
}

full_shape gathered_shape(full_shape of, int axis, const positions *p) {
    full_shape to = {0};
    for (int i = 0; i < of.rank; i++)
        for (int j = 0; j < (i == axis ? p->shape.rank : 1); j++)
            to.dims[to.rank++] = i == axis ? p->shape.dims[j] : of.dims[i];
    return to;
}

static tempr_status reshape_result(onnx_reader *r, full_shape to) {
    return regroup(r, &r->result, to, batch_axis_after(r, &r->result, to));
}

tempr_status import_gather(onnx_reader *r) {
    composer c;
    shape of;
    positions picked;
    int axis;
    TRY(start_picking(r, &c, &of));
    const full_shape whole = full_shape_of(r, &r->result);
    const int named = (int)integer_attribute(r->at, "axis", 0);
    TRY(onnx_axis(r, named, of.rank, &axis));
    TRY(read_positions(r, of.dims[axis], &picked));
    TRY(compose_gather(c, r->result.layout.axes[axis], picked.items, picked.count));
    return reshape_result(r, gathered_shape(whole, (named + whole.rank) % whole.rank, &picked));
}

tempr_status read_slices(onnx_reader *r, slice_list *slices) {
    integer_list starts, ends, axes, steps;
    TRY(read_integers(r, "starts", 1, &starts));
    TRY(read_integers(r, "ends", 2, &ends));
    TRY(read_integers(r, "axes", 3, &axes));
    TRY(read_integers(r, "steps", 4, &steps));
    slices->count = starts.count;
    for (int i = 0; i < starts.count; i++) {
        slices->axes[i] = axes.count ? axes.items[i] : i;
        slices->items[i] =
            (slice){starts.items[i], ends.items[i], steps.count ? steps.items[i] : 1};
        if (slices->items[i].step == 0 || ends.count != starts.count)
            return FAIL(r->ctx, TEMPR_BAD_MODEL, "a step is zero, or its lists differ in length");
    }
    return TEMPR_OK;
}

tempr_status import_slice(onnx_reader *r) {
    composer c;
    shape of;
    slice_list slices;
    TRY(start_picking(r, &c, &of));
    TRY(read_slices(r, &slices));
    for (int i = 0, axis; i < slices.count; i++) {
        const slice s = slices.items[i];
        if (is_batch_axis(r, slices.axes[i], of.rank) && s.start == 0 && s.end >= r->batch &&
            s.step == 1)
            continue;
        TRY(onnx_axis(r, slices.axes[i], of.rank, &axis));
        TRY(compose_slice(c, r->result.layout.axes[axis], s));
    }
    return TEMPR_OK;
}

/* ReverseSequence, where every sequence has the same length. */
tempr_status import_reverse_sequence(onnx_reader *r) {
    const constant *lengths;
    int32_t *indices;
    composer c;
    shape of;
    int axis;
    TRY(start_picking(r, &c, &of));
    TRY(onnx_axis(r, integer_attribute(r->at, "time_axis", 0), of.rank, &axis));
    TRY(onnx_constant(r, input_name(r->at, 1), &lengths));
    const size_t count =
        lengths && type_is_integer(lengths->type) ? shape_count(&lengths->shape) : 0;
    const double length = count ? element_get(lengths->data, lengths->type, 0) : -1;
    for (size_t i = 1; i < count; i++)
        if (element_get(lengths->data, lengths->type, i) != length)
            return FAIL(r->ctx, TEMPR_UNSUPPORTED, "its sequences differ in length");
    if (length < 0 || length > of.dims[axis])
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "its lengths do not fit an axis of %d", of.dims[axis]);
    NEW(&r->ctx->scratch, indices, of.dims[axis]);
    for (int32_t i = 0; i < of.dims[axis]; i++)
        indices[i] = i < length ? (int32_t)length - 1 - i : i;
    return compose_gather(c, r->result.layout.axes[axis], indices, of.dims[axis]);
}

tempr_status import_split(onnx_reader *r) {
    composer c;
    shape of;
    integer_list sizes;
    int axis;
    TRY(start_picking(r, &c, &of));
    TRY(onnx_axis(r, integer_attribute(r->at, "axis", 0), of.rank, &axis));
    TRY(read_integers(r, "split", 1, &sizes));
    const int32_t parts = (int32_t)r->at->n_output, even = DIVIDE_UP(of.dims[axis], parts);
    int32_t start = 0;
    if (sizes.count && sizes.count != parts)
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "it has %d sizes for %d outputs", sizes.count, parts);
    for (int32_t part = 0; part < (int32_t)r->output_index; part++)
        start += sizes.count ? sizes.items[part] : even;
    const int32_t size = sizes.count ? sizes.items[r->output_index] : even;
    return compose_slice(c, r->result.layout.axes[axis], (slice){MAX(start, 0), start + size, 1});
}

/* The rule for an axis of `in` positions, given its new length and the scale that it stands for. */
static tempr_status resize_rule(onnx_reader *r, int32_t in, double length, double scale,
                                resizing *rule) {
    const char *const key = "coordinate_transformation_mode";
    const bool legacy = r->opset < 11,
               nearest = !attribute(r->at, "mode") || text_attribute_is(r->at, "mode", "nearest");
    if (!(length >= 1 && length <= MAX_ELEMENTS))
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "it resizes an axis to %g", length);
    *rule = (resizing){(int32_t)length, 1 / scale, 0.5 / scale - 0.5, RESIZE_LINEAR};
    if (text_attribute_is(r->at, key, "align_corners"))
        rule->offset = 0, rule->step = length > 1 ? (in - 1) / (length - 1) : 0;
    else if (legacy || text_attribute_is(r->at, key, "asymmetric"))
        rule->offset = 0;
    else if (text_attribute_is(r->at, key, "pytorch_half_pixel"))
        rule->offset *= length > 1;
    else if (text_attribute_is(r->at, key, "tf_half_pixel_for_nn"))
        rule->offset += 0.5;
    else if (attribute(r->at, key) && !text_attribute_is(r->at, key, "half_pixel"))
        return FAIL(r->ctx, TEMPR_UNSUPPORTED,
                    "its coordinate transformation is not one that tempr has");
    if (nearest)
        rule->mode = legacy || text_attribute_is(r->at, "nearest_mode", "floor") ? RESIZE_FLOOR
                     : text_attribute_is(r->at, "nearest_mode", "ceil")          ? RESIZE_CEIL
                     : text_attribute_is(r->at, "nearest_mode", "round_prefer_ceil")
                         ? RESIZE_TIES_UP
                         : RESIZE_TIES_DOWN;
    if ((!nearest && !text_attribute_is(r->at, "mode", "linear")) ||
        integer_attribute(r->at, "antialias", 0) ||
        (attribute(r->at, "keep_aspect_ratio_policy") &&
         !text_attribute_is(r->at, "keep_aspect_ratio_policy", "stretch")))
        return FAIL(r->ctx, TEMPR_UNSUPPORTED,
                    "it is cubic or antialiased, or keeps the aspect ratio");
    return TEMPR_OK;
}

tempr_status import_resize(onnx_reader *r) {
    const Onnx__Attribute *listed = attribute(r->at, "scales");
    const constant *scales, *sizes;
    integer_list axes;
    composer c;
    shape of;
    TRY(start_picking(r, &c, &of));
    TRY(onnx_constant(r, input_name(r->at, r->opset < 11 ? 1 : 2), &scales));
    TRY(onnx_constant(r, input_name(r->at, 3), &sizes));
    TRY(read_integers(r, "axes", 0, &axes));
    const constant from_attribute = {{1, {listed ? (int32_t)listed->n_floats : 0}},
                                     TEMPR_FLOAT32,
                                     listed ? listed->floats : NULL};
    const bool by_size = sizes && shape_count(&sizes->shape);
    const constant *given = by_size ? sizes : scales ? scales : &from_attribute;
    const int count = axes.count ? axes.count : full_rank(r, of.rank);
    if (shape_count(&given->shape) != (size_t)count)
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "it lacks a scale or size for each axis");
    for (int i = 0, axis; i < count; i++) {
        const double value = element_get(given->data, given->type, (size_t)i);
        const int named = axes.count ? axes.items[i] : i;
        resizing rule;
        if (is_batch_axis(r, named, of.rank) && value == (by_size ? (double)r->batch : 1))
            continue;
        TRY(onnx_axis(r, named, of.rank, &axis));
        const int32_t in = of.dims[axis];
        TRY(resize_rule(r, in, by_size ? value : floorf((float)(in * value)),
                        by_size ? value / in : value, &rule));
        if (rule.length != in || rule.step != 1)
            TRY(compose_resize(c, r->result.layout.axes[axis], rule));
    }
    return TEMPR_OK;
}

/* Tile gives how often each axis repeats, and Expand the length that an axis of one grows to. */
tempr_status import_repeat(onnx_reader *r) {
    const bool expands = is_op(r->at, "Expand");
    integer_list listed;
    composer c;
    shape of;
    TRY(start_picking(r, &c, &of));
    TRY(read_integers(r, "lengths", 1, &listed));
    full_shape whole = full_shape_of(r, &r->result);
    whole = full_shape_extended(whole, MAX(whole.rank, listed.count));
    TRY(reshape_result(r, whole));
    r->batch_axis = r->result.batch_axis;
    for (int i = 0, axis; i < listed.count; i++) {
        const int named = whole.rank - listed.count + i;
        if (listed.items[i] == 1 || (expands && listed.items[i] == whole.dims[named]))
            continue;
        if (expands && whole.dims[named] != 1)
            return FAIL(r->ctx, TEMPR_BAD_MODEL, "it cannot stretch an axis of %d",
                        whole.dims[named]);
        TRY(onnx_axis(r, named, composed(c).shape.rank, &axis));
        TRY(compose_tile(c, r->result.layout.axes[axis], listed.items[i]));
    }
    return TEMPR_OK;
}

/* DepthToSpace and SpaceToDepth. */
tempr_status import_blocks(onnx_reader *r) {
    composer c;
    shape of;
    TRY(start_picking(r, &c, &of));
    TRY(put_batch_at(r, &r->result, 0));
    TRY(store_last(r, 1, &r->result));
    return compose_blocks(c, (int32_t)integer_attribute(r->at, "blocksize", 0),
                          is_op(r->at, "DepthToSpace"), text_attribute_is(r->at, "mode", "CRD"));
}
