/* Finds columns that alone predict the label almost perfectly, on a seeded sample of rows.
 * Each row is predicted from its neighbour in the column's order, so no row sees its own label. */
#include "base/parallel.h"
#include "base/random.h"
#include "infer/leaks.h"

#define ROWS_TRIED 2000
#define LEAST_ROWS 20
/* Of the errors that knowing nothing would make. */
#define MOST_ERRORS_LEFT 0.02

typedef struct {
    uint32_t key;
    int32_t label;
} entry;

typedef struct {
    tempr_data sample;
    const column_roles *roles;
    entry *entries; /* two lists for each worker */
    size_t *errors; /* for each column */
} trial;

/* Numbers in their order, and each word in a place of its own. */
static uint32_t sort_key(cell c) {
    return c & 0x80000000u ? ~c : c | 0x80000000u;
}

/* Keeps equal keys in the rows' shuffled order. */
static void sort_entries(entry *items, entry *spare, size_t count) {
    enum { FEW = 100 }; /* fewer than the digits to go through */
    if (count < FEW) {
        for (size_t i = 1, at; i < count; i++) {
            const entry moved = items[i];
            for (at = i; at > 0 && items[at - 1].key > moved.key; at--)
                items[at] = items[at - 1];
            items[at] = moved;
        }
        return;
    }
    for (int shift = 0; shift < 32; shift += 8) {
        size_t starts[UINT8_MAX + 2] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(items[i].key >> shift & UINT8_MAX) + 1]++;
        if (starts[(items->key >> shift & UINT8_MAX) + 1] == count)
            continue;
        for (size_t digit = 1; digit <= UINT8_MAX; digit++)
            starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < count; i++)
            spare[starts[items[i].key >> shift & UINT8_MAX]++] = items[i];
        memcpy(items, spare, count * sizeof *items);
    }
}

static void try_column(void *job, size_t column, int worker) {
    const trial *t = job;
    const size_t count = t->sample.count;
    entry *entries = t->entries + 2 * count * (size_t)worker;
    t->errors[column] = SIZE_MAX;
    if (t->roles->left_out[column] || (ptrdiff_t)column == t->roles->label)
        return;
    for (size_t row = 0; row < count; row++)
        entries[row] =
            (entry){sort_key(cells_of(&t->sample, row)[column]), t->sample.labels.values[row]};
    sort_entries(entries, entries + count, count);
    size_t errors = 0;
    for (size_t i = 0; i < count; i++) {
        const bool next_is_nearer =
            i == 0 || (i + 1 < count &&
                       entries[i + 1].key - entries[i].key < entries[i].key - entries[i - 1].key);
        errors += entries[next_is_nearer ? i + 1 : i - 1].label != entries[i].label;
    }
    t->errors[column] = errors;
}

/* Shuffled: in a file sorted by class, any neighbour would do. */
static tempr_status choose_rows(tempr_context *ctx, const tempr_data *view, tempr_data *sample) {
    const size_t count = MIN(view->count, ROWS_TRIED);
    rng random = rng_for(ctx->options->seed, RANDOM_SHUFFLE);
    size_t *rows;
    NEW(&ctx->scratch, rows, count);
    for (size_t i = 0; i < count; i++) { /* one from each stretch, without a pass over all */
        const size_t first = i * view->count / count;
        rows[i] = first + rng_below(&random, (i + 1) * view->count / count - first);
    }
    rng_shuffle(&random, rows, count);
    return data_subset(&ctx->scratch, view, rows, count, sample);
}

tempr_status report_giveaways(tempr_context *ctx, const tempr_data *view, const column_roles *roles,
                              tempr_result *r) {
    const table *of = view->table;
    const int workers = parallel_workers(ctx);
    json_t *listed = result_set(r, r->root, "giveaways", json_array());
    trial t = {.roles = roles};
    text_list titles = {0};
    size_t commonest, least_errors = SIZE_MAX;
    if (!view->labels.values || view->count < LEAST_ROWS)
        return TEMPR_OK;
    TRY(choose_rows(ctx, view, &t.sample));
    NEW(&ctx->scratch, t.entries, 2 * t.sample.count * (size_t)workers);
    NEW(&ctx->scratch, t.errors, of->width);
    TRY(count_commonest(ctx, t.sample.labels.values, t.sample.count, view->labels.names.count,
                        &commonest));
    const size_t guessing_errors = t.sample.count - commonest;
    if (guessing_errors < LEAST_ROWS / 2)
        return TEMPR_OK;
    parallel_for(ctx, workers, of->width, try_column, &t);
    for (size_t c = 0; c < of->width; c++)
        if ((double)t.errors[c] <= MOST_ERRORS_LEFT * (double)guessing_errors) {
            result_append(r, listed, json_text(of->columns[c].name));
            TRY(text_list_add(&ctx->scratch, &titles, column_title(ctx, &of->columns[c])));
            least_errors = MIN(least_errors, t.errors[c]);
        }
    if (titles.count)
        result_finding(r, FINDING_WARNING,
                       "%s %s gives the label away: alone, %s right on %.1f%% of %s rows. If it "
                       "will not be known in use, or not mean the same, leave it out with --drop.",
                       titles.count > 1 ? "Each of the columns" : "Column",
                       text_list_join(&ctx->scratch, &titles, MOST_NAMES_SHOWN),
                       titles.count > 1 ? "the best is" : "it is",
                       100 - 100.0 * (double)least_errors / (double)t.sample.count,
                       with_commas(t.sample.count).text);
    return TEMPR_OK;
}
