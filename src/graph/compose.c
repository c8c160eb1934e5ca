#include "graph/compose.h"

#include <math.h>

#include "graph/scale.h"

static tensor current(composer c) {
    return c.graph->tensors[*c.value];
}

static tempr_status append(composer c, node n) {
    n.inputs[0] = *c.value;
    n.input_count = MAX(n.input_count, 1);
    return graph_add(c.ctx, c.graph, n, current(c).format, c.value);
}

static tempr_status combine(composer c, const op *kind, int other) {
    return append(c, (node){kind, {0, other}, 2});
}

static tempr_status apply(composer c, const op *kind, float constant) {
    return graph_apply_constant(c.ctx, c.graph, kind, c.value, (shape){0}, &constant);
}

static tempr_status clip(composer c, bounds clamp) {
    return append(c, (node){&op_clip, .clamped = true, .clamp = clamp});
}

static composer on(composer c, int *value) {
    return (composer){c.ctx, c.graph, value};
}

tempr_status compose_gather(composer c, int axis, const int32_t *indices, int32_t count) {
    bool unchanged = count == current(c).shape.dims[axis];
    for (int32_t i = 0; i < count; i++)
        unchanged &= indices[i] == i;
    return unchanged ? TEMPR_OK
                     : append(c, (node){&op_gather, .axis = axis, .indices = indices,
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
    const int32_t count = s.step ? slice_settle(&s, current(c).shape.dims[axis]) : 0;
    int32_t *indices;
    TRY(new_indices(c, count, &indices));
    for (int32_t i = 0; i < count; i++)
        indices[i] = s.start + i * s.step;
    return compose_gather(c, axis, indices, count);
}

tempr_status compose_edge_pad(composer c, int axis, int32_t before, int32_t after, bool mirrors) {
    const int32_t last = current(c).shape.dims[axis] - 1, count = before + last + 1 + after;
    int32_t *indices;
    TRY(new_indices(c, count, &indices));
    for (int32_t i = 0; i < count; i++) {
        const int32_t at = i - before, folded = last ? MAX(at, -at) % (2 * last) : 0;
        indices[i] = mirrors ? MIN(folded, 2 * last - folded) : CLAMP(at, 0, last);
    }
    return compose_gather(c, axis, indices, count);
}

static double source_of(resizing r, int32_t i, int32_t last) {
    const double exact = i * r.step + r.offset, halves = round(2 * exact);
    /* A position that is whole, or a tie, but for rounding error. */
    return fmin(fmax(fabs(2 * exact - halves) < 1e-5 ? halves / 2 : exact, 0), last);
}

/* Gathers the neighbours on one side, and for a linear resize weighs them. */
static tempr_status resample(composer c, int axis, resizing r, bool upper) {
    const shape in = current(c).shape;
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
    if (r.length == current(c).shape.dims[axis] && r.step == 1 && r.offset == 0)
        return TEMPR_OK;
    if (r.mode != RESIZE_LINEAR)
        return resample(c, axis, r, r.mode == RESIZE_CEIL);
    int upper = *c.value;
    TRY(resample(on(c, &upper), axis, r, true));
    TRY(resample(c, axis, r, false));
    return combine(c, &op_add, upper);
}

/* Puts stride - 1 zeros after each position along an axis. */
static tempr_status spread(composer c, int axis, int32_t stride) {
    shape of = current(c).shape;
    int32_t strides[MAX_RANK];
    if (stride == 1)
        return TEMPR_OK;
    shape_strides(&of, strides);
    const shape rows = {2, {(int32_t)shape_count(&of) / strides[axis], strides[axis]}};
    if (stride < 1 || (double)shape_count(&of) * stride > MAX_ELEMENTS)
        return FAIL(c.ctx, TEMPR_BAD_MODEL, "its stride is out of range");
    TRY(graph_reshape(c.ctx, c.graph, c.value, rows));
    TRY(append(c, (node){&op_pad, .after = {0, (stride - 1) * strides[axis]}}));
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
    const int32_t length = current(c).shape.dims[axis], before = (int32_t)a.reach - *a.before;
    const int32_t after = a.wanted + *a.before - length;
    *a.before = MAX(before, 0), *a.after = MAX(after, 0);
    return compose_slice(c, axis, (slice){MAX(-before, 0), length + MIN(after, 0), 1});
}

tempr_status compose_transposed_conv(composer c, node conv, number_format format) {
    const shape size = input_of(c.graph, &conv, 1)->shape;
    const int rank = current(c).shape.rank;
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

tempr_status compose_prelu(composer c, int slopes) {
    int negative = *c.value;
    TRY(clip(on(c, &negative), (bounds){-FLT_MAX, 0}));
    TRY(combine(on(c, &negative), &op_mul, slopes));
    TRY(clip(c, (bounds){0, FLT_MAX}));
    return combine(c, &op_add, negative);
}

tempr_status compose_hard_sigmoid(composer c, float alpha, float beta) {
    TRY(apply(c, &op_mul, alpha));
    TRY(apply(c, &op_add, beta));
    return clip(c, (bounds){0, 1});
}

tempr_status compose_gelu(composer c, bool with_tanh) {
    const int x = *c.value;
    if (with_tanh) { /* sqrt(2 / pi) (x + 0.044715 x^3) */
        TRY(combine(c, &op_mul, x));
        TRY(apply(c, &op_mul, 0.044715f * 0.7978845608f));
        TRY(apply(c, &op_add, 0.7978845608f));
    }
    TRY(with_tanh ? combine(c, &op_mul, x) : apply(c, &op_mul, (float)M_SQRT1_2));
    TRY(append(c, (node){with_tanh ? &op_tanh : &op_erf}));
    TRY(apply(c, &op_add, 1));
    TRY(apply(c, &op_mul, 0.5f));
    return combine(c, &op_mul, x);
}
