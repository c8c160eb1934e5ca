/* FGSM (Goodfellow, Shlens and Szegedy, 2015) and PGD (Madry and others, 2018). */
#include "attack/pursuit.h"

typedef struct {
    int run, step;
} pgd;

METHOD_STATE(pgd)

/* The first run starts at the sample. Later ones start at random, and take the losses by turns. */
static void start_run(pursuit *p) {
    pgd *s = state_of(p);
    s->step = 0;
    p->last_step = false;
    p->aim.kind = s->run % 2 ? AIM_AT_NEAREST : AIM_AT_ALL;
    choose_start(p, s->run);
}

/* Steps shrink from the whole budget towards nothing, so there is no step size to choose. */
static bool advance(pursuit *p) {
    pgd *s = state_of(p);
    if (s->step == p->stage.steps) {
        if (++s->run == p->stage.restarts)
            return false;
        start_run(p);
        return true;
    }
    const float left = 1 - (float)s->step++ / (float)p->stage.steps;
    region_step(&p->region, p->point, p->gradient, left * left * p->region.share);
    p->last_step = s->step == p->stage.steps;
    return true;
}

static bool start(pursuit *p) {
    start_run(p);
    return !p->at_origin || advance(p);
}

static bool start_one_step(pursuit *p) {
    p->stage.steps = p->stage.restarts = 1;
    return start(p);
}

const attack_method attack_fgsm = {"fgsm", true, true, false, start_one_step, advance};
const attack_method attack_pgd = {"pgd", true, true, false, start, advance};
