#include "graph/conv/conv.h"

#define POINTS 36
#define TAPS 9
#define LEAST_CHANNELS 8
/* A tile costs what 4 pixels do directly, plus its transforms. */
#define LEAST_PIXELS_PER_TILE 7

struct winograd_conv {
    const kernel_set *kernels;
    const node *node;
    bool mirrored;
    tiling in, out;
    int block;                /* tiles in one pass through scratch */
    float lift[POINTS][TAPS]; /* from a 3x3 filter to its transform */
    float *weights, *flipped; /* [point][in][out]; the mirrored 3x3 filters */
    int32_t *in_tiles, *out_tiles, *floats, *lift_rows, *filters, *weight_rows;
};

static void make_lift(winograd_conv *w) {
    static const double along[6][3] = {{1 / 4.0, 0, 0},
                                       {-1 / 6.0, -1 / 6.0, -1 / 6.0},
                                       {-1 / 6.0, 1 / 6.0, -1 / 6.0},
                                       {1 / 24.0, 1 / 12.0, 1 / 6.0},
                                       {1 / 24.0, -1 / 12.0, 1 / 6.0},
                                       {0, 0, 1}};
    for (int point = 0; point < POINTS; point++)
        for (int tap = 0; tap < TAPS; tap++)
            w->lift[point][tap] = (float)(along[point / 6][tap / 3] * along[point % 6][tap % 3]);
}

static const kernel_set *kernels_filled_by(const kernel_set *kernels, const trt_window *w) {
    while (kernels && (w->in_c % kernels->lanes || w->out_c % kernels->lanes))
        kernels = kernels->narrower;
    return kernels;
}

static tempr_status make_tables(layer *l, winograd_conv *w) {
    const size_t in_c = (size_t)w->in.channels, out_c = (size_t)w->out.channels;
    const size_t f = sizeof(float), block = (size_t)w->block;
    NEW(l->memory, w->weights, POINTS * in_c * out_c);
    NEW(l->memory, w->flipped, w->mirrored ? TAPS * in_c * out_c : 0);
    ALLOCATE(w->in_tiles, even_offsets(l->memory, block, f * POINTS * in_c));
    ALLOCATE(w->out_tiles, even_offsets(l->memory, block, f * POINTS * out_c));
    ALLOCATE(w->floats, even_offsets(l->memory, MAX(in_c, TAPS), f));
    ALLOCATE(w->lift_rows, even_offsets(l->memory, POINTS, f * TAPS));
    ALLOCATE(w->filters, even_offsets(l->memory, POINTS, f * in_c * out_c));
    ALLOCATE(w->weight_rows, even_offsets(l->memory, in_c, f * out_c));
    need_scratch(l, f * block * POINTS * (in_c + out_c));
    return TEMPR_OK;
}

tempr_status winograd_plan(layer *l, bool mirrored, winograd_conv **made) {
    const trt_window *v = &l->node->window;
    tiling in = {v->in_h, v->in_w, v->in_c, v->pad_top, v->pad_left};
    tiling out = {v->out_h, v->out_w, v->out_c};
    if (mirrored) {
        in = (tiling){v->out_h, v->out_w, v->out_c, 2 - v->pad_top, 2 - v->pad_left};
        out = (tiling){v->in_h, v->in_w, v->in_c};
    }
    in.tiles_h = out.tiles_h = DIVIDE_UP(out.height, 4);
    in.tiles_w = out.tiles_w = DIVIDE_UP(out.width, 4);
    const kernel_set *kernels = kernels_filled_by(l->kernels, v);
    *made = NULL;
    if (!kernels || l->node->groups != 1 || v->size_h != 3 || v->size_w != 3 || v->stride_h != 1 ||
        v->stride_w != 1 || v->dilation_h != 1 || v->dilation_w != 1 ||
        MIN(v->in_c, v->out_c) < LEAST_CHANNELS ||
        out.height * out.width < LEAST_PIXELS_PER_TILE * out.tiles_h * out.tiles_w)
        return TEMPR_OK;
    winograd_conv *w;
    NEW(l->memory, w, 1);
    /* Wider layers have more weights to stream, and need more tiles to repay it. */
    *w = (winograd_conv){kernels, l->node, mirrored,
                         in,      out,     CLAMP(MIN(v->in_c, v->out_c) / 2, 16, 36)};
    make_lift(w);
    *made = w;
    return make_tables(l, w);
}

