/* Readers of data sources. Each yields a part, in scratch memory, and load.c joins the parts. */
#ifndef TEMPR_DATA_SOURCE_H
#define TEMPR_DATA_SOURCE_H

#include "data/table/table.h"

#define WORKBOOK_MESSAGE "it is a spreadsheet's workbook; save the sheet as CSV"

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

/* Reads pictures and arrays, and lists other members empty. A single file of text is not held:
 * it goes to `take_text`, and leaves the container with no members. */
tempr_status container_read(tempr_context *ctx, const char *path, stream_visitor take_text,
                            void *job, container *c);

/* tables.c: the tables in a source. */

typedef struct {
    table *table;
    const char *path, *label;
} table_source;

/* A stream_visitor for a table_source. */
tempr_status take_table_file(tempr_context *ctx, byte_stream *s, void *source);
/* Those of a folder or an archive, if it has any. */
tempr_status tables_read(tempr_context *ctx, const container *c, const table_source *source);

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

/* Fails, saying what the file is if that is known. */
tempr_status unknown_format(tempr_context *ctx, byte_span head);

/* Sets the count and shape, if the array's `bytes` hold exactly that. */
tempr_status array_set_axes(tempr_context *ctx, const uint64_t *axes, size_t rank,
                            size_t item_bytes, size_t bytes, array *a);
/* That they are finite numbers, as float32. */
tempr_status check_values(tempr_context *ctx, const array *a);
void swap_bytes(void *items, size_t count, size_t size);

/* A label or group for each sample, as text. */
typedef struct {
    const char **texts;
    bool numeric;
} column;

/* From strings, whole numbers or one-hot rows. TEMPR_NOT_APPLICABLE for other numbers. */
tempr_status column_from_array(tempr_context *ctx, const array *a, size_t count, column *c);

typedef struct {
    const char *source;
    array samples;
    column labels, groups;
    array answers;          /* the labels or targets as stored, if they are numbers */
    const char *no_classes; /* why they are no labels */
    const char **files;
    bool is_idx, is_perturbed;
    input_scaling scaling;
    const char *note;   /* on how it was changed */
    container pictures; /* that wait to be decoded */
} part;

static inline bool has_answers(const part *p) {
    return p->labels.texts || p->answers.count;
}

/* Either parts, or the rows of one table. */
typedef struct {
    part *items;
    size_t count;
    table *table;
    shape picture; /* as for data_read_at() */
} part_list;

/* targets.c */

/* For the rows that `data` has chosen. */
tempr_status join_targets(tempr_context *ctx, const part_list *parts, tempr_data *data);

/* parts.c */

tempr_status parts_read(tempr_context *ctx, const char *const *sources, size_t source_count,
                        part_list *parts);

/* pictures.c */

bool has_picture_suffix(const char *path);
bool is_picture(const member *m);
/* Finds the pictures and their labels. */
tempr_status pictures_list(tempr_context *ctx, const container *c, bool labelled, part *p);
/* Decodes those of all parts, at one size. */
tempr_status pictures_decode(tempr_context *ctx, const part_list *parts);

#endif
