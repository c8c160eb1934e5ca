/* Back through time. What the forward pass saved is only read, so that it can serve again. */
#include <math.h>

#include "graph/recurrent/recurrent.h"

typedef struct {
    const layer *l;
    const layer_io *io;
    const recurrent_layer *r;
    size_t count; /* values in use in a plane */
    int32_t t;
    /* Gradients: of each gate's sum, and of the state, first as this step left it and then as it
     * found it. */
    float *sums[4], *hidden, *cell, *spare;
} step;

static const float *saved(const step *s, int back, int plane) {
    return plane_at(s->l, s->io, s->t - back, plane);
}

static inline float slope(bool relu, float activated) {
    return relu ? (float)(activated > 0) : 1 - activated * activated;
}

static inline float gate_slope(float opening) {
    return opening * (1 - opening);
}

static float *parameter_gradient(const step *s, int position) {
    float *gradient = s->io->weight_gradient;
    for (int i = RECURRENT_WEIGHTS; i < position; i++)
        gradient += tensor_size(layer_input(s->l, i));
    return gradient;
}

/* Adds sums (times a factor, if given) over the samples to one row of the bias's gradient. */
static void train_bias(const step *s, int32_t row, const float *sums, const float *factors) {
    const column_pair m = {(size_t)s->io->samples, (size_t)s->r->units, sums, factors};
    float *gradient = parameter_gradient(s, RECURRENT_BIAS) + row * m.columns;
    s->r->kernels->column_sums(m, NULL, NULL, factors ? s->spare : gradient,
                               factors ? gradient : NULL);
}

/* The adjoint of gate_product(): adds to `to`, if given, and to the weights' gradient. */
static void undo_product(const step *s, const gate_weights *w, int32_t gate, const float *sums,
                         const float *from, float *to) {
    const recurrent_layer *r = s->r;
    const product ahead = gate_product(s->l, s->io, w, gate, from, NULL);
    if (to)
        kernel_set_fitting(s->l->kernels, w->depth)
            ->multiply(&(product){ahead.rows, w->depth, r->units, sums, r->unit_rows, r->floats,
                                  w->transposed + gate * r->units * w->depth, w->depth, to,
                                  ahead.a_rows, .accumulate = true});
    if (s->io->weight_gradient)
        r->kernels->multiply(&(product){
            w->depth, r->units, ahead.rows, from, r->floats, ahead.a_rows, sums, r->units,
            parameter_gradient(s, w == &r->loop ? RECURRENT_LOOP : RECURRENT_WEIGHTS) +
                gate * r->units,
            w->rows, .accumulate = true});
}

static void undo_loop(const step *s, int32_t gate, const float *sums) {
    undo_product(s, &s->r->loop, gate, sums, saved(s, 1, PLANE_HIDDEN), s->hidden);
}

static void add_peephole(const step *s, int32_t gate, const float *cell) {
    const size_t units = (size_t)s->r->units, row = (size_t)MIN(gate, 2);
    if (!s->r->peepholes)
        return;
    for (size_t i = 0; i < s->count; i++)
        s->cell[i] += s->sums[gate][i] * s->r->peepholes[row * units + i % units];
    if (s->io->weight_gradient)
        train_bias(s, 4 + (int32_t)row, s->sums[gate], cell);
}

static void lstm_step(const step *s) {
    const float *in = saved(s, 0, 0), *keep = saved(s, 0, 1), *candidate = saved(s, 0, 2);
    const float *out = saved(s, 0, 3), *cell = saved(s, 0, PLANE_CELL);
    const float *cell_before = saved(s, 1, PLANE_CELL), clip = s->r->is.cell_clip;
    const bool relu = s->r->is.relu;
    float *restrict to_in = s->sums[0], *restrict to_keep = s->sums[1];
    float *restrict to_candidate = s->sums[2], *restrict to_out = s->sums[3];
    if (!relu)
        s->l->kernels->squash(false, cell, s->spare, s->count);
    for (size_t i = 0; relu && i < s->count; i++)
        s->spare[i] = MAX(cell[i], 0);
    for (size_t i = 0; i < s->count; i++) {
        to_out[i] = s->hidden[i] * s->spare[i] * gate_slope(out[i]);
        s->cell[i] += s->hidden[i] * out[i] * slope(relu, s->spare[i]);
    }
    add_peephole(s, 3, cell);
    for (size_t i = 0; i < s->count; i++) {
        const float passed = fabsf(cell[i]) < clip ? s->cell[i] : 0;
        to_in[i] = passed * candidate[i] * gate_slope(in[i]);
        to_keep[i] = passed * cell_before[i] * gate_slope(keep[i]);
        to_candidate[i] = passed * in[i] * slope(relu, candidate[i]);
        s->cell[i] = passed * keep[i];
    }
    add_peephole(s, 0, cell_before);
    add_peephole(s, 1, cell_before);
    memset(s->hidden, 0, s->count * sizeof(float));
    for (int32_t gate = 0; gate < 4; gate++)
        undo_loop(s, gate, s->sums[gate]);
}

