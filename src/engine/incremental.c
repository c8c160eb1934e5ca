#include "engine/incremental.h"

#include "graph/conv/partial.h"

struct incremental {
    const workspace *space;
    partial_layer **partials; /* by node, and shared between workers */
    revision *values, *sums;  /* by storage, then by node, in one array */
    size_t revision_count, logits_node;
    void *scratch, *saved;
    bool primed, changed;
};

static revision *revision_of(const incremental *run, int value) {
    return &run->values[run->space->engine->storage[value]];
}

static tempr_status make_buffers(arena *memory, incremental *run) {
    const engine *e = run->space->engine;
    const graph *g = e->graph;
    size_t scratch_bytes = 0, saved_bytes = 0;
    run->revision_count = g->tensor_count + g->node_count;
    NEW(memory, run->values, run->revision_count);
    run->sums = run->values + g->tensor_count;
    for (size_t i = 0; i < g->tensor_count; i++)
        if (e->values[i].bytes) {
            run->values[i].now = workspace_value(run->space, (int)i);
            NEW(memory, run->values[i].before, tensor_bytes(&g->tensors[i]));
        }
    for (size_t at = 0; at < g->node_count; at++) {
        const partial_layer *p = run->partials[at];
        scratch_bytes = MAX(scratch_bytes, e->stages[at].layer.scratch_bytes);
        saved_bytes = MAX(saved_bytes, e->stages[at].layer.saved_bytes);
        if (!p)
            continue;
        scratch_bytes = MAX(scratch_bytes, partial_scratch_bytes(p));
        NEW(memory, run->sums[at].now, 2 * partial_sum_bytes(p));
        run->sums[at].before = run->sums[at].now + partial_sum_bytes(p);
    }
    ALLOCATE(run->saved, arena_alloc(memory, saved_bytes, 1));
    ALLOCATE(run->scratch, arena_alloc(memory, scratch_bytes, 1));
    return TEMPR_OK;
}

tempr_status incremental_create(tempr_context *ctx, arena *memory, const graph *g,
                                incremental ***made) {
    partial_layer **partials;
    incremental *runs;
    engine *e;
    TRY(engine_create(ctx, memory, g, ENGINE_OBSERVE, &e));
    const node *last = graph_producer(g, e->logits);
    NEW(memory, partials, g->node_count); // NOLINT(bugprone-sizeof-expression)
    for (size_t at = 0; at < g->node_count; at++)
        TRY(partial_plan(&e->stages[at].layer, &partials[at]));
    NEW(memory, *made, e->workers); // NOLINT(bugprone-sizeof-expression)
    NEW(memory, runs, e->workers);
    for (int worker = 0; worker < e->workers; worker++) {
        runs[worker] = (incremental){&e->workspaces[worker], partials,
                                     .logits_node = last ? (size_t)(last - g->nodes) : 0};
        (*made)[worker] = &runs[worker];
        TRY(make_buffers(memory, &runs[worker]));
    }
    return TEMPR_OK;
}

static void settle(incremental *run, bool keep) {
    for (revision *r = run->values; r < run->values + run->revision_count; r++)
        if (r->changed.start < r->changed.end && r->now) {
            memcpy((keep ? r->before : r->now) + r->changed.start,
                   (keep ? r->now : r->before) + r->changed.start,
                   r->changed.end - r->changed.start);
            r->changed = (byte_range){0};
        }
}

void incremental_forget(incremental *run) {
    run->primed = false;
}

void *incremental_input(incremental *run) {
    settle(run, false);
    return workspace_input(run->space);
}

void incremental_keep(incremental *run) {
    settle(run, true);
}

bool incremental_changed(const incremental *run) {
    return run->changed;
}

static void prime(incremental *run) {
    const graph *g = run->space->engine->graph;
    workspace_forward(run->space, 1, (rng){0});
    for (size_t i = 0; i < g->tensor_count; i++)
        if (run->values[i].now)
            run->values[i].changed = (byte_range){0, tensor_bytes(&g->tensors[i])};
    for (size_t at = 0; at < g->node_count; at++) {
        const partial_layer *p = run->partials[at];
        if (!p || !partial_sum_bytes(p))
            continue;
        partial_start_sums(p, workspace_value(run->space, g->nodes[at].inputs[0]),
                           run->sums[at].now, run->scratch);
        run->sums[at].changed = (byte_range){0, partial_sum_bytes(p)};
    }
    settle(run, true);
    run->primed = run->changed = true;
}

static void note_differences(const incremental *run, int value) {
    revision *r = revision_of(run, value);
    const size_t bytes = tensor_bytes(&run->space->engine->graph->tensors[value]);
    r->changed = revision_differences(r, (byte_range){0, bytes});
}

/* A layer with no partial form runs whole, and comparing its output finds what changed. */
static void update(const incremental *run, size_t at) {
    const stage *s = &run->space->engine->stages[at];
    const node *n = s->layer.node;
    bool touched = false;
    for (int i = 0; i < n->input_count; i++) {
        const byte_range changed = revision_of(run, n->inputs[i])->changed;
        touched |= changed.start < changed.end;
    }
    if (!touched || n->op->is_view)
        return;
    if (run->partials[at] && partial_run(run->partials[at], revision_of(run, n->inputs[0]),
                                         revision_of(run, n->output), &run->sums[at], run->scratch))
        return;
    layer_io io = {1, .out = workspace_value(run->space, n->output), .saved = run->saved,
                   .scratch = run->scratch};
    for (int i = 0; i < n->input_count; i++)
        io.in[i] = workspace_value(run->space, n->inputs[i]);
    s->layer.forward(&s->layer, &io);
    note_differences(run, n->output);
}

const workspace *incremental_forward(incremental *run) {
    const graph *g = run->space->engine->graph;
    if (!run->primed) {
        prime(run);
        return run->space;
    }
    note_differences(run, g->inputs.items[0]);
    const byte_range changed = revision_of(run, g->inputs.items[0])->changed;
    run->changed = changed.start < changed.end;
    for (size_t at = 0; at < g->node_count; at++)
        update(run, at);
    return run->space;
}

void incremental_logits(const incremental *run, float *logits) {
    const engine *e = run->space->engine;
    const size_t at = run->logits_node;
    if (e->graph->nodes[at].output != e->logits || !run->partials[at] ||
        !partial_unrounded(run->partials[at], run->sums[at].now, logits))
        workspace_real_logits(run->space, 0, logits);
}
