/* A table as one command uses it: which column is the label, which rows count, and how the other
 * columns become a model's inputs. A view is a tempr_data in scratch memory that borrows the cells;
 * what was chosen for the user is in its notes. */
#ifndef TEMPR_DATA_TABLE_VIEW_H
#define TEMPR_DATA_TABLE_VIEW_H

#include "data/table/table.h"

#define NO_COLUMN (-1)
#define FURTHER_TARGET "--label" /* as a reason to leave a column out */
#define MOST_NAMES_SHOWN 8

static inline const cell *cells_of(const tempr_data *view, size_t row) {
    return (const cell *)view->samples +
           (view->picks ? view->picks[row] : row) * view->table->width;
}

/* As a category or a class, 1E0 is itself and not 1. */
static inline cell category_at(const tempr_data *view, size_t row, size_t column) {
    const cell *spelled = view->table->columns[column].as_spelled;
    return spelled ? spelled[source_row(view, row)] : cells_of(view, row)[column];
}

/* kinds.c: what a column is, from its name and profile. */

/* Its cells are categories. Yes and no, or true and false, count as 1 and 0. */
bool is_text_column(const table_column *column);
/* Why it must not be learned, such as "ids"; or NULL. */
const char *unfit_reason(const table *t, const table_column *column);
/* Fails for numbers with a few words among them, or with units, naming the first. */
tempr_status check_clean(tempr_context *ctx, const table *t, const table_column *column);
/* Ignores case, and takes "srcIP" or "src_ip" to end with "ip". `words` has spaces around each. */
bool name_ends_with(const char *name, const char *words);

/* roles.c */

typedef struct column_roles {
    ptrdiff_t label;
    size_t *further_targets, further_count; /* of a regression, after the label */
    bool *dropped, *kept;                   /* by the options, for each column */
    const char **left_out; /* why a column is no input; NULL for one that is, and for the label */
} column_roles;

/* The label, or one of a regression's targets. */
static inline bool is_label_column(const column_roles *roles, size_t column) {
    return (ptrdiff_t)column == roles->label ||
           (roles->left_out[column] && strcmp(roles->left_out[column], FURTHER_TARGET) == 0);
}

/* Applies --label, --drop, --keep, --group and --time. If `strict`, --drop and --keep must name
 * columns, and if `needs_label` --label. `*label_given` is false when it is still to be chosen. */
tempr_status roles_from_options(tempr_context *ctx, const table *t, bool strict, bool needs_label,
                                column_roles *roles, bool *label_given);
/* Makes `columns` the label and the further targets. */
void roles_set_targets(column_roles *roles, size_t *columns, size_t count);
/* Fails if several columns were named where one label is wanted. */
tempr_status check_one_label(tempr_context *ctx, const column_roles *roles);
bool every_file_has_label(const table *t);
/* By its name; and if `may_guess`, by its place and contents. */
tempr_status choose_label(tempr_context *ctx, const table *t, bool may_guess, column_roles *roles,
                          text_list *notes);
tempr_status note_label(tempr_context *ctx, const table *t, ptrdiff_t label, const char *why,
                        text_list *notes);
/* Fills `left_out`. */
tempr_status choose_inputs(tempr_context *ctx, const tempr_data *view, column_roles *roles);
tempr_status note_left_out(tempr_context *ctx, const column_roles *roles, tempr_data *view);
/* A file that lacks `column` in some of the view's rows, or NULL. */
const table_file *file_without(const tempr_data *view, size_t column);

/* For data_open(). */
tempr_status table_open(tempr_context *ctx, const tempr_data *data, label_need need,
                        tempr_data *view, column_roles *roles);

/* A slip of the keyboard makes a class too. */
tempr_status note_lone_classes(tempr_context *ctx, tempr_data *view);

/* targets.c */

/* For the rows that the view has. */
tempr_status view_read_targets(tempr_context *ctx, const column_roles *roles, tempr_data *view);
/* As view_take_rows(), for a regression. */
tempr_status view_take_targets(tempr_context *ctx, const column_roles *roles, label_need need,
                               tempr_data *view);

/* labels.c */

/* The start of a view: all rows, and the reader's notes. */
tempr_status view_start(tempr_context *ctx, const tempr_data *data, tempr_data *view);
/* Sets the labels, and narrows the view to the rows that --limit chose and that have one. */
tempr_status view_take_rows(tempr_context *ctx, ptrdiff_t label, label_need need, tempr_data *view);
/* A few distinct words or whole numbers. */
bool could_be_classes(const table *t, size_t column, size_t most);

/* encoding.c */

typedef struct {
    uint32_t column;
    bool is_one_hot, is_respelled;
    cell category;
    float fill, low, high; /* for missing and infinite cells */
} input_source;

typedef struct table_encoding {
    input_source *items;
    size_t count;
} table_encoding;

/* Makes the view yield the inputs of a model with columns. `columns` has the table's for each. */
tempr_status view_encode_for(tempr_context *ctx, const tempr_model *model, const uint32_t *columns,
                             tempr_data *view);
void encode_row(const tempr_data *view, size_t row, float *inputs);
/* Says how many cells are filled in, and which categories the model does not know. */
tempr_status note_substitutions(tempr_context *ctx, tempr_data *view);
/* Turns the view into a plain float32 array of its inputs. */
tempr_status view_to_array(tempr_context *ctx, tempr_data *view);

#endif
