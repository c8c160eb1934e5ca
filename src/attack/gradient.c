#include "attack/gradient.h"

#include <math.h>

#include "base/parallel.h"

/* A task refills its chunk as samples are decided. More of them keep it fuller for longer. */
#define CHUNKS_PER_TASK 16

/* A sample under attack. `point` moves freely, and is rounded each time it is tried. */
typedef struct {
    size_t index; /* in the list of rows */
    size_t run;
    int step;
    float *point, *least, *most;
} slot;

typedef struct attack_worker {
    slot *slots;
    float *candidate, *spare, *logits;
} attack_worker;

typedef struct {
    const gradient_attack *attack;
    const threat *threat;
    const size_t *rows;
    size_t count, per_task;
    bool *fooled;
    decision_rule rule;
    rng random;
} attack_job;

tempr_status attack_runs_from_options(tempr_context *ctx, gradient_attack *a) {
    const tempr_options *o = ctx->options;
    for (size_t i = 0; i < o->attacks.count; i++) {
        const bool is_pgd = strcasecmp(o->attacks.items[i], "pgd") == 0;
        if (!is_pgd && strcasecmp(o->attacks.items[i], "fgsm") != 0)
            return FAIL(ctx, TEMPR_BAD_OPTION, "--attacks: '%s' is not fgsm or pgd",
                        o->attacks.items[i]);
        for (int64_t run = 0; run < (is_pgd ? o->restarts : 1); run++)
            APPEND(&ctx->scratch, a->runs, a->run_count,
                   ((attack_run){is_pgd ? (int)o->steps : 1, run % 2 ? AIM_AT_NEAREST : AIM_AT_ALL,
                                 run > 0}));
    }
    return TEMPR_OK;
}

tempr_status attack_prepare(tempr_context *ctx, const feed *f, gradient_attack *a) {
    arena *memory = &ctx->scratch;
    TRY(engine_create(ctx, memory, &f->model->graph, ENGINE_INPUT_GRADIENT, &a->engine));
    NEW(memory, a->workers, a->engine->workers);
    for (attack_worker *w = a->workers; w < a->workers + a->engine->workers; w++) {
        float *points;
        NEW(memory, w->slots, a->engine->chunk);
        NEW(memory, w->candidate, f->size);
        NEW(memory, w->spare, 2 * f->size);
        NEW(memory, w->logits, tensor_size(graph_output(&f->model->graph)));
        NEW(memory, points, 3 * f->size * a->engine->chunk);
        for (int i = 0; i < a->engine->chunk; i++, points += 3 * f->size)
            w->slots[i] = (slot){.point = points, points + f->size, points + 2 * f->size};
    }
    return TEMPR_OK;
}

static void start_run(const attack_job *job, const attack_worker *w, slot *s) {
    const feed *f = job->threat->feed;
    const size_t row = job->rows[s->index];
    s->step = 0;
    feed_raw(f, row, s->point, w->spare);
    if (s->run == 0)
        threat_box(job->threat, s->point, s->least, s->most);
    rng random = rng_fork(rng_fork(job->random, row), s->run);
    for (size_t i = 0; job->attack->runs[s->run].random_start && i < f->size; i++) {
        const float inside = s->least[i] + rng_uniform(&random) * (s->most[i] - s->least[i]);
        s->point[i] = MIN(inside, s->most[i]);
    }
}

static const float *candidate_of(const attack_job *job, const attack_worker *w, const slot *s) {
    if (!job->threat->whole)
        return s->point;
    const feed *f = job->threat->feed;
    f->kernels->round_to_whole(s->point, w->candidate, f->size);
    return w->candidate;
}

/* The gradient of a loss that rises as the true class falls behind. */
static void aim(attack_aim kind, const float *logits, size_t count, size_t truth, float *gradient) {
    if (count == 1) {
        *gradient = truth ? -1 : 1;
        return;
    }
    size_t rival = truth == 0;
    for (size_t i = 0; i < count; i++)
        rival = i != truth && logits[i] > logits[rival] ? i : rival;
    gradient[truth] = 0;
    for (size_t i = 0; i < count; i++)
        if (i != truth) {
            gradient[i] = i == rival ? 1 : kind == AIM_AT_ALL ? expf(logits[i] - logits[rival]) : 0;
            gradient[truth] -= gradient[i];
        }
}

