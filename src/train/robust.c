/* Methods that learn from inputs an attacker has moved. They move within the audit's regions and by
 * its steps and loss, but on a chunk in the trainer's own workspace, as the weights change. */
#include "attack/goal.h"
#include "train/lesson.h"

/* In budgets, over all steps of an attack (Madry and others, 2018), or for a single one (Wong, Rice
 * and Kolter, 2020). */
#define PGD_DISTANCE 2.5f
#define ONE_STEP_DISTANCE 1.25f
/* A finite difference spans this share of the budget. */
#define NUDGE 0.25f

/* Sets the gradient by a sample's logits that an attack follows. */
typedef void (*pull)(const lesson *l, size_t sample);

static void open_regions(const lesson *l) {
    for (size_t i = 0; i < l->samples; i++) {
        region *r = &l->regions[i];
        rng random = rng_fork(rng_fork(l->random, RANDOM_ATTACK << 24), i);
        memcpy(r->origin, l->raw + i * l->size, l->size * sizeof(float));
        region_open(r, l->plan->share);
        region_random(r, &random, l->points + i * l->size);
    }
}

static void realize(const lesson *l) {
    for (size_t i = 0; i < l->samples; i++)
        region_realize(&l->regions[i], l->points + i * l->size, l->moved + i * l->size, l->spare);
}

/* Takes one step from the points, whose inputs `raw` have just been run and pulled on. */
static void climb(const lesson *l, const float *raw, float length) {
    const float *slopes = l->plan->slopes;
    workspace_backward(l->space, (int)l->samples, l->random, NULL);
    float *gradient = workspace_gradient(l->space, l->space->engine->graph->inputs.items[0]);
    for (size_t i = 0; i < l->samples; i++, gradient += l->size) {
        for (size_t k = 0; k < l->size; k++)
            gradient[k] *= slopes[k];
        region_pull_back(&l->regions[i], raw + i * l->size, gradient);
        region_step(&l->regions[i], l->points + i * l->size, gradient, length * l->plan->share);
    }
}

static void attack(const lesson *l, pull towards) {
    const int steps = l->plan->attack_steps;
    open_regions(l);
    for (int step = 0; step < steps; step++) {
        realize(l);
        lesson_forward(l, l->moved);
        for (size_t i = 0; i < l->samples; i++)
            towards(l, i);
        climb(l, l->moved, steps == 1 ? ONE_STEP_DISTANCE : PGD_DISTANCE / (float)steps);
    }
    realize(l);
}

/* For classes, the audit's form of cross-entropy, whose gradient survives a confident answer. */
static void pull_to_error(const lesson *l, size_t sample) {
    const objective *o = &l->plan->objective;
    if (l->plan->feed->model->task != TASK_CLASSES) {
        lesson_loss(l, sample);
        return;
    }
    const int32_t truth = true_class(o, l->rows[sample]);
    const goal wrong = {GOAL_CLASS, .rule = {.outputs = l->outputs}, .truth = &truth,
                        .target = NO_TARGET};
    const response r = {.logits = lesson_logits(l, sample)};
    float *margins = l->logits + l->outputs;
    goal_margins(&wrong, &r, margins);
    goal_read(&wrong, &r, (aim){AIM_AT_ALL}, margins, lesson_pull(l, sample));
}

double learn_adversarially(lesson *l) {
    attack(l, pull_to_error);
    return lesson_learn_from(l, l->moved);
}

/* TRADES (Zhang and others, 2019). A sample's notes are the logarithms of its clean probabilities,
 * and then of the moved ones. With one logit, gradients are those of the second class. */

static size_t classes_of(const lesson *l) {
    return MAX(l->outputs, 2);
}

static float *notes_of(const lesson *l, size_t sample, bool second) {
    return l->notes + (2 * sample + second) * classes_of(l);
}

static void pull_apart(const lesson *l, size_t sample) {
    const size_t skipped = classes_of(l) - l->outputs;
    const float *clean = notes_of(l, sample, false) + skipped;
    float *moved = notes_of(l, sample, true), *gradient = lesson_pull(l, sample);
    log_probabilities(lesson_logits(l, sample), l->outputs, moved);
    for (size_t c = 0; c < l->outputs; c++)
        gradient[c] = expf(moved[skipped + c]) - expf(clean[c]);
}

