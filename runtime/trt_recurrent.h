/* Float recurrent layers. The output has two spare rows after it, to work in. */
#ifndef TRT_RECURRENT_H
#define TRT_RECURRENT_H

#include "trt_activation.h"
#include "trt_dot.h"
#include "trt_dynamic.h"

/* An LSTM's gates are input, forget, candidate, output. A GRU's are update, reset, candidate; the
 * usual one resets after multiplying, and has a fourth bias for that product. */
typedef enum { TRT_LSTM, TRT_GRU, TRT_GRU_RESET_FIRST, TRT_RNN } trt_cell;

typedef struct {
    int32_t cell, steps, in_c, units;
    int32_t relu;       /* in place of tanh */
    int32_t has_start;  /* `other` is the first hidden state, and then an LSTM's first cell */
    int32_t gives_cell; /* the output is an LSTM's last cell, and not every hidden state */
    int32_t dynamic;    /* how the hidden state is rounded before its product */
    float cell_clip;
    trt_weights weights, loop; /* [gate][unit][input], and [gate][unit][unit] */
    const float *bias, *peepholes;
} trt_recurrent_params;

static inline float trt_activate(const trt_recurrent_params *p, float x) {
    return !p->relu ? trt_tanh(x) : x > 0.0f ? x : 0.0f;
}

static inline float trt_from_loop(const trt_recurrent_params *p, float sum, const float *hidden,
                                  int32_t row) {
    return trt_dot(sum, hidden, p->loop, row, row * p->units, p->units);
}

static inline float trt_from_input(const trt_recurrent_params *p, const float *x, int32_t row) {
    return trt_dot(p->bias[row], x, p->weights, row, row * p->in_c, p->in_c);
}

static inline float trt_gate(const trt_recurrent_params *p, const float *x, const float *hidden,
                             int32_t row) {
    return trt_from_loop(p, trt_from_input(p, x, row), hidden, row);
}

static inline float trt_lstm_unit(const trt_recurrent_params *p, const float *x,
                                  const float *hidden, int32_t j, float *cell) {
    const int32_t n = p->units;
    const float *peep = p->peepholes;
    float in = trt_sigmoid(trt_gate(p, x, hidden, j) + (peep ? peep[j] * *cell : 0.0f));
    float keep = trt_sigmoid(trt_gate(p, x, hidden, n + j) + (peep ? peep[n + j] * *cell : 0.0f));
    *cell = trt_clamp_f32(keep * *cell + in * trt_activate(p, trt_gate(p, x, hidden, 2 * n + j)),
                          -p->cell_clip, p->cell_clip);
    return trt_sigmoid(trt_gate(p, x, hidden, 3 * n + j) +
                       (peep ? peep[2 * n + j] * *cell : 0.0f)) *
           trt_activate(p, *cell);
}

/* `reset` is the hidden state after its reset gate, for the GRU that applies that first. */
static inline float trt_gru_unit(const trt_recurrent_params *p, const float *x, const float *hidden,
                                 int32_t j, const float *reset, float before) {
    const int32_t n = p->units, row = 2 * n + j;
    const float keep = trt_sigmoid(trt_gate(p, x, hidden, j));
    const float candidate =
        p->cell == TRT_GRU_RESET_FIRST
            ? trt_gate(p, x, reset, row)
            : trt_from_input(p, x, row) + trt_sigmoid(trt_gate(p, x, hidden, n + j)) *
                                              trt_from_loop(p, p->bias[row + n], hidden, row);
    return keep * before + (1.0f - keep) * trt_activate(p, candidate);
}

static inline void trt_recurrent_f32(const void *params, const void *input, const void *other,
                                     void *output) {
    const trt_recurrent_params *p = (const trt_recurrent_params *)params;
    const int32_t n = p->units;
    const float *x = (const float *)input, *start = (const float *)other;
    float *row = (float *)output + (p->gives_cell ? n : 0);
    float *cell = p->gives_cell ? (float *)output : row + p->steps * n;
    float *hidden = (float *)output + (p->steps + 1) * n;
    for (int32_t j = 0; j < n; j++) {
        row[j] = p->has_start ? start[j] : 0.0f;
        cell[j] = p->has_start && p->cell == TRT_LSTM ? start[n + j] : 0.0f;
    }
    for (int32_t t = 0; t < p->steps; t++, x += p->in_c, row += n) {
        const float *before = t ? row - n : row;
        if (p->dynamic)
            trt_round_run(p->dynamic, before, hidden, n);
        else
            memcpy(hidden, before, (size_t)n * sizeof *hidden);
        for (int32_t j = 0; p->cell == TRT_GRU_RESET_FIRST && j < n; j++)
            cell[j] = trt_sigmoid(trt_gate(p, x, hidden, n + j)) * before[j];
        for (int32_t j = 0; j < n; j++)
            row[j] = p->cell == TRT_LSTM  ? trt_lstm_unit(p, x, hidden, j, &cell[j])
                     : p->cell == TRT_RNN ? trt_activate(p, trt_gate(p, x, hidden, j))
                                          : trt_gru_unit(p, x, hidden, j, cell, before[j]);
    }
}

#endif
