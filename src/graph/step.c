#include "graph/op.h"

tempr_status step_add(arena *memory, step_list *steps, device_step added) {
    ALLOCATE(added.params, arena_copy(memory, added.params, added.kernel->params_bytes));
    APPEND(memory, steps->items, steps->count, added);
    return TEMPR_OK;
}

size_t array_bytes(step_array array) {
    return array.count * (array.kind == ARRAY_INT8     ? 1
                          : array.kind == ARRAY_INT16  ? 2
                          : array.kind == ARRAY_SCALES ? sizeof(trt_scale)
                                                       : 4);
}

static const void *sample_of(const layer *l, const layer_io *io, int position, int sample) {
    const tensor *t = layer_input(l, position);
    return (const char *)io->in[position] + (t->data ? 0 : sample * tensor_bytes(t));
}

void run_steps(const layer *l, const layer_io *io) {
    const size_t out_bytes = tensor_bytes(layer_output(l));
    for (int sample = 0; sample < io->samples; sample++)
        for (const device_step *s = l->steps.items; s < l->steps.items + l->steps.count; s++)
            s->kernel->run(s->params, sample_of(l, io, s->input, sample),
                           sample_of(l, io, s->other, sample),
                           (char *)io->out + sample * out_bytes);
}

void pass_gradient(const layer *l, const layer_io *io) {
    memcpy(io->in_gradient[0], io->out_gradient,
           io->samples * tensor_size(layer_output(l)) * sizeof(float));
}

const float *real_input(const layer *l, const layer_io *io, int position, float *room) {
    const tensor *in = layer_input(l, position);
    const trt_quantize_params p = {io->samples * (int32_t)tensor_size(in), in->format.scale,
                                   in->format.zero};
    if (!is_int8(in))
        return io->in[position];
    trt_dequantize(&p, io->in[position], NULL, room);
    return room;
}
