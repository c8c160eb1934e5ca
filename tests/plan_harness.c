/* Seeded random networks. Every goal's device plan must give the plain kernels' bytes, in an arena
 * of exactly its size whose first contents are junk.
 *
 *     plan_harness [CASES]
 *     plan_harness CASE MODEL.onnx    saves a network, for the tests that run it on a device
 */
#include <float.h>
#include <stdio.h>
#include <stdlib.h>

#include "formats/model_file.h"
#include "graph/device_plan.h"
#include "graph/op.h"
#include "op_cases.h"

#define LAYERS 14

typedef struct {
    tempr_context *ctx;
    graph *graph;
    rng random;
    bool int8;
    int value; /* the latest */
} chain;

#define ONE_OF(c, ...)  \
    ((const int32_t[]){ \
        __VA_ARGS__})[rng_below(&(c)->random, COUNT_OF(((const int32_t[]){__VA_ARGS__})))]

static const tensor *latest(const chain *c) {
    return &c->graph->tensors[c->value];
}

static number_format some_format(chain *c, bool rectified) {
    const int32_t zero = rectified ? INT8_MIN : ONE_OF(c, -128, -37, -3, 0, 11, 60);
    return c->int8 ? (number_format){TEMPR_INT8, 0.02f + 0.02f * rng_uniform(&c->random), zero}
                   : FLOAT_FORMAT;
}

static tempr_status add_constant(chain *c, node *n, shape of, number_format format) {
    int *value = &n->inputs[n->input_count++];
    TRY(graph_add_constant(c->ctx, c->graph, of, format, NULL, value));
    fill_randomly(c->graph->tensors[*value].data, format.type, shape_count(&of), &c->random);
    return TEMPR_OK;
}

/* With no activation, ReLU or a narrow clamp. */
static tempr_status add_clamped(chain *c, node n) {
    const int32_t kind = ONE_OF(c, 0, 0, 1, 1, 2);
    n.clamped = kind > 0;
    n.clamp = (bounds){0, kind == 1 ? FLT_MAX : 6};
    return graph_add(c->ctx, c->graph, n, some_format(c, kind == 1), &c->value);
}

/* Some channels are as good as dead, and in a few layers one has a multiplier over 1. */
static tempr_status vary_scales(chain *c, tensor *weights, int32_t *bias) {
    const int32_t channels = shape_last(&weights->shape), oddity = ONE_OF(c, 0, 0, 0, 0, 1, 1, 2);
    NEW(c->graph->memory, weights->scales, channels);
    for (int32_t i = 0; i < channels; i++) {
        const bool dead = oddity == 1 && rng_below(&c->random, 4) == 0;
        /* Powers of two make ties common, where the roundings differ. */
        weights->scales[i] =
            weights->format.scale * (dead ? 1e-6f : (float)ONE_OF(c, 1, 2, 3, 4) / 2);
        bias[i] *= dead ? 500000 : 1;
    }
    weights->scales[0] = oddity == 2 ? 3 : weights->scales[0];
    return TEMPR_OK;
}

static tempr_status add_linear(chain *c, node n, shape of) {
    const float spread = sqrtf((float)shape_count(&of) / (float)shape_last(&of));
    TRY(add_constant(c, &n, of,
                     c->int8 ? (number_format){TEMPR_INT8, 1 / spread / 100} : FLOAT_FORMAT));
    TRY(add_constant(c, &n, (shape){1, {shape_last(&of)}},
                     (number_format){c->int8 ? TEMPR_INT32 : TEMPR_FLOAT32}));
    tensor *weights = input_of(c->graph, &n, 1);
    for (size_t i = 0; !c->int8 && i < tensor_size(weights); i++)
        ((float *)weights->data)[i] *= 2 / spread;
    if (c->int8 && ONE_OF(c, 0, 1, 1))
        TRY(vary_scales(c, weights, input_of(c->graph, &n, 2)->data));
    return add_clamped(c, n);
}

static int32_t some_channels(chain *c) {
    return ONE_OF(c, 1, 3, 4, 7, 8, 9, 12, 16, 19, 32, 35, 42, 67);
}

