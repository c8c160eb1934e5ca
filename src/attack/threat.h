/* What an attacker may do: move raw values within a budget, and within the data's range. */
#ifndef TEMPR_ATTACK_THREAT_H
#define TEMPR_ATTACK_THREAT_H

#include "infer/feed.h"

/* So that 8/255 of 255 is 8, whichever way the division rounded. */
#define BUDGET_TOLERANCE 1e-6f

/* Neighbouring inputs of which at most one is 1, and the others 0. */
typedef struct {
    size_t first, count;
} one_hot_group;

/* The arrays have a value for each input, in raw units and the model's layout. */
typedef struct {
    const feed *feed;
    bool has_range;
    float *low, *high;
    float *floor, *ceiling; /* the same range, as far as the data's type can hold it */
    float *whole;           /* 1 where the value moves in whole steps */
    float *logged;          /* 1 where the radius applies to the value's signed logarithm */
    float *radius;          /* how far the value can move alone on the whole budget; 0 if frozen */
    one_hot_group *groups;
    size_t group_count;
    bool l2;
    double budget; /* as the user counts it: a fraction of the range, or raw units */
    bool budget_is_raw;

    /* threat_finish() derives these. */
    float *per_radius;
    bool all_whole, any_logged;
} threat;

/* The range and the kinds of value, with no budget. They come from the options, the model and the
 * data's type; never from the data's values. */
tempr_status threat_without_budget(tempr_context *ctx, const feed *f, threat *t);
/* The same with the budget that the options give. */
tempr_status threat_from_options(tempr_context *ctx, const feed *f, threat *t);
/* With one range for all inputs, and an L-infinity budget that is a fraction of it. */
tempr_status threat_in_range(tempr_context *ctx, const feed *f, bounds range, double budget,
                             threat *t);
/* The same limits on the same data, for another model. */
tempr_status threat_for_feed(tempr_context *ctx, const threat *from, const feed *f, threat *t);

/* Correctly rounded, unlike the device's, so that each undoes the other. */
float exact_signed_log(float value);
float exact_signed_exp(float value);
static inline float threat_warp(const threat *t, size_t i, float raw) {
    return t->logged[i] ? exact_signed_log(raw) : raw;
}

/* The slope of the model's real input by each value of a point, before region_pull_back(). */
tempr_status threat_slopes(tempr_context *ctx, const threat *t, float **slopes);
/* Such as "8/255", for a share of the budget. */
short_text budget_text(const threat *t, double share);

/* columns.c: what the model and the options say about single inputs. */

tempr_status constrain_columns(tempr_context *ctx, threat *t);
/* `budgets` has one for each input. */
tempr_status budget_columns(tempr_context *ctx, const threat *t, double *budgets);
/* Its name, or its number from 1. NULL when memory runs out. */
const char *input_label(arena *memory, const feed *f, size_t index);

#endif
