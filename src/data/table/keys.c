/* The columns that --group and --time name. They are read from the text, because a cell keeps only
 * seven digits of an id or a timestamp, and only the first words of a column. */
#include <stdlib.h>

#include "data/names.h"
#include "data/table/reader.h"

#define LONGEST_MOMENT 64

static tempr_status find_key(tempr_context *ctx, table *t, const char *name,
                             const table_layout *layout, const uint32_t *columns, table_key *key) {
    if (!name)
        return TEMPR_OK;
    if (t->file_count == 1) {
        ALLOCATE(key->name, arena_printf(t->memory, "%s", name));
        TRY(table_find_named(ctx, t, name, &key->column));
    }
    ptrdiff_t here = key->column;
    if (here < 0)
        TRY(table_find_column(ctx, t, name, &here));
    if (here != key->column)
        return FAIL(ctx, TEMPR_BAD_DATA, "it has the column '%s', which %s lacks", name,
                    t->files->path);
    for (key->place = 0; key->place < layout->width; key->place++)
        if (columns[key->place] == key->column)
            return TEMPR_OK;
    return key->column < 0 ? TEMPR_OK
                           : FAIL(ctx, TEMPR_BAD_DATA, "it lacks the column %s, which %s has",
                                  column_title(ctx, &t->columns[key->column]), t->files->path);
}

tempr_status keys_start_file(tempr_context *ctx, table *t, const table_layout *layout,
                             const uint32_t *columns) {
    TRY_AT(ctx, find_key(ctx, t, ctx->options->group, layout, columns, &t->group), "--group");
    TRY_AT(ctx, find_key(ctx, t, ctx->options->time, layout, columns, &t->time), "--time");
    return TEMPR_OK;
}

static slice_of_text key_text(const table_layout *l, const record *r, const table_key *key) {
    cell_cursor cells = cells_in(r, l->separator);
    slice_of_text text = {0};
    for (size_t c = 0; c <= key->place; c++)
        next_cell(&cells, &text);
    return text;
}

/* 007, 7 and 7.0 are one id, as different programs save it. */
static const char *plain_id(char *name) {
    char *end = name + strspn(name, "0123456789");
    if (end > name && (*end == '.' || *end == ',') && !strcmp(end + 1, "0"))
        *end = '\0';
    return *end ? name : without_leading_zeros(name);
}

static tempr_status learn_group(tempr_context *ctx, arena *passing, table *t, slice_of_text text,
                                uint32_t *group) {
    enum { BY_KEY = 1 };
    text_list *names = &t->groups.names;
    char *spelling, *key;
    TRY(cell_string(ctx, passing, text, &spelling));
    ALLOCATE(key, name_key(passing, plain_id(spelling)));
    const uint32_t *alike = text_map_find(&t->group_lookup, BY_KEY, key, strlen(key));
    *group = alike ? *alike : (uint32_t)names->count;
    if (!alike) {
        TRY(text_map_add(t->memory, &t->group_lookup, BY_KEY, key, strlen(key), *group));
        TRY(text_list_add(t->memory, names, plain_id(spelling)));
    }
    return text_map_add(t->memory, &t->group_lookup, 0, text.start, text_length(text), *group);
}

static tempr_status take_group(tempr_context *ctx, table *t, slice_of_text text, size_t row) {
    if (text_length(text) == 0)
        return FAIL(ctx, TEMPR_BAD_DATA, "column %s is empty, so the row has no group",
                    column_title(ctx, &t->columns[t->group.column]));
    const uint32_t *known = text_map_find(&t->group_lookup, 0, text.start, text_length(text));
    uint32_t group = known ? *known : 0;
    arena passing = {0};
    const tempr_status status = known ? TEMPR_OK : learn_group(ctx, &passing, t, text, &group);
    arena_free(&passing);
    TRY(status);
    APPEND(t->memory, t->groups.values, row, (int32_t)group);
    return TEMPR_OK;
}

static tempr_status bad_time(tempr_context *ctx, const table *t, slice_of_text text,
                             const char *fault) {
    return FAIL(ctx, TEMPR_BAD_DATA, "'%.*s', in the time column %s, %s",
                (int)MIN(text_length(text), LONGEST_MOMENT), text.start,
                column_title(ctx, &t->columns[t->time.column]), fault);
}

static tempr_status keep_time(tempr_context *ctx, table *t, slice_of_text text, moment m,
                              size_t row, double **seconds) {
    if (row && m.kind != t->readings.kind)
        return bad_time(ctx, t, text, "is not of the same kind as the times before it");
    if (row && m.kind == TIME_RECURRING && m.seconds < (*seconds)[row - 1])
        return bad_time(ctx, t, text,
                        "is before the time above it, and no full date says whether it is "
                        "earlier or has come round again");
    t->readings.kind = m.kind;
    APPEND(t->memory, *seconds, row, m.seconds);
    return TEMPR_OK;
}

