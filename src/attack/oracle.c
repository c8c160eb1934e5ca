#include <math.h>

#include "attack/pursuit.h"

/* For a randomised model: passes averaged in a step, and passes in the vote on an answer. */
#define DRAWS 20
#define VOTES 101
/* An example this many budgets long may still work when it is cut to one. */
#define WORTH_CUTTING 1.1f
/* A margin is near when what is left is this share of the way come, or these few int8 steps. */
#define NEAR_SHARE 0.15f
#define NEAR_STEPS 4

/* What the passes over one point add up to. */
typedef struct {
    int draws, met, wrong;
    float answer;
} ballot;

static void encode(const pursuit *p, rng random, void *input) {
    const campaign *c = p->campaign;
    const threat *t = c->threat;
    float *noisy = p->worker->noisy;
    if (c->input_noise) {
        rng_normals(&random, noisy, p->region.size);
        for (size_t i = 0; i < p->region.size; i++)
            noisy[i] = p->raw[i] + c->input_noise * (t->high[i] - t->low[i]) * noisy[i];
    }
    feed_encode(t->feed, c->input_noise ? noisy : p->raw, input, p->worker->spare);
}

static void *input_at(const workspace *space, int sample) {
    return (void *)response_in(space, sample, 0).input;
}

static response respond(const pursuit *p, int sample) {
    response r = response_in(p->worker->space, sample, p->row);
    workspace_real_logits(p->worker->space, sample, p->worker->logits);
    r.logits = p->worker->logits;
    return r;
}

static reading read_response(const pursuit *p, const response *r, float *slopes) {
    goal_margins(&p->campaign->goal, r, p->worker->margins);
    return goal_read(&p->campaign->goal, r, p->aim, p->worker->margins, slopes);
}

static void count_vote(const goal *g, const response *r, ballot *b) {
    b->draws++;
    b->wrong += goal_answer_is_wrong(g, r);
    if (goal_is_met(g, r))
        b->met++, b->answer = goal_answer(g, r);
}

/* Runs `samples` draws of one input. They fill a batch of their own, since a random layer's
 * choices depend on the position in it. */
static rng forward_draws(const pursuit *p, rng random, int first, int samples) {
    const rng layers = rng_fork(random, (uint64_t)first);
    for (int i = 0; i < samples; i++)
        encode(p, rng_fork(layers, (uint64_t)i), input_at(p->worker->space, i));
    workspace_forward(p->worker->space, samples, layers);
    return layers;
}

/* The verdict on `raw`, from a whole pass. A vote has draws of its own, which no attack sees. */
static ballot judge(const pursuit *p) {
    const campaign *c = p->campaign;
    const rng random = rng_fork(rng_for(c->seed, RANDOM_VOTES), p->row);
    ballot b = {0};
    for (const int votes = c->randomized ? VOTES : 1; b.draws < votes;) {
        const int samples = MIN(votes - b.draws, c->engine->chunk);
        forward_draws(p, random, b.draws, samples);
        for (int i = 0; i < samples; i++) {
            const response r = response_in(p->worker->space, i, p->row);
            count_vote(&c->goal, &r, &b);
        }
    }
    return b;
}

static void keep_example(pursuit *p, float answer) {
    region_point_of(&p->region, p->raw, p->smallest);
    p->succeeded = true;
    p->outcome->stage = p->outcome->fooled ? p->outcome->stage : p->stage_index;
    p->outcome->fooled = true;
    p->outcome->size = MIN(region_length(&p->region, p->smallest), p->region.share);
    p->outcome->answer = answer;
    copy_point(p, p->example, p->raw);
}

/* For an input inside the budget. `exact` is NULL unless a whole, certain pass gave `met`. */
static void note(pursuit *p, const float *point, const response *exact) {
    const campaign *c = p->campaign;
    const bool closer = p->seen.margin > p->closest_margin;
    if (closer) {
        p->closest_margin = p->seen.margin;
        copy_point(p, p->closest, point);
    }
    if (!p->met || c->mode == SEEK_STRONGEST)
        return;
    const ballot b = exact ? (ballot){1, 1, 1, goal_answer(&c->goal, exact)} : judge(p);
    if (2 * b.met > b.draws)
        keep_example(p, b.answer);
}

static void add_gradient(pursuit *p, int sample, bool first) {
    const campaign *c = p->campaign;
    const workspace *space = p->worker->space;
    const size_t size = p->region.size;
    float *from = workspace_gradient(space, c->engine->graph->inputs.items[0]) + sample * size;
    float *restrict to = p->gradient;
    if (c->goal.kind == GOAL_ANOMALY) {
        const response r = respond(p, sample);
        goal_add_direct_gradient(&c->goal, &r, from);
    }
    if (first)
        for (size_t i = 0; i < size; i++)
            to[i] = from[i] * c->slope[i];
    else
        for (size_t i = 0; i < size; i++)
            to[i] += from[i] * c->slope[i];
}

static float *slopes_at(const pursuit *p, int sample) {
    const campaign *c = p->campaign;
    return workspace_gradient(p->worker->space, c->engine->logits) + sample * c->goal.rule.outputs;
}

