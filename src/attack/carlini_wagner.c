/* Carlini and Wagner (2017): Adam on distance + c * shortfall, over a variable whose tanh spans the
 * box, with a search for c. Under an L-infinity budget the box itself limits the change, and the
 * distance term only steers. */
#include <math.h>

#include "attack/pursuit.h"

#define SEARCH_ROUNDS 8
#define RATE 0.1f
/* Of the sample's own margin: how far past the boundary to push, so that rounding is survived. */
#define CONFIDENCE 0.02f

enum { VARIABLE, MEAN, SQUARES };

typedef struct {
    int round, step;
    float weight, too_little, enough;
    bool crossed;
} search;

METHOD_STATE(search)

static void place(pursuit *p) {
    const region *r = &p->region;
    for (size_t i = 0; i < r->size; i++)
        p->point[i] =
            r->low[i] + (r->high[i] - r->low[i]) * (1 + tanhf(p->vectors[VARIABLE][i])) / 2;
}

/* A value on the edge of its range starts a little inside, where tanh still has a slope. */
static bool start_round(pursuit *p) {
    const region *r = &p->region;
    state_of(p)->step = 0, state_of(p)->crossed = false;
    for (size_t i = 0; i < r->size; i++) {
        const float span = r->high[i] - r->low[i];
        const float centred = span > 0 ? -2 * r->low[i] / span - 1 : 0;
        p->vectors[VARIABLE][i] = atanhf(CLAMP(centred, -0.99f, 0.99f));
        p->vectors[MEAN][i] = p->vectors[SQUARES][i] = 0;
    }
    place(p);
    return true;
}

static bool start(pursuit *p) {
    *state_of(p) = (search){.weight = 1, .enough = INFINITY};
    p->roams = p->region.threat->l2;
    p->aim.kind = AIM_AT_NEAREST;
    region_open_wide(&p->wide, &p->region);
    return start_round(p);
}

/* Both terms are scaled to be near 1 at the budget's edge, so c does not depend on the units. */
static void descend(pursuit *p) {
    search *s = state_of(p);
    const region *r = &p->region;
    const float gap = MAX(-p->clean_margin, 1e-12f);
    const float push = p->seen.margin < CONFIDENCE * gap ? s->weight / gap : 0;
    const float pull = 2 / (r->share * r->share * (r->threat->l2 ? 1 : (float)r->size));
    const float first = 1 - powf(0.9f, (float)++s->step), second = 1 - powf(0.999f, (float)s->step);
    const float rate = RATE * (1 - 0.9f * (float)s->step / (float)p->stage.steps);
    float *variable = p->vectors[VARIABLE], *mean = p->vectors[MEAN],
          *squares = p->vectors[SQUARES];
    for (size_t i = 0; i < r->size; i++) {
        const float span = r->high[i] - r->low[i];
        const float by_tanh =
            span > 0 ? 2 * (p->point[i] - r->low[i]) * (r->high[i] - p->point[i]) / span : 0;
        const float slope = (pull * p->point[i] - push * p->gradient[i]) * by_tanh;
        mean[i] = 0.9f * mean[i] + 0.1f * slope;
        squares[i] = 0.999f * squares[i] + 0.001f * slope * slope;
        variable[i] -= rate * mean[i] / first / (sqrtf(squares[i] / second) + 1e-12f);
    }
    place(p);
}

static bool advance(pursuit *p) {
    search *s = state_of(p);
    s->crossed |= p->met;
    if (p->roams)
        try_inside(p, p->point);
    if (s->step < p->stage.steps) {
        descend(p);
        return true;
    }
    *(s->crossed ? &s->enough : &s->too_little) = s->weight;
    s->weight = isinf(s->enough) ? 10 * s->weight : (s->too_little + s->enough) / 2;
    return ++s->round < SEARCH_ROUNDS && start_round(p);
}

const attack_method attack_carlini_wagner = {"cw", true, .start = start, .advance = advance};
