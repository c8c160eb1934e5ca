/* Test rows that training has too, found by the hashes of a sample of them. */
#include <stdlib.h>

#include "train/fit.h"

#define MOST_TEST_ROWS 10000
#define NOTABLE_SHARE 0.05

static uint64_t hash_row(const feed *f, size_t row, float *raw) {
    uint64_t sum = 0;
    feed_raw(f, row, raw, raw + f->size);
    for (size_t i = 0; i < f->size; i++) {
        uint32_t bits;
        memcpy(&bits, raw + i, sizeof bits);
        sum += rng_next(&(rng){i << 32 | bits});
    }
    return sum;
}

static int by_hash(const void *left, const void *right) {
    const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

tempr_status report_overlap(tempr_context *ctx, const fit *f, const tempr_data *test,
                            tempr_result *r) {
    const feed *trained = &f->courses->feed;
    const size_t count = MIN(test->count, MOST_TEST_ROWS);
    size_t *rows, repeated = 0;
    uint64_t *hashes;
    bool *seen;
    float *raw;
    feed tested;
    TRY(feed_open_scaled(ctx, trained->model, test, (input_scaling){0}, &tested));
    TRY(sample_rows(ctx, test->count, count, &rows));
    NEW(&ctx->scratch, raw, 3 * tested.size);
    NEW(&ctx->scratch, hashes, count);
    NEW(&ctx->scratch, seen, count);
    for (size_t i = 0; i < count; i++)
        hashes[i] = hash_row(&tested, rows[i], raw);
    qsort(hashes, count, sizeof *hashes, by_hash);
    EACH_ROW (row, &f->rows) {
        const uint64_t hash = hash_row(trained, row, raw),
                       *found = bsearch(&hash, hashes, count, sizeof hash, by_hash);
        if (found)
            seen[found - hashes] = true;
    }
    for (size_t i = 0; i < count; i++) /* of equal hashes, a search always finds the same one */
        repeated +=
            seen[(const uint64_t *)bsearch(hashes + i, hashes, count, sizeof *hashes, by_hash) -
                 hashes];
    const double share = (double)repeated / (double)count;
    result_set(r, r->root, "repeated_test_share", json_real(share));
    if (repeated)
        result_finding(r, share > NOTABLE_SHARE ? FINDING_WARNING : FINDING_NOTE,
                       "%.1f%% of the test rows repeat the inputs of a training row, which "
                       "flatters the score.",
                       100 * share);
    return TEMPR_OK;
}
