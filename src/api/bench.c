/* The bench command. It times the code that the other commands run, on random samples. */
#include "api/commands.h"
#include "attack/campaign.h"
#include "base/parallel.h"
#include "graph/passes.h"
#include "train/notation.h"
#include "train/trainer.h"

#define TRAIN_BATCH 128
#define OTHER_BATCH 256
#define ATTACK_STEPS 20
#define ATTACK_RADIUS 0.03f
/* So small that the weights, and with them the time a step takes, stay as they are. */
#define LEARNING_RATE 1e-5f

typedef struct {
    tempr_data data;
    feed feed;
    size_t *rows;
    int32_t *truth;
    engine *engine;
    void *outputs;
    campaign campaign;
    threat threat;
    trainer trainer;
} workload;

static tempr_status make_samples(tempr_context *ctx, const tempr_model *model, size_t count,
                                 workload *w) {
    const tensor *input = graph_input(&model->graph);
    rng random = rng_for(ctx->options->seed, RANDOM_SYNTHETIC);
    w->data = (tempr_data){.count = count, .shape = input->shape, .type = input->format.type};
    if (count * tensor_bytes(input) > MOST_DATA_BYTES)
        return FAIL(ctx, TEMPR_BAD_OPTION, "--batch: %zu samples are over the limit for data",
                    count);
    ALLOCATE(w->data.samples, arena_alloc(&ctx->scratch, count, tensor_bytes(input)));
    NEW(&ctx->scratch, w->rows, count);
    NEW(&ctx->scratch, w->truth, count);
    for (size_t i = 0; i < count * tensor_size(input); i++)
        element_set(w->data.samples, w->data.type, i,
                    is_int8(input) ? (double)rng_below(&random, 256) + INT8_MIN
                                   : rng_uniform(&random));
    for (size_t row = 0; row < count; row++) {
        w->rows[row] = row;
        w->truth[row] =
            (int32_t)rng_below(&random, MAX(tensor_size(graph_output(&model->graph)), 2));
    }
    TRY(feed_open_scaled(ctx, model, &w->data, (input_scaling){0}, &w->feed));
    w->feed.quantized = is_int8(input);
    return TEMPR_OK;
}

static tempr_status prepare_infer(tempr_context *ctx, workload *w) {
    const graph *g = &w->feed.model->graph;
    ALLOCATE(w->outputs, arena_alloc(&ctx->scratch, w->data.count, tensor_bytes(graph_output(g))));
    return engine_create(ctx, &ctx->scratch, g, ENGINE_INFER, &w->engine);
}

static tempr_status run_infer(tempr_context *ctx, workload *w) {
    return engine_infer(ctx, w->engine, NULL, w->data.samples, w->outputs, w->data.count);
}

static tempr_status prepare_attack(tempr_context *ctx, workload *w) {
    const bool int8 = w->feed.quantized;
    campaign *c = &w->campaign;
    *c = (campaign){&w->threat, goal_for(GOAL_CLASS, w->feed.model), .mode = SEEK_STRONGEST,
                    .share = 1};
    c->goal.truth = w->truth;
    TRY(plan_add(ctx, &c->plan, "pgd", (attack_stage){.steps = ATTACK_STEPS, .restarts = 1}));
    TRY(threat_in_range(ctx, &w->feed, int8 ? (bounds){INT8_MIN, INT8_MAX} : (bounds){0, 1},
                        ATTACK_RADIUS, &w->threat));
    return campaign_prepare(ctx, c);
}

static tempr_status run_attack(tempr_context *ctx, workload *w) {
    return campaign_run(ctx, &w->campaign, NULL, NULL, w->data.count);
}

static tempr_status prepare_train(tempr_context *ctx, workload *w) {
    w->data.labels.values = w->truth;
    w->trainer = (trainer){
        {&w->feed, class_objective(&w->data, tensor_size(graph_output(&w->feed.model->graph)))},
        {.momentum = 0.9f},
        w->data.count};
    if (graph_is_quantized(&w->feed.model->graph))
        return FAIL(ctx, TEMPR_UNSUPPORTED,
                    "--mode train times a float model, and this one is int8");
    return trainer_prepare(ctx, &w->trainer);
}

