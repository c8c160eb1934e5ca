/* Giving up on hopeless samples and rivals is safe where the loss is smooth, and that is tested on
 * every model and not assumed. The closest survivors are attacked again with nothing given up, in
 * waves that double for as long as any of them falls. If the fallback attacks have already won
 * often, APGD's view of this model is not to be trusted, and every survivor is attacked again. */
#include <math.h>

#include "attack/pursuit.h"
#include "attack/ranked.h"

#define FIRST_WAVE 12
#define FIRST_WAVE_SHARE 0.02
/* Of the right answers. */
#define TRUSTED_FALLBACK_SHARE 0.005
/* Of the clean margin. */
#define NEAR_MISS 0.004f
#define NEAR_MISS_ROUNDS 4

static bool takes_shortcuts(const attack_plan *plan) {
    for (size_t i = 0; i < plan->count; i++)
        if (plan->stages[i].method->gives_up && !plan->stages[i].brief && plan->count > 1)
            return true;
    return false;
}

static bool gradients_mislead(const campaign *c, const size_t *rows, size_t count) {
    size_t right = 0, wins = 0;
    for (size_t i = 0; i < count; i++) {
        const attack_outcome *o = &c->outcomes[rows[i]];
        const attack_method *winner = o->fooled ? c->plan.stages[o->stage].method : NULL;
        right += o->right;
        wins += winner == &attack_fab || winner == &attack_square;
    }
    return wins > 1 && (double)wins > TRUSTED_FALLBACK_SHARE * (double)right;
}

/* Closest first. */
static tempr_status list_survivors(tempr_context *ctx, const campaign *c, const size_t *rows,
                                   size_t count, size_t *order, size_t *survivors) {
    ranked *closest;
    NEW(&ctx->scratch, closest, count);
    *survivors = 0;
    for (size_t i = 0; i < count; i++) {
        const attack_outcome *o = &c->outcomes[rows[i]];
        if (o->right && !o->fooled)
            closest[(*survivors)++] = (ranked){isnan(o->shortfall) ? 0 : o->shortfall, rows[i]};
    }
    sort_ranked(closest, *survivors);
    for (size_t i = 0; i < *survivors; i++)
        order[i] = closest[i].index;
    return TEMPR_OK;
}

/* Runs `again` with new random choices, and adds its outcomes to those of `c`. */
static tempr_status attack_again(tempr_context *ctx, const campaign *c, campaign *again,
                                 const size_t *rows, size_t count, bool *fell) {
    again->round++;
    TRY(campaign_run(ctx, again, "attacking the survivors again", rows, count));
    *fell = false;
    for (const size_t *row = rows; row < rows + count; row++) {
        attack_outcome *o = &again->outcomes[*row], *before = &c->outcomes[*row];
        o->gradients += before->gradients;
        o->queries += before->queries;
        o->shortfall = fminf(o->shortfall, before->shortfall);
        *before = *o;
        *fell |= o->fooled;
    }
    return TEMPR_OK;
}

/* On a grid, whether a row that is a hair from the boundary falls is partly luck. */
static tempr_status retry_near_misses(tempr_context *ctx, const campaign *c, campaign *again,
                                      size_t *order, size_t count) {
    bool fell;
    again->thorough = false;
    for (int round = 0; round < NEAR_MISS_ROUNDS && count; round++) {
        size_t near = 0;
        TRY(list_survivors(ctx, c, order, count, order, &count));
        while (near < MIN(count, FIRST_WAVE) && c->outcomes[order[near]].shortfall < NEAR_MISS)
            near++;
        count = near;
        TRY(attack_again(ctx, c, again, order, count, &fell));
    }
    return TEMPR_OK;
}

tempr_status campaign_recheck(tempr_context *ctx, const campaign *c, const size_t *rows,
                              size_t count, size_t *rechecked) {
    campaign again = *c;
    size_t *order, survivors;
    *rechecked = 0;
    if (!takes_shortcuts(&c->plan))
        return TEMPR_OK;
    again.thorough = true;
    NEW(&ctx->scratch, again.outcomes, c->threat->feed->data->count);
    NEW(&ctx->scratch, order, count);
    TRY(list_survivors(ctx, c, rows, count, order, &survivors));
    size_t wave = MAX(FIRST_WAVE, (size_t)(FIRST_WAVE_SHARE * (double)survivors));
    for (bool fell = true; *rechecked < survivors; *rechecked += wave, wave *= 2) {
        const bool all = gradients_mislead(c, rows, count);
        if (!fell && !all)
            break;
        wave = all ? survivors - *rechecked : MIN(wave, survivors - *rechecked);
        TRY(attack_again(ctx, c, &again, order + *rechecked, wave, &fell));
    }
    return retry_near_misses(ctx, c, &again, order, survivors);
}
