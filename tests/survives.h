/* Loads a file that may be damaged, and uses whatever loads. */
#ifndef TEMPR_TESTS_SURVIVES_H
#define TEMPR_TESTS_SURVIVES_H

#include "engine/engine.h"
#include "graph/model.h"
#include "tempr/tempr.h"

#define MOST_MACS_RUN 50000000

static inline void exercise(tempr_context *ctx, const tempr_model *model) {
    const graph *g = &model->graph;
    size_t work = graph_total_cost(g).macs;
    engine *e;
    for (size_t i = 0; i < g->tensor_count; i++)
        work += 16 * tensor_size(&g->tensors[i]);
    if (work < MOST_MACS_RUN &&
        engine_create(ctx, &ctx->scratch, g, ENGINE_INPUT_GRADIENT, &e) == TEMPR_OK) {
        workspace_forward(e->workspaces, 1, (rng){0});
        workspace_backward(e->workspaces, 1, (rng){0}, NULL);
    }
}

/* Returns whether the file was accepted, or refused with a message. */
static inline bool survives(tempr_context *ctx, bool is_model, const char *path) {
    tempr_model *model = NULL;
    tempr_data *data = NULL;
    tempr_result *result = NULL;
    tempr_status status = is_model ? tempr_model_load(ctx, path, &model)
                                   : tempr_data_load(ctx, &path, 1, NULL, &data);
    if (status == TEMPR_OK)
        status = is_model ? tempr_inspect_model(ctx, model, NULL, &result)
                          : tempr_inspect_data(ctx, data, NULL, &result);
    const bool refused = status != TEMPR_OK;
    const bool explained = !refused || (*tempr_message(ctx) && status != TEMPR_NO_MEMORY);
    if (model && !refused) {
        call_begin(ctx, NULL);
        exercise(ctx, model);
        call_end(ctx, TEMPR_OK);
    }
    tempr_result_free(result);
    tempr_data_free(data);
    tempr_model_free(model);
    return explained;
}

#endif
