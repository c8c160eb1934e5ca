/* From a table's cells to a model's input values: one-hot groups, and stand-ins for missing cells.
 */
#include "data/table/view.h"

tempr_status view_encode_for(tempr_context *ctx, const tempr_model *model, const uint32_t *columns,
                             tempr_data *view) {
    table_encoding *e;
    NEW(&ctx->scratch, e, 1);
    NEW(&ctx->scratch, e->items, model->columns.count);
    for (; e->count < model->columns.count; e->count++) {
        const size_t i = e->count;
        const table_input *input = &model->columns.items[i];
        e->items[i] =
            (input_source){columns[i], input->category != NULL, .fill = input->fill,
                           .low = (float)model->low.items[i], .high = (float)model->high.items[i]};
        e->items[i].is_respelled = view->table->columns[columns[i]].as_spelled;
        if (input->category)
            TRY(cell_of_text(ctx, view->table, columns[i], input->category, &e->items[i].category));
    }
    view->encoding = e;
    view->inputs = &model->columns;
    return TEMPR_OK;
}

static bool is_category(const input_source *source, cell c) {
    return c == source->category || cell_number(c) == cell_number(source->category) ||
           (c == CELL_ABSENT && source->category == CELL_EMPTY);
}

void encode_row(const tempr_data *view, size_t row, float *inputs) {
    const cell *cells = cells_of(view, row);
    const input_source *source = view->encoding->items;
    for (size_t i = 0; i < view->encoding->count; i++, source++) {
        const cell c = cells[source->column];
        if (source->is_one_hot) {
            inputs[i] = is_category(
                source, source->is_respelled ? category_at(view, row, source->column) : c);
        } else if (isfinite(cell_number(c))) {
            inputs[i] = cell_number(c);
        } else {
            const float value = cell_value(view->table, c);
            inputs[i] = isnan(value)    ? source->fill
                        : !isinf(value) ? value
                        : value > 0     ? source->high
                                        : source->low;
        }
    }
}

typedef struct {
    size_t cells;
    text_list columns;
} tally;

static tempr_status count_in(tempr_context *ctx, tally *all, size_t cells, const char *column) {
    all->cells += cells;
    return cells ? text_list_add(&ctx->scratch, &all->columns, column) : TEMPR_OK;
}

static tempr_status count_unseen(tempr_context *ctx, const tempr_data *view,
                                 const input_source *group, size_t size, tally *unseen) {
    const char *title = column_title(ctx, &view->table->columns[group->column]), *example = NULL;
    size_t count = 0;
    for (size_t row = 0; row < view->count; row++) {
        const cell c = category_at(view, row, group->column);
        size_t i = 0;
        while (i < size && !is_category(&group[i], c))
            i++;
        if (i == size && count++ == 0)
            ALLOCATE(example, cell_text(&ctx->scratch, view->table, c));
    }
    if (example)
        ALLOCATE(title, arena_printf(&ctx->scratch, "%s (such as '%.40s')", title, example));
    return count_in(ctx, unseen, count, title);
}

static tempr_status note_tally(tempr_context *ctx, const tally *all, const char *what,
                               const char *outcome, text_list *notes) {
    return all->cells
               ? text_list_addf(&ctx->scratch, notes, "%zu %s, in column%s %s. %s.", all->cells,
                                what, all->columns.count > 1 ? "s" : "",
                                text_list_join(&ctx->scratch, &all->columns, MOST_NAMES_SHOWN),
                                outcome)
               : TEMPR_OK;
}

tempr_status note_substitutions(tempr_context *ctx, tempr_data *view) {
    tally missing = {0}, infinite = {0}, unseen = {0};
    for (size_t i = 0; i < view->inputs->count; i += inputs_of_column(view->inputs, i)) {
        const input_source *source = &view->encoding->items[i];
        const table_column *column = &view->table->columns[source->column];
        size_t gaps = 0, infinities = 0;
        if (source->is_one_hot) {
            TRY(count_unseen(ctx, view, source, inputs_of_column(view->inputs, i), &unseen));
            continue;
        }
        for (size_t row = 0;
             column->profile.missing + column->profile.infinite && row < view->count; row++) {
            gaps += is_missing_cell(cells_of(view, row)[source->column]);
            infinities += isinf(cell_number(cells_of(view, row)[source->column])) != 0;
        }
        TRY(count_in(ctx, &missing, gaps, column_title(ctx, column)));
        TRY(count_in(ctx, &infinite, infinities, column_title(ctx, column)));
    }
    TRY(note_tally(ctx, &missing, missing.cells > 1 ? "cells are missing" : "cell is missing",
                   "The training rows' median stands in", &view->notes));
    TRY(note_tally(ctx, &infinite, infinite.cells > 1 ? "cells are infinite" : "cell is infinite",
                   "The training rows' greatest or least value stands in", &view->notes));
    return note_tally(ctx, &unseen,
                      unseen.cells > 1 ? "cells hold a category that no training row has"
                                       : "cell holds a category that no training row has",
                      "It counts as none of the known ones", &view->notes);
}

tempr_status view_to_array(tempr_context *ctx, tempr_data *view) {
    const size_t size = view->encoding->count;
    float *values;
    int64_t *rows;
    if (view->count * size > MOST_DATA_BYTES / sizeof *values)
        return data_too_large(ctx);
    NEW(&ctx->scratch, values, view->count * size);
    NEW(&ctx->scratch, rows, view->count);
    for (size_t row = 0; row < view->count; row++) {
        encode_row(view, row, values + row * size);
        rows[row] = (int64_t)source_row(view, row);
    }
    view->samples = values;
    view->picks = NULL;
    view->rows = rows;
    view->shape = (shape){1, {(int32_t)size}};
    view->table = NULL;
    view->encoding = NULL;
    return TEMPR_OK;
}
