/* The thresholds at which a model's first quantiser makes a raw value look different. */
#ifndef TEMPR_ATTACK_LEVELS_H
#define TEMPR_ATTACK_LEVELS_H

#include "attack/threat.h"

/* Input i is at level round((raw - anchor[i]) / step[i]). A step of 0 means no levels. */
typedef struct {
    float *step, *anchor;
    bool coarse; /* the range has so few levels that a gradient says little about the next one */
    const node *comparison; /* if that is what makes the levels */
} input_levels;

tempr_status levels_find(tempr_context *ctx, const threat *t, input_levels *levels);
/* A comparison has no gradient. This lets one through it in a planned engine, as through any other
 * quantiser; the forward pass stays as it is. */
tempr_status levels_pass_gradient(arena *memory, const input_levels *levels, engine *e);
float level_of(const input_levels *levels, size_t i, float raw);
/* The value at `level` that is nearest to `origin`, and that the input can take. */
float level_entry(const input_levels *levels, const threat *t, size_t i, float origin, float level);

/* Whether a share of the budget lets any row reach the model as a different input. */
tempr_status budget_can_act(tempr_context *ctx, const threat *t, float share, bool *can);

#endif
