/* Builds recurrent layers for importers, also from the loops that Keras writes in their place. */
#include "graph/compose.h"

#include <float.h>
#include <math.h>

#include "graph/device_plan.h"
#include "graph/passes.h"
#include "graph/recurrent/recurrent.h"

#define MOST_GATES 4
#define CANDIDATE_GATE 2 /* the one that is no sigmoid, in an LSTM and a GRU */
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

/* The dense layers that read the input, or the state. Side by side they hold every gate. */
typedef struct {
    const node *items[MOST_GATES];
    size_t count;
    int32_t columns, rounding;
} products;

/* The layer that a loop's body appears to be. */
typedef struct {
    const graph *body;
    products on_input, on_hidden;
    const node *gates[MOST_GATES]; /* their activations, where each has products of its own */
    size_t hidden;                 /* which of the states it is */
    int32_t units;
    bool resets_first;
    recurrence is;
} guess;

static int source_of(const graph *g, const node *dense, int32_t *rounding_kind) {
    const int value = graph_storage(g, dense->inputs[0]);
    const node *before = graph_producer(g, value);
    const bool rounds = before && before->op == &op_dynamic_round;
    *rounding_kind = rounds ? before->dynamic : TRT_UNROUNDED;
    return rounds ? graph_storage(g, before->inputs[0]) : value;
}

static bool add_product(guess *s, const node *dense, bool reads_state) {
    products *list = reads_state ? &s->on_hidden : &s->on_input;
    const tensor *weights = input_of(s->body, dense, 1),
                 *first = input_of(s->body, list->count ? list->items[0] : dense, 1);
    const int source = source_of(s->body, dense, &list->rounding);
    size_t input = 1;
    if (list->count == MOST_GATES || weights->format.type != first->format.type ||
        weights->format.zero || weights->shape.dims[0] != first->shape.dims[0])
        return false;
    list->items[list->count++] = dense;
    list->columns += shape_last(&weights->shape);
    while (input < s->body->inputs.count && source != s->body->inputs.items[input])
        input++;
    if (input < s->body->inputs.count)
        s->hidden = input - 1;
    else
        s->resets_first |= reads_state;
    return true;
}

static tempr_status find_products(tempr_context *ctx, guess *s) {
    const graph *g = s->body;
    bool *from_state; /* by tensor */
    NEW(&ctx->scratch, from_state, g->tensor_count);
    for (size_t i = 1; i < g->inputs.count; i++)
        from_state[g->inputs.items[i]] = true;
    for (const node *n = g->nodes; n < g->nodes + g->node_count; n++) {
        for (int i = 0; i < n->input_count; i++)
            from_state[n->output] |= from_state[n->inputs[i]];
        s->is.relu |= n->clamped;
        /* The trials might never reach the top of a ReLU6. */
        if ((n->clamped && (n->clamp.low != 0 || n->clamp.high != FLT_MAX)) ||
            (n->op == &op_dense && !add_product(s, n, from_state[n->output])))
            return refuse_loop(ctx);
    }
    return TEMPR_OK;
}

static const node *activation_after(const graph *g, const node *n) {
    while (n && n->op != &op_sigmoid && n->op != &op_tanh && !n->clamped)
        n = graph_only_reader(g, n->output);
    return n;
}

/* The column at which a node's values belong: that of its gate, if gates are apart. */
static size_t column_of(const guess *s, const node *n, size_t otherwise) {
    for (size_t gate = 0; gate < MOST_GATES && s->gates[gate]; gate++)
        if (s->gates[gate] == activation_after(s->body, n))
            return gate * (size_t)s->units;
    return otherwise;
}

static tempr_status join_weights(composer c, const guess *s, const products *list) {
    const tensor *first = input_of(s->body, list->items[0], 1);
    const size_t size = type_size(first->format.type), columns = (size_t)list->columns;
    tensor all = {{2, {first->shape.dims[0], list->columns}},
                  is_int8(first) ? whole_bytes(false) : FLOAT_FORMAT};
    if (list->count == 1)
        return graph_copy_constant(c.ctx, c.graph, *first, c.value);
    ALLOCATE(all.data, arena_alloc(&c.ctx->scratch, tensor_size(&all), size));
    if (is_int8(first))
        NEW(&c.ctx->scratch, all.scales, columns);
    for (size_t i = 0, next = 0; i < list->count; i++) {
        const tensor *part = input_of(s->body, list->items[i], 1);
        const size_t width = (size_t)shape_last(&part->shape),
                     at = column_of(s, list->items[i], next);
        if (at + width > columns)
            return refuse_loop(c.ctx);
        for (size_t row = 0; row < (size_t)all.shape.dims[0]; row++)
            memcpy((char *)all.data + (row * columns + at) * size,
                   (const char *)part->data + row * width * size, width * size);
        for (size_t column = 0; all.scales && column < width; column++)
            all.scales[at + column] = channel_scale(part, (int32_t)column);
        next += width;
    }
    return graph_copy_constant(c.ctx, c.graph, all, c.value);
}