/* Steps shrink from the whole radius towards nothing, so there is no step size to choose. */
static void climb(const attack_job *job, slot *s, const float *gradient) {
    const float left = 1 - (float)s->step++ / (float)job->attack->runs[s->run].steps;
    const feed *f = job->threat->feed;
    f->kernels->signed_step(s->point, gradient, left * left,
                            (box){s->least, s->most, job->threat->radius}, f->size);
}

static bool at_end_of_run(const attack_job *job, const slot *s) {
    return s->step == job->attack->runs[s->run].steps;
}

/* Records the samples that are fooled, and takes the gradient if any other has a step to go. */
static void try_candidates(const attack_job *job, const workspace *space, const attack_worker *w,
                           int active) {
    const gradient_attack *a = job->attack;
    const feed *f = job->threat->feed;
    const size_t input_bytes = tensor_bytes(graph_input(a->engine->graph)),
                 outputs = job->rule.outputs;
    bool any_climbs = false;
    for (int i = 0; i < active; i++)
        feed_encode(f, candidate_of(job, w, &w->slots[i]),
                    (char *)workspace_input(space) + i * input_bytes, w->spare);
    workspace_forward(space, active, (rng){0});
    for (int i = 0; i < active; i++) {
        const slot *s = &w->slots[i];
        const size_t row = job->rows[s->index];
        const int32_t answer = decide(&job->rule, workspace_output(space), (size_t)i);
        job->fooled[s->index] = answer != a->truth[row] && !a->never_stops;
        if (job->fooled[s->index]) {
            feed_store(f, candidate_of(job, w, s),
                       (char *)a->examples + row * sample_bytes(f->data), w->spare);
            a->answers[row] = answer;
        }
        any_climbs |= !job->fooled[s->index] && !at_end_of_run(job, s);
        workspace_real_logits(space, i, w->logits);
        aim(a->runs[s->run].aim, w->logits, outputs, (size_t)a->truth[row],
            workspace_gradient(space, a->engine->logits) + i * outputs);
    }
    if (any_climbs)
        workspace_backward(space, active, (rng){0}, NULL);
}

/* Returns whether the sample needs trying again. */
static bool advance(const attack_job *job, const attack_worker *w, slot *s, const float *gradient) {
    if (job->fooled[s->index])
        return false;
    if (!at_end_of_run(job, s))
        climb(job, s, gradient);
    else if (++s->run < job->attack->run_count)
        start_run(job, w, s);
    return s->run < job->attack->run_count;
}

static void attack_task(void *argument, size_t task, int worker) {
    const attack_job *job = argument;
    const engine *e = job->attack->engine;
    const attack_worker *w = &job->attack->workers[worker];
    const workspace *space = &e->workspaces[worker];
    const float *gradients = workspace_gradient(space, e->graph->inputs.items[0]);
    const size_t end = MIN((task + 1) * job->per_task, job->count);
    size_t next = task * job->per_task;
    for (int active = 0; active > 0 || next < end;) {
        for (; active < e->chunk && next < end; active++) {
            w->slots[active].index = next++;
            w->slots[active].run = 0;
            start_run(job, w, &w->slots[active]);
        }
        try_candidates(job, space, w, active);
        int kept = 0;
        for (int i = 0; i < active; i++)
            if (advance(job, w, &w->slots[i], gradients + i * job->threat->feed->size)) {
                const slot held = w->slots[kept];
                w->slots[kept++] = w->slots[i];
                w->slots[i] = held;
            }
        active = kept;
    }
}

tempr_status attack_rows(tempr_context *ctx, const gradient_attack *a, const threat *t,
                         const char *stage_name, const size_t *rows, size_t count, bool *fooled) {
    const engine *e = a->engine;
    const size_t each = DIVIDE_UP(count, (size_t)e->workers), size = (size_t)e->chunk;
    const size_t chunks = CLAMP(each / size / 8, 1, CHUNKS_PER_TASK);
    attack_job job = {a,
                      t,
                      rows,
                      count,
                      CLAMP(each, 1, chunks * size),
                      fooled,
                      decision_rule_of(e->graph),
                      rng_for(ctx->options->seed, RANDOM_ATTACK)};
    return parallel_stage(ctx, stage_name, e->workers, DIVIDE_UP(count, job.per_task), attack_task,
                          &job);
}
