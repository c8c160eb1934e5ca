/* Tests every operator, on every instruction set that runs here, with seeded random cases.
 * Forward passes are compared with the plain kernels in runtime/, and gradients with finite
 * differences. It uses no test library, so that it builds for any processor.
 *
 *     op_harness [CASES]
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "engine/engine.h"
#include "graph/device_plan.h"
#include "op_cases.h"

/* Of the typical size of a sum. Winograd loses about five bits more than plain arithmetic. */
#define FORWARD_TOLERANCE 4e-5
#define NUDGE 2e-3f
/* Of the derivative's typical size: float32 noise, and curvature over the nudge. */
#define GRADIENT_TOLERANCE 0.01

typedef struct {
    tempr_context *ctx;
    const graph *graph;
    const engine *engine;
    rng random;
    int samples;
} trial;

#define REQUIRE(condition, ...)                                \
    do {                                                       \
        if (!(condition))                                      \
            return FAIL(t->ctx, TEMPR_BAD_MODEL, __VA_ARGS__); \
    } while (0)

static tempr_status start(trial *t, engine_mode mode) {
    const graph *g = t->graph;
    engine *e;
    TRY(engine_create(t->ctx, &t->ctx->scratch, g, mode, &e));
    t->engine = e;
    t->samples = 1 + (int)rng_below(&t->random, (size_t)MIN(e->chunk, 11));
    for (size_t i = 0; i < g->inputs.count; i++) {
        const tensor *in = &g->tensors[g->inputs.items[i]];
        fill_randomly(workspace_value(e->workspaces, g->inputs.items[i]), in->format.type,
                      t->samples * tensor_size(in), &t->random);
    }
    /* Near zero these are too steep for finite differences. */
    for (size_t i = 0; (g->nodes->op == &op_log || g->nodes->op == &op_sqrt) &&
                       i < t->samples * tensor_size(graph_input(g));
         i++)
        ((float *)workspace_input(e->workspaces))[i] += 1.25f;
    workspace_forward(e->workspaces, t->samples, (rng){1});
    return TEMPR_OK;
}

static tempr_status check_forward(trial *t) {
    const graph *g = t->graph;
    const tensor *out = graph_output(g);
    device_plan plan;
    char *device;
    TRY(start(t, ENGINE_INFER));
    TRY(device_plan_make(&t->ctx->scratch, g, &plan));
    NEW(&t->ctx->scratch, device, plan.arena_bytes);
    for (size_t sample = 0; sample < (size_t)t->samples; sample++) {
        for (size_t i = 0; i < g->inputs.count; i++) {
            const int input = g->inputs.items[i];
            const size_t bytes = tensor_bytes(&g->tensors[input]);
            memcpy(device + plan.offsets[input],
                   (char *)workspace_value(t->engine->workspaces, input) + sample * bytes, bytes);
        }
        device_plan_run(&plan, device);
        const void *wanted = device + plan.offsets[g->outputs.items[0]];
        const void *got =
            (const char *)workspace_output(t->engine->workspaces) + sample * tensor_bytes(out);
        const double terms = (double)node_cost(g, g->nodes).macs / (double)tensor_size(out);
        const double tolerance = is_int8(out) ? 0 : FORWARD_TOLERANCE * sqrt(1 + terms);
        for (size_t i = 0; i < tensor_size(out); i++) {
            const double a = element_get(got, out->format.type, i),
                         b = element_get(wanted, out->format.type, i);
            REQUIRE(fabs(a - b) <= tolerance, "output %zu is %g, not %g", i, a, b);
        }
    }
    return TEMPR_OK;
}

static size_t output_count(const trial *t) {
    return t->samples * tensor_size(graph_output(t->graph));
}

static tempr_status outputs_at(trial *t, float *values, const float *origin, const float *direction,
                               size_t count, float distance, float **outputs) {
    const layer *l = &t->engine->stages[0].layer;
    for (size_t i = 0; i < count; i++)
        values[i] = origin[i] + distance * direction[i];
    if (l->node->op->repack)
        l->node->op->repack(l);
    workspace_forward(t->engine->workspaces, t->samples, (rng){1});
    ALLOCATE(*outputs, arena_copy(&t->ctx->scratch, workspace_output(t->engine->workspaces),
                                  output_count(t) * sizeof(float)));
    return TEMPR_OK;
}

