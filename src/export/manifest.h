/* The manifest: the hashes of a model, its audit and its exported files, perhaps with a signature.
 * That is a file beside it, holding the 64 bytes of an Ed25519 signature of the manifest's bytes.
 */
#ifndef TEMPR_EXPORT_MANIFEST_H
#define TEMPR_EXPORT_MANIFEST_H

#include "export/writer.h"

#define MANIFEST_FORMAT 1
#define MANIFEST_SUFFIX ".manifest.json"
#define SIGNATURE_SUFFIX ".sig"
#define KEY_BYTES 32

typedef struct {
    char text[65];
} hash_text;

/* What the options name. It is read before any file is written. */
typedef struct {
    hash_text report;     /* empty without one */
    uint8_t *private_key; /* NULL without one */
} manifest_inputs;

tempr_status read_manifest_inputs(tempr_context *ctx, const tempr_model *model,
                                  manifest_inputs *inputs);
/* Covers the files in `written`, and adds its own to them. It wipes the key. */
tempr_status write_manifest(tempr_context *ctx, const c_export *x, const manifest_inputs *inputs,
                            const char *directory, text_list *written);

tempr_status hash_file(tempr_context *ctx, const char *path, hash_text *hash);
/* `path` is a report.json or its folder. `model` is the hash that the report is about. */
tempr_status hash_report(tempr_context *ctx, const char *path, hash_text *report, hash_text *model);

/* keys.c: PEM files, as `openssl genpkey -algorithm ed25519` and `openssl pkey -pubout` write. */
tempr_status read_key(tempr_context *ctx, const char *path, bool is_private, uint8_t **key);

#endif
