/* A data set in memory. Samples keep the type and layout that they were stored in. */
#ifndef TEMPR_DATA_DATA_H
#define TEMPR_DATA_DATA_H

#include "base/context.h"
#include "base/shape.h"
#include "graph/model.h"
#include "tempr/data.h"

#define MOST_DATA_BYTES ((size_t)8 << 30)
#define NO_LABELS_MESSAGE                                                                          \
    "the data has no labels: give an .npz with y, a file of labels after the samples, one folder " \
    "for each class, or NAME=PATH"

/* A label or group for each sample. */
typedef struct {
    int32_t *values; /* positions in `names`; NULL when the data has none */
    text_list names; /* sorted: by value if numeric, else by bytes */
    bool numeric;    /* stored as numbers, which `names` spell out */
} category;

/* In the order of a category's names. */
void sort_names(text_list *names, bool numeric);
int32_t find_name(const text_list *sorted, bool numeric, const char *name);

/* Gives each name another, which several may share, and sorts them into `memory`. It changes the
 * `rows` values in place, but for negative ones. The category stays numeric if its names allow. */
tempr_status category_rename(tempr_context *ctx, arena *memory, const char *const *names,
                             size_t rows, category *c);

/* How many of `rows` values name each class, in scratch memory. */
tempr_status count_classes(tempr_context *ctx, const int32_t *values, size_t rows, size_t classes,
                           size_t **counts);
/* The most that one class has. */
tempr_status count_commonest(tempr_context *ctx, const int32_t *values, size_t rows, size_t classes,
                             size_t *most);

/* What a command wants of a table's labels. Unless it ignores them, rows without one are left out.
 */
typedef enum { LABELS_IGNORED, LABELS_IF_ANY, LABELS_NEEDED } label_need;

struct tempr_data {
    arena memory;
    size_t count;
    shape shape;
    tempr_type type;
    void *samples;
    const size_t *picks; /* after data_pick(), the place of each row in `samples` */
    bool from_pictures;  /* so channels are known to be last */
    category labels, groups;
    double *times; /* under --time, each sample's key: later is greater, and ties happen; or NULL */
    float *targets; /* instead of labels, for regression: `target_names.count` for each sample */
    text_list target_names;
    const char *no_classes; /* why an array's y gave targets and no labels */
    size_t one_hot_width;   /* of the rows that the labels came from, or 0 */
    text_list label_merges; /* the rules that made `labels`, for a model to store */
    int64_t *rows; /* each sample's position in the sources, before any --limit; see source_row() */
    const char **files; /* each sample's file, for pictures; or NULL */
    text_list sources;
    text_list notes, warnings; /* sentences on what was chosen, changed or left out */

    /* An audit's examples, on which a model's accuracy says nothing about their scaling. */
    bool is_perturbed;
    input_scaling scaling; /* that the audit used, if the file says */

    /* For a table, `samples` are its cells, and only `encoding` makes inputs of them. */
    const struct table *table;
    const struct table_encoding *encoding;
    const table_inputs *inputs; /* that the rows were encoded as */
    size_t unlabelled;          /* rows left out */
};

/* Only a whole table has no list of rows, which would be large beside it. */
static inline size_t source_row(const tempr_data *data, size_t row) {
    return data->rows ? (size_t)data->rows[row] : row;
}

static inline size_t sample_bytes(const tempr_data *data) {
    return shape_count(&data->shape) * type_size(data->type);
}

static inline void *sample_at(const tempr_data *data, size_t row) {
    return (char *)data->samples + (data->picks ? data->picks[row] : row) * sample_bytes(data);
}

/* As a plain array: a table must hold only numbers, and gives all its columns. */
tempr_status data_read(tempr_context *ctx, const char *const *sources, size_t count,
                       tempr_data *data);
/* Keeps a table as one. `picture` is the height, width and channels to decode pictures at; rank 0
 * keeps their own. */
tempr_status data_read_at(tempr_context *ctx, const char *const *sources, size_t count,
                          shape picture, tempr_data *data);

/* Whether --task is `name`. */
bool task_is(const tempr_context *ctx, const char *name);
/* Whether --group is `file`. */
bool groups_are_files(const tempr_context *ctx);

/* The same samples, with lists of notes and warnings that may be added to. */
tempr_status data_borrow(tempr_context *ctx, const tempr_data *data, tempr_data *view);
/* For regression: labels that are numbers, or were one-hot rows, become the targets. */
tempr_status labels_as_targets(tempr_context *ctx, tempr_data *view);

/* The data as `train` and `inspect` use it, when no model has a say. For a table this is
 * table_open(), which fills `roles`. For any data, it applies --merge-labels and --task, and fails
 * if --group or --time found nothing. `view` borrows from `data`. */
struct column_roles;
tempr_status data_open(tempr_context *ctx, const tempr_data *data, label_need need,
                       tempr_data *view, struct column_roles *roles);

/* Copies some rows into `memory`. The subset borrows its names. */
tempr_status data_subset(arena *memory, const tempr_data *data, const size_t *rows, size_t count,
                         tempr_data *subset);
/* The same, but it borrows the samples and `rows` too: only sample_at() may read them. */
tempr_status data_pick(arena *memory, const tempr_data *data, const size_t *rows, size_t count,
                       tempr_data *subset);
/* Picks the rows for which `values` holds `wanted`. `subset` may be `data`. */
tempr_status data_pick_where(arena *memory, const tempr_data *data, const int32_t *values,
                             int32_t wanted, tempr_data *subset);
/* A seeded choice of `wanted` rows of `count`, in order. */
tempr_status sample_rows(tempr_context *ctx, size_t count, size_t wanted, size_t **rows);
/* At most `most` seeded rows, in scratch memory. */
tempr_status data_sample(tempr_context *ctx, const tempr_data *data, size_t most,
                         tempr_data *sample);

#endif
