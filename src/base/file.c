#include "base/file.h"

#include <errno.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

tempr_status file_read(tempr_context *ctx, arena *memory, const char *path, size_t limit,
                       byte_span *bytes) {
    struct stat info;
    if (stat(path, &info) != 0)
        return FAIL(ctx, TEMPR_IO, "%s", strerror(errno));
    if (!S_ISREG(info.st_mode))
        return FAIL(ctx, TEMPR_IO, "%s",
                    S_ISDIR(info.st_mode) ? "is a folder, not a file" : "is not a regular file");
    size_t size = (size_t)info.st_size;
    if (size > limit)
        return FAIL(ctx, TEMPR_UNSUPPORTED, "has %zu bytes, over the limit of %zu", size, limit);
    uint8_t *data;
    NEW(memory, data, size);
    FILE *in = fopen(path, "rbe");
    if (!in)
        return FAIL(ctx, TEMPR_IO, "%s", strerror(errno));
    size_t got = fread(data, 1, size, in);
    fclose(in);
    if (got != size)
        return FAIL(ctx, TEMPR_IO, "could read only %zu of its %zu bytes", got, size);
    *bytes = (byte_span){data, size};
    return TEMPR_OK;
}

static tempr_status make_parents(tempr_context *ctx, const char *path) {
    char *partial;
    ALLOCATE(partial, arena_printf(&ctx->scratch, "%s", path));
    for (char *slash = partial; *slash && (slash = strchr(slash + 1, '/'));) {
        struct stat info;
        *slash = '\0';
        if (mkdir(partial, 0777) != 0) {
            int cause = errno == EEXIST ? ENOTDIR : errno;
            if (stat(partial, &info) != 0 || !S_ISDIR(info.st_mode))
                return FAIL(ctx, TEMPR_IO, "cannot make the folder %s: %s", partial,
                            strerror(cause));
        }
        *slash = '/';
    }
    return TEMPR_OK;
}

tempr_status make_directories(tempr_context *ctx, const char *path) {
    char *inside;
    ALLOCATE(inside, arena_printf(&ctx->scratch, "%s/", path));
    return make_parents(ctx, inside);
}

tempr_status file_write(tempr_context *ctx, const char *path, file_writer writer,
                        const void *content) {
    TRY(make_parents(ctx, path));
    char *temporary;
    ALLOCATE(temporary,
             arena_printf(&ctx->scratch, "%s.%d-%.0f.tmp", path, gettid(), seconds_now() * 1e6));
    FILE *out = fopen(temporary, "wbxe");
    if (!out)
        return FAIL(ctx, TEMPR_IO, "cannot write %s: %s", path, strerror(errno));
    tempr_status status = writer(ctx, out, content);
    bool written = fflush(out) == 0 && !ferror(out) && fsync(fileno(out)) == 0;
    written = fclose(out) == 0 && written;
    if (status == TEMPR_OK && !(written && rename(temporary, path) == 0))
        status = FAIL(ctx, TEMPR_IO, "cannot write %s: %s", path, strerror(errno));
    if (status != TEMPR_OK)
        unlink(temporary);
    return status;
}

tempr_status file_write_in(tempr_context *ctx, const char *directory, const char *name,
                           file_writer writer, const void *content) {
    char *path;
    ALLOCATE(path, arena_printf(&ctx->scratch, "%s/%s", directory, name));
    return file_write(ctx, path, writer, content);
}

tempr_status write_bytes(tempr_context *ctx, FILE *out, const void *span) {
    (void)ctx;
    const byte_span *bytes = span;
    fwrite(bytes->data, 1, bytes->size, out);
    return TEMPR_OK;
}

bool same_file(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool has_suffix(const char *path, const char *suffix) {
    size_t length = strlen(path), wanted = strlen(suffix);
    return length >= wanted && strcasecmp(path + length - wanted, suffix) == 0;
}

const char *base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
