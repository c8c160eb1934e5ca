#include "base/statistics.h"

#include <math.h>
#include <stdlib.h>

interval share_interval(double share, double trials) {
    const double z = Z_95, n = trials;
    const double centre = share + z * z / (2 * n), shrink = 1 + z * z / n;
    const double spread = z * sqrt(fmax(share * (1 - share), 0) / n + z * z / (4 * n * n));
    return (interval){share <= 0 ? 0 : (centre - spread) / shrink,
                      share >= 1 ? 1 : (centre + spread) / shrink};
}

interval rate_interval(size_t hits, size_t trials) {
    return trials ? share_interval((double)hits / (double)trials, (double)trials)
                  : (interval){0, 1};
}

void moments_add(moments *m, double value) {
    const double gap = value - m->mean;
    m->mean += gap / ++m->count;
    m->squares += gap * (value - m->mean);
}

double moments_variance(moments m) {
    return m.count ? m.squares / m.count : 0;
}

/* Exact for few degrees of freedom, and then the start of its expansion. */
static double student_95(double freedom) {
    static const double few[] = {12.706, 4.303, 3.182, 2.776};
    return freedom < 5 ? few[(int)freedom - 1] : Z_95 + 2.372 / freedom + 3.4 / (freedom * freedom);
}

interval mean_interval(moments m) {
    const double spread =
        m.count > 1 ? student_95(m.count - 1) * sqrt(m.squares / (m.count - 1) / m.count) : 0;
    return (interval){m.mean - spread, m.mean + spread};
}

bool clearly_better(size_t hits, size_t other_hits, size_t trials) {
    return rate_interval(hits, trials).low > rate_interval(other_hits, trials).high;
}

double paired_margin(const double *a, const double *b, size_t count) {
    double sum = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        sum += a[i] - b[i];
        squares += (a[i] - b[i]) * (a[i] - b[i]);
    }
    /* The error if there were no difference: for hits and misses, this is McNemar's test. */
    return squares > 0 ? sum / sqrt(squares) : 0;
}

static int by_falling_value(const void *left, const void *right) {
    const float a = *(const float *)left, b = *(const float *)right;
    return (a < b) - (a > b);
}

void sort_falling(float *values, size_t count) {
    qsort(values, count, sizeof *values, by_falling_value);
}
