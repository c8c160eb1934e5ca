/* Square (Andriushchenko, Croce, Flammarion and Hein, 2020): a random search that sees only scores.
 * Each query changes one window, so the model recomputes only what that window touches. */
#include <math.h>
#include <stdlib.h>

#include "attack/pursuit.h"

#define FIRST_SHARE 0.8f
/* The query count at which a sample can first be given up, and again at each doubling. */
#define FIRST_REVIEW 512
#define BRIEF_FIRST_REVIEW 64
#define PATIENCE_PER_DOUBLING 1.5f
/* Proposals that change nothing are free, but a stuck search must end. */
#define PROPOSALS_PER_QUERY 4

enum { KEPT, BUMP };

typedef struct {
    size_t top, left, height, width;
} window;

/* The share of the sample that a window covers halves at each of these queries. */
static float share_at(int query) {
    static const int halvings[] = {10, 50, 200, 500, 1000, 2000, 4000, 6000, 8000};
    float share = FIRST_SHARE;
    for (size_t i = 0; i < COUNT_OF(halvings) && query > halvings[i]; i++)
        share /= 2;
    return share;
}

/* Square where the sample allows, and else as long as its area needs. */
static window random_window(pursuit *p, float share) {
    const view *v = &p->campaign->view;
    const float area = share * (float)(v->height * v->width);
    size_t side = (size_t)MAX(lroundf(sqrtf(area)), 1);
    side = p->region.threat->l2 ? MAX(side, 3) | 1 : side;
    window w = {.height = MIN(side, v->height), .width = MIN(side, v->width)};
    if (w.height < side)
        w.width = CLAMP((size_t)lroundf(area / (float)w.height), 1, v->width);
    else if (w.width < side)
        w.height = CLAMP((size_t)lroundf(area / (float)w.width), 1, v->height);
    w.top = rng_below(&p->random, v->height - w.height + 1);
    w.left = rng_below(&p->random, v->width - w.width + 1);
    return w;
}

/* Loops over a window's values in one channel: `i` is the input, at (`y`, `x`) in the window. */
#define FOR_EACH_IN(w, v, channel)                                                        \
    for (size_t y = 0; y < (w).height; y++)                                               \
        for (size_t x = 0, i = view_at(v, (w).top + y, (w).left, channel); x < (w).width; \
             x++, i += (v)->column_step)

static float corner(const pursuit *p, size_t i, float sign) {
    return sign > 0 ? p->region.high[i] : p->region.low[i];
}

static void fill_with_corner(pursuit *p, window w) {
    const view *v = &p->campaign->view;
    for (size_t c = 0; c < v->channels; c++) {
        const float sign = rng_sign(&p->random);
        FOR_EACH_IN(w, v, c) {
            p->point[i] = corner(p, i, sign);
        }
    }
}

/* Rings that rise towards the middle, each by one over its squared number. */
static float mound(size_t height, size_t width, size_t y, size_t x) {
    const size_t ring =
        (size_t)MAX(labs((long)y - (long)(height / 2)), labs((long)x - (long)(width / 2)));
    float level = 0;
    for (size_t k = ring; k <= MAX(height, width) / 2; k++)
        level += 1 / (float)((k + 1) * (k + 1));
    return level;
}

/* Two mounds of opposite sign, side by side or one above the other, with a length of one. */
static void make_bump(pursuit *p, window w) {
    const bool stacked = w.width == 1 || (w.height > 1 && rng_sign(&p->random) > 0);
    const size_t along = stacked ? w.height : w.width, across = stacked ? w.width : w.height;
    float *bump = p->vectors[BUMP], squares[2] = {0};
    for (int pass = 0; pass < 2; pass++)
        for (size_t a = 0; a < along; a++)
            for (size_t b = 0, half = a >= along / 2; b < across; b++) {
                float *at = &bump[stacked ? a * w.width + b : b * w.width + a];
                if (pass) {
                    *at /= (half ? -1.0f : 1.0f) * sqrtf((along > 1 ? 2 : 1) * squares[half]);
                    continue;
                }
                *at =
                    mound(half ? along - along / 2 : along / 2, across, a - half * (along / 2), b);
                squares[half] += *at * *at;
            }
}

static float squares_in(const pursuit *p, window w, size_t channel) {
    float sum = 0;
    FOR_EACH_IN(w, &p->campaign->view, channel) {
        sum += p->point[i] * p->point[i];
    }
    return sum;
}

/* Moves the change in a second window into the first, with any budget that is unspent. The paper
 * then rescales the whole change; leaving the rest alone keeps a query local. */
