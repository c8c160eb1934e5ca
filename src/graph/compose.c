#include "graph/compose.h"

#include <math.h>

#include "graph/scale.h"

tempr_status compose_node(composer c, node n) {
    n.inputs[0] = *c.value;
    n.input_count = MAX(n.input_count, 1);
    return graph_add(c.ctx, c.graph, n, composed(c).format, c.value);
}

tempr_status compose_binary(composer c, const op *kind, int other) {
    return compose_node(c, (node){kind, {0, other}, 2});
}

tempr_status compose_scalar(composer c, const op *kind, float constant) {
    return graph_apply_constant(c.ctx, c.graph, kind, c.value, (shape){0}, &constant);
}

tempr_status compose_clip(composer c, bounds clamp) {
    return compose_node(c, (node){&op_clip, .clamped = true, .clamp = clamp});
}

tempr_status compose_dynamic_round(composer c, int32_t kind, int32_t run) {
    return kind ? compose_node(c, (node){&op_dynamic_round, .dynamic = kind, .run = run})
                : TEMPR_OK;
}

tempr_status compose_concat(composer c, const int *parts, size_t count, int axis) {
    if (count == 1) {
        *c.value = parts[0];
        return TEMPR_OK;
    }
    const size_t each = DIVIDE_UP(count, MAX_INPUTS);
    node n = {&op_concat, .axis = axis};
    for (size_t first = 0; first < count; first += each)
        TRY(compose_concat(composer_on(c, &n.inputs[n.input_count++]), parts + first,
                           MIN(each, count - first), axis));
    *c.value = n.inputs[0];
    return compose_node(c, n);
}

tempr_status compose_gather(composer c, int axis, const int32_t *indices, int32_t count) {
    bool unchanged = count == composed(c).shape.dims[axis];
    for (int32_t i = 0; i < count; i++)
        unchanged &= indices[i] == i;
    return unchanged ? TEMPR_OK
                     : compose_node(c, (node){&op_gather, .axis = axis, .indices = indices,
                                              .index_count = count});
}

static tempr_status new_indices(composer c, int64_t count, int32_t **indices) {
    if (count < 1 || count > MAX_ELEMENTS)
        return FAIL(c.ctx, TEMPR_UNSUPPORTED, "an axis would be empty, or longer than %d",
                    MAX_ELEMENTS);
    NEW(&c.ctx->scratch, *indices, (size_t)count);
    return TEMPR_OK;
}

int32_t slice_settle(slice *s, int32_t length) {
    const int32_t back = s->step < 0;
    s->start = CLAMP(s->start + (s->start < 0 ? length : 0), 0, length - back);
    s->end = CLAMP(s->end + (s->end < 0 ? length : 0), -back, length - back);
    const int32_t span = back ? s->start - s->end : s->end - s->start,
                  stride = back ? -s->step : s->step;
    return span > 0 ? DIVIDE_UP(span, stride) : 0;
}

tempr_status compose_slice(composer c, int axis, slice s) {
    const int32_t count = s.step ? slice_settle(&s, composed(c).shape.dims[axis]) : 0;
    int32_t *indices;
    TRY(new_indices(c, count, &indices));
    for (int32_t i = 0; i < count; i++)
        indices[i] = s.start + i * s.step;
    return compose_gather(c, axis, indices, count);
}

static int32_t inside(int32_t at, int32_t length, edge_rule rule) {
    const int32_t period =
        rule == EDGE_WRAP ? length : MAX(2 * length - 2 * (rule == EDGE_MIRROR), 1);
    const int32_t folded = (at % period + period) % period;
    return rule == EDGE_REPEAT ? CLAMP(at, 0, length - 1)
           : folded < length   ? folded
                               : period - folded - (rule == EDGE_MIRROR_PAST);
}

tempr_status compose_edge_pad(composer c, int axis, int32_t before, int32_t after, edge_rule rule) {
    const int32_t length = composed(c).shape.dims[axis], count = before + length + after;
    const int32_t cropped = MAX(-before, 0), left = length - cropped + MIN(after, 0);
    int32_t *indices;
    TRY(new_indices(c, left > 0 ? count : 0, &indices));
    for (int32_t i = 0; i < count; i++)
        indices[i] = cropped + inside(i - MAX(before, 0), left, rule);
    return compose_gather(c, axis, indices, count);
}

tempr_status compose_tile(composer c, int axis, int32_t times) {
    const int64_t added = (int64_t)composed(c).shape.dims[axis] * (times - 1);
    return compose_edge_pad(c, axis, 0, (int32_t)CLAMP(added, -MAX_ELEMENTS, MAX_ELEMENTS),
                            EDGE_WRAP);
}

