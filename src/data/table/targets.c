/* The columns that a regression learns to give. */
#include "data/table/view.h"

static tempr_status read_target(tempr_context *ctx, size_t column, size_t width, tempr_data *view) {
    const table *t = view->table;
    float *to = view->targets + view->target_names.count;
    for (size_t row = 0; row < view->count; row++) {
        const cell c = cells_of(view, row)[column];
        const char *text;
        if (isfinite(to[row * width] = cell_value(t, c)))
            continue;
        ALLOCATE(text, is_missing_cell(c) ? "missing"
                       : is_number_cell(c)
                           ? "infinite"
                           : arena_printf(&ctx->scratch, "'%.40s', which is not a number",
                                          t->words[c & CELL_WORD_MASK].text));
        return FAIL(ctx, TEMPR_BAD_DATA, "%s: the target in column %s is %s",
                    row_place(ctx, t, source_row(view, row)),
                    column_title(ctx, &t->columns[column]), text);
    }
    return text_list_add(&ctx->scratch, &view->target_names, t->columns[column].name);
}

tempr_status view_read_targets(tempr_context *ctx, const column_roles *roles, tempr_data *view) {
    const size_t width = 1 + roles->further_count;
    NEW(&ctx->scratch, view->targets, view->count * width);
    TRY(read_target(ctx, (size_t)roles->label, width, view));
    for (size_t i = 0; i < roles->further_count; i++)
        TRY(read_target(ctx, roles->further_targets[i], width, view));
    return TEMPR_OK;
}

tempr_status view_take_targets(tempr_context *ctx, const column_roles *roles, label_need need,
                               tempr_data *view) {
    const bool from_columns =
        need != LABELS_IGNORED && roles->label != NO_COLUMN && !every_file_has_label(view->table);
    const bool from_names = need != LABELS_IGNORED && every_file_has_label(view->table);
    TRY(view_take_rows(ctx, NO_COLUMN, from_names ? LABELS_NEEDED : LABELS_IGNORED, view));
    if (!from_columns)
        return from_names || need != LABELS_NEEDED
                   ? labels_as_targets(ctx, view)
                   : FAIL(ctx, TEMPR_BAD_DATA,
                          "the table has no targets: name their columns with --label");
    return view_read_targets(ctx, roles, view);
}