static node some_window(chain *c, const op *kind, bool keeps_shape) {
    const bool usual = ONE_OF(c, 0, 1), dilates = kind == &op_conv && !usual;
    const int32_t size = ONE_OF(c, 1, 3, 3), stride = keeps_shape ? 1 : ONE_OF(c, 1, 1, 1, 2, 3);
    node n = {kind,
              {c->value},
              1,
              .groups = 1,
              .window = {.size_h = usual ? size : ONE_OF(c, 1, 2, 3, 4),
                         .size_w = usual ? size : ONE_OF(c, 1, 2, 3, 5),
                         .stride_h = stride,
                         .stride_w = usual || keeps_shape ? stride : ONE_OF(c, 1, 2),
                         .dilation_h = dilates ? ONE_OF(c, 1, 1, 2) : 1,
                         .dilation_w = dilates ? ONE_OF(c, 1, 1, 2) : 1},
              .padding = keeps_shape ? PAD_SAME
                                     : (padding)ONE_OF(c, PAD_SAME, PAD_SAME, PAD_SAME_LEADING,
                                                       PAD_AS_GIVEN)};
    if (n.padding == PAD_AS_GIVEN && kind == &op_conv && ONE_OF(c, 0, 1)) {
        n.window.pad_top = ONE_OF(c, 0, 1, 3), n.window.pad_left = ONE_OF(c, 0, 1, 3);
        n.pad_bottom = ONE_OF(c, 0, 1, 3), n.pad_right = ONE_OF(c, 0, 1, 3);
    }
    n.window.size_h = latest(c)->shape.rank == 2 ? 1 : n.window.size_h;
    return n;
}

static tempr_status add_conv(chain *c, bool keeps_shape) {
    const int32_t in = shape_last(&latest(c)->shape), kind = ONE_OF(c, 0, 0, 0, 1, 1, 1, 2);
    node n = some_window(c, &op_conv, keeps_shape);
    n.groups = kind == 0 ? 1 : kind == 2 && in % 2 == 0 ? 2 : in;
    const int32_t out = keeps_shape || kind == 1 ? in : kind == 0 ? some_channels(c) : 2 * n.groups;
    return add_linear(c, n, (shape){4, {n.window.size_h, n.window.size_w, in / n.groups, out}});
}

static tempr_status add_dense(chain *c) {
    return add_linear(c, (node){&op_dense, {c->value}, 1},
                      (shape){2, {shape_last(&latest(c)->shape), some_channels(c)}});
}

static tempr_status add_residual(chain *c) {
    const int skipped = c->value;
    for (int32_t left = ONE_OF(c, 0, 1, 1, 2, 2); left > 0; left--)
        TRY(add_conv(c, true));
    return add_clamped(c,
                       (node){ONE_OF(c, 0, 0, 0, 1) ? &op_mul : &op_add, {skipped, c->value}, 2});
}

static tempr_status add_layer(chain *c) {
    const number_format format = latest(c)->format;
    node n = {&op_add, {c->value}, 1};
    switch (rng_below(&c->random, 13)) {
    case 0:
        return graph_add(c->ctx, c->graph,
                         some_window(c, ONE_OF(c, 0, 1) ? &op_max_pool : &op_average_pool, false),
                         format, &c->value);
    case 1:
        TRY(add_constant(c, &n, (shape){1, {shape_last(&latest(c)->shape)}},
                         some_format(c, false)));
        return add_clamped(c, n);
    case 2:
        return graph_add(c->ctx, c->graph, (node){&op_leaky_relu, {c->value}, 1, .amount = 0.2f},
                         some_format(c, false), &c->value);
    case 3:
        return add_dense(c);
    case 4:
    case 5:
    case 6:
        return add_residual(c);
    default:
        return add_conv(c, false);
    }
}

