/* Ed25519 keys in the form of RFC 8410: a fixed DER prefix and 32 bytes, in PEM. */
#include <sodium.h>

#include "export/manifest.h"

#define LONGEST_KEY_FILE 16384

typedef struct {
    const char *opening, *prefix, *recipe;
    size_t prefix_bytes;
} key_form;

static const key_form forms[] = {
    {"-----BEGIN PUBLIC KEY-----", "\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00",
     "openssl pkey -pubout -in PRIVATE.pem", 12},
    {"-----BEGIN PRIVATE KEY-----",
     "\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20",
     "openssl genpkey -algorithm ed25519", 16}};

static bool decode(byte_span pem, const key_form *form, uint8_t *key) {
    const uint8_t *start = memmem(pem.data, pem.size, form->opening, strlen(form->opening));
    uint8_t der[64];
    size_t length;
    const char *end;
    if (!start)
        return false;
    start += strlen(form->opening);
    const bool valid = sodium_base642bin(der, sizeof der, (const char *)start,
                                         (size_t)(pem.data + pem.size - start), "\r\n ", &length,
                                         &end, sodium_base64_VARIANT_ORIGINAL) == 0 &&
                       length == form->prefix_bytes + KEY_BYTES &&
                       memcmp(der, form->prefix, form->prefix_bytes) == 0;
    if (valid)
        memcpy(key, der + form->prefix_bytes, KEY_BYTES);
    sodium_memzero(der, sizeof der);
    return valid;
}

tempr_status read_key(tempr_context *ctx, const char *path, bool is_private, uint8_t **key) {
    byte_span pem;
    NEW(&ctx->scratch, *key, KEY_BYTES);
    TRY_AT(ctx, file_read(ctx, &ctx->scratch, path, LONGEST_KEY_FILE, &pem), "%s", path);
    const bool valid = decode(pem, &forms[is_private], *key);
    sodium_memzero((void *)pem.data, pem.size);
    if (valid)
        return TEMPR_OK;
    return FAIL(ctx, TEMPR_BAD_OPTION, "%s is not a%s Ed25519 key in PEM form; '%s' makes one",
                path, is_private ? "n unencrypted private" : " public", forms[is_private].recipe);
}