/* Expectation over the model's own randomness (Athalye, Carlini and Wagner, 2018). */
static void average_draws(pursuit *p, bool with_gradient) {
    const campaign *c = p->campaign;
    ballot b = {0};
    p->seen = (reading){0};
    while (b.draws < DRAWS) {
        const int first = b.draws, samples = MIN(DRAWS - first, c->engine->chunk);
        const rng layers = forward_draws(p, p->draws, first, samples);
        for (int i = 0; i < samples; i++) {
            const response r = respond(p, i);
            const reading one = read_response(p, &r, slopes_at(p, i));
            p->seen =
                (reading){p->seen.loss + one.loss / DRAWS, p->seen.margin + one.margin / DRAWS,
                          p->seen.aimed + one.aimed / DRAWS, one.nearest};
            count_vote(&c->goal, &r, &b);
        }
        if (with_gradient)
            workspace_backward(p->worker->space, samples, layers, NULL);
        for (int i = 0; with_gradient && i < samples; i++)
            add_gradient(p, i, first + i == 0);
    }
    for (size_t i = 0; with_gradient && i < p->region.size; i++)
        p->gradient[i] /= DRAWS;
    p->met = 2 * b.met >= DRAWS;
}

/* From the margins just read. */
static void list_rivals(pursuit *p) {
    const float *margins = p->worker->margins;
    const size_t most = goal_rivals_tried(&p->campaign->goal, false);
    p->rival_count = 0;
    for (size_t i = 0, count = goal_rivals(&p->campaign->goal); i < count; i++) {
        size_t place = p->rival_count;
        if (margins[i] == -INFINITY)
            continue;
        p->rival_count = MIN(p->rival_count + 1, most);
        for (; place > 0 && margins[i] > p->rivals[place - 1].clean; place--)
            if (place < most)
                p->rivals[place] = p->rivals[place - 1];
        if (place < most)
            p->rivals[place] = (rival){i, margins[i], margins[i]};
    }
    p->clean_margin = p->seen.margin;
}

static void evaluate_randomized(pursuit *p) {
    p->draws = rng_fork(p->draws, 1);
    average_draws(p, !p->last_step);
    if (p->at_origin) {
        list_rivals(p);
        const ballot b = judge(p);
        p->outcome->right = 2 * b.wrong < b.draws;
    } else if (!p->roams) {
        note(p, p->point, NULL);
    }
}

static void evaluate_certain(pursuit *const *batch, int count) {
    const campaign *c = batch[0]->campaign;
    const workspace *space = batch[0]->worker->space;
    bool any_goes_on = false;
    for (int i = 0; i < count; i++)
        encode(batch[i], (rng){0}, input_at(space, i));
    workspace_forward(space, count, (rng){0});
    for (int i = 0; i < count; i++) {
        pursuit *p = batch[i];
        const response r = respond(p, i);
        p->seen = read_response(p, &r, slopes_at(p, i));
        p->met = goal_is_met(&c->goal, &r);
        if (p->at_origin) {
            list_rivals(p);
            p->outcome->right = !goal_answer_is_wrong(&c->goal, &r);
        } else if (!p->roams) {
            note(p, p->point, &r);
        }
        any_goes_on |= !p->last_step && !p->succeeded;
    }
    if (!any_goes_on)
        return;
    workspace_backward(space, count, (rng){0}, NULL);
    for (int i = 0; i < count; i++)
        add_gradient(batch[i], i, true);
}

void evaluate_points(pursuit *const *batch, int count) {
    const bool randomized = batch[0]->campaign->randomized;
    for (int i = 0; i < count; i++) {
        pursuit *p = batch[i];
        p->outcome->gradients++;
        if (p->roams)
            region_relax(&p->wide, p->point, p->raw);
        else
            region_realize(&p->region, p->point, p->raw, p->worker->spare);
        if (randomized)
            evaluate_randomized(p);
    }
    if (!randomized)
        evaluate_certain(batch, count);
    for (int i = 0; i < count; i++)
        region_pull_back(&batch[i]->region, batch[i]->raw, batch[i]->gradient);
}

void query_begin(pursuit *p) {
    incremental_forget(p->worker->incremental);
}

void query_keep(pursuit *p) {
    incremental_keep(p->worker->incremental);
}

bool query(pursuit *p, const region *within, const float *point) {
    attack_worker *w = p->worker;
    bool changed = true;
    region_realize(within, point, p->raw, w->spare);
    if (p->campaign->randomized) {
        average_draws(p, false); /* with the same draws each time, so that queries compare */
    } else {
        encode(p, (rng){0}, incremental_input(w->incremental));
        response r = response_in(incremental_forward(w->incremental), 0, p->row);
        changed = incremental_changed(w->incremental);
        incremental_logits(w->incremental, w->logits);
        r.logits = w->logits;
        p->seen = read_response(p, &r, w->slopes);
        p->met = goal_is_met(&p->campaign->goal, &r);
    }
    p->outcome->queries += changed;
    if (!within->roams)
        note(p, point, NULL);
    return changed;
}

void try_inside(pursuit *p, const float *point) {
    const reading seen = p->seen;
    float *cut = p->vectors[METHOD_VECTORS - 1];
    if (!p->met || region_length(&p->region, point) > WORTH_CUTTING * p->region.share)
        return;
    copy_point(p, cut, point);
    /* Rounding may undo an example that only just works, so it is stretched to the budget. */
    const float stretch = MAX(p->region.share / region_length(&p->region, point), 1);
    for (int attempt = 0; attempt < 2 && !p->succeeded && isfinite(stretch); attempt++) {
        for (size_t i = 0; attempt && i < p->region.size; i++)
            cut[i] = point[i] * stretch;
        region_project(&p->region, cut);
        query_begin(p);
        query(p, &p->region, cut);
    }
    p->seen = seen, p->met = true;
}

bool within_reach(const pursuit *p, float clean, float best, float gain, float patience) {
    return -best <= NEAR_SHARE * (best - clean) + patience * gain +
                        NEAR_STEPS * p->campaign->goal.resolution;
}
