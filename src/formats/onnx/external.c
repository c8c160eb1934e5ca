/* Weights that an ONNX file keeps in files beside it. */
#include <stdlib.h>

#include "base/file.h"
#include "formats/onnx/reader.h"

static const char *entry_of(const Onnx__Tensor *t, const char *key) {
    for (size_t i = 0; i < t->n_external_data; i++)
        if (t->external_data[i]->key && t->external_data[i]->value &&
            strcmp(t->external_data[i]->key, key) == 0)
            return t->external_data[i]->value;
    return "";
}

/* A model from someone else must not be able to pull in any file that the user can read. */
static tempr_status read_beside(tempr_context *ctx, const char *name, text_list *names,
                                model_files *files, byte_span *bytes) {
    const ptrdiff_t known = text_list_find(names, name);
    if (known >= 0) {
        *bytes = files->items[1 + known];
        return TEMPR_OK;
    }
    if (!*name || *name == '/' || strncmp(name, "../", 3) == 0 || strstr(name, "/../"))
        return FAIL(ctx, TEMPR_BAD_MODEL,
                    "its weights are in '%s', which is outside the model's folder", name);
    const char *path;
    size_t left = MOST_MODEL_BYTES;
    for (size_t i = 0; i < files->count; i++)
        left -= files->items[i].size;
    ALLOCATE(path, arena_printf(&ctx->scratch, "%.*s%s",
                                (int)(base_name(files->path) - files->path), files->path, name));
    TRY_AT(ctx, file_read(ctx, &ctx->scratch, path, left, bytes), "its weights, %s", path);
    APPEND(&ctx->scratch, files->items, files->count, *bytes);
    return text_list_add(&ctx->scratch, names, name);
}

tempr_status read_external_data(tempr_context *ctx, const Onnx__Graph *g, model_files *files) {
    text_list names = {0};
    size_t total = 0;
    for (size_t i = 0; i < g->n_initializer; i++) {
        Onnx__Tensor *t = g->initializer[i];
        byte_span bytes;
        if (t->data_location == 0)
            continue;
        TRY(read_beside(ctx, entry_of(t, "location"), &names, files, &bytes));
        const size_t offset = strtoull(entry_of(t, "offset"), NULL, 10);
        const size_t length = *entry_of(t, "length") ? strtoull(entry_of(t, "length"), NULL, 10)
                                                     : bytes.size - offset;
        if (offset > bytes.size || length > bytes.size - offset ||
            (total += length) > MOST_MODEL_BYTES)
            return FAIL(ctx, TEMPR_BAD_MODEL,
                        "its weights, %s, are truncated or belong to another model",
                        entry_of(t, "location"));
        ALLOCATE(t->raw_data.data, arena_copy(&ctx->scratch, bytes.data + offset, length));
        t->raw_data.len = length;
        t->has_raw_data = true;
    }
    return TEMPR_OK;
}
