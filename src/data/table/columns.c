/* The columns of a table: finding them by name, and joining those of several files. */
#include <stdlib.h>

#include "data/names.h"
#include "data/table/reader.h"

/* Scopes of the table's lookup. Those from 0 on hold each column's words. */
enum { EXACT_NAMES = -1, LOOSE_NAMES = -2 };
#define SEVERAL UINT32_MAX

static tempr_status loose_name(tempr_context *ctx, const char *name, char **loose) {
    ALLOCATE(*loose, name_key(&ctx->scratch, name));
    char *to = *loose;
    for (const char *from = *loose; *from; from++)
        if (!strncmp(from, "\u00a0", 2))
            from++;
        else if (!strchr(" \t\r\n_-", *from))
            *to++ = *from;
    *to = '\0';
    return TEMPR_OK;
}

static const uint32_t *named_exactly(const table *t, const char *name) {
    return text_map_find(&t->lookup, EXACT_NAMES, name, strlen(name));
}

tempr_status table_find_column(tempr_context *ctx, const table *t, const char *name,
                               ptrdiff_t *found) {
    const uint32_t *column = named_exactly(t, name);
    if (!column) {
        char *loose;
        TRY(loose_name(ctx, name, &loose));
        column = text_map_find(&t->lookup, LOOSE_NAMES, loose, strlen(loose));
    }
    *found = column && *column != SEVERAL ? (ptrdiff_t)*column : -1;
    return TEMPR_OK;
}

tempr_status table_find_named(tempr_context *ctx, const table *t, const char *name,
                              ptrdiff_t *found) {
    const long long number = is_whole_number(name) ? strtoll(name, NULL, 10) : 0;
    TRY(table_find_column(ctx, t, name, found));
    if (*found < 0 && number >= 1 && (size_t)number <= t->width)
        *found = number - 1;
    return TEMPR_OK;
}

static tempr_status name_column(tempr_context *ctx, table *t, size_t column, const char *name) {
    table_column *c = &t->columns[column];
    char *loose;
    c->has_name = *name;
    ALLOCATE(c->name, *name ? arena_printf(t->memory, "%s", name)
                            : arena_printf(t->memory, "%zu", column + 1));
    if (!*name)
        return TEMPR_OK;
    TRY(loose_name(ctx, name, &loose));
    uint32_t *alike = text_map_find(&t->lookup, LOOSE_NAMES, loose, strlen(loose));
    if (alike)
        *alike = SEVERAL;
    else
        TRY(text_map_add(t->memory, &t->lookup, LOOSE_NAMES, loose, strlen(loose),
                         (uint32_t)column));
    return text_map_add(t->memory, &t->lookup, EXACT_NAMES, name, strlen(name), (uint32_t)column);
}

static tempr_status add_column(tempr_context *ctx, table *t, const char *name, uint32_t *column) {
    if (t->width == MOST_COLUMNS)
        return FAIL(ctx, TEMPR_UNSUPPORTED, "the files have over %d columns in all", MOST_COLUMNS);
    *column = (uint32_t)t->width;
    APPEND(t->memory, t->columns, t->width, (table_column){0});
    return name_column(ctx, t, *column, name);
}

/* A second "x" becomes "x.1", as in pandas. */
static tempr_status make_distinct(tempr_context *ctx, text_list *names) {
    text_map uses = {0};
    for (size_t i = 0; i < names->count; i++) {
        const char **name = &names->items[i];
        for (uint32_t *earlier;
             **name && (earlier = text_map_find(&uses, 0, *name, strlen(*name)));)
            ALLOCATE(*name, arena_printf(&ctx->scratch, "%s.%u", *name, ++*earlier));
        if (**name)
            TRY(text_map_add(&ctx->scratch, &uses, 0, *name, strlen(*name), 0));
    }
    return TEMPR_OK;
}

