/* Reading whole files, and writing files that appear complete or not at all. */
#ifndef TEMPR_BASE_FILE_H
#define TEMPR_BASE_FILE_H

#include <stdio.h>

#include "base/context.h"

/* Refuses a file over `limit` bytes before reading it. Messages leave the path to the caller. */
tempr_status file_read(tempr_context *ctx, arena *memory, const char *path, size_t limit,
                       byte_span *bytes);

/* Need not check each write: file_write() looks at the stream afterwards. */
typedef tempr_status (*file_writer)(tempr_context *ctx, FILE *out, const void *content);

/* Makes missing folders, writes under a temporary name, then renames. */
tempr_status file_write(tempr_context *ctx, const char *path, file_writer writer,
                        const void *content);
tempr_status file_write_in(tempr_context *ctx, const char *directory, const char *name,
                           file_writer writer, const void *content);
/* A file_writer for a byte_span. */
tempr_status write_bytes(tempr_context *ctx, FILE *out, const void *span);

tempr_status make_directories(tempr_context *ctx, const char *path);
bool same_file(const char *a, const char *b);
/* Ignores letter case. */
bool has_suffix(const char *path, const char *suffix);
const char *base_name(const char *path);

#endif
