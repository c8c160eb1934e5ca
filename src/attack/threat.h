/* What an attacker may do: move each raw value by up to a radius, within the data's range. */
#ifndef TEMPR_ATTACK_THREAT_H
#define TEMPR_ATTACK_THREAT_H

#include "infer/feed.h"

/* The arrays have a value for each input, in raw units and the model's layout. */
typedef struct {
    const feed *feed;
    float *low, *high;
    float *floor, *ceiling; /* the same range, as far as the data's type can hold it */
    float *radius;
    bool whole;    /* the data's type holds only integers */
    double budget; /* as the user counts it: a fraction of the range, or raw units */
    bool budget_is_raw;
} threat;

/* From the options, the model and the data's type; never from the data's values. */
tempr_status threat_from_options(tempr_context *ctx, const feed *f, threat *t);
/* With one range for all inputs, and a budget that is a fraction of it. */
tempr_status threat_in_range(tempr_context *ctx, const feed *f, bounds range, double budget,
                             threat *t);
/* The same threat with another budget. */
tempr_status threat_with_budget(tempr_context *ctx, const threat *from, double budget, threat *t);

/* The corners of the box around a sample. Every point in it is inside the budget. */
void threat_box(const threat *t, const float *raw, float *least, float *most);
/* Whether the budget lets any row reach the model as a different input. */
tempr_status threat_can_act(tempr_context *ctx, const threat *t, bool *can);
/* Such as "8/255". */
short_text budget_text(const threat *t);

#endif
