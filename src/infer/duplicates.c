/* Counts rows whose inputs are those of an earlier row.
 *
 * A set of all rows would grow with the table. So of a long one, only rows whose hash
 * falls in one part of its range are kept: every copy of such a row is, so the count scales up. */
#include "base/parallel.h"
#include "base/random.h"
#include "infer/leaks.h"

#define MOST_KEPT_ROWS (1 << 18)
#define ROWS_PER_TASK 256
#define ROWS_PER_ROUND (1 << 16)

typedef struct {
    const tempr_data *view;
    uint32_t *mask; /* all ones for an input column */
    uint64_t *keys;
    size_t first, count;
    uint64_t *hashes;
} hashing;

static uint64_t mix(uint64_t value, uint64_t key) {
    const __uint128_t wide = (__uint128_t)(value ^ key) * (key | 1);
    return (uint64_t)wide ^ (uint64_t)(wide >> 64);
}

static void hash_task(void *job, size_t task, int worker) {
    const hashing *h = job;
    const size_t width = h->view->table->width;
    (void)worker;
    for (size_t i = task * ROWS_PER_TASK; i < MIN((task + 1) * ROWS_PER_TASK, h->count); i++) {
        const cell *cells = cells_of(h->view, h->first + i);
        uint64_t sum = mix(cells[width - 1] & h->mask[width - 1], h->keys[width - 1]), pair, mask;
        for (size_t c = 0; c + 1 < width; c += 2) {
            memcpy(&pair, cells + c, sizeof pair);
            memcpy(&mask, h->mask + c, sizeof mask);
            sum += mix(pair & mask, h->keys[c]);
        }
        h->hashes[i] = rng_next(&(rng){sum}) | 1;
    }
}

typedef struct {
    uint64_t *slots;
    size_t room, distinct, repeats;
} hash_set;

static void insert(hash_set *set, uint64_t hash) {
    size_t at = (hash >> 1) & (set->room - 1);
    while (set->slots[at] && set->slots[at] != hash)
        at = (at + 1) & (set->room - 1);
    if (set->slots[at])
        set->repeats++;
    else if (set->distinct + 1 < set->room)
        set->slots[at] = hash, set->distinct++;
}

static tempr_status count_repeats(tempr_context *ctx, const tempr_data *view,
                                  const column_roles *roles, size_t parts, hash_set *set) {
    const size_t width = view->table->width;
    hashing h = {view};
    rng random = {0};
    for (set->room = 16; 2 * set->room < 3 * DIVIDE_UP(view->count, parts);)
        set->room *= 2;
    NEW(&ctx->scratch, set->slots, set->room);
    NEW(&ctx->scratch, h.mask, width);
    NEW(&ctx->scratch, h.keys, width);
    NEW(&ctx->scratch, h.hashes, MIN(view->count, ROWS_PER_ROUND));
    for (size_t c = 0; c < width; c++) {
        h.mask[c] = roles->left_out[c] || (ptrdiff_t)c == roles->label ? 0 : UINT32_MAX;
        h.keys[c] = rng_next(&random);
    }
    for (; h.first < view->count; h.first += h.count) {
        h.count = MIN(view->count - h.first, ROWS_PER_ROUND);
        parallel_for(ctx, parallel_workers(ctx), DIVIDE_UP(h.count, ROWS_PER_TASK), hash_task, &h);
        for (size_t i = 0, kept_below = UINT64_MAX / parts; i < h.count; i++)
            if (h.hashes[i] <= kept_below)
                insert(set, h.hashes[i]);
    }
    return TEMPR_OK;
}

tempr_status report_duplicates(tempr_context *ctx, const tempr_data *view,
                               const column_roles *roles, tempr_result *r) {
    const size_t rows = view->count;
    const size_t parts = DIVIDE_UP(rows, MOST_KEPT_ROWS);
    hash_set set = {0};
    const outer_scope outer = scope_enter(ctx, true);
    TRY(scope_leave(ctx, outer, count_repeats(ctx, view, roles, parts, &set)));
    /* One row repeated very often is kept or missed whole. The distinct rows still tell. */
    const double by_repeats = (double)(parts * set.repeats);
    const double by_distinct = MAX((double)rows - (double)(parts * set.distinct), 0);
    const bool skewed =
        fabs(by_repeats - by_distinct) > 5 * (double)parts * sqrt((double)set.distinct);
    const size_t repeats = MIN((size_t)(skewed ? by_distinct : by_repeats), rows - 1);
    result_merge(
        r, r->root,
        json_pack("{sI sb}", "duplicates", (json_int_t)repeats, "duplicates_exact", parts == 1));
    if (repeats)
        result_finding(
            r, 20 * repeats > rows ? FINDING_WARNING : FINDING_NOTE,
            "%s%s of the %s rows repeat%s the inputs of an earlier row. A copy among the "
            "test rows flatters a score.",
            parts == 1 ? "" : "About ", with_commas(repeats).text, with_commas(rows).text,
            repeats == 1 ? "s" : "");
    return TEMPR_OK;
}
