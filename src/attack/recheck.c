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

tempr_status campaign_recheck(tempr_context *ctx, const campaign *c, const size_t *rows,
                              size_t count, size_t *rechecked) {
    campaign again = *c;
    ranked *closest;
    size_t *order, survivors = 0;
    *rechecked = 0;
    if (!takes_shortcuts(&c->plan))
        return TEMPR_OK;
    again.thorough = true;
    again.round++;
    NEW(&ctx->scratch, again.outcomes, c->threat->feed->data->count);
    NEW(&ctx->scratch, closest, count);
    NEW(&ctx->scratch, order, count);
    for (size_t i = 0; i < count; i++) {
        const attack_outcome *o = &c->outcomes[rows[i]];
        if (o->right && !o->fooled)
            closest[survivors++] = (ranked){isnan(o->shortfall) ? 0 : o->shortfall, rows[i]};
    }
    sort_ranked(closest, survivors);
    for (size_t i = 0; i < survivors; i++)
        order[i] = closest[i].index;

    size_t wave = MAX(FIRST_WAVE, (size_t)(FIRST_WAVE_SHARE * (double)survivors));
    for (bool fell = true; *rechecked < survivors; *rechecked += wave, wave *= 2) {
        const bool all = gradients_mislead(c, rows, count);
        if (!fell && !all)
            break;
        wave = all ? survivors - *rechecked : MIN(wave, survivors - *rechecked);
        TRY(campaign_run(ctx, &again, "attacking the survivors again", order + *rechecked, wave));
        fell = false;
        for (const size_t *row = order + *rechecked; row < order + *rechecked + wave; row++) {
            attack_outcome *o = &again.outcomes[*row];
            o->gradients += c->outcomes[*row].gradients;
            o->queries += c->outcomes[*row].queries;
            c->outcomes[*row] = *o;
            fell |= o->fooled;
        }
    }
    return TEMPR_OK;
}
