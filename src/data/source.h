/* Readers of data sources. Each yields a part, in scratch memory, and load.c joins the parts. */
#ifndef TEMPR_DATA_SOURCE_H
#define TEMPR_DATA_SOURCE_H

#include "data/data.h"

/* container.c: a file, folder or archive as a list of members. */

typedef struct {
    const char *path; /* within the folder or archive */
    byte_span bytes;  /* writable, and aligned for any type */
} member;

typedef struct {
    member *items; /* sorted by path, without hidden files */
    size_t count;
    bool is_folder, is_single_file;
} container;

/* Of a folder, only files that `wanted` accepts are read; the others are listed empty. */
tempr_status container_read(tempr_context *ctx, const char *path, bool (*wanted)(const char *),
                            container *c);

/* npy.c and idx.c: arrays. */

typedef struct {
    size_t count; /* the first axis; 0 for no array */
    shape shape;  /* the others */
    tempr_type type;
    void *data;
    const char **texts; /* instead of data, for strings */
} array;

bool is_npy(byte_span bytes);
tempr_status npy_read(tempr_context *ctx, byte_span bytes, array *a);
bool is_idx(byte_span bytes);
tempr_status idx_read(tempr_context *ctx, byte_span bytes, array *a);

/* array.c */

/* Sets the count and shape, if the array's `bytes` hold exactly that. */
tempr_status array_set_axes(tempr_context *ctx, const uint64_t *axes, size_t rank,
                            size_t item_bytes, size_t bytes, array *a);
void swap_bytes(void *items, size_t count, size_t size);

/* A label or group for each sample, as text. */
typedef struct {
    const char **texts;
    bool numeric;
} column;

/* From strings, whole numbers or one-hot rows. */
tempr_status column_from_array(tempr_context *ctx, const array *a, size_t count, column *c);

typedef struct {
    const char *source;
    array samples;
    column labels, groups;
    const char **files;
    bool is_idx;
} part;

/* parts.c */

tempr_status parts_read(tempr_context *ctx, const char *const *sources, size_t source_count,
                        part **parts, size_t *count);

/* pictures.c */

bool has_picture_suffix(const char *path);
bool is_picture(const member *m);
tempr_status pictures_read(tempr_context *ctx, const container *c, bool labelled, part *p);

#endif
