/* Each worker keeps a chunk of samples under attack, and takes a new one whenever one is decided.
 * So its batches stay full although samples need very different amounts of work. */
#include <math.h>
#include <stdatomic.h>

#include "attack/pursuit.h"
#include "base/parallel.h"

/* The search for the smallest example ends when it is known to this share of its size. */
#define SIZE_PRECISION 0.07f
#define MOST_TRIALS 16
#define BRIEF_STEPS 20
#define OWN_VECTORS 6
#define SECONDS_BETWEEN_POLLS 0.1

static tempr_status prepare_pursuit(arena *memory, const campaign *c, attack_worker *w,
                                    pursuit *p) {
    const size_t stride = ROUND_UP(c->threat->feed->size, MAX_LANES);
    float *next, **own[OWN_VECTORS] = {&p->point,   &p->gradient, &p->raw,
                                       &p->closest, &p->smallest, &p->example};
    *p = (pursuit){c, w};
    NEW(memory, p->rivals, goal_rivals_tried(&c->goal, false));
    NEW(memory, next, (2 * REGION_ARRAYS + OWN_VECTORS + METHOD_VECTORS) * stride);
    for (size_t i = 0; i < OWN_VECTORS + METHOD_VECTORS; i++, next += stride)
        *(i < OWN_VECTORS ? own[i] : &p->vectors[i - OWN_VECTORS]) = next;
    region_init(&p->region, c->threat, next);
    region_init(&p->wide, c->threat, next + REGION_ARRAYS * stride);
    return TEMPR_OK;
}

static tempr_status prepare_worker(arena *memory, const campaign *c, attack_worker *w) {
    const feed *f = c->threat->feed;
    const size_t outputs = c->goal.rule.outputs;
    NEW(memory, w->pursuits, c->engine->chunk);
    NEW(memory, w->active, c->engine->chunk); // NOLINT(bugprone-sizeof-expression)
    NEW(memory, w->spare, 3 * f->size + 4 * outputs);
    NEW(memory, w->stored, 2 * sample_bytes(f->data));
    w->noisy = w->spare + 2 * f->size;
    w->logits = w->noisy + f->size;
    w->slopes = w->logits + outputs;
    w->margins = w->slopes + outputs;
    for (int i = 0; i < c->engine->chunk; i++)
        TRY(prepare_pursuit(memory, c, w, w->active[i] = &w->pursuits[i]));
    return TEMPR_OK;
}

tempr_status campaign_prepare(tempr_context *ctx, campaign *c) {
    const feed *f = c->threat->feed;
    const graph *g = &f->model->graph;
    arena *memory = &ctx->scratch;
    incremental **incrementals;
    c->seed = ctx->options->seed;
    c->visibility = (float)ctx->options->visibility;
    c->view = view_of_feed(f);
    TRY(levels_find(ctx, c->threat, &c->levels));
    TRY(engine_create(ctx, memory, g, ENGINE_INPUT_GRADIENT, &c->engine));
    TRY(levels_pass_gradient(memory, &c->levels, c->engine));
    TRY(incremental_create(ctx, memory, g, &incrementals));
    NEW(memory, c->outcomes, f->data->count);
    ALLOCATE(c->examples,
             arena_copy(memory, f->data->samples, f->data->count * sample_bytes(f->data)));
    TRY(threat_slopes(ctx, c->threat, &c->slope));
    NEW(memory, c->workers, c->engine->workers);
    for (int i = 0; i < c->engine->workers; i++) {
        c->workers[i] = (attack_worker){&c->engine->workspaces[i], incrementals[i]};
        TRY(prepare_worker(memory, c, &c->workers[i]));
    }
    c->randomized = c->input_noise > 0 || graph_is_random(c->engine->graph);
    return TEMPR_OK;
}

