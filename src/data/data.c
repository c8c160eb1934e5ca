#include "data/data.h"

#include <stdlib.h>
#include <string.h>

#include "base/random.h"

void tempr_data_free(tempr_data *data) {
    if (data)
        arena_free(&data->memory);
    free(data);
}

static int by_number(const void *left, const void *right) {
    const long long a = strtoll(*(const char *const *)left, NULL, 10);
    const long long b = strtoll(*(const char *const *)right, NULL, 10);
    return (a > b) - (a < b);
}

void sort_names(text_list *names, bool numeric) {
    text_list_sort_unique(names);
    if (numeric)
        qsort(names->items, names->count, sizeof *names->items, by_number);
}

int32_t find_name(const text_list *sorted, bool numeric, const char *name) {
    if (!numeric)
        return (int32_t)text_list_search(sorted, name);
    const char **found = bsearch(&name, sorted->items, sorted->count, sizeof name, by_number);
    return (int32_t)(found - sorted->items);
}

tempr_status category_rename(tempr_context *ctx, arena *memory, const char *const *names,
                             size_t rows, category *c) {
    const size_t count = c->names.count;
    int32_t *positions;
    NEW(&ctx->scratch, positions, count);
    TRY(text_list_copy(memory, &c->names, &(text_list){(const char **)names, count}));
    for (size_t i = 0; i < count; i++)
        c->numeric &= is_whole_number(names[i]);
    sort_names(&c->names, c->numeric);
    for (size_t i = 0; i < count; i++)
        positions[i] = find_name(&c->names, c->numeric, names[i]);
    for (int32_t *value = c->values; value < c->values + rows; value++)
        *value = *value < 0 ? *value : positions[*value];
    return TEMPR_OK;
}

bool task_is(const tempr_context *ctx, const char *name) {
    return ctx->options->task && strcmp(ctx->options->task, name) == 0;
}

bool groups_are_files(const tempr_context *ctx) {
    return ctx->options->group && strcmp(ctx->options->group, "file") == 0;
}

tempr_status data_borrow(tempr_context *ctx, const tempr_data *data, tempr_data *view) {
    *view = *data;
    view->memory = (arena){0};
    TRY(text_list_copy(&ctx->scratch, &view->notes, &data->notes));
    return text_list_copy(&ctx->scratch, &view->warnings, &data->warnings);
}

tempr_status count_classes(tempr_context *ctx, const int32_t *values, size_t rows, size_t classes,
                           size_t **counts) {
    enum { TALLIES = 4 }; /* so that a run of one class does not wait for its own counter */
    size_t *tallies;
    NEW(&ctx->scratch, tallies, TALLIES * classes);
    for (size_t row = 0; row < rows; row++)
        tallies[row % TALLIES * classes + (size_t)values[row]]++;
    for (size_t i = classes; i < TALLIES * classes; i++)
        tallies[i % classes] += tallies[i];
    *counts = tallies;
    return TEMPR_OK;
}

tempr_status count_commonest(tempr_context *ctx, const int32_t *values, size_t rows, size_t classes,
                             size_t *most) {
    size_t *counts;
    TRY(count_classes(ctx, values, rows, classes, &counts));
    for (*most = 0; classes-- > 0;)
        *most = MAX(*most, counts[classes]);
    return TEMPR_OK;
}

static void *gather(arena *memory, const void *items, size_t size, const size_t *rows,
                    size_t count) {
    char *gathered = arena_alloc(memory, count, size);
    for (size_t i = 0; gathered && i < count; i++)
        memcpy(gathered + i * size, (const char *)items + rows[i] * size, size);
    return gathered;
}

tempr_status data_pick(arena *memory, const tempr_data *data, const size_t *rows, size_t count,
                       tempr_data *subset) {
    *subset = *data;
    subset->memory = (arena){0};
    subset->count = count;
    subset->picks = rows;
    if (data->picks)
        ALLOCATE(subset->picks, gather(memory, data->picks, sizeof *rows, rows, count));
    NEW(memory, subset->rows, count);
    for (size_t i = 0; i < count; i++)
        subset->rows[i] = (int64_t)source_row(data, rows[i]);
    if (data->files)
        ALLOCATE(subset->files, gather(memory, data->files, sizeof(char *), rows, count));
    if (data->times)
        ALLOCATE(subset->times, gather(memory, data->times, sizeof(double), rows, count));
    if (data->targets)
        ALLOCATE(subset->targets, gather(memory, data->targets,
                                         data->target_names.count * sizeof(float), rows, count));
    if (data->labels.values)
        ALLOCATE(subset->labels.values,
                 gather(memory, data->labels.values, sizeof(int32_t), rows, count));
    if (data->groups.values)
        ALLOCATE(subset->groups.values,
                 gather(memory, data->groups.values, sizeof(int32_t), rows, count));
    return TEMPR_OK;
}

tempr_status data_pick_where(arena *memory, const tempr_data *data, const int32_t *values,
                             int32_t wanted, tempr_data *subset) {
    const tempr_data all = *data;
    size_t *rows, count = 0;
    NEW(memory, rows, all.count);
    for (size_t row = 0; row < all.count; row++)
        if (values[row] == wanted)
            rows[count++] = row;
    return data_pick(memory, &all, rows, count, subset);
}

tempr_status data_subset(arena *memory, const tempr_data *data, const size_t *rows, size_t count,
                         tempr_data *subset) {
    TRY(data_pick(memory, data, rows, count, subset));
    ALLOCATE(subset->samples,
             gather(memory, subset->samples, sample_bytes(subset), subset->picks, count));
    subset->picks = NULL;
    return TEMPR_OK;
}

/* Selection sampling: each row is taken with the chance that the rest still need. */
tempr_status sample_rows(tempr_context *ctx, size_t count, size_t wanted, size_t **rows) {
    rng random = rng_for(ctx->options->seed, RANDOM_SAMPLE);
    NEW(&ctx->scratch, *rows, wanted);
    for (size_t row = 0, taken = 0; taken < wanted; row++)
        if (rng_below(&random, count - row) < wanted - taken)
            (*rows)[taken++] = row;
    return TEMPR_OK;
}

tempr_status data_sample(tempr_context *ctx, const tempr_data *data, size_t most,
                         tempr_data *sample) {
    size_t *rows;
    most = MIN(most, data->count);
    if (most == data->count && !data->picks) {
        *sample = *data;
        return TEMPR_OK;
    }
    TRY(sample_rows(ctx, data->count, most, &rows));
    return data_subset(&ctx->scratch, data, rows, most, sample);
}
