/* Targeted FAB (Croce and Hein, 2020): project onto the linearised boundary with one rival, with a
 * pull towards the sample. It seeks the nearest example, so its path leaves the budget. */
#include <math.h>

#include "attack/pursuit.h"

#define MOST_PULL 0.1f
#define OVERSHOOT 1.05f
#define STEP_BACK 0.9f
#define PROJECTION_ROUNDS 8
#define SCOUT_STEPS 15
#define WITHIN_SIGHT 1.25f

enum { FROM_POINT, FROM_SAMPLE, SAMPLE };

typedef struct {
    int run, step;
    size_t rival;
    bool stepped_back;
    float nearest; /* the length of the run's shortest example */
} fab;

METHOD_STATE(fab)

/* The shortest move inside the range that changes the linearised margin by `rise`, or the nearest
 * to that. The rise is concave in the move's length, so Newton's method climbs to it from below. */
static float move_to_plane(const pursuit *p, const float *from, float rise, float *move) {
    const region *r = &p->wide;
    const bool by_sign = !r->threat->l2;
    float steepest;
    r->kernels->largest_size(p->gradient, r->size, &steepest);
    /* The first amount is tiny: it only measures the slope. */
    float amount = copysignf(by_sign ? 1e-6f : 1e-6f / steepest, rise);
    for (int round = 0; round <= PROJECTION_ROUNDS && isfinite(amount); round++) {
        split_sum made;
        r->kernels->move_along(from, p->gradient, amount, by_sign, region_box(r), move, &made);
        if (made.free == 0 || fabsf(made.stopped + made.free - rise) <= 1e-3f * fabsf(rise))
            break;
        amount *= (rise - made.stopped) / made.free;
    }
    return MAX(region_length(r, move), 1e-8f);
}

static void step_to_boundary(pursuit *p) {
    const size_t size = p->region.size;
    float *here = p->vectors[FROM_POINT], *home = p->vectors[FROM_SAMPLE], climbed;
    memset(here, 0, size * sizeof(float));
    memset(home, 0, size * sizeof(float));
    p->region.kernels->dot(p->gradient, p->point, size, &climbed);
    /* An int8 margin of zero may be a tie that the true class wins. */
    const float rise = p->campaign->goal.resolution / 2 - p->seen.aimed;
    const float near = move_to_plane(p, p->point, rise, here);
    const float far = move_to_plane(p, p->vectors[SAMPLE], rise + climbed, home);
    const float pull = MIN(near / (near + far), MOST_PULL);
    for (size_t i = 0; i < size; i++)
        p->point[i] = (1 - pull) * (p->point[i] + OVERSHOOT * here[i]) + pull * OVERSHOOT * home[i];
    region_project(&p->wide, p->point);
}

static bool is_hopeless(pursuit *p) {
    const rival *r = &p->rivals[state_of(p)->rival];
    return r->prospect == RIVAL_HOPELESS || (p->stage.brief && r->prospect == RIVAL_UNTRIED);
}

static bool start_run(pursuit *p) {
    fab *s = state_of(p);
    while (s->rival > 0 && s->rival < p->rival_count && is_hopeless(p))
        s->rival++;
    if (s->rival == p->rival_count)
        return false;
    s->step = 0, s->stepped_back = false, s->nearest = INFINITY;
    p->aim = (aim){AIM_AT_RIVAL, p->rivals[s->rival].index};
    choose_start(p, s->run);
    for (size_t i = 0; i < p->region.size; i++)
        p->point[i] /= 2;
    return true;
}

static bool start(pursuit *p) {
    p->roams = true;
    region_open_wide(&p->wide, &p->region);
    memset(p->vectors[SAMPLE], 0, p->region.size * sizeof(float));
    return start_run(p);
}

static bool advance(pursuit *p) {
    fab *s = state_of(p);
    try_inside(p, p->point);
    s->stepped_back = p->met && !s->stepped_back;
    if (p->met)
        s->nearest = MIN(s->nearest, region_length(&p->region, p->point));
    if (s->stepped_back) {
        for (size_t i = 0; i < p->region.size; i++)
            p->point[i] *= STEP_BACK;
        return true;
    }
    /* The nearest rival is tried even if APGD gave it up, for as long as it comes near. */
    const bool too_far =
        s->step >= SCOUT_STEPS && is_hopeless(p) && !(s->nearest < WITHIN_SIGHT * p->region.share);
    if (s->step++ < p->stage.steps && !too_far) {
        step_to_boundary(p);
        return true;
    }
    if (++s->run == p->stage.restarts)
        s->run = 0, s->rival++;
    return start_run(p);
}

const attack_method attack_fab = {"fab", true, true, true, start, advance, true};
