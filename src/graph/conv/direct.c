#include "graph/conv/conv.h"

tempr_status direct_plan(layer *l, direct_conv *d) {
    TRY(patches_plan(l, FRAME_FLOAT, 1, &d->patches));
    need_scratch(l, d->patches.frame_bytes);
    if (l->trains)
        ALLOCATE(d->weight_rows, even_offsets(l->memory, (size_t)d->patches.depth,
                                              sizeof(float) * l->node->window.out_c));
    return TEMPR_OK;
}

void direct_forward(const layer *l, const direct_conv *d, const layer_io *io) {
    const patches *p = &d->patches;
    const trt_window *w = &l->node->window;
    const size_t out_size = tensor_size(layer_output(l));
    for (int first = 0; first < io->samples; first += p->span) {
        const int samples = MIN(p->span, io->samples - first);
        multiply_groups(l,
                        (product){.rows = samples * p->pixels,
                                  .columns = w->out_c,
                                  .depth = p->depth,
                                  .a = patches_load(l, p, io, first, samples),
                                  .a_rows = p->rows,
                                  .a_depths = p->depths,
                                  .b = io->in[1],
                                  .b_stride = w->out_c,
                                  .c = (float *)io->out + first * out_size,
                                  .c_rows = p->out_rows,
                                  .bias = io->in[2],
                                  .clamp = l->node->clamped ? &l->node->clamp : NULL},
                        w->in_c / l->node->groups);
    }
}

void direct_weight_gradient(const layer *l, const direct_conv *d, const layer_io *io) {
    const patches *p = &d->patches;
    const trt_window *w = &l->node->window;
    const size_t out_size = tensor_size(layer_output(l));
    for (int first = 0; first < io->samples; first += p->span) {
        const int samples = MIN(p->span, io->samples - first);
        multiply_groups(l,
                        (product){.rows = p->depth,
                                  .columns = w->out_c,
                                  .depth = samples * p->pixels,
                                  .a = patches_load(l, p, io, first, samples),
                                  .a_rows = p->depths,
                                  .a_depths = p->rows,
                                  .b = io->out_gradient + first * out_size,
                                  .b_stride = w->out_c,
                                  .c = io->weight_gradient,
                                  .c_rows = d->weight_rows,
                                  .accumulate = true},
                        w->in_c / l->node->groups);
    }
}
