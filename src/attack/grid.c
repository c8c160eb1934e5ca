/* A search on the input's own grid, from the closest point that other attacks reached.
 *
 * A gradient knows nothing of rounding: not the thresholds of an input quantiser, nor the errors
 * of int8 layers, which a change of one step can turn the attacker's way. So the gradient only
 * suggests moves from level to level here, and the exact integer sums decide which are kept. */
#include <math.h>

#include "attack/pursuit.h"

#define ROUND_QUERIES 200
#define BRIEF_ROUNDS 3
#define PATIENCE 30
#define BRIEF_PATIENCE 3
#define CANDIDATES 16
#define MOST_MOVES 3
#define NEIGHBOURHOOD 3
/* An input that has no levels moves by this share of the budget. */
#define FREE_STEP 0.25f
#define PACKING_ROUNDS 12
#define PRICE_BISECTIONS 16

enum { KEPT, MEAN_GRADIENT };

typedef struct {
    size_t input;
    float to, gain;
} move;

static bool has_levels(const pursuit *p, size_t i) {
    return p->campaign->levels.step[i] > 0 && !p->region.threat->logged[i];
}

static float level_at(const pursuit *p, size_t i, float value) {
    const region *r = &p->region;
    return level_of(&p->campaign->levels, i, r->origin[i] + value * r->threat->radius[i]);
}

/* The point's value that just reaches a level, or NAN if that is outside the region. */
static float entry(const pursuit *p, size_t i, float level) {
    const region *r = &p->region;
    const float raw = level_entry(&p->campaign->levels, r->threat, i, r->origin[i], level);
    return raw >= r->least[i] && raw <= r->most[i] ? (raw - r->origin[i]) * r->threat->per_radius[i]
                                                   : NAN;
}

static move shifted(const pursuit *p, size_t i, float levels) {
    const region *r = &p->region;
    const float here = p->point[i];
    const float to = has_levels(p, i)
                         ? entry(p, i, level_at(p, i, here) + levels)
                         : CLAMP(here + levels * FREE_STEP * r->share, r->low[i], r->high[i]);
    return (move){i, to, isnan(to) || to == here ? -INFINITY : p->gradient[i] * (to - here)};
}

static size_t input_near(pursuit *p, size_t y, size_t x) {
    const view *v = &p->campaign->view;
    if (v->height == 1)
        return rng_below(&p->random, p->region.size);
    y = (y + rng_below(&p->random, NEIGHBOURHOOD)) % v->height;
    x = (x + rng_below(&p->random, NEIGHBOURHOOD)) % v->width;
    return view_at(v, y, x, rng_below(&p->random, v->channels));
}

/* Takes back steps where they do least for their cost, until the point is in the L2 ball. */
static void pay_for_moves(pursuit *p) {
    const region *r = &p->region;
    const float length = region_length(r, p->point);
    float excess = length * length - r->share * r->share;
    for (size_t tries = 0; excess > 0 && tries < r->size; tries++) {
        move best = {.gain = -INFINITY};
        for (int k = 0; k < CANDIDATES; k++) {
            const size_t i = rng_below(&p->random, r->size);
            move m = shifted(p, i, p->point[i] > 0 ? -1 : 1);
            const float saved = p->point[i] * p->point[i] - m.to * m.to;
            m.gain /= saved;
            best = saved > 0 && m.gain > best.gain ? m : best;
        }
        if (best.gain > -INFINITY) {
            excess -= p->point[best.input] * p->point[best.input] - best.to * best.to;
            p->point[best.input] = best.to;
        }
    }
}

/* A few moves close together, each the most promising of a few that are drawn. */
static void propose(pursuit *p) {
    const view *v = &p->campaign->view;
    const size_t y = rng_below(&p->random, v->height), x = rng_below(&p->random, v->width);
    for (size_t moves = 1 + rng_below(&p->random, MOST_MOVES); moves > 0; moves--) {
        move best = {.gain = -INFINITY};
        for (int k = 0; k < CANDIDATES; k++) {
            const float levels =
                p->campaign->levels.coarse ? 1 : 1 + (float)rng_below(&p->random, 2);
            const move m = shifted(p, input_near(p, y, x), rng_sign(&p->random) * levels);
            best = m.gain > best.gain ? m : best;
        }
        if (best.gain > -INFINITY)
            p->point[best.input] = best.to;
    }
    if (p->region.threat->l2)
        pay_for_moves(p);
}