/* Values that the attack left alone keep every bit, although the model takes them as floats. */
static void store_example(const pursuit *p) {
    const feed *f = p->campaign->threat->feed;
    const size_t bytes = sample_bytes(f->data), each = type_size(f->data->type);
    char *to = (char *)p->campaign->examples + p->row * bytes, *plain = p->worker->stored;
    feed_store(f, p->example, to, p->worker->spare);
    if (each < sizeof(float) || f->data->type == TEMPR_FLOAT32)
        return;
    feed_store(f, p->region.origin, plain, p->worker->spare);
    for (size_t at = 0; at < bytes; at += each)
        if (memcmp(to + at, plain + at, each) == 0)
            memcpy(to + at, (const char *)sample_at(f->data, p->row) + at, each);
}

static void open_budget(pursuit *p, float share) {
    region_open(&p->region, share);
    p->succeeded = false;
    p->stage_index = -1;
    p->closest_margin = -INFINITY;
    memset(p->closest, 0, p->region.size * sizeof(float));
    for (rival *r = p->rivals; r < p->rivals + p->rival_count; r++)
        *r = (rival){r->index, r->clean, r->clean};
}

/* Where every value moves in the same whole steps, shares between two steps are all alike. */
static float snapped(const threat *t, float share) {
    float largest;
    if (t->l2 || !t->all_whole)
        return share;
    t->feed->kernels->largest_size(t->radius, t->feed->size, &largest);
    return floorf(share * largest * (1 + BUDGET_TOLERANCE)) / largest;
}

/* Halves of the budget until one is withstood, which gives the curve; then bisection. */
static bool try_smaller_budget(pursuit *p) {
    const campaign *c = p->campaign;
    const float size = p->outcome->size;
    float share = c->share;
    if (!p->succeeded)
        p->withstood = p->region.share;
    if (!p->outcome->fooled)
        p->outcome->shortfall = p->clean_margin < 0 ? p->closest_margin / p->clean_margin : 0;
    if (c->mode != SEEK_SMALLEST || !p->outcome->fooled || ++p->trials > MOST_TRIALS ||
        size - p->withstood < SIZE_PRECISION * size)
        return false;
    while (share > 0 && share >= size * (1 - 4 * BUDGET_TOLERANCE))
        share /= 2;
    share = snapped(c->threat, p->withstood ? (p->withstood + size) / 2 : share);
    if (share <= p->withstood)
        return false;
    open_budget(p, share);
    return true;
}

/* A smaller budget gets brief runs of the cheap attacks, and the attack that fooled the sample. */
static bool choose_stage(pursuit *p) {
    const attack_stage *s = &p->campaign->plan.stages[p->stage_index];
    p->stage = *s;
    if (p->trials == 0)
        return true;
    if (s->method->shortens)
        p->stage = (attack_stage){s->method, MIN(s->steps, BRIEF_STEPS), 1, s->queries, true};
    return p->stage_index == p->outcome->stage ||
           (s->method->cheap && (!p->withstood || p->stage_index == 0));
}

static bool start_stage(pursuit *p) {
    const campaign *c = p->campaign;
    const rng of_row = rng_fork(rng_fork(rng_for(c->seed, RANDOM_ATTACK), c->round), p->row);
    p->random = rng_fork(rng_fork(of_row, (uint64_t)p->trials), (uint64_t)p->stage_index);
    p->roams = p->last_step = false;
    p->aim = (aim){AIM_AT_ALL};
    memset(p->state, 0, sizeof p->state);
    const bool waits = p->stage.method->start(p);
    p->at_origin = false;
    return waits && !p->succeeded;
}

static bool after_origin(pursuit *p) {
    bool slopes = false;
    for (size_t i = 0; i < p->region.size; i++)
        slopes |= fabsf(p->gradient[i]) > 0;
    p->outcome->flat = !slopes;
    return p->outcome->right || p->campaign->mode == SEEK_STRONGEST;
}

