#include "attack/region.h"

#include <float.h>
#include <math.h>

/* How far a wide region reaches where the data has no range, in budgets. */
#define WIDE_SHARE 4096
#define PROJECTION_ROUNDS 4

void region_init(region *r, const threat *t, float *memory) {
    float **arrays[REGION_ARRAYS] = {&r->origin, &r->least, &r->most,  &r->low,
                                     &r->high,   &r->base,  &r->under, &r->over};
    *r = (region){t, t->feed->kernels, t->feed->size};
    for (size_t a = 0; a < REGION_ARRAYS; a++)
        *arrays[a] = memory + a * ROUND_UP(r->size, MAX_LANES);
    if (!t->any_logged)
        r->base = r->origin, r->under = r->least, r->over = r->most;
}

/* A value that is already outside the range may stay there, but goes no further. */
static void open_plain(const threat *t, float share, const float *restrict origin,
                       float *restrict least, float *restrict most) {
    const float *low = t->floor, *high = t->ceiling, *radius = t->radius, *whole = t->whole;
    for (size_t i = 0, size = t->feed->size; i < size; i++) {
        const float wanted = share * radius[i], reach = fabsf(origin[i]) + wanted;
        /* Rounding a corner to float must not overstep the budget. Small integers are exact. */
        const float inner = wanted - 2 * FLT_EPSILON * reach;
        const float counted =
            reach < 0x1p23f ? wanted + MIN(wanted * BUDGET_TOLERANCE, 0.01f) : MAX(inner, 0);
        const float steps = (float)(int32_t)MIN(counted, 0x1p30f);
        const float allowed = whole[i] != 0 && counted < 0x1p30f ? steps : inner;
        least[i] = MIN(MAX(origin[i] - allowed, low[i]), origin[i]);
        most[i] = MAX(MIN(origin[i] + allowed, high[i]), origin[i]);
    }
}

static void open_logged(region *r, size_t i) {
    const threat *t = r->threat;
    const float origin = r->origin[i], base = exact_signed_log(origin),
                wanted = r->share * t->radius[i];
    const float inner = wanted - 4 * FLT_EPSILON * (1 + fabsf(base) + wanted);
    float down = MAX(exact_signed_exp(base - inner), t->floor[i]);
    float up = MIN(exact_signed_exp(base + inner), t->ceiling[i]);
    if (t->whole[i])
        down = ceilf(down), up = floorf(up);
    r->least[i] = inner > 0 ? MIN(down, origin) : origin;
    r->most[i] = inner > 0 ? MAX(up, origin) : origin;
}

static void derive_box(const region *r) {
    const threat *t = r->threat;
    for (size_t i = 0; t->any_logged && i < r->size; i++) {
        r->base[i] = threat_warp(t, i, r->origin[i]);
        r->under[i] = threat_warp(t, i, r->least[i]);
        r->over[i] = threat_warp(t, i, r->most[i]);
    }
    for (size_t i = 0; i < r->size; i++)
        r->low[i] = (r->under[i] - r->base[i]) * t->per_radius[i];
    for (size_t i = 0; i < r->size; i++)
        r->high[i] = (r->over[i] - r->base[i]) * t->per_radius[i];
}

static void open_corners(region *r, float share) {
    r->share = share;
    open_plain(r->threat, share, r->origin, r->least, r->most);
    for (size_t i = 0; r->threat->any_logged && i < r->size; i++)
        if (r->threat->logged[i])
            open_logged(r, i);
}

void region_open(region *r, float share) {
    r->roams = false;
    open_corners(r, share);
    derive_box(r);
}

void region_open_wide(region *r, const region *within) {
    r->roams = true;
    memcpy(r->origin, within->origin, r->size * sizeof(float));
    open_corners(r, WIDE_SHARE);
    for (size_t i = 0; i < r->size; i++)
        if (within->least[i] == within->most[i])
            r->least[i] = r->most[i] = r->origin[i];
    derive_box(r);
}

void region_point_of(const region *r, const float *raw, float *point) {
    const threat *t = r->threat;
    for (size_t i = 0; t->any_logged && i < r->size; i++)
        point[i] = threat_warp(t, i, raw[i]);
    const float *values = t->any_logged ? point : raw;
    for (size_t i = 0; i < r->size; i++)
        point[i] = (values[i] - r->base[i]) * t->per_radius[i];
}

/* The category that the point favours most. A row with none keeps none until one passes a half. */
static void choose_category(const region *r, one_hot_group g, const float *point, float scale,
                            float *raw) {
    size_t best = SIZE_MAX;
    float most = 0.5f;
    for (size_t i = g.first; i < g.first + g.count; i++)
        if (r->origin[i] != 0)
            best = i, most = 1 + scale * MAX(point[i], r->low[i]) * r->threat->radius[i];
    for (size_t i = g.first; i < g.first + g.count; i++) {
        const float favour = scale * MIN(point[i], r->high[i]) * r->threat->radius[i];
        if (r->origin[i] == 0 && r->most[i] != 0 && favour > most)
            best = i, most = favour;
    }
    for (size_t i = g.first; i < g.first + g.count; i++)
        raw[i] = i == best;
}

static void unwarp(const region *r, bool rounds, float *raw) {
    const threat *t = r->threat;
    if (t->any_logged)
        r->kernels->unwarp(&(warping){{r->size, r->least, r->most},
                                      {r->size, r->under, r->over},
                                      r->origin,
                                      r->base,
                                      t->logged,
                                      rounds ? t->whole : NULL},
                           raw);
}

