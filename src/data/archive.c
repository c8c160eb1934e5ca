#include "data/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"

#define READ_BLOCK (1 << 16)
/* Beyond this size, a source may unpack to only so many times its own. Real data stays under 100.
 */
#define FREELY_UNPACKED ((size_t)256 << 20)
#define MOST_EXPANSION 500
#define MEMBER_OVERHEAD 512

struct archive_walk {
    struct archive *reader;
    size_t packed, unpacked;
};

tempr_status data_too_large(tempr_context *ctx) {
    return FAIL(ctx, TEMPR_UNSUPPORTED, "it holds over %zu GiB, the limit for data",
                MOST_DATA_BYTES >> 30);
}

/* Whether `more` bytes may follow, out of `packed` or else what has been read of the file so far.
 */
static tempr_status check_room(tempr_context *ctx, const struct archive_walk *w, size_t packed,
                               size_t more) {
    packed = MAX(packed, (size_t)archive_filter_bytes(w->reader, -1));
    if (more > MOST_DATA_BYTES || w->unpacked + more > MOST_DATA_BYTES)
        return data_too_large(ctx);
    if (w->unpacked + more > MAX(FREELY_UNPACKED, MOST_EXPANSION * packed))
        return FAIL(ctx, TEMPR_UNSUPPORTED,
                    "it unpacks to over %d times its size; if that is right, unpack it first",
                    MOST_EXPANSION);
    return TEMPR_OK;
}

static tempr_status damaged(tempr_context *ctx, struct archive *reader) {
    const char *cause = archive_error_string(reader);
    return FAIL(ctx, TEMPR_BAD_DATA, "the file is truncated or damaged (%s)",
                cause ? cause : "it ends early");
}

tempr_status stream_read(tempr_context *ctx, byte_stream *s, void *to, size_t room, size_t *got) {
    *got = MIN(room, s->head.size - s->head_taken);
    memcpy(to, s->head.data + s->head_taken, *got);
    s->head_taken += *got;
    while (*got < room) {
        const la_ssize_t count = archive_read_data(s->walk->reader, (char *)to + *got,
                                                   MIN(room - *got, FREELY_UNPACKED / 16));
        if (count <= 0)
            return count < 0 ? damaged(ctx, s->walk->reader) : TEMPR_OK;
        TRY(check_room(ctx, s->walk, 0, (size_t)count));
        s->walk->unpacked += (size_t)count;
        *got += (size_t)count;
    }
    return TEMPR_OK;
}

tempr_status stream_read_all(tempr_context *ctx, byte_stream *s, byte_span *bytes) {
    uint8_t *data = NULL;
    size_t size = 0, got;
    for (size_t room = (s->expected ? s->expected : READ_BLOCK) + 1;; room *= 2) {
        ALLOCATE(data, arena_resize(&ctx->scratch, data, room));
        TRY(stream_read(ctx, s, data + size, room - size, &got));
        if ((size += got) < room)
            break;
    }
    *bytes = (byte_span){data, size};
    return TEMPR_OK;
}

/* What file managers leave behind: .DS_Store, ._photo.png, __MACOSX/. */
static bool is_hidden(const char *path) {
    for (const char *name = path; name; name = strchr(name, '/') ? strchr(name, '/') + 1 : NULL)
        if ((name[0] == '.' && name[1] != '/' && name[1] != '.') || !strncmp(name, "__MACOSX/", 9))
            return true;
    return false;
}

static const char *without_dot_folder(const char *path) {
    return path && strncmp(path, "./", 2) == 0 ? path + 2 : path;
}

static tempr_status visit_member(tempr_context *ctx, struct archive_walk *w, const char *path,
                                 struct archive_entry *entry, stream_visitor visit, void *job) {
    uint8_t head[STREAM_HEAD_BYTES];
    const bool single = archive_format(w->reader) == ARCHIVE_FORMAT_RAW;
    byte_stream s = {single ? base_name(path) : without_dot_folder(archive_entry_pathname(entry)),
                     without_dot_folder(archive_entry_hardlink(entry)),
                     single,
                     archive_entry_size_is_set(entry) ? (size_t)archive_entry_size(entry) : 0,
                     .head = {head, 0},
                     .walk = w};
    const size_t before = w->unpacked += MEMBER_OVERHEAD;
    TRY(check_room(ctx, w, w->packed, s.expected));
    if (archive_entry_filetype(entry) != AE_IFDIR && (single || !is_hidden(s.name))) {
        uint8_t first[STREAM_HEAD_BYTES];
        size_t got;
        TRY(stream_read(ctx, &s, first, sizeof first, &got));
        s.head = (byte_span){memcpy(head, first, got), got};
        TRY(visit(ctx, &s, job));
    }
    w->unpacked = MAX(w->unpacked, before + s.expected); /* skipping unpacks too */
    return TEMPR_OK;
}

static tempr_status visit_members(tempr_context *ctx, struct archive_walk *w, const char *path,
                                  stream_visitor visit, void *job) {
    struct archive *reader = w->reader;
    struct archive_entry *entry;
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
    for (int outcome; (outcome = archive_read_next_header(reader, &entry)) != ARCHIVE_EOF;) {
        if (outcome < ARCHIVE_WARN || !archive_entry_pathname(entry))
            return damaged(ctx, reader);
        TRY(visit_member(ctx, w, path, entry, visit, job));
    }
    return TEMPR_OK;
}

tempr_status archive_visit(tempr_context *ctx, const char *path, stream_visitor visit, void *job) {
    struct stat info;
    if (stat(path, &info) != 0)
        return FAIL(ctx, TEMPR_IO, "%s", strerror(errno));
    if ((size_t)info.st_size > MOST_DATA_BYTES)
        return data_too_large(ctx);
    struct archive_walk w = {.packed = (size_t)info.st_size};
    ALLOCATE(w.reader, archive_read_new());
    const tempr_status status = visit_members(ctx, &w, path, visit, job);
    archive_read_free(w.reader);
    return status;
}