/* Each input takes the level at which its gain most exceeds the price of its squared length. */
static float pack_at_price(pursuit *p, float price) {
    const region *r = &p->region;
    for (size_t i = 0; i < r->size; i++) {
        const float slope = p->vectors[MEAN_GRADIENT][i];
        const float ideal = CLAMP(slope / (2 * price), r->low[i], r->high[i]);
        const float home = level_at(p, i, 0), width = p->campaign->levels.step[i];
        float best = 0;
        p->point[i] = has_levels(p, i) ? 0 : ideal;
        for (int k = 0; has_levels(p, i) && k < 2; k++) {
            const float level = level_at(p, i, ideal) + copysignf((float)k, slope);
            const float to = entry(p, i, level);
            const float worth =
                slope * (level - home) * width * r->threat->per_radius[i] - price * to * to;
            if (worth > best)
                best = worth, p->point[i] = to;
        }
    }
    return region_length(r, p->point);
}

/* With few levels, L2 length is best spent on values that lie just short of a threshold. This is a
 * knapsack, solved through the price at which the budget is just met. */
static void pack_thresholds(pursuit *p) {
    const region *r = &p->region;
    float *mean = p->vectors[MEAN_GRADIENT];
    memset(p->point, 0, r->size * sizeof(float));
    memset(mean, 0, r->size * sizeof(float));
    for (int round = 0; round <= PACKING_ROUNDS && !p->succeeded; round++) {
        p->aim = (aim){AIM_AT_ALL};
        evaluate_points(&p, 1);
        for (size_t i = 0; i < r->size; i++)
            mean[i] += p->gradient[i];
        const float scale = region_length(r, mean) / r->share;
        float cheap = -12, dear = 20; /* powers of two */
        for (int step = 0; step < PRICE_BISECTIONS && isnormal(scale); step++) {
            const float middle = (cheap + dear) / 2;
            *(pack_at_price(p, scale * exp2f(middle)) > r->share ? &cheap : &dear) = middle;
        }
        if (isnormal(scale))
            pack_at_price(p, scale * exp2f(dear));
    }
}

/* Returns the margin reached. */
static float search_round(pursuit *p) {
    copy_point(p, p->point, p->vectors[KEPT]);
    evaluate_points(&p, 1);
    if (p->succeeded)
        return 0;
    query_begin(p);
    query(p, &p->region, p->point);
    float best = p->seen.margin;
    for (int n = 0; n < MIN(ROUND_QUERIES, p->stage.queries) && !p->succeeded; n++) {
        propose(p);
        if (query(p, &p->region, p->point) && p->seen.margin >= best) {
            best = p->seen.margin;
            query_keep(p);
            copy_point(p, p->vectors[KEPT], p->point);
        } else {
            copy_point(p, p->point, p->vectors[KEPT]);
        }
    }
    return best;
}

/* The kept point becomes exactly what the model is given, with no length spent inside a level. */
static void start_from_closest(pursuit *p) {
    float *kept = p->vectors[KEPT];
    region_realize(&p->region, p->closest, p->raw, p->worker->spare);
    region_point_of(&p->region, p->raw, kept);
    for (size_t i = 0; i < p->region.size; i++) {
        const float to = has_levels(p, i) ? entry(p, i, level_at(p, i, kept[i])) : NAN;
        kept[i] = fabsf(to) < fabsf(kept[i]) ? to : kept[i];
    }
}

static bool start(pursuit *p) {
    const bool coarse = p->campaign->levels.coarse, alone = p->closest_margin == -INFINITY;
    const float patience = p->stage.brief ? BRIEF_PATIENCE : PATIENCE;
    const int queries =
        MIN(p->stage.queries, p->stage.brief ? BRIEF_ROUNDS * ROUND_QUERIES : INT32_MAX);
    if (p->outcome->flat && !alone)
        return false; /* Square does better with no gradient, and its success shows the masking */
    if (coarse && p->region.threat->l2)
        pack_thresholds(p);
    p->aim = (aim){AIM_AT_NEAREST};
    float best = p->closest_margin, gain = coarse || alone ? INFINITY : 0;
    start_from_closest(p);
    for (int spent = 0; spent < queries && !p->succeeded; spent += ROUND_QUERIES) {
        if (!isinf(gain) && !within_reach(p, spent ? best : p->clean_margin, best, gain, patience))
            break;
        const float reached = search_round(p);
        /* A running mean, since one barren round says little. */
        gain = isinf(gain) || !spent ? fabsf(reached - best) : (gain + reached - best) / 2;
        best = reached;
    }
    return false;
}

const attack_method attack_grid = {"grid", true, true, true, start};
