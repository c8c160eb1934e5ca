/* Opens the library's inner layers to the Python tests.
 *
 *     probe gradient MODEL DATA OUT.npy       of the summed cross-entropy, at the model's input
 *     probe sgd|adamw MODEL|LAYERS DATA OUT.onnx STEPS    steps on all rows, at rate 0.01
 * probe learn MODEL DATA OUT.onnx NAME=VALUE...  one SGD step at rate 0.1, by these options;
 *         the inputs that a robust method used go to raw.npy and moved.npy
 *     probe mutate-model|mutate-data FILE SCRATCH COUNT   loads and uses seeded corruptions
 */
#include <stdlib.h>

#include "data/npy_write.h"
#include "formats/model_file.h"
#include "graph/passes.h"
#include "infer/classify.h"
#include "survives.h"
#include "train/notation.h"
#include "train/trainer.h"

typedef struct {
    tempr_model *model, *frozen;
    tempr_data data;
    class_map classes;
    feed feed;
    float *gradients;
} subject;

static tempr_status load(tempr_context *ctx, char **arguments, subject *s) {
    TRY(model_create(&s->model));
    TRY(data_read(ctx, (const char *const *)arguments + 1, 1, &s->data));
    TRY(strchr(arguments[0], '(')
            ? network_build(ctx, arguments[0], s->data.shape, (int32_t)s->data.labels.names.count,
                            &s->model->graph)
            : model_read(ctx, arguments[0], s->model));
    TRY(map_classes(ctx, s->model, &s->data, &s->classes));
    return feed_open(ctx, s->model, &s->data, &s->feed);
}

static objective objective_of(const subject *s) {
    objective o = class_objective(&s->data, tensor_size(graph_output(&s->model->graph)));
    o.class_of_label = s->classes.of_label;
    return o;
}

static void take_gradient(void *job, chunk c) {
    const subject *s = job;
    const engine *e = c.space->engine;
    const size_t outputs = tensor_size(graph_output(e->graph));
    const objective loss = objective_of(s);
    float logits[256];
    for (int i = 0; i < c.samples; i++) {
        workspace_real_logits(c.space, i, logits);
        loss.loss(&loss, c.first + i, logits, workspace_gradient(c.space, e->logits) + i * outputs);
    }
    workspace_backward(c.space, c.samples, (rng){0}, NULL);
    memcpy(s->gradients + c.first * s->feed.size,
           workspace_gradient(c.space, e->graph->inputs.items[0]),
           c.samples * s->feed.size * sizeof(float));
}

static tempr_status write_gradient(tempr_context *ctx, subject *s, const char *path) {
    engine *e;
    TRY(engine_create(ctx, &ctx->scratch, &s->model->graph, ENGINE_INPUT_GRADIENT, &e));
    NEW(&ctx->scratch, s->gradients, s->data.count * s->feed.size);
    TRY(feed_run(ctx, &s->feed, e, NULL, take_gradient, s));
    return file_write(ctx, path, write_npy,
                      &(named_array){NULL, s->data.count, graph_input(e->graph)->shape,
                                     TEMPR_FLOAT32, s->gradients});
}

static tempr_status step_and_save(tempr_context *ctx, subject *s, trainer *t, long steps,
                                  float rate, const char *path) {
    size_t *rows;
    TRY(sample_rows(ctx, s->data.count, s->data.count, &rows));
    while (steps-- > 0)
        trainer_step(ctx, t, rows, s->data.count, rate);
    TRY(model_create(&s->frozen));
    TRY(graph_copy_frozen(ctx, &s->frozen->graph, &s->model->graph));
    return model_write(ctx, s->frozen, path);
}