tempr_status reserve_rows(tempr_context *ctx, table *t, size_t rows) {
    const size_t cells = rows * t->width;
    if (cells > MOST_DATA_BYTES / sizeof(cell))
        return data_too_large(ctx);
    if (cells <= t->room)
        return TEMPR_OK;
    /* A large block grows in place, and its spare pages cost nothing until they are used. */
    t->room = cells + cells / 2;
    ALLOCATE(t->cells, arena_resize(t->memory, t->cells, t->room * sizeof(cell)));
    return TEMPR_OK;
}

static tempr_status widen_rows(tempr_context *ctx, table *t, size_t old_width) {
    TRY(reserve_rows(ctx, t, t->rows));
    for (size_t row = t->rows; old_width < t->width && row-- > 0;) {
        cell *moved = t->cells + row * t->width;
        memmove(moved, t->cells + row * old_width, old_width * sizeof(cell));
        for (size_t c = old_width; c < t->width; c++)
            moved[c] = CELL_ABSENT;
    }
    return TEMPR_OK;
}

static tempr_status join_by_name(tempr_context *ctx, table *t, const text_list *names,
                                 uint32_t *columns) {
    const size_t old_width = t->width;
    bool *taken;
    NEW(&ctx->scratch, taken, old_width);
    for (size_t i = 0; i < names->count; i++) {
        const uint32_t *exact = named_exactly(t, names->items[i]);
        const bool both_unnamed = !*names->items[i] && i < old_width && !t->columns[i].has_name;
        columns[i] = exact ? *exact : both_unnamed ? (uint32_t)i : SEVERAL;
        if (columns[i] != SEVERAL)
            taken[columns[i]] = true;
    }
    for (size_t i = 0; i < names->count; i++) {
        ptrdiff_t found = -1;
        if (columns[i] != SEVERAL)
            continue;
        if (*names->items[i])
            TRY(table_find_column(ctx, t, names->items[i], &found));
        if (found >= 0 && (size_t)found < old_width && !taken[found])
            taken[columns[i] = (uint32_t)found] = true;
        else
            TRY(add_column(ctx, t, names->items[i], &columns[i]));
    }
    return widen_rows(ctx, t, old_width);
}

tempr_status join_columns(tempr_context *ctx, table *t, table_layout *layout, uint32_t *columns) {
    const bool named = layout->names.count > 0, first = t->width == 0, was_named = t->named;
    TRY(make_distinct(ctx, &layout->names));
    t->named |= named;
    if (named && (first || was_named))
        return join_by_name(ctx, t, &layout->names, columns);
    if (!first && layout->width != t->width)
        return FAIL(ctx, TEMPR_BAD_DATA,
                    "it has %zu columns, but %s has %zu, and without a header in both they cannot "
                    "be matched by name",
                    layout->width, t->files[0].path, t->width);
    for (uint32_t i = 0; i < layout->width; i++) {
        columns[i] = i;
        TRY(first   ? add_column(ctx, t, "", &columns[i])
            : named ? name_column(ctx, t, i, layout->names.items[i])
                    : TEMPR_OK);
    }
    return first || named == was_named
               ? TEMPR_OK
               : text_list_add(&ctx->scratch, &layout->notes,
                               "only some files have a header, so columns were joined by position");
}

const char *column_title(tempr_context *ctx, const table_column *column) {
    const char *quoted =
        column->has_name ? arena_printf(&ctx->scratch, "'%s'", column->name) : NULL;
    return quoted ? quoted : column->name;
}

const table_file *file_of_row(const table *t, size_t row) {
    const table_file *file = t->files + t->file_count - 1;
    while (file->first_row > row)
        file--;
    return file;
}

const char *row_place(tempr_context *ctx, const table *t, size_t row) {
    const line_run *run = t->runs + t->run_count - 1;
    while (run->row > row)
        run--;
    const char *path = file_of_row(t, row)->path;
    const char *place =
        arena_printf(&ctx->scratch, "%s, line %zu", path, run->line + row - run->row);
    return place ? place : path;
}
