/* Dropout, at the rate `amount`. It exists only in graphs that train. */
#include "graph/op.h"

static tempr_status check(tempr_context *ctx, const graph *g, node *n, number_format format,
                          shape *out) {
    (void)g, (void)format, (void)out;
    return n->amount >= 0 && n->amount < 1
               ? TEMPR_OK
               : FAIL(ctx, TEMPR_BAD_MODEL, "its rate must be at least 0 and below 1");
}

/* Each element hashes its own position: both passes agree, and the loop vectorises. */
static void drop(const layer *l, const layer_io *io, const float *restrict in,
                 float *restrict out) {
    const uint32_t count = (uint32_t)(io->samples * tensor_size(layer_output(l)));
    const uint32_t threshold = (uint32_t)(l->node->amount * 0x1p32);
    const uint32_t key = (uint32_t)io->random.state, mix = (uint32_t)(io->random.state >> 32);
    const float gain = 1 / (1 - l->node->amount);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t hash = (key + i) * 0x9e3779b1u;
        hash = (hash ^ hash >> 16 ^ mix) * 0x85ebca6bu;
        hash = (hash ^ hash >> 13) * 0xc2b2ae35u;
        out[i] = in[i] * (hash < threshold ? 0 : gain);
    }
}

static void forward(const layer *l, const layer_io *io) {
    drop(l, io, io->in[0], io->out);
}

static void backward(const layer *l, const layer_io *io) {
    drop(l, io, io->out_gradient, io->in_gradient[0]);
}

static tempr_status prepare(layer *l) {
    l->forward = forward;
    return TEMPR_OK;
}

const op op_dropout = {
    .name = "dropout", .inputs = 1, .check = check, .prepare = prepare, .backward = backward};
