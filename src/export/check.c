/* The check command: do these files, this model and this audit belong together? */
#include <dirent.h>
#include <sodium.h>
#include <unistd.h>

#include "export/manifest.h"
#include "formats/model_file.h"

#define LONGEST_MANIFEST (1 << 20)

typedef struct {
    tempr_result *result;
    json_t *outcomes;
    bool passed;
    const char *directory, *manifest;
} checking;

static void record(checking *c, const char *what, bool matches, const char *problem) {
    c->passed &= matches;
    result_append(c->result, c->outcomes,
                  json_pack("{so sb}", "what", json_text(what), "passed", matches));
    if (!matches)
        result_finding(c->result, FINDING_BAD, "%s %s.", what, problem);
}

static bool exists(const char *path) {
    return same_file(path, path);
}

static tempr_status check_signature(tempr_context *ctx, checking *c, byte_span text) {
    const char *path;
    byte_span signature = {0};
    uint8_t *key;
    ALLOCATE(path, arena_printf(&ctx->scratch, "%s" SIGNATURE_SUFFIX, c->manifest));
    if (!ctx->options->public_key) {
        result_finding(c->result, FINDING_WARNING, "%s, so nothing shows who made the manifest.",
                       exists(path) ? "The signature is not checked without --public-key"
                                    : "It is not signed");
        return TEMPR_OK;
    }
    TRY(read_key(ctx, ctx->options->public_key, false, &key));
    if (exists(path))
        TRY_AT(ctx, file_read(ctx, &ctx->scratch, path, LONGEST_MANIFEST, &signature), "%s", path);
    record(c, "The signature",
           signature.size == crypto_sign_BYTES &&
               crypto_sign_verify_detached(signature.data, text.data, text.size, key) == 0,
           exists(path) ? "is not that of this manifest by this key" : "is missing");
    return TEMPR_OK;
}

static tempr_status check_sources(tempr_context *ctx, checking *c, json_t *files) {
    const char *name, *path;
    json_t *wanted;
    json_object_foreach(files, name, wanted) {
        hash_text hash = {""};
        if (*name == '/' || strstr(name, "..") || !json_is_string(wanted))
            return FAIL(ctx, TEMPR_BAD_DATA,
                        "%s lists a file outside its folder, or one with no hash", c->manifest);
        ALLOCATE(path, arena_printf(&ctx->scratch, "%s/%s", c->directory, name));
        if (exists(path))
            TRY(hash_file(ctx, path, &hash));
        record(c, name, *hash.text && strcmp(hash.text, json_string_value(wanted)) == 0,
               *hash.text ? "has changed" : "is missing");
    }
    return TEMPR_OK;
}

/* Adds `prefix` and the name of each file in `path` that ends in `suffix`. */
static tempr_status list_folder(tempr_context *ctx, const char *path, const char *prefix,
                                const char *suffix, text_list *found) {
    tempr_status status = TEMPR_OK;
    DIR *folder = opendir(path);
    if (!folder)
        return TEMPR_OK;
    for (const struct dirent *entry; status == TEMPR_OK && (entry = readdir(folder));)
        if (has_suffix(entry->d_name, suffix))
            status = text_list_addf(&ctx->scratch, found, "%s%s", prefix, entry->d_name);
    closedir(folder);
    return status;
}

/* A build takes in a source beside ours, and a header there can stand in for one of ours. */
static tempr_status warn_of_unlisted(tempr_context *ctx, checking *c, json_t *files) {
    static const char *const suffixes[] = {".c", ".h", ".cc", ".cpp", ".s", ".ino"};
    text_list folders = {0}, sources = {0}, unlisted = {0};
    json_t *listed = result_set(c->result, c->result->root, "unlisted", json_array());
    for (void *at = json_object_iter(files); at; at = json_object_iter_next(files, at)) {
        const char *name = json_object_iter_key(at);
        TRY(text_list_addf(&ctx->scratch, &folders, "%.*s", (int)(base_name(name) - name), name));
    }
    text_list_sort_unique(&folders);
    for (size_t i = 0; i < folders.count; i++) {
        const char *path;
        ALLOCATE(path, arena_printf(&ctx->scratch, "%s/%s", c->directory, folders.items[i]));
        for (size_t k = 0; k < COUNT_OF(suffixes); k++)
            TRY(list_folder(ctx, path, folders.items[i], suffixes[k], &sources));
    }
    text_list_sort_unique(&sources);
    for (size_t i = 0; i < sources.count; i++)
        if (!json_object_get(files, sources.items[i])) {
            TRY(text_list_add(&ctx->scratch, &unlisted, sources.items[i]));
            result_append(c->result, listed, json_text(sources.items[i]));
        }
    if (unlisted.count)
        result_finding(c->result, FINDING_WARNING,
                       "A build could take in sources that the manifest does not cover: %s.",
                       text_list_join(&ctx->scratch, &unlisted, 8));
    return TEMPR_OK;
}