/* Along a random direction in `values`. With `parameter` 0 they are the graph's input `value`. */
static tempr_status check_derivative(trial *t, int value, int parameter) {
    const engine *e = t->engine;
    arena *memory = &t->ctx->scratch;
    const size_t count = tensor_size(&t->graph->tensors[value]) * (parameter ? 1 : t->samples);
    float *values = workspace_value(e->workspaces, value), *origin, *direction, *at[3], *gradients;
    ALLOCATE(origin, arena_copy(memory, values, count * sizeof(float)));
    NEW(memory, direction, count);
    NEW(memory, gradients, e->gradient_floats);
    fill_randomly(direction, TEMPR_FLOAT32, count, &t->random);
    for (int i = 0; i < 3; i++)
        TRY(outputs_at(t, values, origin, direction, count, (const float[]){-NUDGE, NUDGE, 0}[i],
                       &at[i]));

    /* An output that crosses a kink within the nudge has no derivative to compare. */
    float *weights = workspace_gradient(e->workspaces, e->logits);
    double measured = 0, predicted = 0, energy = 0;
    for (size_t i = 0; i < output_count(t); i++) {
        const double before = at[2][i] - at[0][i], after = at[1][i] - at[2][i];
        const bool smooth = fabs(after - before) <= 0.02 * fabs(after + before);
        weights[i] = smooth ? 2 * rng_uniform(&t->random) - 1 : 0;
        measured += weights[i] * (before + after) / (2 * NUDGE);
        energy += pow(weights[i] * (before + after) / (2 * NUDGE), 2);
    }
    workspace_backward(e->workspaces, t->samples, (rng){1}, parameter ? gradients : NULL);
    const stage *s = e->stages;
    const float *gradient = parameter ? gradients : workspace_gradient(e->workspaces, value);
    if (parameter && s->layer.node->op->finish_gradient)
        s->layer.node->op->finish_gradient(&s->layer, gradients + s->extra_start, gradients);
    for (int i = 1; i < parameter; i++)
        gradient += tensor_size(layer_input(&s->layer, i));
    for (size_t i = 0; i < count; i++)
        predicted += (double)gradient[i] * direction[i];
    REQUIRE(fabs(measured - predicted) <= GRADIENT_TOLERANCE * (sqrt(energy) + 0.01),
            "along %s %d the derivative is %g, not %g", parameter ? "parameter" : "input", value,
            predicted, measured);
    return TEMPR_OK;
}

static tempr_status check_gradients(trial *t) {
    const graph *g = t->graph;
    const node *n = g->nodes;
    const bool one_engine = !graph_is_hybrid(g) && t->samples % 2;
    TRY(start(t, one_engine ? ENGINE_TRAIN_AND_ATTACK : ENGINE_INPUT_GRADIENT));
    for (size_t i = 0; i < g->inputs.count; i++)
        TRY(check_derivative(t, g->inputs.items[i], 0));
    for (int i = 1; !graph_is_hybrid(g) && i < n->input_count; i++)
        if (n->op->roles[i] == ROLE_WEIGHT || n->op->roles[i] == ROLE_BIAS) {
            TRY(start(t, one_engine ? ENGINE_TRAIN_AND_ATTACK : ENGINE_TRAIN));
            TRY(check_derivative(t, n->inputs[i], i));
        }
    return TEMPR_OK;
}

static tempr_status run_case(tempr_context *ctx, const op *kind, size_t number) {
    const bool trains_only = !kind->lower && !kind->is_view,
               int8 = kind == &op_table ||
                      (number % 2 && !trains_only &&
                       (kind->quantization != QUANTIZE_NEVER || kind->has_int8_form));
    trial t = {ctx, .random = rng_fork(rng_for(0, RANDOM_SYNTHETIC), number)};
    graph g;
    int attempts = 0;
    do
        g = (graph){.memory = &ctx->scratch};
    while (make_case(ctx, kind, int8, &t.random, &g) != TEMPR_OK && ++attempts < 100);
    t.graph = &g;
    TRY(attempts < 100 ? TEMPR_OK : TEMPR_BAD_MODEL);
    if (!trains_only)
        TRY(check_forward(&t));
    const bool rounds = kind == &op_dynamic_round || kind == &op_round || kind == &op_floor;
    return graph_is_quantized(&g) || rounds ? TEMPR_OK : check_gradients(&t);
}

int main(int argc, char **argv) {
#define X(name) &op_##name,
    static const op *const ops[] = {EACH_OP(X)};
    const size_t cases = argc > 1 ? strtoul(argv[1], NULL, 10) : 100;
    tempr_context *ctx = tempr_context_create();
    tempr_options *options = tempr_options_create();
    size_t failed = 0, run = 0;
    for (size_t set = 0; ctx && options && kernel_set_at(set); set++) {
        options->isa = kernel_set_at(set)->name;
        options->threads = 1;
        for (size_t i = 0; i < COUNT_OF(ops); i++)
            for (size_t number = 0; number < cases * (ops[i] == &op_conv ? 8 : 1);
                 number++, run++) {
                call_begin(ctx, options);
                if (call_end(ctx, run_case(ctx, ops[i], number)) != TEMPR_OK && failed++ < 20)
                    printf("%s, case %zu, %s: %s\n", ops[i]->name, number, options->isa,
                           tempr_message(ctx));
            }
        printf("%s ", options->isa);
    }
    printf("%zu cases passed, %zu failed\n", run - failed, failed);
    tempr_options_free(options);
    tempr_context_free(ctx);
    return failed > 0 || run == 0;
}
