/* Runs a TFLite model from raw tensors on stdin to raw tensors on stdout, with the core alone.
 *
 *     run_tflite MODEL ISA
 */
#include "base/file.h"
#include "engine/engine.h"
#include "formats/tflite/tflite.h"

static tempr_status run(tempr_context *ctx, const char *path) {
    graph g = {.memory = &ctx->scratch};
    byte_span bytes;
    engine *e;
    TRY(file_read(ctx, &ctx->scratch, path, SIZE_MAX, &bytes));
    TRY(tflite_read(ctx, bytes, &g));
    TRY(engine_create(ctx, &ctx->scratch, &g, ENGINE_INFER, &e));
    for (size_t count; (count = fread(workspace_input(e->workspaces), tensor_bytes(graph_input(&g)),
                                      (size_t)e->chunk, stdin));) {
        workspace_forward(e->workspaces, (int)count, (rng){0});
        fwrite(workspace_output(e->workspaces), tensor_bytes(graph_output(&g)), count, stdout);
    }
    return TEMPR_OK;
}

int main(int argc, char **argv) {
    tempr_context *ctx = tempr_context_create();
    if (!ctx || argc != 3)
        return 2;
    ctx->defaults->isa = argv[2];
    const tempr_status status = run(ctx, argv[1]);
    fputs(tempr_message(ctx), stderr);
    tempr_context_free(ctx);
    return status != TEMPR_OK;
}
