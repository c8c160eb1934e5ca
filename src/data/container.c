#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "data/source.h"

#define READ_BLOCK (1 << 16)

/* What file managers leave behind: .DS_Store, ._photo.png, __MACOSX/. */
static bool is_hidden(const char *path) {
    for (const char *name = path; name; name = strchr(name, '/') ? strchr(name, '/') + 1 : NULL)
        if ((name[0] == '.' && name[1] != '/' && name[1] != '.') || !strncmp(name, "__MACOSX/", 9))
            return true;
    return false;
}

static tempr_status add_member(tempr_context *ctx, container *c, const char *path,
                               byte_span bytes) {
    member added = {.bytes = bytes};
    ALLOCATE(added.path,
             arena_printf(&ctx->scratch, "%s", path + (strncmp(path, "./", 2) ? 0 : 2)));
    APPEND(&ctx->scratch, c->items, c->count, added);
    return report_progress(ctx, "reading", c->count, 0);
}

static tempr_status too_large(tempr_context *ctx) {
    return FAIL(ctx, TEMPR_UNSUPPORTED, "it holds over %zu GiB, the limit for data",
                MOST_DATA_BYTES >> 30);
}

static tempr_status walk_folder(tempr_context *ctx, FTS *tree, bool (*wanted)(const char *),
                                container *c) {
    size_t total = 0, root = 0;
    for (FTSENT *entry; (entry = fts_read(tree));) {
        if (entry->fts_level == 0)
            root = entry->fts_pathlen + (entry->fts_path[entry->fts_pathlen - 1] != '/');
        const char *inner = entry->fts_level ? entry->fts_path + root : ".";
        if (entry->fts_level &&
            (entry->fts_name[0] == '.' || !strcmp(entry->fts_name, "__MACOSX"))) {
            fts_set(tree, entry, FTS_SKIP);
            continue;
        }
        if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS)
            return FAIL(ctx, TEMPR_IO, "%s: %s", inner, strerror(entry->fts_errno));
        if (entry->fts_info != FTS_F && entry->fts_info != FTS_SLNONE)
            continue;
        byte_span bytes = {0};
        if (wanted(inner))
            TRY_AT(ctx, file_read(ctx, &ctx->scratch, entry->fts_path, MOST_DATA_BYTES, &bytes),
                   "%s", inner);
        TRY((total += bytes.size) > MOST_DATA_BYTES ? too_large(ctx)
                                                    : add_member(ctx, c, inner, bytes));
    }
    return TEMPR_OK;
}

static tempr_status damaged(tempr_context *ctx, struct archive *reader) {
    const char *cause = archive_error_string(reader);
    return FAIL(ctx, TEMPR_BAD_DATA, "the file is truncated or damaged (%s)",
                cause ? cause : "it ends early");
}

static tempr_status read_entry(tempr_context *ctx, struct archive *reader, size_t expected,
                               size_t most, byte_span *bytes) {
    uint8_t *data = NULL;
    size_t size = 0, room = 0;
    la_ssize_t got = 1;
    for (; got > 0 && size <= most; size += (size_t)MAX(got, 0)) {
        if (size == room) {
            room = room ? 2 * room : expected + 1;
            uint8_t *larger = realloc(data, room);
            if (!larger) {
                free(data);
                return TEMPR_NO_MEMORY;
            }
            data = larger;
        }
        got = archive_read_data(reader, data + size, room - size);
    }
    ALLOCATE(bytes->data, arena_adopt(&ctx->scratch, data));
    bytes->size = size;
    return got < 0 ? damaged(ctx, reader) : size > most ? too_large(ctx) : TEMPR_OK;
}

/* Tar stores a repeated file as a link to its first copy. */
static tempr_status linked_bytes(tempr_context *ctx, const container *c, const char *target,
                                 byte_span *bytes) {
    target += strncmp(target, "./", 2) ? 0 : 2;
    for (size_t i = 0; i < c->count; i++)
        if (strcmp(c->items[i].path, target) == 0) {
            *bytes = c->items[i].bytes;
            return TEMPR_OK;
        }
    return FAIL(ctx, TEMPR_BAD_DATA, "it links to %s, which it does not hold", target);
}

static tempr_status walk_archive(tempr_context *ctx, struct archive *reader, const char *path,
                                 container *c) {
    archive_read_support_filter_gzip(reader);
    archive_read_support_filter_bzip2(reader);
    archive_read_support_filter_xz(reader);
    archive_read_support_filter_zstd(reader);
    archive_read_support_format_tar(reader);
    archive_read_support_format_zip(reader);
    archive_read_support_format_raw(reader);
    archive_read_support_format_empty(reader);
    if (archive_read_open_filename(reader, path, READ_BLOCK) != ARCHIVE_OK)
        return archive_errno(reader) == EACCES ? FAIL(ctx, TEMPR_IO, "%s", strerror(EACCES))
                                               : damaged(ctx, reader);
    struct archive_entry *entry;
    size_t left = MOST_DATA_BYTES;
    for (int outcome; (outcome = archive_read_next_header(reader, &entry)) != ARCHIVE_EOF;) {
        if (outcome < ARCHIVE_WARN || !archive_entry_pathname(entry))
            return damaged(ctx, reader);
        c->is_single_file = archive_format(reader) == ARCHIVE_FORMAT_RAW;
        const char *name = c->is_single_file ? base_name(path) : archive_entry_pathname(entry);
        const char *link = archive_entry_hardlink(entry);
        const size_t expected =
            archive_entry_size_is_set(entry) ? (size_t)archive_entry_size(entry) : READ_BLOCK;
        byte_span bytes = {0};
        if (archive_entry_filetype(entry) == AE_IFDIR || (!c->is_single_file && is_hidden(name)))
            continue;
        if (expected > left)
            return too_large(ctx);
        TRY(link ? linked_bytes(ctx, c, link, &bytes)
                 : read_entry(ctx, reader, expected, left, &bytes));
        left -= link ? 0 : bytes.size;
        TRY(add_member(ctx, c, name, bytes));
    }
    return TEMPR_OK;
}

static int by_path(const void *a, const void *b) {
    return strcmp(((const member *)a)->path, ((const member *)b)->path);
}

tempr_status container_read(tempr_context *ctx, const char *path, bool (*wanted)(const char *),
                            container *c) {
    struct stat info;
    tempr_status status;
    if (stat(path, &info) != 0)
        return FAIL(ctx, TEMPR_IO, "%s", strerror(errno));
    *c = (container){.is_folder = S_ISDIR(info.st_mode)};
    if (c->is_folder) {
        FTS *tree;
        ALLOCATE(tree, fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL, NULL));
        status = walk_folder(ctx, tree, wanted, c);
        fts_close(tree);
    } else {
        struct archive *reader;
        if ((size_t)info.st_size > MOST_DATA_BYTES)
            return too_large(ctx);
        ALLOCATE(reader, archive_read_new());
        status = walk_archive(ctx, reader, path, c);
        archive_read_free(reader);
    }
    if (c->count)
        qsort(c->items, c->count, sizeof *c->items, by_path);
    return status;
}
