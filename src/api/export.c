/* The export command: the output's name chooses the format. */
#include "export/export.h"
#include "api/commands.h"
#include "base/file.h"

static tempr_status refuse_options_of_c(tempr_context *ctx, const char *path) {
    static const char *const names[] = {"optimize", "ram",   "flash", "layout", "report",
                                        "sign",     "scale", "mean",  "std"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (tempr_options_get(ctx->options, names[i]))
            return FAIL(ctx, TEMPR_BAD_OPTION, "--%s is for exported C, and %s is a model file",
                        names[i], path);
    return TEMPR_OK;
}

tempr_status export_model(tempr_context *ctx, const tempr_model *model, const char *path,
                          tempr_result *r) {
    const bool as_tflite = has_suffix(path, ".tflite");
    if (has_suffix(path, ".c") || has_suffix(path, ".h"))
        return FAIL(ctx, TEMPR_BAD_OPTION,
                    "-o names a folder for the C files, and --name their stem");
    if (!as_tflite && !has_suffix(path, ".onnx"))
        return export_c(ctx, model, path, r);
    /* A shallow copy takes the new path and hash, and leaves the caller's model as it is. */
    tempr_model copy = *model;
    copy.memory = (arena){0};
    TRY(refuse_options_of_c(ctx, path));
    TRY(check_output_file(ctx, path, (command_inputs){model}));
    const tempr_status status =
        as_tflite ? export_tflite(ctx, &copy, path, r) : save_and_describe(ctx, &copy, path, r);
    arena_free(&copy.memory);
    return status;
}
