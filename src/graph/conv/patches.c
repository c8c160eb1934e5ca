#include "graph/conv/conv.h"

/* Enough rows to repay loading the weights, in a frame that stays in cache. */
#define WANTED_ROWS 128
#define MOST_FRAME_BYTES (256 << 10)

int32_t *even_offsets(arena *memory, size_t count, size_t step) {
    int32_t *table = arena_alloc(memory, count, sizeof *table);
    for (size_t i = 0; table && i < count; i++)
        table[i] = (int32_t)(i * step);
    return table;
}

bool is_depthwise(const node *n) {
    return n->groups > 1 && n->groups == n->window.in_c && n->groups == n->window.out_c;
}

static tempr_status plan_depths(layer *l, int32_t step, patches *p) {
    const trt_window *w = &l->node->window;
    const bool rows_join = l->node->groups == 1 && w->dilation_w == 1;
    const int32_t runs_across = rows_join ? 1 : w->size_w;
    p->run = rows_join ? w->size_w * w->in_c : w->in_c / l->node->groups;
    NEW(l->memory, p->depths, (size_t)w->size_h * runs_across * DIVIDE_UP(p->run, step));
    for (int32_t ky = 0; ky < w->size_h; ky++)
        for (int32_t kx = 0; kx < runs_across; kx++) {
            int32_t pixel = ky * w->dilation_h * p->frame.out_w + kx * w->dilation_w;
            for (int32_t i = 0; i < p->run; i += step)
                p->depths[p->depth++] = (pixel * w->in_c + i) * p->element_bytes;
        }
    return TEMPR_OK;
}

tempr_status patches_plan(layer *l, frame_kind kind, int32_t step, patches *p) {
    const node *n = l->node;
    const trt_window *w = &n->window;
    const int32_t height = w->in_h + w->pad_top + n->pad_bottom;
    const int32_t width = w->in_w + w->pad_left + n->pad_right;
    *p = (patches){.frame = {kind, w->in_h, w->in_w, w->in_c, height, width, w->pad_top,
                             w->pad_left, layer_input(l, 0)->format.zero},
                   .framed = kind != FRAME_FLOAT || height != w->in_h || width != w->in_w,
                   .pixels = w->out_h * w->out_w,
                   .element_bytes = 4 / step};
    const int32_t pixel_bytes = w->in_c * p->element_bytes;
    const int32_t sample_bytes = height * width * pixel_bytes;
    p->span = MIN(DIVIDE_UP(WANTED_ROWS, p->pixels), MOST_FRAME_BYTES / sample_bytes);
    p->span = DIVIDE_UP(l->chunk, DIVIDE_UP(l->chunk, MAX(p->span, 1)));
    /* A run's last word may reach past the frame; those values meet zero weights. */
    p->frame_bytes = p->framed ? ROUND_UP((size_t)p->span * sample_bytes + 4, CACHE_LINE) : 0;

    const size_t rows = (size_t)p->span * p->pixels;
    ALLOCATE(p->out_rows, even_offsets(l->memory, rows, sizeof(float) * w->out_c));
    NEW(l->memory, p->rows, rows);
    int32_t *row = p->rows;
    for (int32_t sample = 0; sample < p->span; sample++)
        for (int32_t y = 0; y < w->out_h; y++)
            for (int32_t x = 0; x < w->out_w; x++)
                *row++ =
                    ((sample * height + y * w->stride_h) * width + x * w->stride_w) * pixel_bytes;
    return plan_depths(l, step, p);
}

const void *patches_load(const layer *l, const patches *p, const layer_io *io, int first,
                         int samples) {
    const void *in = (const char *)io->in[0] + first * tensor_bytes(layer_input(l, 0));
    if (!p->framed)
        return in;
    l->kernels->copy_frame(&p->frame, in, io->scratch, samples);
    return io->scratch;
}

void multiply_each_group(product_kernel multiply, product p, int32_t groups, int32_t a_bytes) {
    p.columns /= groups;
    for (int32_t group = 0; group < groups; group++) {
        multiply(&p);
        p.a = (const char *)p.a + a_bytes;
        p.b = (const float *)p.b + p.columns;
        p.c = (float *)p.c + p.columns;
        p.bias = p.bias ? (const float *)p.bias + p.columns : NULL;
    }
}

void multiply_groups(const layer *l, product p, int32_t a_channels) {
    const int32_t groups = l->node->groups;
    if (is_depthwise(l->node))
        kernel_set_fitting(l->kernels, p.columns)->multiply_lanewise(&p);
    else if (l->node->op == &op_dense)
        kernel_set_fitting(l->kernels, p.columns)->multiply_sparse(&p);
    else
        multiply_each_group(kernel_set_fitting(l->kernels, p.columns / groups)->multiply, p, groups,
                            a_channels * (int32_t)sizeof(float));
}
