#include "export/manifest.h"

#include <errno.h>
#include <sodium.h>
#include <sys/stat.h>
#include <unistd.h>

#define LONGEST_HASHED_FILE ((size_t)1 << 34)

static hash_text hash_of(byte_span bytes) {
    unsigned char hash[crypto_hash_sha256_BYTES];
    hash_text hex;
    crypto_hash_sha256(hash, bytes.data, bytes.size);
    sodium_bin2hex(hex.text, sizeof hex.text, hash, sizeof hash);
    return hex;
}

tempr_status hash_file(tempr_context *ctx, const char *path, hash_text *hash) {
    byte_span bytes;
    TRY_AT(ctx, file_read(ctx, &ctx->scratch, path, LONGEST_HASHED_FILE, &bytes), "%s", path);
    *hash = hash_of(bytes);
    return TEMPR_OK;
}

tempr_status hash_report(tempr_context *ctx, const char *path, hash_text *report,
                         hash_text *model) {
    struct stat info;
    byte_span bytes;
    if (stat(path, &info) == 0 && S_ISDIR(info.st_mode))
        ALLOCATE(path, arena_printf(&ctx->scratch, "%s/report.json", path));
    TRY_AT(ctx, file_read(ctx, &ctx->scratch, path, LONGEST_HASHED_FILE, &bytes), "%s", path);
    *report = hash_of(bytes);
    json_t *root = json_loadb((const char *)bytes.data, bytes.size, 0, NULL);
    const bool is_audit = json_is_object(json_object_get(root, "checks"));
    snprintf(model->text, sizeof model->text, "%s",
             text_at(json_object_get(root, "model"), "sha256"));
    json_decref(root);
    return is_audit && *model->text
               ? TEMPR_OK
               : FAIL(ctx, TEMPR_BAD_DATA, "%s is not the report.json of an audit", path);
}

tempr_status read_manifest_inputs(tempr_context *ctx, const tempr_model *model,
                                  manifest_inputs *inputs) {
    const tempr_options *o = ctx->options;
    hash_text audited;
    *inputs = (manifest_inputs){0};
    if (o->report)
        TRY(hash_report(ctx, o->report, &inputs->report, &audited));
    if (o->report && (!model->path || strcmp(audited.text, model->sha256) != 0))
        return FAIL(
            ctx, TEMPR_BAD_OPTION,
            "%s is the audit of another model (SHA-256 %.12s...); audit the file that you export",
            o->report, audited.text);
    return o->sign ? read_key(ctx, o->sign, true, &inputs->private_key) : TEMPR_OK;
}

static tempr_status hash_sources(tempr_context *ctx, const char *directory,
                                 const text_list *written, json_t *hashes) {
    for (size_t i = 0; i < written->count; i++) {
        const char *path;
        hash_text hash;
        ALLOCATE(path, arena_printf(&ctx->scratch, "%s/%s", directory, written->items[i]));
        TRY(hash_file(ctx, path, &hash));
        if (json_object_set_new(hashes, written->items[i], json_string(hash.text)) != 0)
            return TEMPR_NO_MEMORY;
    }
    return TEMPR_OK;
}

/* It holds no time and no path of this machine, so the same export gives the same bytes. */
static tempr_status compose(tempr_context *ctx, const c_export *x, const manifest_inputs *inputs,
                            const char *directory, const text_list *written, byte_span *text) {
    json_t *root = json_pack(
        "{si ss ss ss ss sI sI ss? ss? s{}}", "format", MANIFEST_FORMAT, "tempr", TEMPR_VERSION,
        "name", x->name, "layout", ctx->options->layout, "optimize", plan_goal_name(x->plan.goal),
        "arena_bytes", (json_int_t)x->plan.arena_bytes, "weight_bytes",
        (json_int_t)x->plan.weight_bytes, "model_sha256", x->model->path ? x->model->sha256 : NULL,
        "report_sha256", *inputs->report.text ? inputs->report.text : NULL, "files");
    const tempr_status status =
        root ? hash_sources(ctx, directory, written, json_object_get(root, "files"))
             : TEMPR_NO_MEMORY;
    const size_t size = status == TEMPR_OK ? json_dumpb(root, NULL, 0, JSON_INDENT(2)) : 0;
    char *bytes = size ? arena_alloc(&ctx->scratch, size + 1, 1) : NULL;
    const bool whole = bytes && json_dumpb(root, bytes, size, JSON_INDENT(2)) == size;
    json_decref(root);
    TRY(status);
    if (!whole)
        return TEMPR_NO_MEMORY;
    bytes[size] = '\n';
    *text = (byte_span){(const uint8_t *)bytes, size + 1};
    return TEMPR_OK;
}

static void sign(byte_span text, uint8_t *seed, uint8_t *signature) {
    uint8_t public_key[crypto_sign_PUBLICKEYBYTES], secret_key[crypto_sign_SECRETKEYBYTES];
    crypto_sign_seed_keypair(public_key, secret_key, seed);
    crypto_sign_detached(signature, NULL, text.data, text.size, secret_key);
    sodium_memzero(secret_key, sizeof secret_key);
    sodium_memzero(seed, KEY_BYTES);
}

tempr_status write_manifest(tempr_context *ctx, const c_export *x, const manifest_inputs *inputs,
                            const char *directory, text_list *written) {
    uint8_t signature[crypto_sign_BYTES];
    const char *path;
    byte_span text;
    TRY(compose(ctx, x, inputs, directory, written, &text));
    if (inputs->private_key)
        sign(text, inputs->private_key, signature);
    TRY(text_list_addf(&ctx->scratch, written, "%s" MANIFEST_SUFFIX, x->name));
    TRY(file_write_in(ctx, directory, written->items[written->count - 1], write_bytes, &text));
    ALLOCATE(path, arena_printf(&ctx->scratch, "%s/%s" MANIFEST_SUFFIX SIGNATURE_SUFFIX, directory,
                                x->name));
    if (!inputs->private_key)
        return unlink(path) == 0 || errno == ENOENT
                   ? TEMPR_OK
                   : FAIL(ctx, TEMPR_IO, "cannot remove the old signature %s: %s", path,
                          strerror(errno));
    TRY(text_list_add(&ctx->scratch, written, base_name(path)));
    return file_write(ctx, path, write_bytes, &(byte_span){signature, sizeof signature});
}