static tempr_status run_train(tempr_context *ctx, workload *w) {
    trainer_step(ctx, &w->trainer, w->rows, w->data.count, LEARNING_RATE);
    return TEMPR_OK;
}

typedef struct {
    const char *name, *counted;
    size_t batch, passes;
    tempr_status (*prepare)(tempr_context *ctx, workload *w);
    tempr_status (*run)(tempr_context *ctx, workload *w);
} mode;

static const mode modes[] = {
    {"infer", "inferences", OTHER_BATCH, 1, prepare_infer, run_infer},
    {"attack", "PGD steps", OTHER_BATCH, ATTACK_STEPS, prepare_attack, run_attack},
    {"train", "training samples", TRAIN_BATCH, 1, prepare_train, run_train},
};

static tempr_status time_mode(tempr_context *ctx, const tempr_model *model, const mode *m,
                              tempr_result *r) {
    const size_t batch = ctx->options->batch ? (size_t)ctx->options->batch : m->batch;
    const double wanted = ctx->options->seconds;
    workload w = {0};
    size_t calls = 0;
    double elapsed = 0;
    TRY(make_samples(ctx, model, batch, &w));
    TRY(m->prepare(ctx, &w));
    TRY(m->run(ctx, &w)); /* starts the threads, and touches all memory */
    const double start = seconds_now();
    while (elapsed < wanted) {
        TRY(report_progress(ctx, "timing", (size_t)(1000 * elapsed), (size_t)(1000 * wanted)));
        /* In bursts, so that reading the clock does not count against a tiny model. */
        for (size_t burst = 1 + calls / 16; burst > 0; burst--, calls++)
            TRY(m->run(ctx, &w));
        elapsed = seconds_now() - start;
    }
    const double rate = (double)(calls * batch * m->passes) / elapsed;
    const int threads = parallel_workers(ctx);
    result_merge(r, r->root,
                 json_pack("{ss sf sf sI si ss sI}", "mode", m->name, "samples_per_second", rate,
                           "seconds", elapsed, "batch", (json_int_t)batch, "threads", threads,
                           "isa", w.feed.kernels->name, "macs",
                           (json_int_t)graph_total_cost(&model->graph).macs));
    result_finding(r, FINDING_NOTE,
                   "%s %s a second (%.4g microseconds each), at batch %zu on %d thread%s with %s.",
                   with_commas((size_t)rate).text, m->counted, 1e6 / rate, batch, threads,
                   threads > 1 ? "s" : "", w.feed.kernels->name);
    return TEMPR_OK;
}

/* A copy that may be changed: of the model, or of the preset, with live batch norm for training. */
static tempr_status make_subject(tempr_context *ctx, const tempr_model *model, bool trains,
                                 graph *subject) {
    const char *arch = ctx->options->arch;
    const preset *known = arch ? preset_named(arch) : NULL;
    graph built = {.memory = subject->memory};
    if (model ? arch != NULL : !known)
        return FAIL(ctx, TEMPR_BAD_OPTION, "give either a MODEL, or --arch with a preset (%s)",
                    preset_names(&ctx->scratch));
    if (model)
        return graph_copy_frozen(ctx, subject, &model->graph);
    TRY(network_build(ctx, arch, known->input, known->classes, trains ? subject : &built));
    return trains ? TEMPR_OK : graph_copy_frozen(ctx, subject, &built);
}

tempr_status bench(tempr_context *ctx, const tempr_model *model, tempr_result *r) {
    const mode *m = modes;
    tempr_model subject = {.graph = {.memory = &ctx->scratch}};
    while (strcmp(m->name, ctx->options->mode) != 0)
        m++;
    TRY(make_subject(ctx, model, m->run == run_train, &subject.graph));
    return time_mode(ctx, &subject, m, r);
}