/* After an evaluation. Returns whether the sample wants another. */
static bool proceed(pursuit *p) {
    const campaign *c = p->campaign;
    if (p->at_origin && !after_origin(p))
        return false;
    if (!p->at_origin && !p->succeeded && p->stage.method->advance(p) && !p->succeeded)
        return true;
    do
        while (!p->succeeded && (size_t)++p->stage_index < c->plan.count)
            if (choose_stage(p) && start_stage(p))
                return true;
    while (try_smaller_budget(p));
    if (c->mode == SEEK_STRONGEST)
        region_realize(&p->region, p->closest, p->example, p->worker->spare);
    if (c->examples && (c->mode == SEEK_STRONGEST || p->outcome->fooled))
        store_example(p);
    return false;
}

static void step_all(attack_worker *w) {
    int kept = 0;
    evaluate_points(w->active, w->active_count);
    for (int i = 0; i < w->active_count; i++) {
        pursuit *p = w->active[i];
        if (proceed(p)) {
            w->active[i] = w->active[kept];
            w->active[kept++] = p;
        }
    }
    w->active_count = kept;
}

typedef struct {
    tempr_context *ctx;
    const char *progress_name;
    const campaign *campaign;
    const size_t *rows;
    size_t count;
    int width; /* samples that a worker holds at once */
    atomic_bool cancelled;
    double next_poll;
} intake;

/* Samples can take seconds, so the calling thread also asks in between whether to stop. */
static void step_until(intake *list, attack_worker *w, int most_active, int worker, size_t done) {
    while (w->active_count > most_active && !atomic_load(&list->cancelled)) {
        step_all(w);
        if (worker > 0 || !list->progress_name || seconds_now() < list->next_poll)
            continue;
        list->next_poll = seconds_now() + SECONDS_BETWEEN_POLLS;
        if (report_progress(list->ctx, list->progress_name, done, list->count) != TEMPR_OK)
            atomic_store(&list->cancelled, true);
    }
}

static void admit(void *job, size_t task, int worker) {
    intake *list = job;
    const campaign *c = list->campaign;
    if (atomic_load(&list->cancelled))
        return;
    attack_worker *w = &c->workers[worker];
    pursuit *p = w->active[w->active_count++];
    p->campaign = c;
    p->row = list->rows ? list->rows[task] : task;
    p->outcome = &c->outcomes[p->row];
    *p->outcome = (attack_outcome){0};
    p->draws = rng_fork(rng_fork(rng_for(c->seed, RANDOM_DROPOUT), c->round), p->row);
    p->trials = 0, p->withstood = 0;
    feed_raw(c->threat->feed, p->row, p->region.origin, w->spare);
    open_budget(p, c->share);
    memset(p->point, 0, p->region.size * sizeof(float));
    p->aim = (aim){AIM_AT_ALL};
    p->at_origin = true;
    p->roams = false;
    p->last_step = c->plan.count == 0;
    step_until(list, w, list->width - 1, worker, task);
}

static void drain(void *job, size_t task, int worker) {
    intake *list = job;
    step_until(list, &list->campaign->workers[task], 0, worker, list->count - 1);
}

tempr_status campaign_run(tempr_context *ctx, const campaign *c, const char *progress_name,
                          const size_t *rows, size_t count) {
    const int workers = c->engine->workers;
    /* With few rows, one worker must not take them all. */
    const size_t width = CLAMP(DIVIDE_UP(count, (size_t)workers), 1, (size_t)c->engine->chunk);
    intake list = {ctx,   progress_name, c,     rows,
                   count, (int)width,    false, seconds_now() + SECONDS_BETWEEN_POLLS};
    for (int i = 0; i < workers; i++)
        c->workers[i].active_count = 0;
    TRY(parallel_stage(ctx, progress_name, workers, count, admit, &list));
    parallel_for(ctx, workers, (size_t)workers, drain, &list);
    return atomic_load(&list.cancelled) ? TEMPR_CANCELLED : TEMPR_OK;
}