/* From the first date that can be read in several orders, each has its own list. */
static tempr_status part_readings(table *t, size_t rows) {
    time_readings *all = &t->readings;
    all->are_several = true;
    for (date_order order = 1; order < DATE_ORDERS; order++)
        for (size_t count = 0; count < rows;)
            APPEND(t->memory, all->seconds[order], count, all->seconds[0][count]);
    return TEMPR_OK;
}

/* In each order of day, month and year that the rows so far allow. */
static tempr_status take_time(tempr_context *ctx, table *t, const number_style *style,
                              slice_of_text text, size_t row) {
    time_readings *all = &t->readings;
    char copy[LONGEST_MOMENT + 1] = "";
    moment m = {.kind = TIME_NUMBER};
    bool any = false;
    if (text_length(text) <= LONGEST_MOMENT)
        memcpy(copy, text.start, text_length(text));
    const bool is_certain = parse_cell_double(style, text, &m.seconds) ||
                            (parse_moment(copy, DAY_FIRST, &m) && !m.depends_on_order);
    if (!all->are_several && is_certain)
        return keep_time(ctx, t, text, m, row, all->seconds);
    if (!all->are_several)
        TRY(part_readings(t, row));
    for (date_order order = 0; order < DATE_ORDERS; order++) {
        /* 01.02.24 is a date in one order, so it is no clock time in the others. */
        if (!all->ruled_out[order] && !is_certain)
            all->ruled_out[order] = !parse_moment(copy, order, &m) || !m.depends_on_order;
        if (all->ruled_out[order])
            continue;
        any = true;
        TRY(keep_time(ctx, t, text, m, row, &all->seconds[order]));
    }
    return any ? TEMPR_OK
               : bad_time(ctx, t, text,
                          looks_like_time(copy) && row
                              ? "is no date, if read as those before it are"
                              : "is not a number, or a date such as 2024-01-31 23:59");
}

tempr_status keys_take(tempr_context *ctx, table *t, const table_layout *layout, const record *r,
                       size_t row) {
    if (has_key_column(&t->group))
        TRY(take_group(ctx, t, key_text(layout, r, &t->group), row));
    return has_key_column(&t->time)
               ? take_time(ctx, t, &layout->numbers, key_text(layout, r, &t->time), row)
               : TEMPR_OK;
}

static int by_time(const void *left, const void *right, void *seconds) {
    const double a = ((const double *)seconds)[*(const size_t *)left];
    const double b = ((const double *)seconds)[*(const size_t *)right];
    return (a > b) - (a < b);
}

static tempr_status check_same_order(tempr_context *ctx, const table *t, double *own,
                                     double *other) {
    size_t *rows;
    if (memcmp(own, other, t->rows * sizeof *own) == 0)
        return TEMPR_OK;
    NEW(&ctx->scratch, rows, t->rows);
    for (size_t row = 0; row < t->rows; row++)
        rows[row] = row;
    qsort_r(rows, t->rows, sizeof *rows, by_time, own);
    for (const size_t *row = rows + 1; row < rows + t->rows; row++)
        if (by_time(row - 1, row, own) != by_time(row - 1, row, other))
            return FAIL(ctx, TEMPR_BAD_DATA,
                        "--time: no date in column %s shows which part is the day, and that "
                        "decides whether %s comes before %s; write the dates as 2024-01-31",
                        column_title(ctx, &t->columns[t->time.column]), row_place(ctx, t, row[-1]),
                        row_place(ctx, t, *row));
    return TEMPR_OK;
}

static tempr_status group_by_file(table *t) {
    NEW(t->memory, t->groups.values, t->rows);
    for (size_t row = 0, file = 0; row < t->rows; row++) {
        if (file < t->file_count && t->files[file].first_row == row)
            TRY(text_list_add(t->memory, &t->groups.names, t->files[file++].path));
        t->groups.values[row] = (int32_t)file - 1;
    }
    return TEMPR_OK;
}

tempr_status keys_finish(tempr_context *ctx, table *t) {
    for (date_order order = 0; has_key_column(&t->time) && order < DATE_ORDERS; order++) {
        if (t->readings.ruled_out[order] || !t->readings.seconds[order])
            continue;
        t->times = t->times ? t->times : t->readings.seconds[order];
        TRY(check_same_order(ctx, t, t->times, t->readings.seconds[order]));
    }
    if (!has_key_column(&t->group) && groups_are_files(ctx))
        TRY(group_by_file(t));
    t->groups.numeric = true;
    return t->groups.values
               ? category_rename(ctx, t->memory, t->groups.names.items, t->rows, &t->groups)
               : TEMPR_OK;
}