static void move_mass(pursuit *p, float share) {
    const view *v = &p->campaign->view;
    const window to = random_window(p, share), from = random_window(p, share);
    const float length = region_length(&p->region, p->point), budget = 0.9999f * p->region.share;
    const float unspent = MAX(budget * budget - length * length, 0) / (float)v->channels;
    make_bump(p, to);
    for (size_t c = 0; c < v->channels; c++) {
        const float sign = rng_sign(&p->random), old = sqrtf(squares_in(p, to, c)) + 1e-12f;
        float mass = unspent + squares_in(p, from, c);
        FOR_EACH_IN(from, v, c) {
            p->point[i] = 0;
        }
        mass += squares_in(p, to, c);
        FOR_EACH_IN(to, v, c) {
            p->point[i] = p->vectors[KEPT][i] / old + sign * p->vectors[BUMP][y * to.width + x];
        }
        const float gain = sqrtf(mass / (squares_in(p, to, c) + 1e-12f));
        FOR_EACH_IN(to, v, c) {
            p->point[i] = CLAMP(gain * p->point[i], p->region.low[i], p->region.high[i]);
        }
    }
}

/* A table's columns have no neighbours, so a window is any few of them. */
static void scatter(pursuit *p, float share) {
    const region *r = &p->region;
    const size_t most = MAX((size_t)(share * (float)r->size), 2);
    const size_t count = 1 + rng_below(&p->random, most);
    for (size_t n = 0; n < count; n++) {
        const size_t i = rng_below(&p->random, r->size);
        const float moved = p->point[i] + rng_sign(&p->random) * rng_uniform(&p->random) * r->share;
        p->point[i] = r->threat->l2 || rng_below(&p->random, 8) == 0
                          ? moved
                          : corner(p, i, rng_sign(&p->random));
        for (size_t g = 0; g < r->threat->group_count; g++) {
            const one_hot_group group = r->threat->groups[g];
            for (size_t k = 0; i - group.first < group.count && k < group.count; k++)
                p->point[group.first + k] = corner(p, group.first + k, group.first + k == i);
        }
    }
    region_project(r, p->point);
}

static bool is_table(const pursuit *p) {
    return p->campaign->view.height == 1;
}

static void propose(pursuit *p, float share) {
    if (is_table(p) && (p->region.threat->group_count || rng_sign(&p->random) > 0))
        scatter(p, share);
    else if (p->region.threat->l2)
        move_mass(p, share);
    else
        fill_with_corner(p, random_window(p, share));
}

/* Upright stripes, or for L2 a five by five grid of bumps. */
static void first_point(pursuit *p) {
    const view *v = &p->campaign->view;
    const bool l2 = p->region.threat->l2;
    window w = {0, 0, l2 ? MAX(v->height / 5, 1) : v->height, l2 ? MAX(v->width / 5, 1) : 1};
    memset(p->point, 0, p->region.size * sizeof(float));
    for (; w.top + w.height <= v->height; w.top += w.height)
        for (w.left = 0; w.left + w.width <= v->width; w.left += w.width) {
            if (!l2) {
                fill_with_corner(p, w);
                continue;
            }
            make_bump(p, w);
            for (size_t c = 0; c < v->channels; c++) {
                const float gain = rng_sign(&p->random) * p->region.share;
                FOR_EACH_IN(w, v, c) {
                    p->point[i] = gain * p->vectors[BUMP][y * w.width + x];
                }
            }
        }
    region_project(&p->region, p->point);
}

/* A sample is given up only on two grounds together: gradients have already done better, which
 * shows that they are not masked, and the search is too slow to arrive in the queries left. */
static bool is_hopeless(const pursuit *p, float by_gradients, float best, float gain, int spent) {
    const float doublings = log2f((float)p->stage.queries / (float)spent);
    return !is_thorough(p) && by_gradients > MAX(best, p->clean_margin) &&
           !within_reach(p, best, best, gain, PATIENCE_PER_DOUBLING * doublings);
}

static void search(pursuit *p, float by_gradients) {
    int review = (p->stage.brief ? BRIEF_FIRST_REVIEW : FIRST_REVIEW) / 2, spent = 1;
    query_begin(p);
    first_point(p);
    query(p, &p->region, p->point);
    copy_point(p, p->vectors[KEPT], p->point);
    float best = p->seen.margin, at_review = -INFINITY;
    for (int64_t left = (int64_t)PROPOSALS_PER_QUERY * p->stage.queries;
         !p->succeeded && spent < p->stage.queries && left > 0; left--) {
        propose(p, share_at(spent));
        spent += query(p, &p->region, p->point);
        /* A tie is taken, so that the search can cross a plateau. */
        if (p->seen.margin >= best) {
            best = p->seen.margin;
            query_keep(p);
            copy_point(p, p->vectors[KEPT], p->point);
        } else {
            copy_point(p, p->point, p->vectors[KEPT]);
        }
        if (spent < review)
            continue;
        if (is_hopeless(p, by_gradients, best, best - at_review, spent))
            return;
        at_review = best;
        review *= 2;
    }
}

static bool start(pursuit *p) {
    const float by_gradients = p->outcome->flat ? -INFINITY : p->closest_margin;
    p->aim.kind = AIM_AT_NEAREST;
    for (int run = 0; run < p->stage.restarts && !p->succeeded; run++)
        search(p, by_gradients);
    return false;
}

const attack_method attack_square = {"square", .start = start, .gives_up = true};