static tempr_status check_model(tempr_context *ctx, checking *c, const char *wanted) {
    tempr_model *model;
    TRY(model_create(&model));
    const tempr_status status = model_read(ctx, ctx->options->model, model);
    if (status == TEMPR_OK)
        record(c, "The model", strcmp(model->sha256, wanted) == 0,
               "is not the one that was exported");
    tempr_model_free(model);
    return status;
}

static tempr_status check_contents(tempr_context *ctx, checking *c, json_t *root, byte_span text) {
    const char *report = text_at(root, "report_sha256");
    json_t *files = json_object_get(root, "files");
    hash_text given, audited;
    if (json_integer_value(json_object_get(root, "format")) != MANIFEST_FORMAT ||
        json_object_size(files) == 0)
        return FAIL(ctx, TEMPR_BAD_DATA, "%s is damaged, or is the manifest of a later tempr",
                    c->manifest);
    TRY(check_signature(ctx, c, text));
    TRY(check_sources(ctx, c, files));
    TRY(warn_of_unlisted(ctx, c, files));
    if (ctx->options->model)
        TRY(check_model(ctx, c, text_at(root, "model_sha256")));
    if (ctx->options->report) {
        TRY(hash_report(ctx, ctx->options->report, &given, &audited));
        record(c, "The audit", strcmp(given.text, report) == 0,
               *report ? "is not the one in the manifest"
                       : "is not in the manifest, which names none");
    }
    result_set(c->result, c->result->root, "manifest", json_incref(root));
    return TEMPR_OK;
}

/* `path` is a manifest, or a folder with just one. */
static tempr_status find_manifest(tempr_context *ctx, const char *path, checking *c) {
    text_list found = {0};
    const char *prefix;
    if (has_suffix(path, MANIFEST_SUFFIX)) {
        c->manifest = path;
        ALLOCATE(c->directory,
                 arena_printf(&ctx->scratch, "%.*s.", (int)(base_name(path) - path), path));
        return TEMPR_OK;
    }
    ALLOCATE(prefix, arena_printf(&ctx->scratch, "%s/", path));
    if (access(prefix, R_OK) != 0)
        return FAIL(ctx, TEMPR_IO,
                    "%s is not a folder that can be read, nor a NAME" MANIFEST_SUFFIX, path);
    TRY(list_folder(ctx, path, prefix, MANIFEST_SUFFIX, &found));
    if (found.count == 0)
        return FAIL(ctx, TEMPR_BAD_DATA,
                    "%s has no NAME" MANIFEST_SUFFIX "; 'tempr export' writes one", path);
    text_list_sort_unique(&found);
    if (found.count > 1)
        return FAIL(ctx, TEMPR_BAD_OPTION, "%s holds several exports; name one of %s", path,
                    text_list_join(&ctx->scratch, &found, 8));
    c->directory = path;
    c->manifest = found.items[0];
    return TEMPR_OK;
}

tempr_status check_export(tempr_context *ctx, const char *directory, tempr_result *r) {
    checking c = {r, result_set(r, r->root, "checked", json_array()), true};
    byte_span text;
    TRY(find_manifest(ctx, directory, &c));
    TRY_AT(ctx, file_read(ctx, &ctx->scratch, c.manifest, LONGEST_MANIFEST, &text), "%s",
           c.manifest);
    json_t *root = json_loadb((const char *)text.data, text.size, JSON_REJECT_DUPLICATES, NULL);
    const size_t files = json_object_size(json_object_get(root, "files"));
    const tempr_status status = check_contents(ctx, &c, root, text);
    json_decref(root);
    TRY(status);
    result_set(r, r->root, "passed", json_boolean(c.passed));
    if (c.passed)
        result_finding(r, FINDING_GOOD, "These match %s: %zu files%s%s%s.", c.manifest, files,
                       ctx->options->model ? ", the model" : "",
                       ctx->options->report ? ", the audit" : "",
                       ctx->options->public_key ? ", the signature" : "");
    return TEMPR_OK;
}
