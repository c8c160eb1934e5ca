#include "graph/conv/conv.h"
#include "graph/recurrent/recurrent.h"

static tempr_status plan_weights(layer *l, int position, gate_weights *w) {
    const tensor *source = layer_input(l, position);
    const size_t count = tensor_size(source);
    float *values = source->data;
    if (is_int8(layer_output(l))) {
        NEW(l->memory, values, count);
        elements_to_float(values, source->data, TEMPR_INT8, count);
    } else if (is_int8(source)) {
        ALLOCATE(values, real_weights(l->memory, source));
    }
    *w = (gate_weights){source->shape.dims[0], values};
    ALLOCATE(w->rows,
             even_offsets(l->memory, (size_t)w->depth, sizeof(float) * source->shape.dims[1]));
    if (l->passes_gradient || l->trains)
        NEW(l->memory, w->transposed, count);
    return TEMPR_OK;
}

static void transpose_weights(const layer *l, int position, const gate_weights *w) {
    const tensor *source = layer_input(l, position);
    const size_t depth = (size_t)w->depth, columns = (size_t)source->shape.dims[1];
    if (!w->transposed)
        return;
    l->kernels->transpose(w->values, columns, w->transposed, depth, depth, columns);
    for (size_t i = 0; is_int8(layer_output(l)) && i < depth * columns; i++)
        w->transposed[i] *= channel_scale(source, (int32_t)(i / depth));
}

void recurrent_repack(const layer *l) {
    const recurrent_layer *r = l->state;
    transpose_weights(l, RECURRENT_WEIGHTS, &r->input);
    transpose_weights(l, RECURRENT_LOOP, &r->loop);
}

tempr_status recurrent_prepare(layer *l) {
    const tensor *in = layer_input(l, RECURRENT_DATA), *bias = layer_input(l, RECURRENT_BIAS);
    const int32_t units = shape_last(&layer_output(l)->shape);
    const size_t samples = (size_t)l->chunk;
    recurrent_layer *r;
    NEW(l->memory, r, 1);
    l->state = r;
    *r = (recurrent_layer){l->node->recurrence,
                           in->shape.dims[0],
                           in->shape.dims[1],
                           units,
                           gate_count(l->node->recurrence.cell),
                           ROUND_UP(samples * units, MAX_LANES),
                           kernel_set_fitting(l->kernels, units),
                           .bias = bias->data};
    r->peepholes = tensor_size(bias) == 7 * (size_t)units ? r->bias + 4 * units : NULL;
    TRY(plan_weights(l, RECURRENT_WEIGHTS, &r->input));
    TRY(plan_weights(l, RECURRENT_LOOP, &r->loop));
    ALLOCATE(r->floats, even_offsets(l->memory, (size_t)MAX(units, r->in_c), sizeof(float)));
    ALLOCATE(r->sequences,
             even_offsets(l->memory, samples, in->data ? 0 : tensor_size(in) * sizeof(float)));
    ALLOCATE(r->unit_rows, even_offsets(l->memory, samples, units * sizeof(float)));
    recurrent_repack(l);
    const size_t slots = l->passes_gradient || l->trains ? (size_t)r->steps + 1 : 2;
    l->saved_bytes = slots * PLANES * r->plane * sizeof(float);
    need_scratch(l,
                 (16 * r->plane + (is_int8(in) ? samples * tensor_size(in) : 0)) * sizeof(float));
    l->forward = is_int8(in) ? lstm_integer_forward : recurrent_forward;
    return is_int8(in) ? lstm_integer_params(l->memory, l->graph, l->node, &r->integer) : TEMPR_OK;
}

product gate_product(const layer *l, const layer_io *io, const gate_weights *w, int32_t gate,
                     const float *from, float *to) {
    const recurrent_layer *r = l->state;
    return (product){.rows = io->samples,
                     .columns = r->units,
                     .depth = w->depth,
                     .a = from,
                     .a_rows = w == &r->input ? r->sequences : r->unit_rows,
                     .a_depths = r->floats,
                     .b = w->values + gate * r->units,
                     .b_stride = r->gates * r->units,
                     .c = to,
                     .c_rows = r->unit_rows};
}