static tempr_status learn(tempr_context *ctx, subject *s, const char *path) {
    const training_method *method = method_named(ctx->options->method);
    trainer t = {{&s->feed, .method = method, method->attack_steps, (float)method->strength, 1},
                 .batch = s->data.count,
                 MAX((size_t)ctx->options->micro_batches, 1)};
    threat limits;
    row_set rows;
    TRY(row_set_of_all(&ctx->scratch, s->data.count, &rows));
    TRY(objective_create(ctx, &s->feed, &rows, false, &t.plan.objective));
    if (method->attack_steps)
        TRY(threat_from_options(ctx, &s->feed, &limits));
    t.plan.threat = method->attack_steps ? &limits : NULL;
    TRY(trainer_prepare(ctx, &t));
    t.optimizer.elimination = method->eliminates ? (float)ctx->options->strength : 0;
    t.optimizer.weight_scale = (float)ctx->options->weight_scale;
    TRY(step_and_save(ctx, s, &t, 1, 0.1f, path));
    named_array inputs = {NULL, s->data.count, s->data.shape, TEMPR_FLOAT32, t.lessons->raw};
    if (!t.plan.threat)
        return TEMPR_OK;
    TRY(file_write(ctx, "raw.npy", write_npy, &inputs));
    inputs.data = t.lessons->moved;
    return file_write(ctx, "moved.npy", write_npy, &inputs);
}

static tempr_status take_steps(tempr_context *ctx, subject *s, bool adam, const char *path,
                               long steps) {
    trainer t = {{&s->feed, objective_of(s)}, {adam, 0.9f, 0.1f}, s->data.count};
    TRY(trainer_prepare(ctx, &t));
    return step_and_save(ctx, s, &t, steps, 0.01f, path);
}

static tempr_status mutate(tempr_context *ctx, bool is_model, char **arguments, subject *s) {
    static const uint8_t extremes[] = {0, 1, 2, 0x7f, 0x80, 0xff};
    byte_span original;
    uint8_t *copy;
    TRY(file_read(ctx, &s->data.memory, arguments[0], SIZE_MAX, &original));
    NEW(&s->data.memory, copy, original.size);
    for (long number = 0; number < strtol(arguments[2], NULL, 10); number++) {
        rng random = rng_fork(rng_for(0, RANDOM_SYNTHETIC), (uint64_t)number);
        memcpy(copy, original.data, original.size);
        for (size_t changes = 1 + rng_below(&random, 4); changes > 0; changes--)
            copy[rng_below(&random, original.size)] =
                changes % 2 ? extremes[rng_below(&random, sizeof extremes)]
                            : (uint8_t)rng_next(&random);
        FILE *out = fopen(arguments[1], "wb");
        if (!out)
            return FAIL(ctx, TEMPR_IO, "cannot write %s", arguments[1]);
        fwrite(copy, 1, number % 8 ? original.size : rng_below(&random, original.size), out);
        fclose(out);
        if (!survives(ctx, is_model, arguments[1]))
            return FAIL(ctx, TEMPR_BAD_DATA, "corruption %ld was refused without a cause", number);
    }
    return TEMPR_OK;
}

static tempr_status run(tempr_context *ctx, char **arguments, subject *s) {
    const char *verb = arguments[0];
    if (strncmp(verb, "mutate-", 7) == 0)
        return mutate(ctx, strcmp(verb, "mutate-model") == 0, arguments + 1, s);
    const bool learns = strcmp(verb, "learn") == 0;
    for (char **setting = arguments + 4; learns && *setting; setting++) {
        const char *name = strsep(setting, "=");
        TRY(tempr_options_set(ctx, ctx->defaults, name, *setting));
    }
    TRY(load(ctx, arguments + 1, s));
    if (learns)
        return learn(ctx, s, arguments[3]);
    if (strcmp(verb, "gradient") == 0)
        return write_gradient(ctx, s, arguments[3]);
    return take_steps(ctx, s, strcmp(verb, "adamw") == 0, arguments[3],
                      strtol(arguments[4], NULL, 10));
}

int main(int argc, char **argv) {
    tempr_context *ctx = tempr_context_create();
    subject s = {0};
    if (!ctx || argc < 5)
        return 2;
    ctx->defaults->isa = getenv("TEMPR_TEST_ISA");
    const tempr_status status = run(ctx, argv + 1, &s);
    if (status != TEMPR_OK)
        fprintf(stderr, "%s\n", tempr_message(ctx));
    tempr_model_free(s.model);
    tempr_model_free(s.frozen);
    arena_free(&s.data.memory);
    tempr_context_free(ctx);
    return status != TEMPR_OK;
}
