#include "base/statistics.h"
#include "infer/classify.h"

#define MOST_CLASSES_REORDERED 256

/* Pairs labels with outputs, the most frequent pair first. */
tempr_status find_class_order(tempr_context *ctx, const class_map *classes,
                              const int32_t *predicted, size_t samples, class_order *best) {
    const size_t count = classes->names.count;
    class_order order = {{.count = count}};
    size_t *pairs;
    bool *label_taken;
    if (!(classes->assumed || classes->by_position) || count > MOST_CLASSES_REORDERED)
        return TEMPR_OK;
    NEW(&ctx->scratch, pairs, count * count);
    NEW(&ctx->scratch, order.names.items, count);
    NEW(&ctx->scratch, label_taken, count);
    for (size_t row = 0; row < samples; row++)
        pairs[classes->truth[row] * count + predicted[row]]++;
    for (size_t round = 0; round < count; round++) {
        size_t most = SIZE_MAX;
        for (size_t i = 0; i < count * count; i++)
            if (!label_taken[i / count] && !order.names.items[i % count] &&
                (most == SIZE_MAX || pairs[i] > pairs[most]))
                most = i;
        label_taken[most / count] = true;
        ALLOCATE(order.names.items[most % count],
                 classes->assumed ? classes->names.items[most / count]
                                  : arena_printf(&ctx->scratch, "%zu", most / count));
        order.correct += pairs[most];
    }
    *best = order.correct > best->correct ? order : *best;
    return TEMPR_OK;
}

tempr_status check_class_order(tempr_context *ctx, const class_order *best, size_t correct,
                               size_t samples) {
    if (!clearly_better(best->correct, correct, samples))
        return TEMPR_OK;
    const char *joined = "";
    for (size_t i = 0; i < best->names.count; i++)
        ALLOCATE(joined,
                 arena_printf(&ctx->scratch, "%s%s%s", joined, i ? "," : "", best->names.items[i]));
    return FAIL(ctx, TEMPR_BAD_DATA,
                "with the labels in sorted order the model scores %.1f%%, but another order "
                "gives %.1f%%; state the true one, such as --classes '%s'",
                100.0 * (double)correct / (double)samples,
                100.0 * (double)best->correct / (double)samples, joined);
}