tempr_status compose_pad(composer c, node pad, number_format format, float fill) {
    const shape in = composed(c).shape;
    int border;
    pad.inputs[0] = *c.value;
    TRY(graph_add(c.ctx, c.graph, pad, format, c.value));
    if (fill == 0)
        return TEMPR_OK;
    if (format.type != TEMPR_FLOAT32)
        return FAIL(c.ctx, TEMPR_UNSUPPORTED, "it pads int8 with a value other than zero");
    const composer on = composer_on(c, &border);
    TRY(graph_add_constant(c.ctx, c.graph, in, format, NULL, &border));
    TRY(compose_scalar(on, &op_add, -fill));
    TRY(compose_node(on, pad));
    TRY(compose_scalar(on, &op_add, fill));
    return compose_binary(c, &op_add, border);
}

static tempr_status permute_as(composer c, shape of, const int *order, shape result) {
    TRY(graph_reshape(c.ctx, c.graph, c.value, of));
    TRY(graph_transpose(c.ctx, c.graph, c.value, order));
    return graph_reshape(c.ctx, c.graph, c.value, result);
}

tempr_status compose_blocks(composer c, int32_t size, bool outwards, bool by_channel) {
    const shape in = composed(c).shape;
    const int32_t *d = in.dims;
    const int middle[] = {0, 2, 1, 3};
    if (in.rank != 3 || size < 1 || size > INT16_MAX ||
        (outwards ? d[2] % (size * size) : d[0] % size || d[1] % size))
        return FAIL(c.ctx, TEMPR_BAD_MODEL, "blocks of %d do not divide %s", size,
                    shape_text(&in).text);
    const int32_t area = size * size, channels = outwards ? d[2] / area : d[2];
    const int32_t rows = outwards ? d[0] : d[0] / size, columns = outwards ? d[1] : d[1] / size;
    const shape deep = {3, {rows, columns, area * channels}};
    if (outwards && by_channel)
        TRY(permute_as(c, (shape){3, {rows * columns, channels, area}}, middle, deep));
    if (outwards)
        return permute_as(c, (shape){4, {rows, columns, size, size * channels}}, middle,
                          (shape){3, {rows * size, columns * size, channels}});
    TRY(permute_as(c, (shape){4, {rows, size, columns, size * channels}}, middle, deep));
    return by_channel ? permute_as(c, (shape){3, {rows * columns, area, channels}}, middle, deep)
                      : TEMPR_OK;
}

static double source_of(resizing r, int32_t i, int32_t last) {
    const double exact = i * r.step + r.offset, halves = round(2 * exact);
    /* A position that is whole, or a tie, but for rounding error. */
    return fmin(fmax(fabs(2 * exact - halves) < 1e-5 ? halves / 2 : exact, 0), last);
}

/* Gathers the neighbours on one side, and for a linear resize weighs them. */
static tempr_status resample(composer c, int axis, resizing r, bool upper) {
    const shape in = composed(c).shape;
    shape along = shape_extended(&(shape){0}, in.rank - axis);
    int32_t *indices;
    float *weights;
    TRY(new_indices(c, r.length, &indices));
    NEW(&c.ctx->scratch, weights, r.length);
    for (int32_t i = 0; i < r.length; i++) {
        const double at = source_of(r, i, in.dims[axis] - 1);
        indices[i] = (int32_t)(r.mode == RESIZE_TIES_DOWN ? ceil(at - 0.5)
                               : r.mode == RESIZE_TIES_UP ? floor(at + 0.5)
                               : upper                    ? ceil(at)
                                                          : floor(at));
        weights[i] = (float)(upper ? at - floor(at) : 1 - (at - floor(at)));
    }
    TRY(compose_gather(c, axis, indices, r.length));
    along.dims[0] = r.length;
    return r.mode == RESIZE_LINEAR
               ? graph_apply_constant(c.ctx, c.graph, &op_mul, c.value, along, weights)
               : TEMPR_OK;
}

tempr_status compose_resize(composer c, int axis, resizing r) {
    if (r.length == composed(c).shape.dims[axis] && r.step == 1 && r.offset == 0)
        return TEMPR_OK;
    if (r.mode != RESIZE_LINEAR)
        return resample(c, axis, r, r.mode == RESIZE_CEIL);
    int upper = *c.value;
    TRY(resample(composer_on(c, &upper), axis, r, true));
    TRY(resample(c, axis, r, false));
    return compose_binary(c, &op_add, upper);
}

