/* Picks a method for each pass. The forward method depends on the node alone, so that an attack
 * and an evaluation see the same bits. An int8 layer's gradient uses its dequantised weights. */
#include "graph/conv/conv.h"

typedef struct {
    const float *real_weights;
    integer_conv *integer;
    winograd_conv *winograd, *mirrored;
    direct_conv direct;
    adjoint_conv *adjoint;
} state;

static void forward_hybrid(const layer *l, const state *s, layer_io io) {
    io.in[1] = s->real_weights;
    direct_forward(l, &s->direct, &io);
}

static void forward(const layer *l, const layer_io *io) {
    const state *s = l->state;
    if (s->integer)
        integer_forward(l, s->integer, integer_patches(s->integer), io);
    else if (s->winograd)
        winograd_run(s->winograd, io->in[0], io->out, io);
    else if (s->real_weights != io->in[1])
        forward_hybrid(l, s, *io);
    else
        direct_forward(l, &s->direct, io);
}

tempr_status conv_prepare(layer *l) {
    const tensor *weights = layer_input(l, 1);
    state *s;
    NEW(l->memory, s, 1);
    l->state = s;
    l->forward = forward;
    s->real_weights = weights->data;
    if (is_int8(weights) && (l->passes_gradient || !is_int8(layer_output(l))))
        ALLOCATE(s->real_weights, real_weights(l->memory, weights));
    if (is_int8(layer_output(l))) {
        TRY(integer_plan(l, &s->integer));
    } else {
        TRY(winograd_plan(l, false, &s->winograd));
        if (s->winograd)
            l->extra_gradients = 4 * tensor_size(weights);
        else
            TRY(direct_plan(l, &s->direct));
    }
    if (l->passes_gradient) {
        TRY(winograd_plan(l, true, &s->mirrored));
        if (!s->mirrored)
            TRY(adjoint_plan(l, &s->adjoint));
    }
    conv_repack(l);
    return TEMPR_OK;
}

void conv_repack(const layer *l) {
    const state *s = l->state;
    if (s->winograd)
        winograd_repack(s->winograd, s->real_weights);
    if (s->mirrored)
        winograd_repack(s->mirrored, s->real_weights);
    if (s->adjoint)
        adjoint_repack(l, s->adjoint, s->real_weights);
}

void conv_backward(const layer *l, const layer_io *io) {
    const state *s = l->state;
    if (io->weight_gradient) {
        const size_t channels = (size_t)l->node->window.out_c;
        const column_pair outputs = {io->samples * tensor_size(layer_output(l)) / channels,
                                     channels, io->out_gradient};
        float *bias_gradient = io->weight_gradient + tensor_size(layer_input(l, 1));
        kernel_set_fitting(l->kernels, (int32_t)channels)
            ->column_sums(outputs, NULL, NULL, bias_gradient, NULL);
        if (s->winograd)
            winograd_weight_gradient(s->winograd, io, io->extra_gradient);
        else
            direct_weight_gradient(l, &s->direct, io);
    }
    if (!io->in_gradient[0])
        return;
    if (s->mirrored)
        winograd_run(s->mirrored, io->out_gradient, io->in_gradient[0], io);
    else if (s->adjoint)
        adjoint_run(l, s->adjoint, io);
}

void conv_finish_gradient(const layer *l, const float *extra, float *gradient) {
    const state *s = l->state;
    if (s->winograd)
        winograd_finish(s->winograd, extra, gradient);
}
