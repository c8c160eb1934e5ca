/* Statistics for rates measured on a finite sample. */
#ifndef TEMPR_BASE_STATISTICS_H
#define TEMPR_BASE_STATISTICS_H

#include "base/common.h"

#define Z_95 1.959964

typedef struct {
    double low, high;
} interval;

/* The 95% Wilson score interval. */
interval rate_interval(size_t hits, size_t trials);
interval share_interval(double share, double trials);

/* Values so far, by Welford's update. `squares` are about the mean. */
typedef struct {
    double count, mean, squares;
} moments;

void moments_add(moments *m, double value);
double moments_variance(moments m);
/* Student's, at 95%. */
interval mean_interval(moments m);

void sort_falling(float *values, size_t count);

/* Whether one count of successes beats another, on the same trials, by far more than chance. */
bool clearly_better(size_t hits, size_t other_hits, size_t trials);

/* By how many standard errors the mean of a - b is above zero. */
double paired_margin(const double *a, const double *b, size_t count);

#endif
