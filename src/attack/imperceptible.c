/* A greedy attack that sees only scores, and hides its changes where the sample is busy (after
 * CapsAttacks, by Marchisio and others). A change costs its size over the deviation of the 3x3
 * values around it, and the costs together may not pass the "visibility" option. */
#include <math.h>

#include "attack/pursuit.h"
#include "attack/ranked.h"

#define PROBED 100
#define CHANGED 20
/* Of the range: a flat area still has this deviation. */
#define LEAST_DEVIATION 0.01f

enum { DEVIATION, PRIORITY };

typedef struct {
    size_t input;
    float to, gain;
} change;

/* As points, like the changes that they are compared with. */
static void measure_deviations(pursuit *p) {
    const view *v = &p->campaign->view;
    const region *r = &p->region;
    const threat *t = r->threat;
    for (size_t n = 0; n < r->size; n++) {
        const size_t c = n % v->channels, x = n / v->channels % v->width,
                     y = n / v->channels / v->width, i = view_at(v, y, x, c);
        double sum = 0, squares = 0, count = 0;
        for (size_t row = y - (y > 0); row < MIN(y + 2, v->height); row++)
            for (size_t column = x - (x > 0); column < MIN(x + 2, v->width); column++, count++) {
                const double value = r->base[view_at(v, row, column, c)];
                sum += value, squares += value * value;
            }
        const double deviation = sqrt(fmax(squares / count - sum * sum / count / count, 0));
        const bool has_scale = t->has_range && !t->logged[i];
        const double least = LEAST_DEVIATION * (has_scale ? t->high[i] - t->low[i] : t->radius[i]);
        p->vectors[DEVIATION][i] = (float)fmax(deviation, least) * t->per_radius[i];
        p->vectors[PRIORITY][i] = r->low[i] < r->high[i] ? p->vectors[DEVIATION][i] : 0;
    }
}

static float cost_of(const pursuit *p, size_t i, float value) {
    return fabsf(value) / p->vectors[DEVIATION][i];
}

/* The busiest value that is still worth a probe. It is then marked as taken. */
static bool next_busiest(pursuit *p, size_t *input) {
    float *priority = p->vectors[PRIORITY];
    *input = 0;
    for (size_t i = 1; i < p->region.size; i++)
        *input = priority[i] > priority[*input] ? i : *input;
    const bool found = priority[*input] > 0;
    priority[*input] = -fabsf(priority[*input]);
    return found;
}

/* Adds and subtracts one deviation, and returns the better. */
static change probe(pursuit *p, size_t i, float margin, float affordable) {
    const region *r = &p->region;
    const float here = p->point[i], level = p->campaign->levels.step[i] * r->threat->per_radius[i];
    float reach = MAX(p->vectors[DEVIATION][i], r->threat->logged[i] ? 0 : level);
    if (r->threat->whole[i] &&
        !r->threat->logged[i]) /* so that the cost is that of the real move */
        reach = rintf(reach * r->threat->radius[i]) * r->threat->per_radius[i];
    change best = {i, here, 0};
    for (int sign = -1; sign <= 1 && !p->succeeded; sign += 2) {
        p->point[i] = CLAMP(here + (float)sign * reach, r->low[i], r->high[i]);
        if (cost_of(p, i, p->point[i]) - cost_of(p, i, here) <= affordable &&
            query(p, r, p->point) && p->seen.margin - margin > best.gain)
            best = (change){i, p->point[i], p->seen.margin - margin};
    }
    p->point[i] = here;
    return best;
}

static bool start(pursuit *p) {
    float affordable = p->campaign->visibility, *priority = p->vectors[PRIORITY];
    p->aim.kind = AIM_AT_NEAREST;
    measure_deviations(p);
    memset(p->point, 0, p->region.size * sizeof(float));
    query_begin(p);
    for (int spent = 0; spent < p->stage.queries && !p->succeeded; spent += 2 * PROBED) {
        change changes[PROBED];
        ranked best[PROBED];
        size_t count = 0;
        query(p, &p->region, p->point);
        query_keep(p);
        const float margin = p->seen.margin;
        for (size_t i; count < PROBED && !p->succeeded && next_busiest(p, &i); count++) {
            changes[count] = probe(p, i, margin, affordable);
            best[count] = (ranked){-changes[count].gain, count};
        }
        sort_ranked(best, count);
        for (size_t k = 0; k < count; k++) {
            const change c = changes[best[k].index];
            const float cost = cost_of(p, c.input, c.to) - cost_of(p, c.input, p->point[c.input]);
            if (k < CHANGED && cost <= affordable)
                affordable -= cost, p->point[c.input] = c.to;
            /* A value that cannot help leaves its place to a less busy one. */
            if (c.gain > 0)
                priority[c.input] = fabsf(priority[c.input]);
        }
        if (count == 0)
            break;
    }
    if (!p->succeeded)
        query(p, &p->region, p->point);
    return false;
}

const attack_method attack_imperceptible = {"imperceptible", .start = start};
