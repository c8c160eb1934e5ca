#include <float.h>

#include "quantize/quantize.h"

/* Zero is always in range: padding and ReLU need it to be exact. */
static void widen(bounds *range, const float *values, size_t count) {
    float low[MAX_LANES] = {0}, high[MAX_LANES] = {0};
    for (size_t i = 0; i < count; i += MAX_LANES)
        for (size_t lane = 0; lane < MIN(MAX_LANES, count - i); lane++) {
            low[lane] = MIN(values[i + lane], low[lane]);
            high[lane] = MAX(values[i + lane], high[lane]);
        }
    for (size_t lane = 0; lane < MAX_LANES; lane++)
        *range = (bounds){MIN(range->low, low[lane]), MAX(range->high, high[lane])};
}

static void observe(void *job, chunk c) {
    const graph *g = c.space->engine->graph;
    bounds *ranges = (bounds *)job + c.worker * g->tensor_count;
    widen(&ranges[g->inputs.items[0]], workspace_input(c.space),
          c.samples * tensor_size(graph_input(g)));
    for (const node *n = g->nodes; n < g->nodes + g->node_count; n++)
        widen(&ranges[n->output], workspace_value(c.space, n->output),
              c.samples * tensor_size(output_of(g, n)));
}

tempr_status calibrate(tempr_context *ctx, const feed *f, bounds **ranges) {
    const graph *g = &f->model->graph;
    engine *e;
    TRY(engine_create(ctx, &ctx->scratch, g, ENGINE_OBSERVE, &e));
    NEW(&ctx->scratch, *ranges, e->workers * g->tensor_count);
    TRY(feed_run(ctx, f, e, "calibrating", observe, *ranges));
    for (size_t i = 0; i < g->tensor_count; i++) {
        bounds *range = &(*ranges)[i];
        for (int worker = 1; worker < e->workers; worker++) {
            const bounds other = range[worker * g->tensor_count];
            widen(range, (const float[]){other.low, other.high}, 2);
        }
        if (g->tensors[i].data)
            widen(range, g->tensors[i].data, tensor_size(&g->tensors[i]));
        if (!(range->high - range->low < FLT_MAX))
            return FAIL(ctx, TEMPR_BAD_DATA, "the model overflows on this data; check its scaling");
    }
    return TEMPR_OK;
}
