#include "formats/model_file.h"

#include <sodium.h>

#include "base/file.h"
#include "formats/onnx/onnx.h"
#include "formats/tflite/tflite.h"
#include "formats/tflite/write/write.h"
#include "graph/passes.h"

/* The hash covers the weights wherever they are: it is that of the files, one after another. */
static tempr_status record_files(tempr_model *model, const model_files *files) {
    unsigned char hash[crypto_hash_sha256_BYTES];
    crypto_hash_sha256_state state;
    crypto_hash_sha256_init(&state);
    for (size_t i = 0; i < files->count; i++)
        crypto_hash_sha256_update(&state, files->items[i].data, files->items[i].size);
    crypto_hash_sha256_final(&state, hash);
    sodium_bin2hex(model->sha256, sizeof model->sha256, hash, sizeof hash);
    ALLOCATE(model->path, arena_printf(&model->memory, "%s", files->path));
    return TEMPR_OK;
}

static tempr_status refuse_foreign(tempr_context *ctx, byte_span bytes) {
    static const struct {
        const char *signature, *what;
    } known[] = {{"\x89HDF", "an HDF5 file, such as Keras saves"},
                 {"PK\x03\x04", "a zip archive, such as PyTorch, Keras or NumPy saves"},
                 {"\x80", "a Python pickle"},
                 {"\x93NUMPY", "a NumPy array"},
                 {"\x1f\x8b", "compressed with gzip"},
                 {"version https://git-lfs", "a Git LFS pointer to the real file"}};
    const char *what = bytes.size ? "in another format" : "empty";
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        const size_t length = strlen(known[i].signature);
        if (bytes.size >= length && memcmp(bytes.data, known[i].signature, length) == 0)
            what = known[i].what;
    }
    return FAIL(ctx, TEMPR_BAD_MODEL, "not an ONNX or TFLite model: it is %s", what);
}

static tempr_status check_whole(tempr_context *ctx, const tempr_model *model) {
    const graph *g = &model->graph;
    if (g->inputs.count == 0 || g->outputs.count == 0)
        return FAIL(ctx, TEMPR_BAD_MODEL, "the model has no input or no output");
    const size_t outputs = tensor_size(graph_output(g));
    const size_t names = model->task == TASK_REGRESSION ? outputs : MAX(outputs, 2);
    if (((model->classes.count || model->task != TASK_CLASSES) && model->classes.count != names) ||
        (model->task == TASK_ANOMALY && outputs != 1) ||
        (model->low.count > 1 && model->low.count != tensor_size(graph_input(g))))
        return FAIL(ctx, TEMPR_BAD_MODEL, "its metadata does not match its input and output");
    return TEMPR_OK;
}

static tempr_status read_tflite(tempr_context *ctx, byte_span bytes, tempr_model *model) {
    const char *notes;
    TRY(tflite_read(ctx, bytes, &model->graph));
    TRY(tflite_notes(ctx, bytes, &notes));
    TRY(notes ? notes_read(ctx, notes, model) : TEMPR_OK);
    model->graph.rounding = ROUNDING_TFLM;
    return TEMPR_OK;
}

static tempr_status read_any(tempr_context *ctx, const char *path, tempr_model *model) {
    byte_span bytes;
    TRY(file_read(ctx, &ctx->scratch, path, MOST_MODEL_BYTES, &bytes));
    model_files files = {path};
    APPEND(&ctx->scratch, files.items, files.count, bytes);
    TRY(is_tflite(bytes)         ? read_tflite(ctx, bytes, model)
        : looks_like_onnx(bytes) ? onnx_read(ctx, &files, model)
                                 : refuse_foreign(ctx, bytes));
    TRY(check_whole(ctx, model));
    TRY(graph_simplify(&model->graph));
    return record_files(model, &files);
}

tempr_status model_read(tempr_context *ctx, const char *path, tempr_model *model) {
    TRY_AT(ctx, read_any(ctx, path, model), "%s", path);
    return TEMPR_OK;
}

tempr_status model_write(tempr_context *ctx, tempr_model *model, const char *path) {
    byte_span bytes;
    TRY(onnx_write(ctx, model, &bytes));
    TRY(file_write(ctx, path, write_bytes, &bytes));
    return record_files(model, &(model_files){path, &bytes, 1});
}

tempr_status model_write_tflite(tempr_context *ctx, tempr_model *model, const char *path) {
    tempr_model noted = *model;
    byte_span bytes;
    char *notes;
    noted.graph.rounding = ROUNDING_TFLM;
    noted.checkpoint = NULL;
    TRY(notes_write(ctx, &noted, &notes));
    TRY_AT(ctx, tflite_write(ctx, &model->graph, notes, &bytes), "the model has no form as TFLite");
    TRY(file_write(ctx, path, write_bytes, &bytes));
    return record_files(model, &(model_files){path, &bytes, 1});
}
