/* The tuned form of recurrent layers. All samples of a chunk take each step together. */
#ifndef TEMPR_GRAPH_RECURRENT_RECURRENT_H
#define TEMPR_GRAPH_RECURRENT_RECURRENT_H

#include "graph/op.h"
#include "trt_lstm.h"
#include "trt_recurrent.h"

enum { RECURRENT_DATA, RECURRENT_WEIGHTS, RECURRENT_BIAS, RECURRENT_LOOP, RECURRENT_START };

/* What a step leaves behind, each as [sample][unit]. The gates come first. A GRU's fourth plane is
 * the term that its reset gate multiplies, or for one that resets first, that product. */
enum { PLANE_CELL = 4, PLANE_HIDDEN, PLANES };

typedef struct {
    int32_t depth;
    const float *values; /* [depth][gate][unit] */
    float *transposed;   /* in real units, for the gradient */
    int32_t *rows;       /* of `values`, in bytes */
} gate_weights;

typedef struct {
    recurrence is;
    int32_t steps, in_c, units, gates;
    size_t plane; /* floats */
    const kernel_set *kernels;
    gate_weights input, loop;
    const float *bias, *peepholes;
    /* Offsets in bytes: of neighbouring floats, and of each sample's sequence and units. */
    int32_t *floats, *sequences, *unit_rows;
    trt_lstm_params integer;
} recurrent_layer;

static inline int32_t gate_count(int32_t cell) {
    return cell == TRT_LSTM ? 4 : cell == TRT_RNN ? 1 : 3;
}

/* Step -1 is the start. Without a backward pass, two steps' room is enough. */
static inline float *plane_at(const layer *l, const layer_io *io, int32_t step, int plane) {
    const size_t slot = (size_t)(step + 1) % (l->passes_gradient || l->trains ? SIZE_MAX : 2);
    return (float *)io->saved + (slot * PLANES + plane) * ((recurrent_layer *)l->state)->plane;
}

/* All but the weights. */
tempr_status lstm_integer_params(arena *memory, const graph *g, const node *n, trt_lstm_params *p);

tempr_status recurrent_prepare(layer *l);
void recurrent_repack(const layer *l);
void recurrent_forward(const layer *l, const layer_io *io);
void lstm_integer_forward(const layer *l, const layer_io *io);
void recurrent_backward(const layer *l, const layer_io *io);

/* `to` = `from` times one gate's weights. `from` is the hidden state, or one step of the input. */
product gate_product(const layer *l, const layer_io *io, const gate_weights *w, int32_t gate,
                     const float *from, float *to);

#endif
