/* The input gradient, in one of two ways.
 *
 * By phases: input pixels that agree modulo the stride are reached by the same taps, so each such
 * phase is an ordinary convolution over the output's gradient, and no work is spent on zeros.
 *
 * By scattering: with few input channels, phases would leave most lanes idle. So the product
 * gives whole patches, which are then added into the image. */
#include "graph/conv/conv.h"

#define FEW_CHANNELS 8
#define SCATTER_ROWS 128

typedef struct {
    int32_t pixels, tap_count;
    int32_t *taps; /* positions in the window */
    int32_t *rows, *depths, *in_rows;
    float *weights; /* [tap][out channel in its group][in channel] */
} phase;

struct adjoint_conv {
    patches patches;
    frame frame; /* pads the output's gradient for phases; crops the result of scattering */
    bool framed;
    phase *phases; /* NULL when scattering */
    size_t phase_count;
    float *transposed;
    int32_t *channel_offsets, *patch_rows;
};

static tempr_status plan_taps(layer *l, const adjoint_conv *a, int32_t py, int32_t px, phase *p) {
    const trt_window *w = &l->node->window;
    const int32_t per_group = w->out_c / l->node->groups;
    for (int32_t ky = 0; ky < w->size_h; ky++)
        for (int32_t kx = 0; ky * w->dilation_h % w->stride_h == py && kx < w->size_w; kx++)
            if (kx * w->dilation_w % w->stride_w == px)
                APPEND(l->memory, p->taps, p->tap_count, ky * w->size_w + kx);
    NEW(l->memory, p->depths, (size_t)p->tap_count * per_group);
    NEW(l->memory, p->weights, (size_t)p->tap_count * per_group * w->in_c);
    for (int32_t t = 0; t < p->tap_count; t++) {
        int32_t up = p->taps[t] / w->size_w * w->dilation_h / w->stride_h;
        int32_t left = p->taps[t] % w->size_w * w->dilation_w / w->stride_w;
        for (int32_t c = 0; c < per_group; c++)
            p->depths[t * per_group + c] = 4 * (c - (up * a->frame.out_w + left) * w->out_c);
    }
    return TEMPR_OK;
}

/* The phase whose first input pixel is (y0, x0). */
static tempr_status plan_phase(layer *l, const adjoint_conv *a, int32_t y0, int32_t x0, phase *p) {
    const trt_window *w = &l->node->window;
    const frame *f = &a->frame;
    p->pixels = DIVIDE_UP(w->in_h - y0, w->stride_h) * DIVIDE_UP(w->in_w - x0, w->stride_w);
    NEW(l->memory, p->rows, (size_t)a->patches.span * p->pixels);
    NEW(l->memory, p->in_rows, (size_t)a->patches.span * p->pixels);
    for (int32_t sample = 0, row = 0; sample < a->patches.span; sample++)
        for (int32_t y = y0; y < w->in_h; y += w->stride_h)
            for (int32_t x = x0; x < w->in_w; x += w->stride_w, row++) {
                int32_t fy = (y + w->pad_top) / w->stride_h + f->top;
                int32_t fx = (x + w->pad_left) / w->stride_w + f->left;
                p->rows[row] = 4 * ((sample * f->out_h + fy) * f->out_w + fx) * w->out_c;
                p->in_rows[row] = 4 * ((sample * w->in_h + y) * w->in_w + x) * w->in_c;
            }
    return plan_taps(l, a, (y0 + w->pad_top) % w->stride_h, (x0 + w->pad_left) % w->stride_w, p);
}

static tempr_status plan_phases(layer *l, adjoint_conv *a) {
    const trt_window *w = &l->node->window;
    const int32_t top = MAX((w->size_h - 1) * w->dilation_h - w->pad_top, 0) / w->stride_h;
    const int32_t left = MAX((w->size_w - 1) * w->dilation_w - w->pad_left, 0) / w->stride_w;
    /* A phase with no taps reads nothing, so a 1x1 window needs no border. */
    const bool pointwise = w->size_h * w->size_w == 1 && w->pad_top == 0 && w->pad_left == 0;
    const int32_t below = pointwise ? 0 : (w->in_h - 1 + w->pad_top) / w->stride_h + 1;
    const int32_t across = pointwise ? 0 : (w->in_w - 1 + w->pad_left) / w->stride_w + 1;
    a->frame = (frame){FRAME_FLOAT,
                       w->out_h,
                       w->out_w,
                       w->out_c,
                       top + MAX(w->out_h, below),
                       left + MAX(w->out_w, across),
                       top,
                       left};
    a->framed = a->frame.out_h != w->out_h || a->frame.out_w != w->out_w;
    const size_t sample_size = (size_t)a->frame.out_h * a->frame.out_w * w->out_c;
    a->patches.span = (int)CLAMP(MAX_ELEMENTS / (sample_size + 1), 1, (size_t)a->patches.span);
    if (a->framed)
        need_scratch(l, sizeof(float) * a->patches.span * sample_size);

    const int32_t phases_h = MIN(w->stride_h, w->in_h), phases_w = MIN(w->stride_w, w->in_w);
    NEW(l->memory, a->phases, (size_t)phases_h * phases_w);
    for (int32_t y = 0; y < phases_h; y++)
        for (int32_t x = 0; x < phases_w; x++)
            TRY(plan_phase(l, a, y, x, &a->phases[a->phase_count++]));
    return TEMPR_OK;
}

