/* HopSkipJump (Chen, Jordan and Wainwright, 2020), which sees only decisions. From any input that
 * meets the goal it bisects to the boundary, estimates the boundary's normal from the decisions
 * around that point, steps along it, and bisects again. */
#include <math.h>

#include "attack/pursuit.h"

#define MOST_STARTS 200
#define START_CHOICES 5
#define FIRST_PROBES 50
#define BISECTIONS 10
#define MOST_HALVINGS 12

enum { BOUNDARY, NORMAL, DIRECTION, NEAREST };

typedef struct {
    int queries;
} walk;

METHOD_STATE(walk)

static bool crosses(pursuit *p) {
    state_of(p)->queries++;
    query(p, &p->wide, p->point);
    return p->met;
}

/* The part of a point that lies within `length`. */
static void shorten(pursuit *p, const float *far, float whole, float length) {
    for (size_t i = 0; i < p->region.size; i++)
        p->point[i] =
            p->region.threat->l2 ? far[i] * length / whole : CLAMP(far[i], -length, length);
}

/* Moves a point that meets the goal to the boundary, and returns its length there. */
static float bisect(pursuit *p, float *far) {
    const float whole = region_length(&p->region, far);
    float short_of = 0, past = whole;
    for (int step = 0; step < BISECTIONS; step++) {
        const float middle = (short_of + past) / 2;
        shorten(p, far, whole, middle);
        *(crosses(p) ? &past : &short_of) = middle;
    }
    shorten(p, far, whole, past);
    copy_point(p, far, p->point);
    p->met = true;
    try_inside(p, far);
    return past;
}

/* Other rows of the data, and noise, by turns. Returns INFINITY if none meets the goal. */
static float find_start(pursuit *p) {
    const feed *f = p->region.threat->feed;
    float nearest = INFINITY;
    for (int n = 0, found = 0; n < MOST_STARTS && found < START_CHOICES && !p->succeeded; n++) {
        if (n % 2) {
            region_random(&p->wide, &p->random, p->point);
        } else {
            feed_raw(f, rng_below(&p->random, f->data->count), p->raw, p->worker->spare);
            region_point_of(&p->wide, p->raw, p->point);
            region_project(&p->wide, p->point);
        }
        if (!crosses(p))
            continue;
        found++;
        copy_point(p, p->vectors[BOUNDARY], p->point);
        const float length = bisect(p, p->vectors[BOUNDARY]);
        if (length < nearest)
            nearest = length, copy_point(p, p->vectors[NEAREST], p->vectors[BOUNDARY]);
    }
    return nearest;
}

/* The mean of random directions, signed by their decisions less the mean decision. A probe moves
 * each value by at least one of its levels, or the model would not see it. */
static void estimate_normal(pursuit *p, float length, int probes) {
    const region *r = &p->region;
    const float each = 0.1f * (r->threat->l2 ? length / sqrtf((float)r->size) : length);
    float *normal = p->vectors[NORMAL], *all = p->vectors[DIRECTION], votes = 0;
    memset(normal, 0, r->size * sizeof(float));
    memset(all, 0, r->size * sizeof(float));
    for (int n = 0; n < probes; n++) {
        for (size_t i = 0; i < r->size; i++) {
            const float level = r->threat->logged[i] ? 0 : p->campaign->levels.step[i];
            const float reach = MAX(each, level * r->threat->per_radius[i]);
            p->point[i] = p->vectors[BOUNDARY][i] + rng_sign(&p->random) * reach;
        }
        region_project(&p->wide, p->point);
        const float vote = crosses(p) ? 1 : -1;
        votes += vote;
        for (size_t i = 0; i < r->size; i++) {
            const float moved = p->point[i] - p->vectors[BOUNDARY][i];
            normal[i] += vote * moved, all[i] += moved;
        }
    }
    for (size_t i = 0; fabsf(votes) < (float)probes && i < r->size; i++)
        normal[i] -= votes / (float)probes * all[i];
}

static void hop(pursuit *p, float length) {
    for (int halving = 0; halving < MOST_HALVINGS; halving++) {
        copy_point(p, p->point, p->vectors[BOUNDARY]);
        region_step(&p->wide, p->point, p->vectors[NORMAL], ldexpf(length, -halving));
        if (crosses(p)) {
            copy_point(p, p->vectors[BOUNDARY], p->point);
            return;
        }
    }
}

static bool start(pursuit *p) {
    region_open_wide(&p->wide, &p->region);
    query_begin(p);
    float length = find_start(p);
    copy_point(p, p->vectors[BOUNDARY], p->vectors[NEAREST]);
    for (int round = 1; isnormal(length) && !p->succeeded; round++) {
        const int left = p->stage.queries - state_of(p)->queries;
        if (left <= 0)
            break;
        estimate_normal(p, length, MIN((int)(FIRST_PROBES * sqrtf((float)round)), left));
        hop(p, length / sqrtf((float)round));
        length = bisect(p, p->vectors[BOUNDARY]);
    }
    return false;
}

const attack_method attack_hop_skip_jump = {"hopskipjump", .start = start};
