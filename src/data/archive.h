/* The contents of a file, compressed or not, or of an archive's members, as streams. */
#ifndef TEMPR_DATA_ARCHIVE_H
#define TEMPR_DATA_ARCHIVE_H

#include "data/data.h"

#define STREAM_HEAD_BYTES 512

typedef struct {
    const char *name;
    const char *link;    /* tar stores a repeated file as a link to its first copy */
    bool is_single_file; /* and not a member of an archive */
    size_t expected;     /* its size, where the archive states one */
    byte_span head;      /* its first bytes, which the first read also gives */

    struct archive_walk *walk;
    size_t head_taken;
} byte_stream;

/* Gives less than `room` only at the end. */
tempr_status stream_read(tempr_context *ctx, byte_stream *s, void *to, size_t room, size_t *got);
/* The whole stream in scratch memory: writable, and aligned for any type. */
tempr_status stream_read_all(tempr_context *ctx, byte_stream *s, byte_span *bytes);

typedef tempr_status (*stream_visitor)(tempr_context *ctx, byte_stream *s, void *job);

/* Visits every member but folders and hidden files, in the order stored. */
tempr_status archive_visit(tempr_context *ctx, const char *path, stream_visitor visit, void *job);

tempr_status data_too_large(tempr_context *ctx);

#endif