static tempr_status plan_scatter(layer *l, adjoint_conv *a) {
    const trt_window *w = &l->node->window;
    const patches *p = &a->patches;
    a->frame = (frame){FRAME_FLOAT, p->frame.out_h, p->frame.out_w, w->in_c,
                       w->in_h,     w->in_w,        -w->pad_top,    -w->pad_left};
    NEW(l->memory, a->transposed, (size_t)p->depth * w->out_c);
    ALLOCATE(a->channel_offsets, even_offsets(l->memory, (size_t)w->out_c, sizeof(float)));
    ALLOCATE(a->patch_rows, even_offsets(l->memory, SCATTER_ROWS, sizeof(float) * p->depth));
    need_scratch(l, p->frame_bytes + sizeof(float) * SCATTER_ROWS * p->depth);
    return TEMPR_OK;
}

tempr_status adjoint_plan(layer *l, adjoint_conv **made) {
    const trt_window *w = &l->node->window;
    adjoint_conv *a;
    NEW(l->memory, a, 1);
    *made = a;
    TRY(patches_plan(l, FRAME_FLOAT, 1, &a->patches));
    const bool scatter = l->node->groups == 1 && w->in_c < FEW_CHANNELS &&
                         a->patches.depth > w->in_c &&
                         a->patches.depth <= MAX_ELEMENTS / SCATTER_ROWS;
    return scatter ? plan_scatter(l, a) : plan_phases(l, a);
}

void adjoint_repack(const layer *l, const adjoint_conv *a, const float *weights) {
    const size_t groups = (size_t)l->node->groups, depth = (size_t)a->patches.depth;
    const size_t in_c = (size_t)l->node->window.in_c, out_c = (size_t)l->node->window.out_c;
    const size_t group_in = in_c / groups, group_out = out_c / groups;
    if (!a->phases)
        l->kernels->transpose(weights, out_c, a->transposed, depth, depth, out_c);
    for (const phase *p = a->phases; p && p < a->phases + a->phase_count; p++)
        for (int32_t t = 0; t < p->tap_count; t++) {
            const float *from = weights + p->taps[t] * group_in * out_c;
            float *to = p->weights + t * group_out * in_c;
            if (is_depthwise(l->node))
                memcpy(to, from, in_c * sizeof(float));
            else
                for (size_t g = 0; g < groups; g++)
                    l->kernels->transpose(from + g * group_out, out_c, to + g * group_in, in_c,
                                          group_in, group_out);
        }
}

typedef struct {
    const float *out_gradient;
    float *in_gradient;
    int samples;
    void *scratch;
} span;

static void run_phases(const layer *l, const adjoint_conv *a, span s) {
    const trt_window *w = &l->node->window;
    const int32_t per_group = w->out_c / l->node->groups;
    if (a->framed)
        l->kernels->copy_frame(&a->frame, s.out_gradient, s.scratch, s.samples);
    for (const phase *p = a->phases; p < a->phases + a->phase_count; p++)
        multiply_groups(l,
                        (product){.rows = s.samples * p->pixels,
                                  .columns = w->in_c,
                                  .depth = p->tap_count * per_group,
                                  .a = a->framed ? s.scratch : s.out_gradient,
                                  .a_rows = p->rows,
                                  .a_depths = p->depths,
                                  .b = p->weights,
                                  .b_stride = w->in_c,
                                  .c = s.in_gradient,
                                  .c_rows = p->in_rows},
                        per_group);
}

static void run_scatter(const layer *l, const adjoint_conv *a, span s) {
    const patches *p = &a->patches;
    void *image = p->framed ? s.scratch : s.in_gradient, *sums = (char *)s.scratch + p->frame_bytes;
    memset(image, 0,
           sizeof(float) * s.samples * p->frame.out_h * p->frame.out_w * p->frame.channels);
    /* Blocks restart with each sample, so that its sums have one order in any batch. */
    for (int32_t first = 0, rows; first < s.samples * p->pixels; first += rows) {
        rows = MIN(SCATTER_ROWS, p->pixels - first % p->pixels);
        l->kernels->multiply(&(product){.rows = rows,
                                        .columns = p->depth,
                                        .depth = l->node->window.out_c,
                                        .a = s.out_gradient,
                                        .a_rows = p->out_rows + first,
                                        .a_depths = a->channel_offsets,
                                        .b = a->transposed,
                                        .b_stride = p->depth,
                                        .c = sums,
                                        .c_rows = a->patch_rows});
        kernel_set_fitting(l->kernels, p->run)
            ->scatter(&(product){.rows = rows,
                                 .columns = p->run,
                                 .depth = p->depth,
                                 .a = image,
                                 .a_rows = p->rows + first,
                                 .a_depths = p->depths,
                                 .c = sums,
                                 .c_rows = a->patch_rows});
    }
    if (p->framed)
        l->kernels->copy_frame(&a->frame, image, s.in_gradient, s.samples);
}

void adjoint_run(const layer *l, const adjoint_conv *a, const layer_io *io) {
    const size_t in_size = tensor_size(layer_input(l, 0)), out_size = tensor_size(layer_output(l));
    for (int first = 0; first < io->samples; first += a->patches.span) {
        const span s = {io->out_gradient + first * out_size, io->in_gradient[0] + first * in_size,
                        MIN(a->patches.span, io->samples - first), io->scratch};
        (a->phases ? run_phases : run_scatter)(l, a, s);
    }
}
