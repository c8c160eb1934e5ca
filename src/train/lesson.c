#include "train/lesson.h"

#include "attack/canvas.h"

#define MOST_PREFETCHED 1024

static tempr_status prepare_attack(tempr_context *ctx, size_t samples, lesson *l) {
    NEW(&ctx->scratch, l->regions, samples);
    NEW(&ctx->scratch, l->points, samples * l->size);
    NEW(&ctx->scratch, l->moved, samples * l->size);
    NEW(&ctx->scratch, l->notes, samples * 2 * MAX(l->outputs, 2));
    for (size_t i = 0; i < samples; i++) {
        float *memory;
        NEW(&ctx->scratch, memory, REGION_ARRAYS * ROUND_UP(l->size, MAX_LANES));
        region_init(&l->regions[i], l->plan->threat, memory);
    }
    return TEMPR_OK;
}

tempr_status lesson_prepare(tempr_context *ctx, const teaching *plan, const workspace *space,
                            lesson *l) {
    const size_t samples = (size_t)space->engine->chunk;
    *l = (lesson){plan, space, plan->feed->size, plan->objective.outputs};
    NEW(&ctx->scratch, l->raw, samples * l->size);
    NEW(&ctx->scratch, l->logits, 2 * l->outputs);
    NEW(&ctx->scratch, l->spare, 2 * l->size + CANVAS_EXTRA_FLOATS);
    return plan->threat ? prepare_attack(ctx, samples, l) : TEMPR_OK;
}

void lesson_load(const lesson *l) {
    const teaching *plan = l->plan;
    const tempr_data *data = plan->feed->data;
    /* Shuffled rows come from main memory, and all can be on their way at once. */
    for (size_t i = 0; i < l->samples; i++) {
        for (size_t at = 0; at < MIN(sample_bytes(data), MOST_PREFETCHED); at += CACHE_LINE)
            __builtin_prefetch((const char *)sample_at(data, l->rows[i]) + at);
        if (data->labels.values)
            __builtin_prefetch(data->labels.values + l->rows[i]);
    }
    for (size_t i = 0; i < l->samples; i++) {
        feed_raw(plan->feed, l->rows[i], l->raw + i * l->size, l->spare);
        if (plan->augmenter)
            augment(plan->augmenter, rng_fork(rng_fork(l->random, RANDOM_NOISE << 24), i),
                    l->raw + i * l->size, l->spare);
    }
}

void lesson_forward(const lesson *l, const float *raw) {
    const size_t bytes = tensor_bytes(graph_input(l->space->engine->graph));
    for (size_t i = 0; i < l->samples; i++)
        feed_encode(l->plan->feed, raw + i * l->size, (char *)workspace_input(l->space) + i * bytes,
                    l->spare);
    workspace_forward(l->space, (int)l->samples, l->random);
}

const float *lesson_logits(const lesson *l, size_t sample) {
    workspace_real_logits(l->space, (int)sample, l->logits);
    return l->logits;
}

float *lesson_pull(const lesson *l, size_t sample) {
    return workspace_gradient(l->space, l->space->engine->logits) + sample * l->outputs;
}

float lesson_loss(const lesson *l, size_t sample) {
    const objective *o = &l->plan->objective;
    return o->loss(o, l->rows[sample], lesson_logits(l, sample), lesson_pull(l, sample));
}

void lesson_backward(const lesson *l) {
    workspace_backward(l->space, (int)l->samples, l->random, l->gradients);
}

double lesson_learn_from(const lesson *l, const float *raw) {
    double loss = 0;
    lesson_forward(l, raw);
    for (size_t i = 0; i < l->samples; i++)
        loss += lesson_loss(l, i);
    lesson_backward(l);
    return loss;
}
