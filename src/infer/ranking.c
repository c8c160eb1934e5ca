/* How well a score sets one kind of row above another, whatever the threshold. */
#include "infer/metrics.h"

ranking rank_class(const evaluation *e, const float *odds, int32_t index, bool inverted,
                   float *room) {
    const size_t count = e->feed.data->count, classes = e->classes.names.count;
    ranking k = {room, room + count};
    for (size_t row = 0; row < count; row++) {
        const float score = odds[row * classes + (size_t)index] * (inverted ? -1.0f : 1);
        if ((e->classes.truth[row] == index) != inverted)
            k.positives[k.positive_count++] = score;
        else
            *--k.negatives = score, k.negative_count++;
    }
    sort_falling(k.positives, k.positive_count);
    sort_falling(k.negatives, k.negative_count);
    return k;
}

/* How many of the falling `scores` lie above the threshold, or with `inclusive` on it too. It
 * searches on from `known`. */
static size_t count_above(const float *scores, size_t count, size_t known, float threshold,
                          bool inclusive) {
    while (known < count &&
           (scores[known] > threshold || (inclusive && scores[known] == threshold)))
        known++;
    return known;
}

/* The area, between `seen` and `end`, from which `seen` is just credible. The variance is Hanley
 * and McNeil's, made symmetric (Newcombe, 2006). */
static double roc_limit(const ranking *k, double seen, double end) {
    const double m = (double)k->positive_count, n = (double)k->negative_count,
                 each = (m + n) / 2 - 1;
    double inside = seen;
    for (int round = 0; round < 40; round++) {
        const double a = (inside + end) / 2;
        const double variance =
            a * (1 - a) * (1 + each * ((1 - a) / (2 - a) + a / (1 + a))) / (m * n);
        *(pow(a - seen, 2) <= Z_95 * Z_95 * variance ? &inside : &end) = a;
    }
    return inside;
}

figure roc_area(const ranking *k) {
    double pairs = 0;
    for (size_t i = 0, above = 0, level = 0; i < k->negative_count; i++) {
        above = count_above(k->positives, k->positive_count, above, k->negatives[i], false);
        level = count_above(k->positives, k->positive_count, level, k->negatives[i], true);
        pairs += (double)(above + level) / 2;
    }
    const double area = pairs / (double)k->positive_count / (double)k->negative_count;
    return (figure){area, {roc_limit(k, area, 0), roc_limit(k, area, 1)}};
}

/* Average precision, with a binomial interval on the positive rows (Boyd, Eng and Page, 2013). */
figure precision_recall_area(const ranking *k) {
    double sum = 0;
    for (size_t i = 0, hits = 0, false_hits = 0; i < k->positive_count; i++) {
        hits = count_above(k->positives, k->positive_count, hits, k->positives[i], true);
        false_hits =
            count_above(k->negatives, k->negative_count, false_hits, k->positives[i], true);
        sum += (double)hits / (double)(hits + false_hits);
    }
    const double area = sum / (double)k->positive_count;
    return (figure){area, share_interval(area, (double)k->positive_count)};
}

static double detected_with(const ranking *k, double false_alarms) {
    const size_t allowed = (size_t)(false_alarms * (double)k->negative_count + 1e-9);
    return allowed >= k->negative_count ? 1
                                        : (double)count_above(k->positives, k->positive_count, 0,
                                                              k->negatives[allowed], false) /
                                              (double)k->positive_count;
}

/* Two things are uncertain: the rate at this threshold, and the threshold itself. */
figure detection_at(const ranking *k, double false_alarms) {
    const double rate = detected_with(k, false_alarms);
    const interval own = share_interval(rate, (double)k->positive_count);
    const interval alarms = share_interval(false_alarms, (double)k->negative_count);
    const double down = hypot(rate - own.low, rate - detected_with(k, alarms.low));
    const double up = hypot(own.high - rate, detected_with(k, alarms.high) - rate);
    return (figure){rate, {fmax(rate - down, 0), fmin(rate + up, 1)}};
}
