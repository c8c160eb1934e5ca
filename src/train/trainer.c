#include "train/trainer.h"

#include <math.h>

#include "base/parallel.h"
#include "graph/scale.h"

#define MOST_SHARDS 64
/* Clearing and summing a shard must be small beside computing it: multiplications per float. */
#define WORK_PER_GRADIENT 400
#define ADAM_BETA2 0.999f
#define ADAM_EPSILON 1e-8f
#define STATISTIC_RATE 0.1f

struct trainer {
    const feed *feed;
    trainer_settings settings;
    engine *engine;
    float **spares;
    size_t most_shards;
    float *gradients[MOST_SHARDS];
    double losses[MOST_SHARDS];
    float *velocity, *energy; /* laid out as the gradients */
    const stage **trained;    /* largest first, so that threads finish together */
    size_t trained_count;
    rng random;

    /* The step in progress. */
    const size_t *rows;
    size_t count, chunks, shards, step;
    float learning_rate;
};

float cross_entropy(const void *targets, size_t row, const float *logits, size_t count,
                    float *gradient) {
    const int32_t truth = ((const int32_t *)targets)[row];
    float most = count == 1 ? 0 : logits[0];
    for (size_t i = 0; i < count; i++)
        most = MAX(most, logits[i]);
    float sum = count == 1 ? expf(-most) : 0; /* a lone logit is measured against zero */
    for (size_t i = 0; i < count; i++)
        sum += gradient[i] = expf(logits[i] - most);
    for (size_t i = 0; i < count; i++)
        gradient[i] = gradient[i] / sum - (float)(count == 1 ? truth : (size_t)truth == i);
    return logf(sum) + most - (count == 1 ? (float)truth * logits[0] : logits[truth]);
}

static size_t gradient_size(const stage *s) {
    return s->gradient_end - s->gradient_start;
}

static tempr_status list_trained(tempr_context *ctx, trainer *t) {
    const engine *e = t->engine;
    for (const stage *s = e->stages; s < e->stages + e->graph->node_count; s++) {
        if (!s->layer.trains || !s->runs_backward)
            continue;
        APPEND(&ctx->scratch, t->trained, t->trained_count, s);
        for (size_t i = t->trained_count - 1;
             i > 0 && gradient_size(t->trained[i - 1]) < gradient_size(s); i--) {
            t->trained[i] = t->trained[i - 1];
            t->trained[i - 1] = s;
        }
    }
    return t->trained_count ? TEMPR_OK
                            : FAIL(ctx, TEMPR_UNSUPPORTED, "the model has no weights to train");
}

tempr_status trainer_create(tempr_context *ctx, const feed *f, trainer_settings settings,
                            trainer **made) {
    const graph *g = &f->model->graph;
    trainer *t;
    if (graph_is_quantized(g))
        return FAIL(ctx, TEMPR_UNSUPPORTED,
                    "only a float model can be trained, and this one is int8");
    NEW(&ctx->scratch, t, 1);
    *made = t;
    *t = (trainer){f, settings, .random = rng_for(ctx->options->seed, RANDOM_DROPOUT)};
    TRY(engine_create(ctx, &ctx->scratch, g, ENGINE_TRAIN, &t->engine));
    TRY(list_trained(ctx, t));
    TRY(feed_spares(ctx, f, t->engine, &t->spares));
    const size_t floats = t->engine->gradient_floats;
    const size_t affordable =
        settings.batch * graph_total_cost(g).macs / floats / WORK_PER_GRADIENT;
    for (t->most_shards = 2; 2 * t->most_shards <= MIN(affordable, MOST_SHARDS);)
        t->most_shards *= 2;
    for (size_t shard = 0; shard < t->most_shards; shard++)
        NEW(&ctx->scratch, t->gradients[shard], floats);
    NEW(&ctx->scratch, t->velocity, floats);
    NEW(&ctx->scratch, t->energy, settings.adam ? floats : 0);
    return TEMPR_OK;
}

static double train_chunk(const trainer *t, size_t index, int worker, float *gradients) {
    const engine *e = t->engine;
    const workspace *space = &e->workspaces[worker];
    const size_t first = index * t->count / t->chunks,
                 samples = (index + 1) * t->count / t->chunks - first;
    const size_t outputs = tensor_size(&e->graph->tensors[e->logits]);
    const rng random = rng_fork(rng_fork(t->random, t->step), index);
    double loss = 0;
    for (size_t i = 0; i < samples; i++)
        feed_row(t->feed, t->rows[first + i], (float *)workspace_input(space) + i * t->feed->size,
                 t->spares[worker]);
    workspace_forward(space, (int)samples, random);
    const float *logits = workspace_value(space, e->logits);
    for (size_t i = 0; i < samples; i++)
        loss += t->settings.loss(t->settings.targets, t->rows[first + i], logits + i * outputs,
                                 outputs, workspace_gradient(space, e->logits) + i * outputs);
    workspace_backward(space, (int)samples, random, gradients);
    return loss;
}

