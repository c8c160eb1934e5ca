/* Any int8 function of one value, as an importer has tabulated it (table). */
#include "graph/ops/lookup.h"

/* A slope is taken over this many steps to each side, since neighbours often round alike. */
#define REACH 4

static tempr_status check(tempr_context *ctx, const graph *g, node *n, number_format format,
                          shape *out) {
    (void)out;
    if (format.type != TEMPR_INT8 || !n->table)
        return FAIL(ctx, TEMPR_BAD_MODEL, "a table needs int8 data and 256 answers");
    ALLOCATE(n->table, arena_copy(g->memory, n->table, 256));
    return TEMPR_OK;
}

static int32_t rule(const node *n, int32_t centred, number_format in, number_format out) {
    (void)out;
    return n->table[centred + in.zero - INT8_MIN];
}

static tempr_status lower(arena *memory, const graph *g, const node *n, step_list *steps) {
    return lower_lookup(memory, g, n, rule, steps);
}

static tempr_status prepare(layer *l) {
    const float gain = layer_output(l)->format.scale / layer_input(l, 0)->format.scale;
    float *slopes;
    NEW(l->memory, slopes, 256);
    for (int at = 0; at < 256; at++) {
        const int first = MAX(at - REACH, 0), last = MIN(at + REACH, 255);
        slopes[at] =
            gain * (float)(l->node->table[last] - l->node->table[first]) / (float)(last - first);
    }
    l->state = slopes;
    return TEMPR_OK;
}

static void backward(const layer *l, const layer_io *io) {
    const float *slopes = l->state;
    const int8_t *in = io->in[0];
    for (size_t i = 0, count = io->samples * tensor_size(layer_output(l)); i < count; i++)
        io->in_gradient[0][i] = io->out_gradient[i] * slopes[in[i] - INT8_MIN];
}

const op op_table = {.name = "table",
                     .inputs = 1,
                     .backward_reads_inputs = true,
                     .check = check,
                     .lower = lower,
                     .prepare = prepare,
                     .backward = backward};