/* Puts stride - 1 zeros after each position along an axis. */
static tempr_status spread(composer c, int axis, int32_t stride) {
    shape of = composed(c).shape;
    int32_t strides[MAX_RANK];
    if (stride == 1)
        return TEMPR_OK;
    shape_strides(&of, strides);
    const shape rows = {2, {(int32_t)shape_count(&of) / strides[axis], strides[axis]}};
    if (stride < 1 || (double)shape_count(&of) * stride > MAX_ELEMENTS)
        return FAIL(c.ctx, TEMPR_BAD_MODEL, "its stride is out of range");
    TRY(graph_reshape(c.ctx, c.graph, c.value, rows));
    TRY(compose_node(c, (node){&op_pad, .after = {0, (stride - 1) * strides[axis]}}));
    of.dims[axis] *= stride;
    return graph_reshape(c.ctx, c.graph, c.value, of);
}

static void flip_taps(const tensor *weights) {
    const size_t taps = (size_t)weights->shape.dims[0] * weights->shape.dims[1],
                 bytes = tensor_bytes(weights) / taps;
    char *data = weights->data;
    for (size_t first = 0, second = taps - 1; first < second; first++, second--)
        for (size_t i = 0; i < bytes; i++) {
            const char held = data[first * bytes + i];
            data[first * bytes + i] = data[second * bytes + i];
            data[second * bytes + i] = held;
        }
}

/* One axis of a transposed convolution, from the spread input to the pads of a plain one. */
typedef struct {
    int64_t reach; /* of the window, less one */
    int32_t stride, wanted, *before, *after;
} transposed_axis;

static tempr_status plan_axis(composer c, int axis, transposed_axis a) {
    if (a.reach < 0 || a.reach > MAX_ELEMENTS || *a.before < 0 || *a.before > MAX_ELEMENTS ||
        a.wanted < 1 || a.wanted > MAX_ELEMENTS)
        return FAIL(c.ctx, TEMPR_BAD_MODEL, "its window, padding or output size is out of range");
    TRY(spread(c, axis, a.stride));
    const int32_t length = composed(c).shape.dims[axis], before = (int32_t)a.reach - *a.before;
    const int32_t after = a.wanted + *a.before - length;
    *a.before = MAX(before, 0), *a.after = MAX(after, 0);
    return compose_slice(c, axis, (slice){MAX(-before, 0), length + MIN(after, 0), 1});
}

tempr_status compose_transposed_conv(composer c, node conv, number_format format) {
    const shape size = input_of(c.graph, &conv, 1)->shape;
    const int rank = composed(c).shape.rank;
    trt_window *w = &conv.window;
    flip_taps(input_of(c.graph, &conv, 1));
    if (rank == 3)
        TRY(plan_axis(c, 0,
                      (transposed_axis){(int64_t)(size.dims[0] - 1) * w->dilation_h, w->stride_h,
                                        w->out_h, &w->pad_top, &conv.pad_bottom}));
    TRY(plan_axis(c, rank - 2,
                  (transposed_axis){(int64_t)(size.dims[1] - 1) * w->dilation_w, w->stride_w,
                                    w->out_w, &w->pad_left, &conv.pad_right}));
    w->stride_h = w->stride_w = 1;
    conv.padding = PAD_AS_GIVEN;
    conv.inputs[0] = *c.value;
    return graph_add(c.ctx, c.graph, conv, format, c.value);
}

/* Repeats the value along the axes in `leading`, and makes one axis of those. */
static tempr_status stack_matrices(composer c, const shape *leading) {
    shape of = composed(c).shape;
    of = shape_extended(&of, leading->rank + 2);
    TRY(graph_reshape(c.ctx, c.graph, c.value, of));
    for (int i = 0; i < leading->rank; i++)
        TRY(compose_tile(c, i, leading->dims[i] / of.dims[i]));
    return graph_reshape(
        c.ctx, c.graph, c.value,
        (shape){3, {(int32_t)shape_count(leading), of.dims[leading->rank], shape_last(&of)}});
}

tempr_status compose_matmul(composer c, int other, number_format format) {
    const shape a = composed(c).shape, b = c.graph->tensors[other].shape;
    shape out = a, others = b;
    if (a.rank < 2 || b.rank < 2)
        return FAIL(c.ctx, TEMPR_UNSUPPORTED, "it multiplies by a vector, not a matrix");
    out.rank -= 2, others.rank -= 2;
    if (!shape_broadcast(&out, &others) || !shape_is_valid(&out))
        return FAIL(c.ctx, TEMPR_BAD_MODEL, "shapes %s and %s do not match", shape_text(&a).text,
                    shape_text(&b).text);
    TRY(stack_matrices(c, &out));
    TRY(stack_matrices(composer_on(c, &other), &out));
    TRY(graph_add(c.ctx, c.graph, (node){&op_matmul, {*c.value, other}, 2}, format, c.value));
    out.dims[out.rank++] = a.dims[a.rank - 2];
    out.dims[out.rank++] = shape_last(&b);
    return graph_reshape(c.ctx, c.graph, c.value, out);
}
