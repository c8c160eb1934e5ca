/* The libFuzzer targets. FUZZ_TARGET names the one that this build of the file is. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "data/decode.h"
#include "data/source.h"
#include "formats/tflite/tflite.h"
#include "report/require.h"
#include "survives.h"
#include "train/notation.h"

/* A table no longer than this is also trained on, which takes a millisecond. */
#define MOST_TRAINED_BYTES 600

typedef struct {
    int descriptor;
    char path[32];
} memory_file;

static void expect(bool holds) {
    if (!holds)
        abort();
}

static memory_file as_file(byte_span bytes) {
    memory_file file = {memfd_create("input", 0)};
    snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.descriptor);
    expect(write(file.descriptor, bytes.data, bytes.size) == (ssize_t)bytes.size);
    return file;
}

static void read_file(tempr_context *ctx, byte_span bytes, bool is_model) {
    const memory_file file = as_file(bytes);
    expect(survives(ctx, is_model, file.path));
    close(file.descriptor);
}

static void read_data(tempr_context *ctx, byte_span bytes) {
    read_file(ctx, bytes, false);
}

static void read_model(tempr_context *ctx, byte_span bytes) {
    read_file(ctx, bytes, true);
}

static bool succeeded(const tempr_context *ctx, tempr_status status) {
    expect(status == TEMPR_OK || (*tempr_message(ctx) && status != TEMPR_NO_MEMORY));
    return status == TEMPR_OK;
}

static void train_and_match(tempr_context *ctx, const tempr_data *data, const char *other_path) {
    tempr_options *options = tempr_options_create();
    tempr_model *model = NULL;
    tempr_data *other = NULL;
    tempr_result *results[2] = {0};
    expect(options && !tempr_options_set(ctx, options, "arch", "dense(2)") &&
           !tempr_options_set(ctx, options, "epochs", "1") &&
           !tempr_options_set(ctx, options, "threads", "1"));
    if (succeeded(ctx, tempr_train(ctx, data, data, options, &model, &results[0])) &&
        succeeded(ctx, tempr_data_load(ctx, &other_path, 1, NULL, &other)))
        succeeded(ctx, tempr_eval(ctx, model, other, NULL, &results[1]));
    tempr_result_free(results[0]);
    tempr_result_free(results[1]);
    tempr_data_free(other);
    tempr_model_free(model);
    tempr_options_free(options);
}

static void inspect_with(tempr_context *ctx, const char *const *paths, size_t count,
                         const char *name, const char *value) {
    tempr_options *options = tempr_options_create();
    tempr_data *data = NULL;
    tempr_result *result = NULL;
    expect(options && !tempr_options_set(ctx, options, name, value) &&
           !tempr_options_set(ctx, options, "threads", "1"));
    if (succeeded(ctx, tempr_data_load(ctx, paths, count, options, &data)))
        succeeded(ctx, tempr_inspect_data(ctx, data, options, &result));
    tempr_result_free(result);
    tempr_data_free(data);
    tempr_options_free(options);
}

/* A form feed parts two files. They are joined, and the second is matched to a model of the first.
 */
static void read_tables(tempr_context *ctx, byte_span bytes) {
    const uint8_t *feed = memchr(bytes.data, '\f', bytes.size), *end = bytes.data + bytes.size;
    const memory_file first = as_file(feed ? (byte_span){bytes.data, feed - bytes.data} : bytes);
    const memory_file second = as_file(feed ? (byte_span){feed + 1, end - feed - 1} : bytes);
    const char *paths[] = {first.path, second.path};
    for (size_t count = 1; count <= (feed ? 2 : 1); count++) {
        tempr_data *data = NULL;
        tempr_result *result = NULL;
        if (succeeded(ctx, tempr_data_load(ctx, paths, count, NULL, &data)) &&
            succeeded(ctx, tempr_inspect_data(ctx, data, NULL, &result)) && count == 1 &&
            bytes.size <= MOST_TRAINED_BYTES)
            train_and_match(ctx, data, second.path);
        tempr_result_free(result);
        tempr_data_free(data);
    }
    static const char *const uses[][2] = {{"time", "1"},       {"group", "1"},
                                          {"group", "file"},   {"task", "regression"},
                                          {"task", "anomaly"}, {"merge-labels", "a=*"}};
    const char *const *use = uses[bytes.size % COUNT_OF(uses)];
    inspect_with(ctx, paths, feed ? 2 : 1, use[0], use[1]);
    close(first.descriptor);
    close(second.descriptor);
}

static const char *as_text(tempr_context *ctx, byte_span bytes) {
    const char *text = arena_printf(&ctx->scratch, "%.*s", (int)bytes.size, bytes.data);
    expect(text);
    return text;
}

static void read_notation(tempr_context *ctx, byte_span bytes) {
    call_begin(ctx, NULL);
    graph g = {&ctx->scratch};
    succeeded(ctx, network_build(ctx, as_text(ctx, bytes), (shape){3, {8, 8, 3}}, 2, &g));
    call_end(ctx, TEMPR_OK);
}

/* The text as the value of every option, and then as a requirement. */
static void read_options(tempr_context *ctx, byte_span bytes) {
    tempr_options *options = tempr_options_create();
    char *text = strndup((const char *)bytes.data, bytes.size);
    expect(options && text);
    for (size_t i = 0; tempr_option_at(i); i++)
        succeeded(ctx, tempr_options_set(ctx, options, tempr_option_at(i)->name, text));
    call_begin(ctx, options);
    succeeded(ctx, requirements_check(ctx, &(text_list){(const char *[]){"accuracy"}, 1}));
    call_end(ctx, TEMPR_OK);
    tempr_options_free(options);
    free(text);
}

static bool is_bmp(byte_span bytes) {
    return decoder_for(bytes) == decode_bmp;
}

static bool is_other_picture(byte_span bytes) {
    return decoder_for(bytes) && !is_bmp(bytes);
}

static bool is_zip(byte_span bytes) {
    return bytes.size >= 2 && memcmp(bytes.data, "PK", 2) == 0;
}

static bool is_not_tflite(byte_span bytes) {
    return !is_tflite(bytes);
}

static const struct {
    const char *name;
    void (*read)(tempr_context *ctx, byte_span bytes);
    bool (*is_own)(byte_span bytes); /* keeps the search on one parser; NULL takes anything */
} targets[] = {
    {"table", read_tables, could_be_table},
    {"npy", read_data, is_npy},
    {"npz", read_data, is_zip},
    {"idx", read_data, is_idx},
    {"bmp", read_data, is_bmp},
    {"pictures", read_data, is_other_picture},
    {"data", read_data},
    {"onnx", read_model, is_not_tflite},
    {"tflite", read_model, is_tflite},
    {"models", read_model},
    {"notation", read_notation},
    {"options", read_options},
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const byte_span bytes = {data, size};
    size_t i = 0;
    while (strcmp(targets[i].name, FUZZ_TARGET) != 0)
        expect(++i < COUNT_OF(targets));
    if (targets[i].is_own && !targets[i].is_own(bytes))
        return 0;
    tempr_context *ctx = tempr_context_create();
    expect(ctx);
    ctx->defaults->threads = 1;
    targets[i].read(ctx, bytes);
    tempr_context_free(ctx);
    return 0;
}
