/* Attacks that learn nothing from the model: noise, negation, and another model's examples. */
#include "attack/pursuit.h"

static void try_point(pursuit *p) {
    region_project(&p->region, p->point);
    query_begin(p);
    query(p, &p->region, p->point);
}

/* One draw for each step. */
static bool add_noise(pursuit *p) {
    for (int draw = 0; draw < p->stage.steps && !p->succeeded; draw++) {
        region_random(&p->region, &p->random, p->point);
        try_point(p);
    }
    return false;
}

/* Each value goes towards its mirror image in the range, as far as the budget allows. */
static bool negate(pursuit *p) {
    const threat *t = p->region.threat;
    for (size_t i = 0; i < p->region.size; i++) {
        const float origin = p->region.origin[i];
        p->raw[i] = t->logged[i]
                        ? exact_signed_exp(exact_signed_log(t->low[i]) +
                                           exact_signed_log(t->high[i]) - exact_signed_log(origin))
                        : t->low[i] + t->high[i] - origin;
    }
    region_point_of(&p->region, p->raw, p->point);
    try_point(p);
    return false;
}

static bool transfer(pursuit *p) {
    feed f = *p->region.threat->feed;
    tempr_data borrowed = *f.data;
    borrowed.samples = (void *)p->campaign->borrowed;
    f.data = &borrowed;
    feed_raw(&f, p->row, p->raw, p->worker->spare);
    region_point_of(&p->region, p->raw, p->point);
    try_point(p);
    return false;
}

const attack_method attack_uniform = {"uniform", .start = add_noise};
const attack_method attack_negation = {"negation", .cheap = true, .start = negate};
const attack_method attack_transfer = {"transfer", .cheap = true, .start = transfer};
