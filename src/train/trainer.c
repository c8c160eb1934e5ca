#include "train/trainer.h"

#include "base/parallel.h"

/* Clearing and summing a shard must be small beside computing it: multiplications per float. */
#define WORK_PER_GRADIENT 400

typedef struct {
    const trainer *trainer;
    const size_t *rows;
    size_t count, chunks, shards;
    double losses[MOST_SHARDS];
} step;

tempr_status trainer_prepare(tempr_context *ctx, trainer *t) {
    teaching *plan = &t->plan;
    const graph *g = &plan->feed->model->graph;
    t->random = rng_for(ctx->options->seed, RANDOM_DROPOUT);
    plan->method = plan->method ? plan->method : method_named(NULL);
    TRY(engine_create(ctx, &ctx->scratch, g, plan->threat ? ENGINE_TRAIN_AND_ATTACK : ENGINE_TRAIN,
                      &t->engine));
    TRY(optimizer_create(ctx, t->engine, t->settings, &t->optimizer));
    if (plan->threat)
        TRY(threat_slopes(ctx, plan->threat, &plan->slopes));
    NEW(&ctx->scratch, t->lessons, t->engine->workers);
    for (int worker = 0; worker < t->engine->workers; worker++)
        TRY(lesson_prepare(ctx, plan, &t->engine->workspaces[worker], &t->lessons[worker]));
    const size_t floats = t->engine->gradient_floats;
    const size_t affordable = t->batch * graph_total_cost(g).macs *
                              (1 + (size_t)plan->attack_steps) / floats / WORK_PER_GRADIENT;
    for (t->most_shards = 2; 2 * t->most_shards <= MIN(affordable, MOST_SHARDS);)
        t->most_shards *= 2;
    for (size_t shard = 0; shard < t->most_shards; shard++)
        NEW(&ctx->scratch, t->gradients[shard], floats);
    return TEMPR_OK;
}

static void train_shard(void *job, size_t shard, int worker) {
    step *s = job;
    const trainer *t = s->trainer;
    lesson l = t->lessons[worker];
    double loss = 0;
    l.gradients = memset(t->gradients[shard], 0, t->engine->gradient_floats * sizeof(float));
    for (size_t index = shard * s->chunks / s->shards; index < (shard + 1) * s->chunks / s->shards;
         index++) {
        const size_t first = index * s->count / s->chunks;
        l.rows = s->rows + first;
        l.samples = (index + 1) * s->count / s->chunks - first;
        l.random = rng_fork(rng_fork(t->random, t->optimizer.steps + 1), index);
        lesson_load(&l);
        loss += t->plan.method->learn(&l);
    }
    s->losses[shard] = loss;
}

double trainer_step(tempr_context *ctx, trainer *t, const size_t *rows, size_t count,
                    float learning_rate) {
    step s = {t, rows, count,
              MAX(DIVIDE_UP(count, (size_t)t->engine->chunk), MIN(t->micro_batches, count))};
    double loss = 0;
    s.shards = MIN(s.chunks, t->most_shards);
    parallel_for(ctx, t->engine->workers, s.shards, train_shard, &s);
    optimizer_step(
        ctx, &t->optimizer,
        &(gradient_batch){t->gradients, s.shards, count, t->plan.method->passes, learning_rate});
    for (size_t shard = 0; shard < s.shards; shard++)
        loss += s.losses[shard];
    return loss;
}
