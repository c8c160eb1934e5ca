/* Runs a planned engine. */
#include "base/parallel.h"
#include "engine/engine.h"
#include "graph/scale.h"

static void *address(const workspace *w, const memory_block *block) {
    return block ? w->memory + block->offset : NULL;
}

void *workspace_value(const workspace *w, int value) {
    const engine *e = w->engine;
    void *constant = e->graph->tensors[value].data;
    return constant ? constant : address(w, &e->values[e->storage[value]]);
}

void *workspace_input(const workspace *w) {
    return workspace_value(w, w->engine->graph->inputs.items[0]);
}

const void *workspace_output(const workspace *w) {
    return workspace_value(w, w->engine->graph->outputs.items[0]);
}

float *workspace_gradient(const workspace *w, int value) {
    return address(w, &w->engine->gradients[w->engine->storage[value]]);
}

void workspace_real_logits(const workspace *w, int sample, float *logits) {
    const tensor *t = &w->engine->graph->tensors[w->engine->logits];
    const void *stored = workspace_value(w, w->engine->logits);
    for (size_t i = 0, count = tensor_size(t); i < count; i++)
        logits[i] = real_value(t->format, stored, sample * count + i);
}

static void fill_io(const workspace *w, const stage *s, int samples, rng random, layer_io *io) {
    const node *n = s->layer.node;
    io->samples = samples;
    io->out = workspace_value(w, n->output);
    io->saved = address(w, s->saved);
    io->random = rng_fork(random, (uint64_t)n->output);
    for (int i = 0; i < n->input_count; i++)
        io->in[i] = workspace_value(w, n->inputs[i]);
}

void engine_reset(const engine *e) {
    for (size_t i = 0; i < e->graph->state_count; i++) {
        const graph_state *s = &e->graph->states[i];
        memcpy(workspace_value(e->workspaces, s->before), s->initial,
               tensor_bytes(&e->graph->tensors[s->before]));
    }
}

void workspace_forward(const workspace *w, int samples, rng random) {
    const engine *e = w->engine;
    layer_io io = {0};
    for (const stage *s = e->stages; s < e->stages + e->graph->node_count; s++) {
        const layer *l = &s->layer;
        if (l->node->op->is_view)
            continue;
        fill_io(w, s, samples, random, &io);
        io.scratch = address(w, s->forward_scratch);
        l->forward(l, &io);
        if (s->masked)
            e->kernels->record_mask(io.out, is_int8(layer_output(l)), s->mask_bounds,
                                    address(w, s->mask), samples * tensor_size(layer_output(l)));
    }
    for (size_t i = 0; i < e->graph->state_count; i++) {
        const graph_state *s = &e->graph->states[i];
        memmove(workspace_value(w, s->before), workspace_value(w, s->after),
                tensor_bytes(&e->graph->tensors[s->before]));
    }
}

void workspace_backward(const workspace *w, int samples, rng random, float *weight_gradients) {
    const engine *e = w->engine;
    layer_io io = {0};
    for (size_t at = e->graph->node_count; at-- > 0;) {
        const stage *s = &e->stages[at];
        const layer *l = &s->layer;
        const node *n = l->node;
        const bool learns = weight_gradients && l->trains,
                   passes = !weight_gradients || s->after_training;
        if (!s->runs_backward || !(learns || passes))
            continue;
        float *out_gradient = workspace_gradient(w, n->output);
        if (s->masked)
            e->kernels->apply_mask(address(w, s->mask), out_gradient,
                                   samples * tensor_size(layer_output(l)));
        fill_io(w, s, samples, random, &io);
        io.scratch = address(w, s->backward_scratch);
        io.out_gradient = out_gradient;
        io.weight_gradient = learns ? weight_gradients + s->gradient_start : NULL;
        io.extra_gradient = learns ? weight_gradients + s->extra_start : NULL;
        for (int i = 0; i < n->input_count; i++)
            io.in_gradient[i] = passes ? address(w, s->gradient_targets[i]) : NULL;
        n->op->backward(l, &io);
        for (int i = 0; i < n->input_count; i++) {
            float *total = workspace_gradient(w, n->inputs[i]);
            if (io.in_gradient[i] && io.in_gradient[i] != total)
                e->kernels->add(total, io.in_gradient[i], NO_BOUNDS, total,
                                samples * tensor_size(layer_input(l, i)));
        }
    }
}

typedef struct {
    const engine *engine;
    size_t count, size;
    chunk_task run;
    void *job;
    rng random;
} chunk_loop;

static void run_chunk(void *job, size_t task, int worker) {
    const chunk_loop *loop = job;
    const size_t first = task * loop->size;
    loop->run(loop->job, (chunk){&loop->engine->workspaces[worker], worker,
                                 (int)MIN(loop->size, loop->count - first), first,
                                 rng_fork(loop->random, first)});
}

tempr_status engine_for_chunks(tempr_context *ctx, const engine *e, const char *stage_name,
                               size_t count, chunk_task run, void *job) {
    /* Without batch norm or chance a sample's result ignores its chunk, so a few can be spread
     * thinly. */
    const size_t share = graph_is_random(e->graph) ? count : DIVIDE_UP(count, (size_t)e->workers);
    const size_t size = CLAMP(share, 1, (size_t)e->chunk);
    chunk_loop loop = {e, count, size, run, job, rng_for(ctx->options->seed, RANDOM_DROPOUT)};
    engine_reset(e);
    return parallel_stage(ctx, stage_name, e->workers, DIVIDE_UP(count, size), run_chunk, &loop);
}

typedef struct {
    const char *input;
    char *output;
} tensors;

static void infer_chunk(void *job, chunk c) {
    const tensors *t = job;
    const graph *g = c.space->engine->graph;
    const size_t in_bytes = tensor_bytes(graph_input(g)), out_bytes = tensor_bytes(graph_output(g));
    memcpy(workspace_input(c.space), t->input + c.first * in_bytes, c.samples * in_bytes);
    if (graph_input(g)->is_unsigned)
        flip_bytes(workspace_input(c.space), c.samples * in_bytes);
    workspace_forward(c.space, c.samples, c.random);
    memcpy(t->output + c.first * out_bytes, workspace_output(c.space), c.samples * out_bytes);
}

tempr_status engine_infer(tempr_context *ctx, const engine *e, const char *stage_name,
                          const void *input, void *output, size_t count) {
    return engine_for_chunks(ctx, e, stage_name, count, infer_chunk, &(tensors){input, output});
}
