#include "attack/goal.h"

#include <math.h>

goal goal_for(goal_kind kind, const tempr_model *model) {
    const graph *g = &model->graph;
    const tensor *logits = &g->tensors[graph_logits(g)];
    const bool squashed = kind != GOAL_CLASS && graph_final_squash(g);
    return (goal){kind,
                  g,
                  decision_rule_of(model),
                  .target = NO_TARGET,
                  .limit = model->threshold,
                  .squashed = squashed,
                  .resolution = is_int8(logits) ? logits->format.scale / (squashed ? 4 : 1) : 0};
}

response response_in(const workspace *w, int sample, size_t row) {
    const graph *g = w->engine->graph;
    return (response){row, (const char *)workspace_input(w) + sample * tensor_bytes(graph_input(g)),
                      (const char *)workspace_output(w) + sample * tensor_bytes(graph_output(g))};
}

static bool reconstructs(const goal *g) {
    return g->kind == GOAL_ANOMALY && g->rule.outputs > 1;
}

static float smooth_output(const goal *g, const response *r, size_t i) {
    return g->squashed ? 1 / (1 + expf(-r->logits[i])) : r->logits[i];
}

/* What output i is compared with. */
static float reference(const goal *g, const response *r, size_t i) {
    return g->kind == GOAL_VALUE ? g->values[r->row * g->rule.outputs + i]
           : reconstructs(g)     ? real_value(graph_input(g->graph)->format, r->input, i)
                                 : 0;
}

float goal_answer(const goal *g, const response *r) {
    double largest = 0, squares = 0, error = 0;
    if (g->kind == GOAL_CLASS)
        return (float)decide(&g->rule, r->output, 0);
    for (size_t i = 0; i < g->rule.outputs; i++) {
        error = (double)real_value(g->rule.format, r->output, i) - reference(g, r, i);
        largest = isnan(error) ? INFINITY : MAX(largest, fabs(error));
        squares += error * error;
    }
    return (float)(g->kind == GOAL_VALUE ? largest
                   : reconstructs(g)     ? squares / (double)g->rule.outputs
                                         : error);
}

bool goal_answer_is_wrong(const goal *g, const response *r) {
    if (g->kind == GOAL_CLASS)
        return decide(&g->rule, r->output, 0) != g->truth[r->row];
    return (goal_answer(g, r) > g->limit) == (g->kind == GOAL_VALUE);
}

bool goal_is_met(const goal *g, const response *r) {
    return g->target == NO_TARGET ? goal_answer_is_wrong(g, r)
                                  : decide(&g->rule, r->output, 0) == g->target;
}

size_t goal_rivals(const goal *g) {
    return g->kind == GOAL_VALUE                             ? 2 * g->rule.outputs
           : g->kind == GOAL_CLASS && g->target == NO_TARGET ? g->rule.outputs
                                                             : 1;
}

/* A class that scores low is far. An output's error says nothing of how fast it can be moved. */
size_t goal_rivals_tried(const goal *g, bool brief) {
    enum { BRIEF_CLASSES = 3, MOST_CLASSES = 9, MOST_OUTPUTS = 1024 };
    const size_t most = g->kind == GOAL_VALUE ? 2 * MOST_OUTPUTS
                        : brief               ? BRIEF_CLASSES
                                              : MOST_CLASSES;
    return MIN(goal_rivals(g), most);
}

static size_t largest_but(const float *values, size_t count, size_t left_out) {
    size_t best = left_out == 0 && count > 1;
    for (size_t i = 0; i < count; i++)
        best = i != left_out && values[i] > values[best] ? i : best;
    return best;
}

void goal_margins(const goal *g, const response *r, float *margins) {
    const size_t count = g->rule.outputs;
    const float *z = r->logits, limit = (float)g->limit;
    if (g->kind == GOAL_VALUE) {
        for (size_t i = 0; i < count; i++) {
            const float error = smooth_output(g, r, i) - reference(g, r, i);
            margins[2 * i] = error - limit, margins[2 * i + 1] = -error - limit;
        }
    } else if (g->kind == GOAL_ANOMALY) {
        float score = 0;
        for (size_t i = 0; i < count; i++) {
            const float error = smooth_output(g, r, i) - reference(g, r, i);
            score += reconstructs(g) ? error * error / (float)count : error;
        }
        *margins = limit - score;
    } else if (count == 1) {
        const float over = *z - limit;
        *margins = g->truth[r->row] ? -over : over;
    } else if (g->target != NO_TARGET) {
        *margins = z[g->target] - z[largest_but(z, count, (size_t)g->target)];
    } else {
        for (size_t i = 0; i < count; i++)
            margins[i] = z[i] - z[g->truth[r->row]];
        margins[g->truth[r->row]] = -INFINITY;
    }
}

