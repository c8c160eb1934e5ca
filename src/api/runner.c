/* An inference engine behind the public interface. */
#include <stdlib.h>

#include "engine/engine.h"
#include "graph/model.h"

struct tempr_runner {
    arena memory;
    tempr_context *ctx;
    engine *engine;
};

static tempr_status plan_runner(tempr_context *ctx, const tempr_model *model,
                                tempr_runner *runner) {
    if (model->graph.inputs.count != 1)
        return FAIL(ctx, TEMPR_UNSUPPORTED, "a runner feeds one input, and the model has %zu",
                    model->graph.inputs.count);
    runner->ctx = ctx;
    return engine_create(ctx, &runner->memory, &model->graph, ENGINE_INFER, &runner->engine);
}

tempr_status tempr_runner_create(tempr_context *ctx, const tempr_model *model,
                                 const tempr_options *options, tempr_runner **runner) {
    call_begin(ctx, options);
    *runner = calloc(1, sizeof **runner);
    const tempr_status status = *runner ? plan_runner(ctx, model, *runner) : TEMPR_NO_MEMORY;
    if (status != TEMPR_OK) {
        tempr_runner_free(*runner);
        *runner = NULL;
    }
    return call_end(ctx, status);
}

void tempr_runner_infer(tempr_runner *runner, const void *input, void *output, size_t samples) {
    engine_infer(runner->ctx, runner->engine, NULL, input, output,
                 samples); /* only progress can fail it */
}

void tempr_runner_free(tempr_runner *runner) {
    if (runner)
        arena_free(&runner->memory);
    free(runner);
}
