/* Counts what each column holds. No statistic that a model learns from comes from here. */
#include "base/parallel.h"
#include "data/table/table.h"

#define CELLS_PER_TASK (1 << 15)
#define LANES 4

typedef int32_t counts __attribute__((vector_size(LANES * 4)));
typedef float numbers __attribute__((vector_size(LANES * 4)));

typedef struct {
    const table *table;
    size_t rows_per_task;
    column_profile *profiles; /* for each worker and column */
} profiling;

static void merge(column_profile *to, const column_profile *from) {
    to->numbers += from->numbers;
    to->words += from->words;
    to->missing += from->missing;
    to->absent += from->absent;
    to->infinite += from->infinite;
    to->fractions += from->fractions;
    to->rises_by_one += from->rises_by_one;
    to->falls += from->falls;
    to->low = MIN(to->low, from->low);
    to->high = MAX(to->high, from->high);
}

static numbers choose(counts where, numbers yes, numbers no) {
    return (numbers)((where & (counts)yes) | (~where & (counts)no));
}

/* The cells of some neighbouring columns. Past a row's end they mean nothing. */
static numbers load(const table *t, size_t row, size_t column) {
    numbers values;
    memcpy(&values, t->cells + row * t->width + column, sizeof values);
    return values;
}

/* A comparison gives -1 where it holds, and none holds for a word, which is a NaN. */
static void profile_columns(const table *t, size_t first, size_t end, size_t column,
                            column_profile *profiles) {
    counts finite = {0}, infinite = {0}, words = {0}, absent = {0}, fractions = {0}, rises = {0},
           falls = {0};
    numbers low = (numbers){0} + INFINITY, high = -low;
    numbers previous = load(t, first - (first > 0), column);
    for (size_t row = first; row < end; row++) {
        const numbers values = load(t, row, column), size = (numbers)((counts)values & INT32_MAX);
        const counts is_finite = size < INFINITY;
        finite -= is_finite;
        infinite -= size == INFINITY;
        words -= (counts)values >= (int32_t)CELL_WORD;
        absent -= (counts)values == (int32_t)CELL_ABSENT;
        fractions -= (size < 0x1p23f) & (size + 0x1p23f - 0x1p23f != size);
        rises -= values - previous == 1;
        falls -= values < previous;
        low = choose(is_finite & (values < low), values, low);
        high = choose(is_finite & (values > high), values, high);
        previous = values;
    }
    for (size_t i = 0; i < MIN(LANES, t->width - column); i++)
        merge(&profiles[column + i],
              &(column_profile){finite[i], words[i],
                                end - first - finite[i] - infinite[i] - words[i], absent[i],
                                infinite[i], fractions[i], rises[i], falls[i], low[i], high[i]});
}

static void profile_task(void *job, size_t task, int worker) {
    const profiling *p = job;
    const table *t = p->table;
    const size_t first = task * p->rows_per_task;
    for (size_t column = 0; column < t->width; column += LANES)
        profile_columns(t, first, MIN(first + p->rows_per_task, t->rows), column,
                        p->profiles + worker * t->width);
}

static tempr_status profile_table(tempr_context *ctx, table *t) {
    const column_profile empty = {.low = INFINITY, .high = -INFINITY};
    profiling p = {t, MAX(CELLS_PER_TASK / t->width, 32)};
    const size_t tasks = DIVIDE_UP(t->rows, p.rows_per_task);
    const size_t workers = MIN((size_t)parallel_workers(ctx), tasks);
    /* Gives back the spare room, but for what the last load reads past the end. */
    t->room = t->rows * t->width + LANES;
    ALLOCATE(t->cells, arena_resize(t->memory, t->cells, t->room * sizeof(cell)));
    memset(t->cells + t->room - LANES, 0, LANES * sizeof(cell));
    NEW(&ctx->scratch, p.profiles, workers * t->width);
    for (size_t i = 0; i < workers * t->width; i++)
        p.profiles[i] = empty;
    parallel_for(ctx, (int)workers, tasks, profile_task, &p);
    for (size_t c = 0; c < t->width; c++) {
        table_column *column = &t->columns[c];
        column->profile = empty;
        for (size_t worker = 0; worker < workers; worker++)
            merge(&column->profile, &p.profiles[worker * t->width + c]);
        column->sample = column->distinct_words ? &t->words[column->first_word] : NULL;
    }
    return TEMPR_OK;
}

tempr_status table_finish(tempr_context *ctx, table *t) {
    const tempr_options *o = ctx->options;
    TRY(settle_codes(ctx, t));
    TRY(profile_table(ctx, t));
    TRY(keys_finish(ctx, t));
    TRY(text_list_copy(t->memory, &t->drop, &o->drop));
    TRY(text_list_copy(t->memory, &t->keep, &o->keep));
    if (o->label)
        ALLOCATE(t->label, arena_printf(t->memory, "%s", o->label));
    if (!o->limit || (size_t)o->limit >= t->rows)
        return TEMPR_OK;
    size_t *rows;
    t->sampled_count = (size_t)o->limit;
    TRY(sample_rows(ctx, t->rows, t->sampled_count, &rows));
    ALLOCATE(t->sampled, arena_copy(t->memory, rows, t->sampled_count * sizeof *rows));
    return TEMPR_OK;
}