void winograd_repack(const winograd_conv *w, const float *weights) {
    const size_t in_c = (size_t)w->in.channels, out_c = (size_t)w->out.channels;
    const size_t filter = in_c * out_c;
    for (size_t tap = 0; w->mirrored && tap < TAPS; tap++)
        w->kernels->transpose(weights + (TAPS - 1 - tap) * filter, in_c, w->flipped + tap * filter,
                              out_c, out_c, in_c);
    w->kernels->multiply(&(product){.rows = POINTS,
                                    .columns = (int32_t)filter,
                                    .depth = TAPS,
                                    .a = w->lift,
                                    .a_rows = w->lift_rows,
                                    .a_depths = w->floats,
                                    .b = w->mirrored ? w->flipped : weights,
                                    .b_stride = (int32_t)filter,
                                    .c = w->weights,
                                    .c_rows = w->filters});
}

void winograd_finish(const winograd_conv *w, const float *transformed, float *gradient) {
    const int32_t filter = w->in.channels * w->out.channels;
    w->kernels->multiply(&(product){.rows = TAPS,
                                    .columns = filter,
                                    .depth = POINTS,
                                    .a = w->lift,
                                    .a_rows = w->floats,
                                    .a_depths = w->lift_rows,
                                    .b = transformed,
                                    .b_stride = filter,
                                    .c = gradient,
                                    .c_rows = w->filters});
}

/* The size of the next block: the remaining tiles, in equal parts. */
static int next_block(const winograd_conv *w, int first, int samples) {
    const int left = samples * w->out.tiles_h * w->out.tiles_w - first;
    return left > 0 ? DIVIDE_UP(left, DIVIDE_UP(left, w->block)) : 0;
}

void winograd_run(const winograd_conv *w, const float *in, float *out, const layer_io *io) {
    const int32_t in_c = w->in.channels, out_c = w->out.channels;
    const bounds clamp = !w->mirrored && w->node->clamped ? w->node->clamp : NO_BOUNDS;
    float *inputs = io->scratch, *sums = inputs + (size_t)w->block * POINTS * in_c;
    for (int first = 0, count; (count = next_block(w, first, io->samples)); first += count) {
        w->kernels->winograd_input(&w->in, in, first, count, inputs);
        for (size_t point = 0; point < POINTS; point++)
            w->kernels->multiply(&(product){.rows = count,
                                            .columns = out_c,
                                            .depth = in_c,
                                            .a = inputs + point * in_c,
                                            .a_rows = w->in_tiles,
                                            .a_depths = w->floats,
                                            .b = w->weights + point * in_c * out_c,
                                            .b_stride = out_c,
                                            .c = sums + point * out_c,
                                            .c_rows = w->out_tiles});
        w->kernels->winograd_output(&w->out, sums, first, count, w->mirrored ? NULL : io->in[2],
                                    clamp, out);
    }
}

void winograd_weight_gradient(const winograd_conv *w, const layer_io *io, float *transformed) {
    const int32_t in_c = w->in.channels, out_c = w->out.channels;
    float *inputs = io->scratch, *spread = inputs + (size_t)w->block * POINTS * in_c;
    for (int first = 0, count; (count = next_block(w, first, io->samples)); first += count) {
        w->kernels->winograd_input(&w->in, io->in[0], first, count, inputs);
        w->kernels->winograd_output_adjoint(&w->out, io->out_gradient, first, count, spread);
        for (size_t point = 0; point < POINTS; point++)
            w->kernels->multiply(&(product){.rows = in_c,
                                            .columns = out_c,
                                            .depth = count,
                                            .a = inputs + point * in_c,
                                            .a_rows = w->floats,
                                            .a_depths = w->in_tiles,
                                            .b = spread + point * out_c,
                                            .b_stride = POINTS * out_c,
                                            .c = transformed + point * in_c * out_c,
                                            .c_rows = w->weight_rows,
                                            .accumulate = true});
    }
}