static void train_shard(void *job, size_t shard, int worker) {
    trainer *t = job;
    double loss = 0;
    memset(t->gradients[shard], 0, t->engine->gradient_floats * sizeof(float));
    for (size_t index = shard * t->chunks / t->shards; index < (shard + 1) * t->chunks / t->shards;
         index++)
        loss += train_chunk(t, index, worker, t->gradients[shard]);
    t->losses[shard] = loss;
}

/* One tensor's values, and where its gradient and optimiser state start. */
typedef struct {
    float *values;
    size_t start, count;
    float decay;
} parameter;

static void step_sgd(const trainer *t, parameter p) {
    const float *restrict gradient = t->gradients[0] + p.start;
    float *restrict velocity = t->velocity + p.start, *restrict values = p.values;
    const float share = 1 / (float)t->count, momentum = t->settings.momentum,
                rate = t->learning_rate;
    for (size_t i = 0; i < p.count; i++) {
        velocity[i] = momentum * velocity[i] + (share * gradient[i] + p.decay * values[i]);
        values[i] -= rate * velocity[i];
    }
}

static void step_adamw(const trainer *t, parameter p) {
    const float *restrict gradient = t->gradients[0] + p.start;
    float *restrict velocity = t->velocity + p.start, *restrict energy = t->energy + p.start;
    float *restrict values = p.values;
    const float share = 1 / (float)t->count, beta1 = t->settings.momentum;
    const float rate = t->learning_rate / (1 - powf(beta1, (float)t->step));
    const float unbias = 1 / (1 - powf(ADAM_BETA2, (float)t->step)),
                kept = 1 - t->learning_rate * p.decay;
    for (size_t i = 0; i < p.count; i++) {
        const float mean = share * gradient[i];
        velocity[i] = beta1 * velocity[i] + (1 - beta1) * mean;
        energy[i] = ADAM_BETA2 * energy[i] + (1 - ADAM_BETA2) * mean * mean;
        values[i] =
            kept * values[i] - rate * velocity[i] / (sqrtf(unbias * energy[i]) + ADAM_EPSILON);
    }
}

/* A plain mean at first, so that the starting values leave no trace. */
static void step_statistic(const trainer *t, parameter p) {
    const float rate = MAX(STATISTIC_RATE, 1 / (float)t->step);
    for (size_t i = 0; i < p.count; i++)
        p.values[i] += rate * (t->gradients[0][p.start + i] / (float)t->count - p.values[i]);
}

static void update_stage(void *job, size_t task, int worker) {
    const trainer *t = job;
    const stage *s = t->trained[task];
    const node *n = s->layer.node;
    float *total = t->gradients[0] + s->gradient_start;
    (void)worker;
    for (size_t shard = 1; shard < t->shards; shard++)
        t->engine->kernels->add(total, t->gradients[shard] + s->gradient_start, NO_BOUNDS, total,
                                gradient_size(s));
    if (n->op->finish_gradient)
        n->op->finish_gradient(&s->layer, t->gradients[0] + s->extra_start, total);
    size_t start = s->gradient_start;
    for (int i = 1; i < n->input_count; i++) {
        const tensor *own = layer_input(&s->layer, i);
        const parameter p = {own->data, start, tensor_size(own),
                             n->op->roles[i] == ROLE_WEIGHT ? t->settings.weight_decay : 0};
        (n->op->roles[i] == ROLE_STATISTIC ? step_statistic
         : t->settings.adam                ? step_adamw
                                           : step_sgd)(t, p);
        start += p.count;
    }
    if (n->op->repack)
        n->op->repack(&s->layer);
}

double trainer_step(tempr_context *ctx, trainer *t, const size_t *rows, size_t count,
                    float learning_rate) {
    double loss = 0;
    t->rows = rows;
    t->count = count;
    t->chunks = DIVIDE_UP(count, (size_t)t->engine->chunk);
    t->shards = MIN(t->chunks, t->most_shards);
    t->learning_rate = learning_rate;
    t->step++;
    parallel_for(ctx, t->engine->workers, t->shards, train_shard, t);
    parallel_for(ctx, t->engine->workers, t->trained_count, update_stage, t);
    for (size_t shard = 0; shard < t->shards; shard++)
        loss += t->losses[shard];
    return loss;
}