static float penalty_weight(const lesson *l, size_t sample) {
    const objective *o = &l->plan->objective;
    return l->plan->strength * class_weight(o, true_class(o, l->rows[sample]));
}

/* Adds the divergence's gradient by the clean logits, and returns its value. */
static float add_divergence(const lesson *l, size_t sample) {
    const size_t classes = classes_of(l), skipped = classes - l->outputs;
    const float *clean = notes_of(l, sample, false), *moved = notes_of(l, sample, true);
    const float weight = penalty_weight(l, sample);
    float divergence = 0, *gradient = lesson_pull(l, sample);
    for (size_t c = 0; c < classes; c++)
        divergence += expf(clean[c]) * (clean[c] - moved[c]);
    for (size_t c = skipped; c < classes; c++)
        gradient[c - skipped] += weight * expf(clean[c]) * (clean[c] - moved[c] - divergence);
    return weight * divergence;
}

static void scale_pull(const lesson *l, size_t sample, float factor) {
    float *gradient = lesson_pull(l, sample);
    for (size_t c = 0; c < l->outputs; c++)
        gradient[c] *= factor;
}

double learn_by_trades(lesson *l) {
    double loss = 0;
    lesson_forward(l, l->raw);
    for (size_t i = 0; i < l->samples; i++)
        log_probabilities(lesson_logits(l, i), l->outputs, notes_of(l, i, false));
    attack(l, pull_apart);
    lesson_forward(l, l->moved);
    for (size_t i = 0; i < l->samples; i++) {
        pull_apart(l, i);
        scale_pull(l, i, penalty_weight(l, i));
    }
    lesson_backward(l);
    lesson_forward(l, l->raw);
    for (size_t i = 0; i < l->samples; i++) {
        loss += lesson_loss(l, i);
        loss += add_divergence(l, i);
    }
    lesson_backward(l);
    return loss;
}

static void relax(const lesson *l, float *raw) {
    for (size_t i = 0; i < l->samples; i++)
        region_relax(&l->regions[i], l->points + i * l->size, raw + i * l->size);
}

/* Gradient regularisation. A finite difference along the steepest direction gives the slope of the
 * logits, and the loss is taken where that slope would carry them over the budget. It starts at
 * random, since a network can learn to be flat just at the samples; and a penalty on the loss's own
 * slope would not do, since confident answers escape it. A sample's notes are its clean logits, and
 * then the gradient by the carried ones. */
double learn_smoothly(lesson *l) {
    const objective *o = &l->plan->objective;
    const float reach = l->plan->strength / NUDGE;
    const size_t bytes = l->outputs * sizeof(float);
    double loss = 0;
    open_regions(l);
    for (size_t i = 0; i < l->samples * l->size; i++)
        l->points[i] *= 1 - NUDGE;
    relax(l, l->raw);
    lesson_forward(l, l->raw);
    for (size_t i = 0; i < l->samples; i++) {
        memcpy(notes_of(l, i, false), lesson_logits(l, i), bytes);
        pull_to_error(l, i);
    }
    climb(l, l->raw, NUDGE);
    relax(l, l->moved);
    lesson_forward(l, l->moved);
    for (size_t i = 0; i < l->samples; i++) {
        const float *nudged = lesson_logits(l, i);
        float *carried = notes_of(l, i, false);
        for (size_t c = 0; c < l->outputs; c++)
            carried[c] += reach * (nudged[c] - carried[c]);
        loss += o->loss(o, l->rows[i], carried, notes_of(l, i, true));
        memcpy(lesson_pull(l, i), notes_of(l, i, true), bytes);
        scale_pull(l, i, reach);
    }
    lesson_backward(l);
    lesson_forward(l, l->raw);
    for (size_t i = 0; i < l->samples; i++) {
        memcpy(lesson_pull(l, i), notes_of(l, i, true), bytes);
        scale_pull(l, i, 1 - reach);
    }
    lesson_backward(l);
    return loss;
}
