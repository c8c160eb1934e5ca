/* Plans an engine: the chunk, which gradients are needed, and where every buffer lives.
 * Of n nodes, node i runs forward at time i and backward at time 2n - i. */
#include "base/parallel.h"
#include "engine/engine.h"
#include "graph/scale.h"

#define MOST_CHUNK 64
/* The largest activation of a chunk. A few of these and the weights should fit the L2 cache. */
#define CHUNK_BYTES (256 << 10)
/* Each chunk reads all the weights, which large models must spread over several samples. */
#define WEIGHT_BYTES_PER_SAMPLE (128 << 10)
#define GHOST_BATCH 16

typedef struct {
    engine *e;
    arena *memory;
    memory_block *blocks;
    size_t block_count;
    bool *wants_gradient; /* by storage */
    bool *after_training; /* by storage: a layer that trains comes before it */
    bool *after_weights;  /* by tensor: a weighted layer comes before it */
} planner;

/* From the model alone: results must not depend on the machine's size or the thread count. */
static int chunk_for(const graph *g) {
    size_t widest = tensor_size(graph_input(g)), least = 1;
    if (g->state_count)
        return 1;
    for (const node *n = g->nodes; n < g->nodes + g->node_count; n++) {
        widest = MAX(widest, tensor_size(output_of(g, n)));
        least = n->op == &op_batch_norm ? GHOST_BATCH : least;
    }
    const size_t by_weights =
        graph_total_cost(g).parameters * sizeof(float) / WEIGHT_BYTES_PER_SAMPLE;
    const size_t wanted = MAX(CHUNK_BYTES / sizeof(float) / widest, MAX(least, MIN(by_weights, 8)));
    int size = 1;
    while (2 * (size_t)size <= MIN(wanted, MOST_CHUNK) && 2 * widest * size <= MAX_ELEMENTS)
        size *= 2;
    return size;
}

static bool has_parameters(const node *n) {
    return n->op->roles[1] != ROLE_OPERAND;
}

static bool gives_input_gradient(const engine *e) {
    return e->mode == ENGINE_INPUT_GRADIENT || e->mode == ENGINE_TRAIN_AND_ATTACK;
}

static void find_gradient_paths(planner *p) {
    const engine *e = p->e;
    const graph *g = e->graph;
    for (size_t i = 0; i < g->inputs.count; i++)
        p->wants_gradient[g->inputs.items[i]] = gives_input_gradient(e);
    for (size_t at = 0; at < g->node_count; at++) {
        const node *n = &g->nodes[at];
        layer *l = &e->stages[at].layer;
        l->trains = e->mode >= ENGINE_TRAIN && has_parameters(n) && !n->frozen;
        for (int i = 0; i < n->input_count; i++) {
            l->passes_gradient |= p->wants_gradient[e->storage[n->inputs[i]]];
            e->stages[at].after_training |= p->after_training[e->storage[n->inputs[i]]];
        }
        p->after_training[n->output] = e->stages[at].after_training || l->trains;
        p->wants_gradient[n->output] = l->passes_gradient || l->trains;
    }
}

static tempr_status prepare_stage(planner *p, size_t at) {
    engine *e = p->e;
    stage *s = &e->stages[at];
    layer *l = &s->layer;
    const node *n = &e->graph->nodes[at];
    l->graph = e->graph, l->node = n, l->kernels = e->kernels, l->memory = p->memory;
    l->chunk = e->chunk;
    if (n->op->prepare)
        TRY(n->op->prepare(l));
    if (!l->forward && !n->op->is_view) {
        TRY(n->op->lower(p->memory, e->graph, n, &l->steps));
        l->forward = run_steps;
    }
    s->gradient_start = e->gradient_floats;
    s->extra_start = s->gradient_end = s->gradient_start;
    if (l->trains) {
        s->extra_start += ROUND_UP(node_cost(e->graph, n).parameters, MAX_LANES);
        e->gradient_floats = s->gradient_end = s->extra_start + l->extra_gradients;
    }
    return TEMPR_OK;
}

/* An int8 output also clamps by saturating, which is all that is left of a ReLU in some files.
 * The input and the logits keep their gradient at the ends of their range: a black pixel can still
 * brighten, and an attack on a confident answer needs something to follow. */
static void choose_mask(planner *p, stage *s) {
    const engine *e = p->e;
    const graph *g = e->graph;
    const node *n = s->layer.node;
    for (int i = 0; i < n->input_count; i++)
        p->after_weights[n->output] |= has_parameters(n) || p->after_weights[n->inputs[i]];
    const bool saturates = is_int8(output_of(g, n)) && n->op->quantization == QUANTIZE_CALIBRATED &&
                           p->after_weights[n->output] && n->output != e->logits;
    if (!n->clamped && !saturates)
        return;
    /* A maximum is clamped only if its winner was, so the smaller pooled tensor can be masked. */
    const node *reader = graph_only_reader(g, n->output);
    if (reader && reader->op == &op_max_pool && !reader->clamped && n->output != e->logits)
        s = &e->stages[reader - g->nodes];
    s->masked = true;
    s->mask_bounds = stored_bounds(g, n);
}

static const memory_block *new_block(planner *p, size_t bytes, size_t first, size_t last) {
    p->blocks[p->block_count] = (memory_block){bytes, first, last};
    return &p->blocks[p->block_count++];
}

