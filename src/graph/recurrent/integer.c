/* The exact int8 LSTM. Its sums are taken in floats, in stretches short enough to lose nothing. */
#include <math.h>

#include "graph/recurrent/recurrent.h"
#include "graph/scale.h"

/* 255 * 128 times this many still fits the 24 bits of a float. */
#define EXACT_DEPTH 512
#define GATE_SCALE 0x1p-12
#define OPENING_SCALE 0x1p-15

tempr_status lstm_integer_params(arena *memory, const graph *g, const node *n, trt_lstm_params *p) {
    const tensor *in = input_of(g, n, RECURRENT_DATA), *out = output_of(g, n);
    const double cell_scale = n->recurrence.cell_scale;
    trt_scale *scales;
    NEW(memory, scales, 8);
    *p = (trt_lstm_params){
        .steps = in->shape.dims[0],
        .in_c = in->shape.dims[1],
        .units = shape_last(&out->shape),
        .in_zero = in->format.zero,
        .out_zero = out->format.zero,
        .cell_bits = -(int32_t)lround(log2(cell_scale)),
        .cell_clip = n->recurrence.cell_clip == FLT_MAX
                         ? -INT16_MIN
                         : (int32_t)fmin(n->recurrence.cell_clip / cell_scale, INT16_MAX),
        .bias = input_of(g, n, RECURRENT_BIAS)->data,
        .scales = scales,
        .keep_scale = scale_from_real(OPENING_SCALE),
        .add_scale = scale_from_real(OPENING_SCALE * OPENING_SCALE / cell_scale),
        .out_scale = scale_from_real(OPENING_SCALE * OPENING_SCALE / out->format.scale)};
    for (int i = 0; i < 8; i++) {
        const tensor *weights = input_of(g, n, i < 4 ? RECURRENT_WEIGHTS : RECURRENT_LOOP);
        const float both =
            (i < 4 ? in : out)->format.scale * channel_scale(weights, i % 4 * p->units);
        scales[i] = scale_from_real(both / GATE_SCALE);
    }
    return TEMPR_OK;
}

/* Leaves each gate's sums in a plane of `sums`. */
static void sum_gates(const layer *l, const layer_io *io, const gate_weights *w, const float *from,
                      int32_t *sums) {
    const recurrent_layer *r = l->state;
    float *part = io->scratch;
    memset(sums, 0, 4 * r->plane * sizeof *sums);
    for (int32_t gate = 0; gate < 4; gate++, sums += r->plane)
        for (int32_t first = 0; first < w->depth; first += EXACT_DEPTH) {
            product p = gate_product(l, io, w, gate, from + first, part);
            p.b = (const float *)p.b + first * p.b_stride;
            p.depth = MIN(EXACT_DEPTH, w->depth - first);
            r->kernels->multiply(&p);
            for (int32_t i = 0, count = io->samples * r->units; i < count; i++)
                sums[i] = trt_add_wrapping(sums[i], (int32_t)part[i]);
        }
}

void lstm_integer_forward(const layer *l, const layer_io *io) {
    const recurrent_layer *r = l->state;
    const trt_lstm_params p = r->integer;
    const size_t plane = r->plane, units = (size_t)r->units;
    float *hidden = (float *)io->scratch + plane, *x = (float *)io->scratch + 16 * plane;
    int16_t *cells = (int16_t *)(hidden + plane);
    int32_t *in_sums = (int32_t *)(hidden + 2 * plane), *loop_sums = in_sums + 4 * plane;
    const int32_t values = (layer_input(l, 0)->data ? 1 : io->samples) * r->steps * r->in_c;
    trt_dequantize(&(trt_quantize_params){values, 1, p.in_zero}, io->in[RECURRENT_DATA], NULL, x);
    memset(hidden, 0, 2 * plane * sizeof(float));
    memset(plane_at(l, io, -1, PLANE_CELL), 0, plane * sizeof(float));
    for (int32_t t = 0; t < r->steps; t++) {
        float *kept = plane_at(l, io, t, 0); /* in real units, for the gradient */
        sum_gates(l, io, &r->input, x + t * r->in_c, in_sums);
        sum_gates(l, io, &r->loop, hidden, loop_sums);
        for (size_t sample = 0, i = 0; sample < (size_t)io->samples; sample++)
            for (size_t j = 0; j < units; j++, i++) {
                int32_t gates[4];
                for (int32_t gate = 0; gate < 4; gate++) {
                    const size_t at = gate * plane + i;
                    gates[gate] = trt_lstm_gate(
                        &p, gate, trt_add_wrapping(in_sums[at], p.bias[gate * units + j]),
                        loop_sums[at]);
                    kept[at] = (float)gates[gate] * (float)OPENING_SCALE;
                }
                const int8_t out = trt_lstm_update(&p, gates, &cells[i]);
                ((int8_t *)io->out)[(sample * r->steps + t) * units + j] = out;
                hidden[i] = (float)(out - p.out_zero);
                kept[PLANE_CELL * plane + i] = (float)cells[i] * r->is.cell_scale;
            }
    }
}
