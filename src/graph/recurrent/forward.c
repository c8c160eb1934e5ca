/* The float forward pass. runtime/trt_recurrent.h defines it, one unit at a time. */
#include "graph/recurrent/recurrent.h"
#include "graph/scale.h"

typedef struct {
    const layer *l;
    const layer_io *io;
    const recurrent_layer *r;
    size_t count; /* values in use in a plane */
    const float *x, *hidden, *before, *cell_before;
    float *gates[4], *cell, *after;
} step;

static void add_loop(const step *s, int32_t gate, const float *hidden) {
    product p = gate_product(s->l, s->io, &s->r->loop, gate, hidden, s->gates[gate]);
    p.accumulate = true;
    s->r->kernels->multiply(&p);
}

static void sum_input(const step *s, int32_t gate) {
    product p = gate_product(s->l, s->io, &s->r->input, gate, s->x, s->gates[gate]);
    p.bias = s->r->bias + gate * s->r->units;
    s->r->kernels->multiply(&p);
}

static void sum_gate(const step *s, int32_t gate) {
    sum_input(s, gate);
    add_loop(s, gate, s->hidden);
}

static void activate(const step *s, const float *in, float *out) {
    for (size_t i = 0; s->r->is.relu && i < s->count; i++)
        out[i] = MAX(in[i], 0);
    if (!s->r->is.relu)
        s->l->kernels->squash(false, in, out, s->count);
}

static void open_gate(const step *s, int32_t gate, const float *cell) {
    const size_t units = (size_t)s->r->units;
    sum_gate(s, gate);
    for (size_t i = 0; cell && s->r->peepholes && i < s->count; i++)
        s->gates[gate][i] += s->r->peepholes[MIN(gate, 2) * units + i % units] * cell[i];
    s->l->kernels->squash(true, s->gates[gate], s->gates[gate], s->count);
}

static void lstm_step(const step *s) {
    const float *in = s->gates[0], *keep = s->gates[1], *candidate = s->gates[2];
    const float clip = s->r->is.cell_clip;
    open_gate(s, 0, s->cell_before);
    open_gate(s, 1, s->cell_before);
    sum_gate(s, 2);
    activate(s, candidate, s->gates[2]);
    for (size_t i = 0; i < s->count; i++)
        s->cell[i] = trt_clamp_f32(keep[i] * s->cell_before[i] + in[i] * candidate[i], -clip, clip);
    open_gate(s, 3, s->cell);
    activate(s, s->cell, s->after);
    for (size_t i = 0; i < s->count; i++)
        s->after[i] *= s->gates[3][i];
}

static void gru_step(const step *s) {
    const float *keep = s->gates[0], *reset = s->gates[1];
    float *candidate = s->gates[2], *term = s->gates[3];
    open_gate(s, 0, NULL);
    open_gate(s, 1, NULL);
    sum_input(s, 2);
    if (s->r->is.cell == TRT_GRU) {
        product p = gate_product(s->l, s->io, &s->r->loop, 2, s->hidden, term);
        p.bias = s->r->bias + 3 * s->r->units;
        s->r->kernels->multiply(&p);
        for (size_t i = 0; i < s->count; i++)
            candidate[i] += reset[i] * term[i];
    } else {
        for (size_t i = 0; i < s->count; i++)
            term[i] = reset[i] * s->before[i];
        add_loop(s, 2, term);
    }
    activate(s, candidate, candidate);
    for (size_t i = 0; i < s->count; i++)
        s->after[i] = keep[i] * s->before[i] + (1 - keep[i]) * candidate[i];
}

static void load_start(const layer *l, const layer_io *io) {
    const recurrent_layer *r = l->state;
    const size_t units = (size_t)r->units;
    memset(plane_at(l, io, -1, PLANE_CELL), 0, 2 * r->plane * sizeof(float));
    if (l->node->input_count <= RECURRENT_START)
        return;
    const tensor *start = layer_input(l, RECURRENT_START);
    for (size_t sample = 0; sample < (size_t)io->samples; sample++)
        for (size_t part = 0; part < tensor_size(start) / units; part++)
            memcpy(plane_at(l, io, -1, part ? PLANE_CELL : PLANE_HIDDEN) + sample * units,
                   (const float *)io->in[RECURRENT_START] +
                       (start->data ? 0 : sample * tensor_size(start)) + part * units,
                   units * sizeof(float));
}

void recurrent_forward(const layer *l, const layer_io *io) {
    const recurrent_layer *r = l->state;
    const size_t units = (size_t)r->units;
    step s = {l, io, r, io->samples * units};
    load_start(l, io);
    for (int32_t t = 0; t < r->steps; t++) {
        s.x = (const float *)io->in[RECURRENT_DATA] + t * r->in_c;
        s.before = plane_at(l, io, t - 1, PLANE_HIDDEN), s.after = plane_at(l, io, t, PLANE_HIDDEN);
        s.cell_before = plane_at(l, io, t - 1, PLANE_CELL), s.cell = plane_at(l, io, t, PLANE_CELL);
        s.hidden = r->is.dynamic ? io->scratch : s.before;
        for (int gate = 0; gate < 4; gate++)
            s.gates[gate] = plane_at(l, io, t, gate);
        if (r->is.dynamic)
            l->kernels->dynamic_round((trt_dynamic_params){io->samples, r->units, r->is.dynamic},
                                      s.before, io->scratch);
        if (r->is.cell == TRT_RNN) {
            sum_gate(&s, 0);
            activate(&s, s.gates[0], s.after);
        } else {
            (r->is.cell == TRT_LSTM ? lstm_step : gru_step)(&s);
        }
        for (size_t i = 0; !r->is.gives_cell && i < (size_t)io->samples; i++)
            memcpy((float *)io->out + (i * r->steps + t) * units, s.after + i * units,
                   units * sizeof(float));
    }
    if (r->is.gives_cell)
        memcpy(io->out, plane_at(l, io, r->steps - 1, PLANE_CELL), s.count * sizeof(float));
}
