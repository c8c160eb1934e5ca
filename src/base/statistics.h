/* Statistics for rates measured on a finite sample. */
#ifndef TEMPR_BASE_STATISTICS_H
#define TEMPR_BASE_STATISTICS_H

#include "base/common.h"

typedef struct {
    double low, high;
} interval;

/* The 95% Wilson score interval. */
interval rate_interval(size_t hits, size_t trials);

/* Whether one count of successes beats another, on the same trials, by far more than chance. */
bool clearly_better(size_t hits, size_t other_hits, size_t trials);

/* By how many standard errors the mean of a - b is above zero. */
double paired_margin(const double *a, const double *b, size_t count);

#endif
