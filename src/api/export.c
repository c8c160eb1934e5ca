/* The export command: the output's name chooses the format. */
#include "export/export.h"
#include "api/commands.h"
#include "base/file.h"

tempr_status export_model(tempr_context *ctx, const tempr_model *model, const char *path,
                          tempr_result *r) {
    if (has_suffix(path, ".tflite"))
        return FAIL(ctx, TEMPR_UNSUPPORTED,
                    "tempr does not write TFLite; give a folder for C, or a name ending in .onnx");
    if (has_suffix(path, ".c") || has_suffix(path, ".h"))
        return FAIL(ctx, TEMPR_BAD_OPTION,
                    "-o names a folder for the C files, and --name their stem");
    if (!has_suffix(path, ".onnx"))
        return export_c(ctx, model, path, r);
    /* A shallow copy takes the new path and hash, and leaves the caller's model as it is. */
    tempr_model copy = *model;
    copy.memory = (arena){0};
    TRY(check_model_output(ctx, path, (command_inputs){model}));
    const tempr_status status = save_and_describe(ctx, &copy, path, r);
    arena_free(&copy.memory);
    return status;
}
