/* The class of each row of a table, and the rows that a command uses. */
#include <stdlib.h>

#include "data/names.h"
#include "data/table/view.h"

#define UNLABELLED (-1)
#define RECENT_CELLS 256
/* Beyond this, float32 skips whole numbers. */
#define LARGEST_CLASS_NUMBER 0x1p24f

tempr_status view_start(tempr_context *ctx, const tempr_data *data, tempr_data *view) {
    enum { MOST_NOTES = 10 };
    const text_list *notes = &data->table->notes;
    *view = *data;
    view->memory = (arena){0};
    TRY(text_list_copy(&ctx->scratch, &view->notes,
                       &(text_list){notes->items, MIN(notes->count, MOST_NOTES)}));
    return notes->count <= MOST_NOTES
               ? TEMPR_OK
               : text_list_addf(&ctx->scratch, &view->notes,
                                "%zu more such notes on the files are not shown.",
                                notes->count - MOST_NOTES);
}

bool could_be_classes(const table *t, size_t column, size_t most) {
    const table_column *of = &t->columns[column];
    const column_profile *p = &of->profile;
    cell seen[RECENT_CELLS];
    size_t distinct = 0;
    if (p->fractions || p->infinite)
        return false;
    for (size_t row = 0; p->numbers && row < t->rows; row++) {
        const cell c = t->cells[row * t->width + column];
        size_t i = 0;
        while (i < distinct && seen[i] != c)
            i++;
        if (i < distinct || !is_number_cell(c))
            continue;
        if (distinct == MIN(most, RECENT_CELLS))
            return false;
        seen[distinct++] = c;
        if ((float)distinct > p->high - p->low && p->high - p->low < (float)most)
            break; /* no other whole number fits between them */
    }
    distinct += of->distinct_words;
    return distinct >= 2 && 3 * distinct <= 2 * (p->numbers + p->words);
}

typedef struct {
    const table *table;
    text_list names; /* in the order met */
    text_map by_cell, by_folded_name;
    struct {
        cell cell;
        int32_t position; /* from 1 */
    } recent[RECENT_CELLS];
} class_list;

static tempr_status class_of_name(tempr_context *ctx, class_list *classes, const char *name,
                                  int32_t *position) {
    const char *folded;
    ALLOCATE(folded, name_key(&ctx->scratch, name));
    const uint32_t *known = text_map_find(&classes->by_folded_name, 0, folded, strlen(folded));
    *position = (int32_t)(known ? *known : classes->names.count);
    if (known)
        return TEMPR_OK;
    TRY(text_list_add(&ctx->scratch, &classes->names, name));
    return text_map_add(&ctx->scratch, &classes->by_folded_name, 0, folded, strlen(folded),
                        (uint32_t)*position);
}

static tempr_status class_of_new_cell(tempr_context *ctx, class_list *classes, size_t column,
                                      cell c, size_t row, int32_t *position) {
    const table *t = classes->table;
    const char *name;
    ALLOCATE(name, cell_text(&ctx->scratch, t, c));
    if (c == CELL_OTHER_WORD || classes->names.count == MOST_WORDS)
        return FAIL(ctx, TEMPR_NOT_APPLICABLE,
                    "column %s has over %d different values, so it holds no classes",
                    column_title(ctx, &t->columns[column]), MOST_WORDS);
    if (is_number_cell(c) &&
        !(is_whole_number(name) && fabsf(cell_number(c)) < LARGEST_CLASS_NUMBER))
        return FAIL(ctx, TEMPR_NOT_APPLICABLE,
                    "%s: the label %s, in column %s, is not a word or a small whole number, so it "
                    "names no class; --task regression learns amounts",
                    row_place(ctx, t, row), name, column_title(ctx, &t->columns[column]));
    *position = UNLABELLED;
    /* "none" is a class among words, and a gap among numbers. */
    if (*name && (!is_missing_cell(c) || !t->columns[column].profile.numbers))
        TRY(class_of_name(ctx, classes, name, position));
    return text_map_add(&ctx->scratch, &classes->by_cell, 0, &c, sizeof c, (uint32_t)*position);
}

