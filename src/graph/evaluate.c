/* Computes a node whose inputs are all constants, with the kernels that a device would use. */
#include "graph/op.h"

#define MOST_FOLDED_MACS (1 << 28)

tempr_status evaluate_constant(tempr_context *ctx, graph *g, const node *n) {
    const size_t bytes = node_device_bytes(g, n);
    step_list steps = {0};
    void *data;
    g->folded_bytes += bytes + node_cost(g, n).macs / (MOST_FOLDED_MACS / MAX_ELEMENTS);
    if (!n->op->is_view && !n->op->lower)
        return FAIL(ctx, TEMPR_UNSUPPORTED, "its input is a constant");
    if (g->folded_bytes > MAX_ELEMENTS)
        return FAIL(ctx, TEMPR_UNSUPPORTED, "it computes too much from constants alone");
    ALLOCATE(data, arena_alloc(g->memory, bytes, 1));
    if (n->op->is_view)
        memcpy(data, input_of(g, n, 0)->data, bytes);
    else
        TRY(n->op->lower(&ctx->scratch, g, n, &steps));
    for (size_t i = 0; i < steps.count; i++)
        steps.items[i].kernel->run(steps.items[i].params,
                                   input_of(g, n, steps.items[i].input)->data,
                                   input_of(g, n, steps.items[i].other)->data, data);
    output_of(g, n)->data = data;
    return TEMPR_OK;
}