/* One case in 8 is float, one rounds as ONNX does, and one has float ends. Every third is 1-D. */
static tempr_status make_chain(tempr_context *ctx, size_t number, graph *g) {
    chain c = {ctx, g, rng_fork(rng_for(0, RANDOM_SYNTHETIC), number), number % 8 != 7};
    const bool float_ends = number % 8 == 5;
    const shape in =
        number % 3 == 2
            ? (shape){2, {ONE_OF(&c, 7, 50, 131), some_channels(&c)}}
            : (shape){3, {ONE_OF(&c, 5, 12, 23), ONE_OF(&c, 1, 4, 9, 14), some_channels(&c)}};
    g->rounding = number % 8 == 6 ? ROUNDING_ONNX : ROUNDING_TFLM;
    TRY(graph_add_input(ctx, g, "in", in, float_ends ? FLOAT_FORMAT : some_format(&c, false),
                        &c.value));
    if (float_ends)
        TRY(graph_add(ctx, g, (node){&op_quantize, {c.value}, 1}, some_format(&c, false),
                      &c.value));
    for (int i = 0; i < LAYERS; i++) {
        const graph before = *g;
        const int value = c.value;
        if (add_layer(&c) != TEMPR_OK) /* such as a window that is larger than the input */
            *g = before, c.value = value;
    }
    if (ONE_OF(&c, 0, 1)) {
        TRY(graph_reshape(ctx, g, &c.value, (shape){1, {(int32_t)tensor_size(latest(&c))}}));
        TRY(add_dense(&c));
        TRY(add_dense(&c));
    }
    if (float_ends)
        TRY(graph_add(ctx, g, (node){&op_dequantize, {c.value}, 1}, FLOAT_FORMAT, &c.value));
    return graph_add_output(ctx, g, "out", c.value);
}

static tempr_status run_plan(tempr_context *ctx, const device_plan *plan, const void **output) {
    const graph *g = plan->graph;
    rng random = {1};
    char *device;
    ALLOCATE(device, arena_adopt(&ctx->scratch, malloc(plan->arena_bytes)));
    memset(device, 0x5a, plan->arena_bytes);
    fill_randomly(device + plan->offsets[g->inputs.items[0]], graph_input(g)->format.type,
                  tensor_size(graph_input(g)), &random);
    device_plan_run(plan, device);
    *output = device + plan->offsets[g->outputs.items[0]];
    return TEMPR_OK;
}

/* A network's last layers can hide a fault in its first, so it is cut short at a random place. */
static tempr_status check_case(tempr_context *ctx, size_t number, size_t *streamed) {
    graph g = {.memory = &ctx->scratch};
    device_plan plans[PLAN_REFERENCE + 1];
    const void *outputs[PLAN_REFERENCE + 1];
    TRY(make_chain(ctx, number, &g));
    g.node_count = MIN(g.node_count, 1 + rng_below(&(rng){number}, 2 * LAYERS));
    g.outputs.items[0] = g.nodes[g.node_count - 1].output;
    for (plan_goal goal = 0; goal <= PLAN_REFERENCE; goal++) {
        TRY(device_plan_for(&ctx->scratch, &g, goal, &plans[goal]));
        TRY(run_plan(ctx, &plans[goal], &outputs[goal]));
    }
    *streamed += plans[PLAN_RAM].pass_count < plans[PLAN_RAM].steps.count;
    for (plan_goal goal = 0; goal < PLAN_REFERENCE; goal++)
        if (memcmp(outputs[goal], outputs[PLAN_REFERENCE], tensor_bytes(graph_output(&g))) != 0)
            return FAIL(ctx, TEMPR_BAD_MODEL, "the plan for %s gives other outputs",
                        plan_goal_name(goal));
    if (plans[PLAN_RAM].arena_bytes > plans[PLAN_SPEED].arena_bytes ||
        plans[PLAN_FLASH].arena_bytes > plans[PLAN_REFERENCE].arena_bytes)
        return FAIL(ctx, TEMPR_BAD_MODEL, "planning has made the arena larger");
    return TEMPR_OK;
}

static tempr_status save_case(tempr_context *ctx, size_t number, const char *path) {
    tempr_model *model;
    TRY(model_create(&model));
    tempr_status status = make_chain(ctx, number, &model->graph);
    status = status == TEMPR_OK ? model_write(ctx, model, path) : status;
    tempr_model_free(model);
    return status;
}

int main(int argc, char **argv) {
    const size_t given = argc > 1 ? strtoul(argv[1], NULL, 10) : 120;
    tempr_context *ctx = tempr_context_create();
    size_t failed = 0, streamed = 0;
    for (size_t i = 0; ctx && i < (argc > 2 ? 1 : given); i++) {
        call_begin(ctx, NULL);
        if (call_end(ctx, argc > 2 ? save_case(ctx, given, argv[2])
                                   : check_case(ctx, i, &streamed)) != TEMPR_OK &&
            failed++ < 20)
            printf("case %zu: %s\n", argc > 2 ? given : i, tempr_message(ctx));
    }
    if (argc <= 2)
        printf("%zu cases, of which %zu stream; %zu failed\n", given, streamed, failed);
    tempr_context_free(ctx);
    return !ctx || failed > 0 || (argc <= 2 && streamed == 0);
}