static void gru_step(const step *s) {
    const float *keep = saved(s, 0, 0), *reset = saved(s, 0, 1), *candidate = saved(s, 0, 2);
    const float *term = saved(s, 0, 3), *before = saved(s, 1, PLANE_HIDDEN);
    const bool relu = s->r->is.relu;
    float *restrict to_keep = s->sums[0], *restrict to_reset = s->sums[1];
    float *restrict to_candidate = s->sums[2], *restrict to_term = s->sums[3];
    for (size_t i = 0; i < s->count; i++) {
        to_keep[i] = s->hidden[i] * (before[i] - candidate[i]) * gate_slope(keep[i]);
        to_candidate[i] = s->hidden[i] * (1 - keep[i]) * slope(relu, candidate[i]);
        s->hidden[i] *= keep[i];
    }
    if (s->r->is.cell == TRT_GRU) {
        for (size_t i = 0; i < s->count; i++) {
            to_reset[i] = to_candidate[i] * term[i] * gate_slope(reset[i]);
            to_term[i] = to_candidate[i] * reset[i];
        }
        undo_loop(s, 2, to_term);
        if (s->io->weight_gradient)
            train_bias(s, 3, to_term, NULL);
    } else {
        memset(to_term, 0, s->count * sizeof(float));
        undo_product(s, &s->r->loop, 2, to_candidate, term, to_term);
        for (size_t i = 0; i < s->count; i++) {
            to_reset[i] = to_term[i] * before[i] * gate_slope(reset[i]);
            s->hidden[i] += to_term[i] * reset[i];
        }
    }
    undo_loop(s, 0, to_keep);
    undo_loop(s, 1, to_reset);
}

static void rnn_step(const step *s) {
    const float *after = saved(s, 0, PLANE_HIDDEN);
    for (size_t i = 0; i < s->count; i++) {
        s->sums[0][i] = s->hidden[i] * slope(s->r->is.relu, after[i]);
        s->hidden[i] = 0;
    }
    undo_loop(s, 0, s->sums[0]);
}

static void store_start(const step *s) {
    const size_t units = (size_t)s->r->units, parts = s->r->is.cell == TRT_LSTM ? 2 : 1;
    float *to = s->io->in_gradient[RECURRENT_START];
    for (size_t row = 0; row < s->io->samples * parts; row++)
        memcpy(to + row * units, (row % parts ? s->cell : s->hidden) + row / parts * units,
               units * sizeof(float));
}

void recurrent_backward(const layer *l, const layer_io *io) {
    const recurrent_layer *r = l->state;
    const size_t units = (size_t)r->units, plane = r->plane;
    float *room = io->scratch, *to_data = io->in_gradient[RECURRENT_DATA];
    step s = {l, io, r, io->samples * units, .hidden = room, room + plane, room + 2 * plane};
    for (int gate = 0; gate < 4; gate++)
        s.sums[gate] = room + (3 + gate) * plane;
    memset(room, 0, 3 * plane * sizeof(float));
    if (to_data)
        memset(to_data, 0, io->samples * tensor_size(layer_input(l, 0)) * sizeof(float));
    if (r->is.gives_cell)
        memcpy(s.cell, io->out_gradient, s.count * sizeof(float));
    for (s.t = r->steps - 1; s.t >= 0; s.t--) {
        for (size_t i = 0; !r->is.gives_cell && i < (size_t)io->samples; i++)
            for (size_t j = 0; j < units; j++)
                s.hidden[i * units + j] += io->out_gradient[(i * r->steps + s.t) * units + j];
        (r->is.cell == TRT_LSTM ? lstm_step : r->is.cell == TRT_RNN ? rnn_step : gru_step)(&s);
        for (int32_t gate = 0, at = s.t * r->in_c; gate < r->gates; gate++) {
            undo_product(&s, &r->input, gate, s.sums[gate],
                         io->weight_gradient ? (const float *)io->in[RECURRENT_DATA] + at : NULL,
                         to_data ? to_data + at : NULL);
            if (io->weight_gradient)
                train_bias(&s, gate, s.sums[gate], NULL);
        }
    }
    if (l->node->input_count > RECURRENT_START && io->in_gradient[RECURRENT_START])
        store_start(&s);
}