static void use_value(const engine *e, int value, size_t time) {
    const tensor *t = &e->graph->tensors[value];
    if (!t->data)
        block_use(&e->values[e->storage[value]], e->chunk * tensor_bytes(t), time);
}

static memory_block *use_gradient(const engine *e, int value, size_t time) {
    memory_block *block = &e->gradients[e->storage[value]];
    block_use(block, e->chunk * tensor_size(&e->graph->tensors[value]) * sizeof(float), time);
    return block;
}

static void plan_backward(planner *p, size_t at) {
    const engine *e = p->e;
    stage *s = &e->stages[at];
    const layer *l = &s->layer;
    const node *n = l->node;
    const size_t time = 2 * e->graph->node_count - at;
    s->runs_backward = p->wants_gradient[n->output] && e->gradients[n->output].bytes;
    s->masked &= s->runs_backward;
    if (!s->runs_backward)
        return;
    use_gradient(e, n->output, time);
    s->backward_scratch = new_block(p, l->scratch_bytes, time, time);
    if (s->masked)
        s->mask = new_block(p, MASK_BYTES(e->chunk * tensor_size(layer_output(l))), at, time);
    if (n->op->backward_reads_output)
        use_value(e, n->output, time);
    for (int i = 0; i < n->input_count; i++) {
        if (n->op->backward_reads_inputs || l->trains)
            use_value(e, n->inputs[i], time);
        if (!p->wants_gradient[e->storage[n->inputs[i]]])
            continue;
        const bool written = e->gradients[e->storage[n->inputs[i]]].bytes > 0;
        const memory_block *own = use_gradient(e, n->inputs[i], time);
        s->gradient_targets[i] = written ? new_block(p, own->bytes, time, time) : own;
    }
}

static tempr_status plan_memory(planner *p) {
    engine *e = p->e;
    const graph *g = e->graph;
    const size_t count = g->node_count, end = 2 * count + 1;
    NEW(p->memory, p->blocks, 2 * g->tensor_count + count * (4 + MAX_INPUTS));
    e->values = p->blocks;
    e->gradients = p->blocks + g->tensor_count;
    p->block_count = 2 * g->tensor_count;

    if (p->wants_gradient[e->logits])
        use_gradient(e, e->logits, count);
    for (size_t at = count; at-- > 0;) {
        stage *s = &e->stages[at];
        const node *n = s->layer.node;
        plan_backward(p, at);
        s->forward_scratch = new_block(p, s->layer.scratch_bytes, at, at);
        s->saved = new_block(p, s->layer.saved_bytes, at, s->runs_backward ? 2 * count - at : at);
        use_value(e, n->output, at);
        use_value(e, n->output, e->mode == ENGINE_OBSERVE ? end : at);
        for (int i = 0; i < n->input_count; i++)
            use_value(e, n->inputs[i], at);
    }
    for (size_t i = 0; i < g->inputs.count; i++) {
        use_value(e, g->inputs.items[i], 0);
        use_value(e, g->inputs.items[i], end);
        if (gives_input_gradient(e))
            use_gradient(e, g->inputs.items[i], end);
    }
    for (size_t i = 0; i < g->outputs.count; i++)
        use_value(e, g->outputs.items[i], end);
    for (size_t i = 0; i < g->state_count; i++) {
        use_value(e, g->states[i].before, 0);
        use_value(e, g->states[i].before, end);
        use_value(e, g->states[i].after, end);
    }
    use_value(e, e->logits, end);
    return memory_plan(p->blocks, p->block_count, CACHE_LINE, &e->workspace_bytes);
}

tempr_status engine_create(tempr_context *ctx, arena *memory, const graph *g, engine_mode mode,
                           engine **made) {
    planner p = {.memory = memory};
    if (g->state_count && ctx->options->limit)
        return FAIL(ctx, TEMPR_BAD_OPTION,
                    "--limit would leave gaps in the rows, which this model takes as one stream");
    if (g->state_count && mode >= ENGINE_INPUT_GRADIENT)
        return FAIL(ctx, TEMPR_UNSUPPORTED,
                    "the model streams, keeping state from row to row, and gradients through that "
                    "are not available; use the model's non-streaming form");
    NEW(memory, p.e, 1);
    engine *e = *made = p.e;
    *e = (engine){.graph = g,
                  .mode = mode,
                  .chunk = chunk_for(g),
                  .workers = g->state_count ? 1 : parallel_workers(ctx),
                  .logits = graph_logits(g)};
    TRY(kernel_set_choose(ctx, &e->kernels));
    NEW(memory, e->stages, g->node_count);
    NEW(memory, e->storage, g->tensor_count);
    NEW(memory, p.wants_gradient, g->tensor_count);
    NEW(memory, p.after_training, g->tensor_count);
    NEW(memory, p.after_weights, g->tensor_count);
    for (size_t i = 0; i < g->tensor_count; i++)
        e->storage[i] = graph_storage(g, (int)i);

    find_gradient_paths(&p);
    for (size_t at = 0; at < g->node_count; at++) {
        TRY(prepare_stage(&p, at));
        choose_mask(&p, &e->stages[at]);
    }
    TRY(plan_memory(&p));
    NEW(memory, e->workspaces, e->workers);
    for (int worker = 0; worker < e->workers; worker++) {
        e->workspaces[worker].engine = e;
        NEW(memory, e->workspaces[worker].memory, e->workspace_bytes);
    }
    engine_reset(e);
    return TEMPR_OK;
}
