#include "base/statistics.h"

#include <math.h>

interval rate_interval(size_t hits, size_t trials) {
    if (trials == 0)
        return (interval){0, 1};
    const double z = 1.959964, n = (double)trials, rate = (double)hits / n;
    double centre = rate + z * z / (2 * n);
    double spread = z * sqrt(rate * (1 - rate) / n + z * z / (4 * n * n));
    double shrink = 1 + z * z / n;
    return (interval){hits == 0 ? 0 : (centre - spread) / shrink,
                      hits == trials ? 1 : (centre + spread) / shrink};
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
