/* Builds recurrent layers for importers, also from the loops that Keras writes in their place. */
#include "graph/compose.h"

#include <math.h>

#include "graph/device_plan.h"
#include "graph/passes.h"
#include "graph/recurrent/recurrent.h"

#define TRIALS 6
#define TOLERANCE 1e-4f

static bool is_zero(const graph *g, int value) {
    const tensor *t = value < 0 ? NULL : &g->tensors[value];
    bool zero = !t || t->data;
    for (size_t i = 0; t && zero && i < tensor_size(t); i++)
        zero = real_value(t->format, t->data, i) == 0;
    return zero;
}

static tempr_status add_start(composer c, node *n, recurrent_state start) {
    const shape row = {1, {input_of(c.graph, n, RECURRENT_LOOP)->shape.dims[0]}};
    int parts[] = {start.hidden, start.cell};
    const size_t count = n->recurrence.cell == TRT_LSTM ? 2 : 1;
    n->input_count = RECURRENT_START;
    if (is_zero(c.graph, start.hidden) && is_zero(c.graph, start.cell))
        return TEMPR_OK;
    for (size_t i = 0; i < count; i++)
        TRY(parts[i] < 0 ? graph_add_constant(c.ctx, c.graph, row, FLOAT_FORMAT, NULL, &parts[i])
                         : graph_reshape(c.ctx, c.graph, &parts[i], row));
    return compose_concat(composer_on(c, &n->inputs[n->input_count++]), parts, count, 0);
}

tempr_status compose_recurrent(composer c, node n, number_format format, recurrent_state *state) {
    n.op = &op_recurrent;
    n.inputs[RECURRENT_DATA] = *c.value;
    TRY(add_start(c, &n, *state));
    TRY(graph_add(c.ctx, c.graph, n, format, c.value));
    *state = (recurrent_state){*c.value, -1};
    TRY(compose_slice(composer_on(c, &state->hidden), 0, (slice){-1, MAX_ELEMENTS, 1}));
    n.recurrence.gives_cell = n.recurrence.cell == TRT_LSTM && format.type == TEMPR_FLOAT32;
    return n.recurrence.gives_cell ? graph_add(c.ctx, c.graph, n, format, &state->cell) : TEMPR_OK;
}

/* The layer that a loop's body appears to be. */
typedef struct {
    const graph *body;
    const node *on_input, *on_hidden;
    size_t hidden; /* which of the states it is */
    int32_t units, input_rounding;
    recurrence is;
    float *bias;
} guess;

static int source_of(const graph *g, const node *dense, int32_t *rounding_kind) {
    const int value = graph_storage(g, dense->inputs[0]);
    const node *before = graph_producer(g, value);
    const bool rounds = before && before->op == &op_dynamic_round;
    *rounding_kind = rounds ? before->dynamic : TRT_UNROUNDED;
    return rounds ? graph_storage(g, before->inputs[0]) : value;
}

static void find_products(guess *s) {
    const graph *g = s->body;
    for (const node *n = g->nodes; n < g->nodes + g->node_count; n++) {
        int32_t kind = TRT_UNROUNDED;
        const int source = n->op == &op_dense ? source_of(g, n, &kind) : -1;
        for (size_t i = 1; i < g->inputs.count; i++)
            if (source == g->inputs.items[i])
                s->on_hidden = n, s->hidden = i - 1, s->is.dynamic = kind;
        if (source >= 0 && s->on_hidden != n)
            s->on_input = n, s->input_rounding = kind;
    }
}

/* Every constant that is added to a row of all gates counts as bias. */
static tempr_status gather_bias(arena *memory, guess *s) {
    const graph *g = s->body;
    const size_t units = (size_t)s->units, columns = gate_count(s->is.cell) * units;
    NEW(memory, s->bias, columns + units);
    for (const node *n = g->nodes; n < g->nodes + g->node_count; n++) {
        const tensor *added = input_of(g, n, n->input_count - 1);
        const bool counts = (n->op == &op_dense || n->op == &op_add) && added->data &&
                            tensor_size(added) == columns;
        const size_t apart = s->is.cell == TRT_GRU && n == s->on_hidden ? 2 * units : columns;
        for (size_t i = 0; counts && i < columns; i++)
            s->bias[i < apart ? i : i + units] += real_value(added->format, added->data, i);
    }
    return TEMPR_OK;
}

/* `states` are in the body's order: the first ones going in, and the last ones coming out. */
static tempr_status add_guess(composer c, const guess *s, int *states) {
    const bool lstm = s->is.cell == TRT_LSTM;
    const shape biases = {1, {s->units * (s->is.cell == TRT_RNN ? 1 : 4)}};
    recurrent_state state = {states[s->hidden], lstm ? states[!s->hidden] : -1};
    node n = {.recurrence = s->is};
    const shape sequence = composed(c).shape;
    TRY(compose_dynamic_round(c, s->input_rounding, shape_last(&sequence)));
    TRY(graph_copy_constant(c.ctx, c.graph, *input_of(s->body, s->on_input, 1),
                            &n.inputs[RECURRENT_WEIGHTS]));
    TRY(graph_add_constant(c.ctx, c.graph, biases, FLOAT_FORMAT, s->bias,
                           &n.inputs[RECURRENT_BIAS]));
    TRY(graph_copy_constant(c.ctx, c.graph, *input_of(s->body, s->on_hidden, 1),
                            &n.inputs[RECURRENT_LOOP]));
    TRY(compose_recurrent(c, n, FLOAT_FORMAT, &state));
    for (size_t i = 0; i <= lstm; i++) {
        states[i] = i == s->hidden ? state.hidden : state.cell;
        TRY(graph_reshape(c.ctx, c.graph, &states[i], (shape){1, {s->units}}));
    }
    return TEMPR_OK;
}

