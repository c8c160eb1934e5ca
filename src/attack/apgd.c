/* Auto-PGD (Croce and Hein, 2020): steps with momentum, halved whenever the loss stops rising.
 *
 * The targeted form scouts each rival with a short run, and gives full runs only to those that it
 * brings within reach. The work that this saves goes into more runs on the closest calls. */
#include <math.h>

#include "attack/pursuit.h"

#define MOMENTUM 0.25f
#define LEAST_RISING_SHARE 0.75f
#define MOST_SHORT_STEPS 30
#define FIRST_ANNEALED_STEP 1.5f
#define SCOUT_STEPS 10
#define SCOUT_PATIENCE 6

#define EXTRA_RUNS 4
#define EXTRA_PATIENCE 3

enum { PREVIOUS, BEST, BEST_GRADIENT, STEPPED };

typedef struct {
    int step, steps;
    int interval, since_check, rises;
    float length, last_loss, best_loss, best_at_check;
    bool halved;
    bool anneals; /* its step shrinks evenly instead: checkpoints need a long run to judge by */
    float best_margin, margin_halfway;
    int run;      /* for the targeted form, 0 is the scout */
    size_t rival; /* its position in the list */
} apgd;

METHOD_STATE(apgd)

static void start_run(pursuit *p, int steps) {
    apgd *s = state_of(p);
    *s = (apgd){.steps = steps,
                .interval = MAX(22 * steps / 100, 1),
                .length = 2 * p->region.share,
                .best_loss = -INFINITY,
                .halved = true,
                .anneals = steps <= MOST_SHORT_STEPS || s->run > p->stage.restarts,
                .best_margin = -INFINITY,
                .run = s->run,
                .rival = s->rival};
    p->last_step = false;
}

static void take_stock(pursuit *p) {
    apgd *s = state_of(p);
    s->rises += s->step > 0 && p->seen.loss > s->last_loss;
    s->last_loss = p->seen.loss;
    s->best_margin = MAX(p->seen.aimed, s->best_margin);
    if (2 * s->step <= s->steps)
        s->margin_halfway = s->best_margin;
    if (p->seen.loss > s->best_loss || s->step == 0) {
        s->best_loss = p->seen.loss;
        copy_point(p, p->vectors[BEST], p->point);
        copy_point(p, p->vectors[BEST_GRADIENT], p->gradient);
    }
}

/* At ever closer checkpoints, a run that has stalled goes back to its best point. */
static void check_progress(pursuit *p) {
    apgd *s = state_of(p);
    if (s->step == 0 || ++s->since_check < s->interval)
        return;
    s->halved = (float)s->rises <= LEAST_RISING_SHARE * (float)s->interval ||
                (!s->halved && s->best_loss <= s->best_at_check);
    if (s->halved) {
        s->length /= 2;
        copy_point(p, p->point, p->vectors[BEST]);
        copy_point(p, p->gradient, p->vectors[BEST_GRADIENT]);
    }
    s->best_at_check = s->best_loss;
    s->interval = MAX(s->interval - MAX(3 * s->steps / 100, 1), MAX(6 * s->steps / 100, 1));
    s->since_check = s->rises = 0;
}

static void add_momentum(size_t size, float share, float *restrict point, float *restrict previous,
                         const float *restrict stepped) {
    for (size_t i = 0; i < size; i++) {
        const float here = point[i];
        point[i] = here + (1 - share) * (stepped[i] - here) + share * (here - previous[i]);
        previous[i] = here;
    }
}

/* Returns false at the end of the run. */
static bool climb(pursuit *p) {
    apgd *s = state_of(p);
    take_stock(p);
    if (s->step == s->steps)
        return false;
    if (s->anneals)
        s->length = FIRST_ANNEALED_STEP * p->region.share * (1 - (float)s->step / (float)s->steps);
    else
        check_progress(p);
    if (s->step == 0)
        copy_point(p, p->vectors[PREVIOUS], p->point);
    copy_point(p, p->vectors[STEPPED], p->point);
    region_step(&p->region, p->vectors[STEPPED], p->gradient, s->length);
    add_momentum(p->region.size, s->step ? MOMENTUM : 0, p->point, p->vectors[PREVIOUS],
                 p->vectors[STEPPED]);
    region_project(&p->region, p->point);
    p->last_step = ++s->step == s->steps;
    return true;
}

/* At a smaller budget, the example that is already known is the best place to start. */
static bool start_untargeted(pursuit *p) {
    start_run(p, p->stage.steps);
    if (!p->outcome->fooled) {
        choose_start(p, !p->stage.brief || state_of(p)->run);
        return true;
    }
    copy_point(p, p->point, p->smallest);
    region_project(&p->region, p->point);
    p->aim.kind = AIM_AT_NEAREST;
    return true;
}

static bool advance_untargeted(pursuit *p) {
    return climb(p) || (++state_of(p)->run < p->stage.restarts && start_untargeted(p));
}

/* The scout starts at the sample. Then come the paper's runs, then extra ones on the margin. */
static bool start_targeted(pursuit *p) {
    const apgd *s = state_of(p);
    if (s->rival == MIN(p->rival_count, goal_rivals_tried(&p->campaign->goal, p->stage.brief)))
        return false;
    const bool standard = s->run > 0 && s->run <= p->stage.restarts && !p->stage.brief;
    p->aim = (aim){standard ? AIM_AT_RATIO : AIM_AT_RIVAL, p->rivals[s->rival].index};
    choose_start(p, s->run);
    start_run(p, s->run ? p->stage.steps : MIN(SCOUT_STEPS, p->stage.steps));
    return true;
}

static bool deserves_another_run(pursuit *p, rival *r) {
    const apgd *s = state_of(p);
    const float before = r->best;
    r->best = MAX(r->best, s->best_margin);
    if (s->run == 0) {
        const float gain = s->best_margin - s->margin_halfway;
        const bool near =
            is_thorough(p) || within_reach(p, r->clean, r->best, gain, SCOUT_PATIENCE);
        r->prospect = near ? RIVAL_PROMISING : RIVAL_HOPELESS;
        /* The nearest rival always gets a full run, in case the scouts see too little. */
        return near || (s->rival == 0 && !p->stage.brief);
    }
    /* Runs that end far apart show a rugged loss, where another start may do better still. */
    const float spread = fabsf(s->best_margin - before);
    if (within_reach(p, r->clean, r->best, spread, EXTRA_PATIENCE))
        r->prospect = RIVAL_PROMISING;
    return s->run < p->stage.restarts ||
           (!p->stage.brief && s->run < p->stage.restarts + EXTRA_RUNS &&
            within_reach(p, r->clean / 4, r->best, spread, EXTRA_PATIENCE));
}

static bool advance_targeted(pursuit *p) {
    apgd *s = state_of(p);
    if (climb(p))
        return true;
    if (deserves_another_run(p, &p->rivals[s->rival]))
        s->run++;
    else
        s->run = 0, s->rival++;
    return start_targeted(p);
}

const attack_method attack_apgd_ce = {"apgd-ce",         true, true, true, start_untargeted,
                                      advance_untargeted};
const attack_method attack_apgd_targeted = {"apgd-t",         true, true, true, start_targeted,
                                            advance_targeted, true};
