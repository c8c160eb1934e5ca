#include "graph/ops/window.h"

typedef struct {
    int32_t in, size, stride, dilation;
    int32_t *before, *after, *out;
} axis;

static tempr_status fit_axis(tempr_context *ctx, padding rule, axis a) {
    const int64_t extent = ((int64_t)a.size - 1) * a.dilation + 1;
    if (a.size < 1 || a.stride < 1 || a.dilation < 1 || extent > MAX_ELEMENTS ||
        a.stride > MAX_ELEMENTS || *a.before < 0 || *a.after < 0 || *a.before > MAX_ELEMENTS ||
        *a.after > MAX_ELEMENTS)
        return FAIL(ctx, TEMPR_BAD_MODEL, "its size, stride, dilation or padding is out of range");
    if (rule == PAD_SAME || rule == PAD_SAME_LEADING) {
        int32_t total = MAX((a.in - 1) / a.stride * a.stride + (int32_t)extent - a.in, 0);
        *a.before = (total + (rule == PAD_SAME_LEADING)) / 2;
        *a.after = total - *a.before;
    }
    const int32_t travel = a.in + *a.before + *a.after - (int32_t)extent;
    if (travel < 0)
        return FAIL(ctx, TEMPR_BAD_MODEL, "a window of %d does not fit an axis of %d", (int)extent,
                    a.in);
    *a.out = travel / a.stride + 1;
    /* One more window for what is left over, provided that it starts inside the input. */
    if (rule == PAD_TO_COVER && travel % a.stride && *a.out * a.stride < a.in + *a.before)
        *a.after += (*a.out)++ * a.stride - travel;
    return TEMPR_OK;
}

tempr_status window_fit(tempr_context *ctx, node *n, int32_t out_channels, shape *io) {
    if (io->rank != 2 && io->rank != 3)
        return FAIL(ctx, TEMPR_UNSUPPORTED, "it needs a 1-D or 2-D input with channels, not %s",
                    shape_text(io).text);
    const shape in = shape_extended(io, 3);
    trt_window *w = &n->window;
    w->in_h = in.dims[0], w->in_w = in.dims[1], w->in_c = in.dims[2], w->out_c = out_channels;
    if (io->rank == 2) {
        w->size_h = w->stride_h = w->dilation_h = 1;
        w->pad_top = n->pad_bottom = 0;
    }
    TRY(fit_axis(ctx, n->padding,
                 (axis){w->in_h, w->size_h, w->stride_h, w->dilation_h, &w->pad_top, &n->pad_bottom,
                        &w->out_h}));
    TRY(fit_axis(ctx, n->padding,
                 (axis){w->in_w, w->size_w, w->stride_w, w->dilation_w, &w->pad_left, &n->pad_right,
                        &w->out_w}));
    n->padding = PAD_AS_GIVEN;

    /* Kernels address padded copies of the input, and of the output's gradient, in 32 bits. */
    const int32_t height = w->in_h + w->pad_top + n->pad_bottom;
    const int32_t width = w->in_w + w->pad_left + n->pad_right;
    const shape padded = {3, {height, width, w->in_c}};
    const shape spread = {
        3, {DIVIDE_UP(height, w->stride_h), DIVIDE_UP(width, w->stride_w), w->out_c}};
    if (!shape_is_valid(&padded) || !shape_is_valid(&spread))
        return FAIL(ctx, TEMPR_UNSUPPORTED, "with padding, it spans over %d elements",
                    MAX_ELEMENTS);
    *io = io->rank == 2 ? (shape){2, {w->out_w, out_channels}}
                        : (shape){3, {w->out_h, w->out_w, out_channels}};
    return TEMPR_OK;
}
