#include "train/split.h"

#include <math.h>

#include "base/random.h"

/* Sets how many rows each class or group gives. `quota` comes in as how many it has. */
static tempr_status set_quotas(tempr_context *ctx, const tempr_data *data, double fraction,
                               size_t total, rng *random, size_t *quota) {
    if (!data->groups.values) {
        for (size_t c = 0; c < data->labels.names.count; c++)
            quota[c] = quota[c] > 1 ? (size_t)lround(fraction * (double)quota[c]) : 0;
        return TEMPR_OK;
    }
    const size_t count = data->groups.names.count;
    size_t *order, taken = 0;
    NEW(&ctx->scratch, order, count);
    for (size_t i = 0; i < count; i++)
        order[i] = i;
    rng_shuffle(random, order, count);
    for (size_t i = 0; i < count; i++) {
        size_t *own = &quota[order[i]];
        *own = (double)taken < fraction * (double)total && 2 * (taken + *own) <= total ? *own : 0;
        taken += *own;
    }
    return TEMPR_OK;
}

tempr_status hold_out(tempr_context *ctx, const tempr_data *data, double fraction, row_list *rows,
                      tempr_data *held) {
    const category *by = data->groups.values ? &data->groups : &data->labels;
    rng random = rng_fork(rng_for(ctx->options->seed, RANDOM_SPLIT), rows->count);
    size_t *quota, *moved, moved_count = 0, kept = 0;
    NEW(&ctx->scratch, quota, by->names.count);
    NEW(&ctx->scratch, moved, rows->count);
    for (size_t i = 0; i < rows->count; i++)
        quota[by->values[rows->items[i]]]++;
    TRY(set_quotas(ctx, data, fraction, rows->count, &random, quota));
    rng_shuffle(&random, rows->items, rows->count);
    for (size_t i = 0; i < rows->count; i++) {
        const size_t row = rows->items[i];
        if (quota[by->values[row]] == 0) {
            rows->items[kept++] = row;
            continue;
        }
        quota[by->values[row]]--;
        moved[moved_count++] = row;
    }
    rows->count = kept;
    return data_subset(&ctx->scratch, data, moved, moved_count, held);
}
