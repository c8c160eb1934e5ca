#include <errno.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/commands.h"
#include "base/file.h"
#include "data/table/table.h"

static bool is_source_of(const tempr_data *data, const char *path) {
    for (size_t i = 0; data && i < data->sources.count; i++) {
        const char *source = data->sources.items[i], *equals = strchr(source, '=');
        if (same_file(source, path) || (equals && same_file(equals + 1, path)))
            return true;
    }
    for (size_t i = 0; data && data->table && i < data->table->file_count; i++)
        if (same_file(data->table->files[i].path, path))
            return true;
    return false;
}

tempr_status check_output_file(tempr_context *ctx, const char *path, command_inputs inputs) {
    struct stat info;
    char *folder;
    if ((inputs.model && inputs.model->path && same_file(inputs.model->path, path)) ||
        is_source_of(inputs.data, path) || is_source_of(inputs.test, path))
        return FAIL(ctx, TEMPR_BAD_OPTION,
                    "%s is an input, and would be overwritten; choose another output", path);
    if (stat(path, &info) == 0 && !S_ISREG(info.st_mode))
        return FAIL(ctx, TEMPR_IO, "cannot write %s: it is a folder or a special file", path);
    ALLOCATE(folder, arena_printf(&ctx->scratch, "%s", path));
    int missing;
    do
        missing = stat(folder = dirname(folder), &info);
    while (missing && errno == ENOENT && strcmp(folder, ".") != 0);
    if (missing || !S_ISDIR(info.st_mode) || access(folder, W_OK) != 0)
        return FAIL(ctx, TEMPR_IO, "cannot write %s: %s", path,
                    strerror(missing || S_ISDIR(info.st_mode) ? errno : ENOTDIR));
    return TEMPR_OK;
}

tempr_status check_model_output(tempr_context *ctx, const char *path, command_inputs inputs) {
    if (!has_suffix(path, ".onnx"))
        return FAIL(ctx, TEMPR_BAD_OPTION, "models are written as ONNX, so '%s' must end in .onnx",
                    path);
    return check_output_file(ctx, path, inputs);
}