static placement placement_of(const region *r, bool rounds) {
    const threat *t = r->threat;
    return (placement){{r->size, r->under, r->over},
                       r->base,
                       t->radius,
                       t->per_radius,
                       t->any_logged || !rounds ? NULL : t->whole};
}

void region_relax(const region *r, const float *point, float *raw) {
    const placement smooth = placement_of(r, false);
    r->kernels->place(&smooth, point, 1, raw, NULL);
    unwarp(r, false, raw);
}

/* Rounding can lengthen a change, so an L2 point is shrunk until its rounded form fits. */
void region_realize(const region *r, const float *point, float *raw, float *spare) {
    const threat *t = r->threat;
    const placement rounded = placement_of(r, true);
    const bool limited = t->l2 && !r->roams;
    const float limit = r->share * r->share * (1 + (t->all_whole ? 2 : -10) * BUDGET_TOLERANCE);
    float scale = 1, squares = 0;
    for (int round = 0;; round++) {
        r->kernels->place(&rounded, point, scale, raw, limited ? &squares : NULL);
        unwarp(r, true, raw);
        for (size_t g = 0; g < t->group_count; g++)
            choose_category(r, t->groups[g], point, scale, raw);
        if (limited && (t->any_logged || t->group_count)) {
            region_point_of(r, raw, spare);
            r->kernels->dot(spare, spare, r->size, &squares);
        }
        if (!limited || squares <= limit || scale == 0)
            return;
        const float caution = ldexpf(t->all_whole ? 1e-3f : 1e-5f, 2 * round);
        scale *= caution < 1 ? MAX(sqrtf(limit / squares), 0.9f) * (1 - caution) : 0;
    }
}

/* Only the best category of a group should rise, so its slope alone is left positive. */
static void centre_group(one_hot_group g, float *gradient) {
    float best = -FLT_MAX, second = -FLT_MAX;
    for (size_t i = g.first; i < g.first + g.count; i++) {
        second = MAX(second, MIN(best, gradient[i]));
        best = MAX(best, gradient[i]);
    }
    for (size_t i = g.first; g.count > 1 && i < g.first + g.count; i++)
        gradient[i] -= (best + second) / 2;
}

void region_pull_back(const region *r, const float *raw, float *gradient) {
    const threat *t = r->threat;
    for (size_t i = 0; t->any_logged && i < r->size; i++)
        gradient[i] *= t->logged[i] ? 1 + fabsf(raw[i]) : 1;
    for (size_t i = 0; t->feed->logs && i < r->size; i++)
        gradient[i] /= t->feed->logs[i].logged ? 1 + fabsf(raw[i]) : 1;
    for (size_t g = 0; g < t->group_count; g++)
        centre_group(t->groups[g], gradient);
}

float region_length(const region *r, const float *point) {
    float size;
    if (r->threat->l2)
        r->kernels->dot(point, point, r->size, &size);
    else
        r->kernels->largest_size(point, r->size, &size);
    return r->threat->l2 ? sqrtf(size) : size;
}

/* The nearest point of a ball and a box is the clamped form of a scaled point. Each round solves
 * for the scale as if no more values met the box, which approaches it from inside the ball. */
static float scale_into_ball(const region *r, const float *point) {
    const float limit = r->share * r->share;
    float scale = MIN(r->share / region_length(r, point), 1);
    for (int round = 0; round < PROJECTION_ROUNDS && scale < 1; round++) {
        split_sum squares;
        r->kernels->clamped_squares(point, scale, region_box(r), &squares);
        if (!(squares.stopped + squares.free < 0.999f * limit))
            break;
        scale = MIN(scale * sqrtf((limit - squares.stopped) / squares.free), 1);
    }
    return scale;
}

void region_project(const region *r, float *point) {
    const float scale = r->threat->l2 && !r->roams ? scale_into_ball(r, point) : 1;
    const float *low = r->low, *high = r->high;
    for (size_t i = 0; i < r->size; i++) {
        const float above = MAX(scale * point[i], low[i]);
        point[i] = MIN(above, high[i]);
    }
}

void region_step(const region *r, float *point, const float *gradient, float length) {
    float largest, squares = 0;
    if (!r->threat->l2) {
        r->kernels->signed_step(point, gradient, length, region_box(r));
        return;
    }
    /* Squares of a very large or small gradient would leave the range of a float. */
    r->kernels->dot(gradient, gradient, r->size, &squares);
    if (!(squares > 1e-30f && squares < FLT_MAX)) {
        r->kernels->largest_size(gradient, r->size, &largest);
        squares = 1;
        length /= largest;
    }
    const float gain = length / sqrtf(squares);
    for (size_t i = 0; isfinite(gain) && i < r->size; i++)
        point[i] += gain * gradient[i];
    region_project(r, point);
}

void region_random(const region *r, rng *random, float *point) {
    if (!r->threat->l2 || r->roams) {
        for (size_t i = 0; i < r->size; i++)
            point[i] = r->low[i] + rng_uniform(random) * (r->high[i] - r->low[i]);
        return;
    }
    rng_normals(random, point, r->size);
    for (size_t i = 0; i < r->size; i++)
        point[i] *= r->share;
    region_project(r, point);
}