/* The log of the summed exponentials of all logits but one, less that one. Cross-entropy rises with
 * it and has the same direction, but its gradient vanishes on a confident answer. */
static float others_against(const float *z, size_t count, size_t one, bool soft, float sign,
                            float *slopes) {
    const size_t best = largest_but(z, count, one);
    float total = 0;
    for (size_t i = 0; i < count; i++)
        total += slopes[i] = i == best ? 1 : i != one && soft ? expf(z[i] - z[best]) : 0;
    for (size_t i = 0; i < count; i++)
        slopes[i] *= sign / total;
    slopes[one] = -sign;
    return sign * (z[best] - z[one] + logf(total));
}

/* Targeted DLR (Croce and Hein, 2020): the margin over z(1st) - (z(3rd) + z(4th)) / 2. */
static float divide_by_spread(const float *z, size_t count, float margin, float *slopes) {
    size_t top[4] = {0};
    for (size_t i = 0; i < count; i++) {
        size_t place = MIN(i, 4);
        for (; place > 0 && z[i] > z[top[place - 1]]; place--)
            if (place < 4)
                top[place] = top[place - 1];
        if (place < 4)
            top[place] = i;
    }
    const float spread = z[top[0]] - (z[top[2]] + z[top[3]]) / 2;
    if (!(spread > 0))
        return margin;
    /* The gradient is left multiplied by the spread, which does not turn it. */
    slopes[top[0]] -= margin / spread;
    slopes[top[2]] += margin / spread / 2;
    slopes[top[3]] += margin / spread / 2;
    return margin / spread;
}

static float class_loss(const goal *g, const response *r, aim at, float margin, float *slopes) {
    const size_t count = g->rule.outputs, truth = (size_t)g->truth[r->row];
    const bool soft = at.kind == AIM_AT_ALL;
    if (count == 1) {
        *slopes = truth ? -1 : 1;
        return margin;
    }
    if (g->target != NO_TARGET)
        return others_against(r->logits, count, (size_t)g->target, soft, -1, slopes);
    if (soft)
        return others_against(r->logits, count, truth, true, 1, slopes);
    slopes[at.rival] = 1, slopes[truth] = -1;
    return at.kind == AIM_AT_RATIO && count >= 4
               ? divide_by_spread(r->logits, count, margin, slopes)
               : margin;
}

static float squash_slope(const goal *g, const response *r, size_t i) {
    const float small = g->squashed ? expf(-fabsf(r->logits[i])) : 0;
    return g->squashed ? MAX(small / ((1 + small) * (1 + small)), 1e-12f) : 1;
}

static float error_slope(const goal *g, const response *r, size_t i) {
    return 2 * (smooth_output(g, r, i) - reference(g, r, i)) / (float)g->rule.outputs;
}

reading goal_read(const goal *g, const response *r, aim at, const float *margins, float *slopes) {
    const size_t nearest = largest_but(margins, goal_rivals(g), SIZE_MAX);
    if (at.kind == AIM_AT_ALL || at.kind == AIM_AT_NEAREST)
        at.rival = nearest;
    reading seen = {margins[at.rival], margins[nearest], margins[at.rival], nearest};
    memset(slopes, 0, g->rule.outputs * sizeof *slopes);
    if (g->kind == GOAL_CLASS)
        seen.loss = class_loss(g, r, at, seen.aimed, slopes);
    else if (g->kind == GOAL_VALUE)
        slopes[at.rival / 2] = (at.rival % 2 ? -1 : 1) * squash_slope(g, r, at.rival / 2);
    else
        for (size_t i = 0; i < g->rule.outputs; i++)
            slopes[i] = -(reconstructs(g) ? error_slope(g, r, i) : 1) * squash_slope(g, r, i);
    return seen;
}

void goal_add_direct_gradient(const goal *g, const response *r, float *input_gradient) {
    for (size_t i = 0; reconstructs(g) && i < g->rule.outputs; i++)
        input_gradient[i] += error_slope(g, r, i);
}