static tempr_status class_of_row(tempr_context *ctx, class_list *classes, size_t column, size_t row,
                                 int32_t *position) {
    const table *t = classes->table;
    const cell *spelled = t->columns[column].as_spelled;
    const cell c = spelled ? spelled[row] : t->cells[row * t->width + column];
    const size_t slot = (c * 0x9e3779b1u) >> 24;
    if (classes->recent[slot].position > 0 && classes->recent[slot].cell == c) {
        *position = classes->recent[slot].position - 1;
        return TEMPR_OK;
    }
    const uint32_t *known = text_map_find(&classes->by_cell, 0, &c, sizeof c);
    if (known)
        *position = (int32_t)*known;
    else
        TRY(class_of_new_cell(ctx, classes, column, c, row, position));
    classes->recent[slot].cell = c;
    classes->recent[slot].position = *position + 1;
    return TEMPR_OK;
}

/* The names come from all rows, so that --limit does not change what a label means. */
static tempr_status read_labels(tempr_context *ctx, const table *t, ptrdiff_t label,
                                category *labels) {
    class_list classes = {t};
    bool any = label != NO_COLUMN;
    for (size_t i = 0; i < t->file_count; i++)
        any |= t->files[i].label != NULL;
    if (!any)
        return TEMPR_OK;
    NEW(&ctx->scratch, labels->values, t->rows);
    for (const table_file *file = t->files; file < t->files + t->file_count; file++) {
        const size_t end = file + 1 < t->files + t->file_count ? file[1].first_row : t->rows;
        int32_t position = UNLABELLED;
        if (file->label)
            TRY(class_of_name(ctx, &classes, file->label, &position));
        for (size_t row = file->first_row; row < end; row++) {
            if (!file->label && label != NO_COLUMN)
                TRY(class_of_row(ctx, &classes, (size_t)label, row, &position));
            labels->values[row] = position;
        }
    }
    labels->values = classes.names.count ? labels->values : NULL;
    labels->names = classes.names;
    labels->numeric = labels->values != NULL;
    return labels->values
               ? category_rename(ctx, &ctx->scratch, classes.names.items, t->rows, labels)
               : TEMPR_OK;
}

static tempr_status narrow(tempr_context *ctx, tempr_data *view, const size_t *rows, size_t count) {
    const tempr_data all = *view;
    return data_subset(&ctx->scratch, &all, rows, count, view);
}

static tempr_status leave_out_unlabelled(tempr_context *ctx, tempr_data *view) {
    const int32_t *labels = view->labels.values;
    size_t first = 0, *rows, count = 0;
    while (first < view->count && labels[first] != UNLABELLED)
        first++;
    if (first == view->count)
        return TEMPR_OK;
    NEW(&ctx->scratch, rows, view->count);
    for (size_t row = 0; row < view->count; row++)
        if (labels[row] != UNLABELLED)
            rows[count++] = row;
    if (count == 0) {
        view->labels = (category){0};
        return TEMPR_OK;
    }
    view->unlabelled = view->count - count;
    TRY(text_list_addf(&ctx->scratch, &view->warnings,
                       "%zu of the %zu rows %s no label, and %s left out. The first is in %s.",
                       view->unlabelled, view->count, view->unlabelled > 1 ? "have" : "has",
                       view->unlabelled > 1 ? "are" : "is",
                       row_place(ctx, view->table, source_row(view, first))));
    return narrow(ctx, view, rows, count);
}

tempr_status view_take_rows(tempr_context *ctx, ptrdiff_t label, label_need need,
                            tempr_data *view) {
    const table *t = view->table;
    const tempr_status status =
        need == LABELS_IGNORED ? TEMPR_OK : read_labels(ctx, t, label, &view->labels);
    if (status == TEMPR_NOT_APPLICABLE && need == LABELS_IF_ANY) {
        view->labels = (category){0};
        TRY(text_list_addf(&ctx->scratch, &view->notes, "There are no classes: %s.", ctx->message));

    } else {
        TRY(status == TEMPR_NOT_APPLICABLE ? TEMPR_BAD_DATA : status);
    }
    if (t->sampled)
        TRY(narrow(ctx, view, t->sampled, t->sampled_count));
    if (status == TEMPR_NOT_APPLICABLE && !isnan(ctx->options->tolerance))
        return view_read_targets(ctx, &(column_roles){label}, view);
    if (view->labels.values)
        TRY(leave_out_unlabelled(ctx, view));
    if (view->labels.values || need != LABELS_NEEDED)
        return TEMPR_OK;
    return FAIL(ctx, TEMPR_BAD_DATA,
                "the table has no labels: name its label column with --label, or give one file for "
                "each class, as NAME=PATH; train also has --task regression and --task anomaly");
}
