#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "data/source.h"

static tempr_status add_member(tempr_context *ctx, container *c, const char *path,
                               byte_span bytes) {
    member added = {.bytes = bytes};
    ALLOCATE(added.path, arena_printf(&ctx->scratch, "%s", path));
    APPEND(&ctx->scratch, c->items, c->count, added);
    return report_progress(ctx, "reading", c->count, 0);
}

static tempr_status walk_folder(tempr_context *ctx, FTS *tree, container *c) {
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
        if (has_picture_suffix(inner))
            TRY_AT(ctx, file_read(ctx, &ctx->scratch, entry->fts_path, MOST_DATA_BYTES, &bytes),
                   "%s", inner);
        TRY((total += bytes.size) > MOST_DATA_BYTES ? data_too_large(ctx)
                                                    : add_member(ctx, c, inner, bytes));
    }
    return TEMPR_OK;
}

static tempr_status linked_bytes(tempr_context *ctx, const container *c, const char *target,
                                 byte_span *bytes) {
    for (size_t i = 0; i < c->count; i++)
        if (strcmp(c->items[i].path, target) == 0) {
            *bytes = c->items[i].bytes;
            return TEMPR_OK;
        }
    return FAIL(ctx, TEMPR_BAD_DATA, "it links to %s, which it does not hold", target);
}

typedef struct {
    container *container;
    stream_visitor take_text;
    void *job;
} collection;

static tempr_status collect(tempr_context *ctx, byte_stream *s, void *job) {
    const collection *to = job;
    const bool wanted = is_npy(s->head) || is_idx(s->head) || has_suffix(s->name, ".npy") ||
                        is_picture(&(member){s->name, s->head});
    byte_span bytes = {0};
    to->container->is_single_file = s->is_single_file;
    if (s->is_single_file && !wanted)
        return could_be_table(s->head) ? to->take_text(ctx, s, to->job)
                                       : unknown_format(ctx, s->head);
    if (s->link)
        TRY(linked_bytes(ctx, to->container, s->link, &bytes));
    else if (wanted)
        TRY(stream_read_all(ctx, s, &bytes));
    return add_member(ctx, to->container, s->name, bytes);
}

static int by_path(const void *a, const void *b) {
    return strcmp(((const member *)a)->path, ((const member *)b)->path);
}

tempr_status container_read(tempr_context *ctx, const char *path, stream_visitor take_text,
                            void *job, container *c) {
    struct stat info;
    tempr_status status;
    if (stat(path, &info) != 0)
        return FAIL(ctx, TEMPR_IO, "%s", strerror(errno));
    *c = (container){.is_folder = S_ISDIR(info.st_mode)};
    if (c->is_folder) {
        FTS *tree;
        ALLOCATE(tree, fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL, NULL));
        status = walk_folder(ctx, tree, c);
        fts_close(tree);
    } else {
        status = archive_visit(ctx, path, collect, &(collection){c, take_text, job});
    }
    if (c->count)
        qsort(c->items, c->count, sizeof *c->items, by_path);
    return status;
}