/* A graph with the body's inputs and outputs, which takes one step of the guessed layer. */
static tempr_status build_twin(tempr_context *ctx, const guess *s, int32_t step, graph *twin) {
    const graph *g = s->body;
    int values[3] = {0};
    *twin = (graph){.memory = &ctx->scratch};
    if (g->inputs.count == 0)
        return refuse_loop(ctx);
    for (size_t i = 0; i < g->inputs.count; i++)
        TRY(graph_add_input(ctx, twin, "", g->tensors[g->inputs.items[i]].shape, FLOAT_FORMAT,
                            &values[i]));
    const composer c = {ctx, twin, values};
    const shape sequence = composed(c).shape;
    TRY(graph_reshape(
        ctx, twin, values,
        (shape){2,
                {(int32_t)shape_count(&sequence) / shape_last(&sequence), shape_last(&sequence)}}));
    TRY(compose_slice(c, 0, (slice){step, step + 1, 1}));
    TRY(add_guess(c, s, values + 1));
    for (size_t i = 0; i < g->outputs.count; i++)
        TRY(graph_add_output(ctx, twin, "", values[i + 1 < g->inputs.count ? i + 1 : 0]));
    return TEMPR_OK;
}

/* Gives all outputs, one after another, for seeded inputs of several sizes. */
static tempr_status run_trials(arena *memory, const graph *g, number_list *results) {
    rng random = rng_for(0, RANDOM_SYNTHETIC);
    device_plan plan;
    char *device;
    TRY(device_plan_make(memory, g, &plan));
    NEW(memory, device, plan.arena_bytes);
    for (int trial = 0; trial < TRIALS; trial++) {
        for (const int *in = g->inputs.items; in < g->inputs.items + g->inputs.count; in++)
            for (size_t i = 0; i < tensor_size(&g->tensors[*in]); i++)
                ((float *)(device + plan.offsets[*in]))[i] =
                    ldexpf(2 * rng_uniform(&random) - 1, trial - 1);
        device_plan_run(&plan, device);
        for (const int *out = g->outputs.items; out < g->outputs.items + g->outputs.count; out++)
            for (size_t i = 0; i < tensor_size(&g->tensors[*out]); i++)
                APPEND(memory, results->items, results->count,
                       real_value(g->tensors[*out].format, device + plan.offsets[*out], i));
    }
    return TEMPR_OK;
}

static tempr_status holds(tempr_context *ctx, const guess *s, int32_t step, bool *same) {
    number_list wanted = {0}, got = {0};
    graph twin;
    TRY(build_twin(ctx, s, step, &twin));
    TRY(run_trials(&ctx->scratch, s->body, &wanted));
    TRY(run_trials(&ctx->scratch, &twin, &got));
    double size = 1;
    for (size_t i = 0; i < wanted.count; i++)
        size = fmax(size, fabs(wanted.items[i]));
    *same = wanted.count == got.count;
    for (size_t i = 0; *same && i < got.count; i++)
        *same = fabs(got.items[i] - wanted.items[i]) <= TOLERANCE * size;
    return TEMPR_OK;
}

tempr_status refuse_loop(tempr_context *ctx) {
    return FAIL(ctx, TEMPR_UNSUPPORTED,
                "the loop is not a plain LSTM, GRU or simple recurrent layer with tanh or ReLU, "
                "over a whole sequence of fixed length; export the layer with unroll=True");
}

tempr_status compose_loop(composer c, graph *body, int32_t step, int *states) {
    guess s = {body};
    bool same = false;
    TRY(graph_simplify(body));
    find_products(&s);
    if (!s.on_input || !s.on_hidden || graph_is_quantized(body) || graph_is_random(body) ||
        graph_total_cost(body).macs > MAX_ELEMENTS)
        return refuse_loop(c.ctx);
    const shape loop = input_of(body, s.on_hidden, 1)->shape;
    const int32_t gates = loop.dims[1] / (s.units = loop.dims[0]);
    s.is.cell = gates == 4 ? TRT_LSTM : gates == 3 ? TRT_GRU : TRT_RNN;
    if (loop.dims[1] != gate_count(s.is.cell) * s.units ||
        body->inputs.count != (gates == 4 ? 3 : 2))
        return refuse_loop(c.ctx);
    TRY(gather_bias(&c.ctx->scratch, &s));
    for (int relu = 0; relu < 2 && !same; relu++) {
        s.is.relu = relu;
        TRY(holds(c.ctx, &s, step, &same));
    }
    return same ? add_guess(c, &s, states) : refuse_loop(c.ctx);
}