static bool is_among(const products *list, const node *n) {
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i] == n)
            return true;
    return false;
}

/* Every constant that is added on the way to the gates counts as bias. */
static tempr_status gather_bias(composer c, const guess *s) {
    const graph *g = s->body;
    const size_t units = (size_t)s->units, columns = (size_t)s->on_hidden.columns;
    const shape all = {1, {s->on_hidden.columns + (s->is.cell == TRT_GRU ? s->units : 0)}};
    TRY(graph_add_constant(c.ctx, c.graph, all, FLOAT_FORMAT, NULL, c.value));
    float *bias = composed(c).data;
    for (const node *n = g->nodes; n < g->nodes + g->node_count; n++) {
        const tensor *added = input_of(g, n, n->input_count - 1);
        if ((n->op != &op_dense && n->op != &op_add) || !added->data ||
            tensor_size(added) != (s->gates[0] ? units : columns))
            continue;
        const size_t at = column_of(s, n, 0),
                     apart =
                         s->is.cell == TRT_GRU && is_among(&s->on_hidden, n) ? 2 * units : columns;
        for (size_t i = at; i < at + tensor_size(added); i++)
            bias[i < apart ? i : i + units] += real_value(added->format, added->data, i - at);
    }
    return TEMPR_OK;
}

/* `states` are in the body's order: the first ones going in, and the last ones coming out. */
static tempr_status add_guess(composer c, const guess *s, int *states) {
    const bool lstm = s->is.cell == TRT_LSTM;

    recurrent_state state = {states[s->hidden], lstm ? states[!s->hidden] : -1};
    node n = {.recurrence = s->is};
    const shape sequence = composed(c).shape;
    TRY(compose_dynamic_round(c, s->on_input.rounding, shape_last(&sequence)));
    TRY(join_weights(composer_on(c, &n.inputs[RECURRENT_WEIGHTS]), s, &s->on_input));
    TRY(gather_bias(composer_on(c, &n.inputs[RECURRENT_BIAS]), s));
    TRY(join_weights(composer_on(c, &n.inputs[RECURRENT_LOOP]), s, &s->on_hidden));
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

/* With recurrent dropout, Keras gives each gate its own products, in no fixed order. Sets the
 * gates to arrangement number `order` of the sigmoids. */
static void arrange_gates(guess *s, size_t order) {
    const node *sigmoids[MOST_GATES];
    size_t left = 0;
    for (size_t i = 0; i < s->on_input.count; i++) {
        const node *gate = activation_after(s->body, s->on_input.items[i]);
        *(gate && gate->op == &op_sigmoid ? &sigmoids[left++] : &s->gates[CANDIDATE_GATE]) = gate;
    }
    for (size_t gate = 0; gate < s->on_input.count && left; gate++) {
        if (gate == CANDIDATE_GATE)
            continue;
        const size_t chosen = order % left;
        order /= left;
        s->gates[gate] = sigmoids[chosen];
        sigmoids[chosen] = sigmoids[--left];
    }
}

tempr_status compose_loop(composer c, graph *body, int32_t step, int *states) {
    guess s = {body};
    bool same = false;
    TRY(graph_simplify(body));
    if (graph_is_quantized(body) || graph_is_random(body) ||
        graph_total_cost(body).macs > MAX_ELEMENTS)
        return refuse_loop(c.ctx);
    TRY(find_products(c.ctx, &s));
    if (!s.on_input.count || !s.on_hidden.count)
        return refuse_loop(c.ctx);
    s.units = input_of(body, s.on_hidden.items[0], 1)->shape.dims[0];
    const int32_t gates = s.on_hidden.columns / s.units;
    const bool apart = gates > 1 && s.on_input.count == (size_t)gates;
    s.is.cell = gates == 4       ? TRT_LSTM
                : gates != 3     ? TRT_RNN
                : s.resets_first ? TRT_GRU_RESET_FIRST
                                 : TRT_GRU;
    s.is.dynamic = s.on_hidden.rounding;
    if (s.on_hidden.columns != gate_count(s.is.cell) * s.units ||
        body->inputs.count != (gates == 4 ? 3 : 2))
        return refuse_loop(c.ctx);
    const size_t orders = !apart ? 1 : gates == 4 ? 6 : 2;
    for (size_t order = 0; order < orders && !same; order++) {
        if (apart)
            arrange_gates(&s, order);
        TRY(holds(c.ctx, &s, step, &same));
    }
    return same ? add_guess(c, &s, states) : refuse_loop(c.ctx);
}
