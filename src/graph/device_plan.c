#include "graph/device_plan.h"

#include "graph/memory_plan.h"
#include "graph/op.h"

static void use_value(const graph *g, memory_block *blocks, int value, size_t time) {
    if (!g->tensors[value].data)
        block_use(&blocks[graph_storage(g, value)], tensor_bytes(&g->tensors[value]), time);
}

static tempr_status place_values(arena *memory, const graph *g, device_plan *plan) {
    memory_block *blocks;
    NEW(memory, blocks, g->tensor_count);
    for (size_t i = 0; i < g->inputs.count; i++)
        use_value(g, blocks, g->inputs.items[i], 0);
    for (size_t time = 0; time < g->node_count; time++) {
        const node *n = &g->nodes[time];
        block_use(&blocks[graph_storage(g, n->output)], node_device_bytes(g, n), time);
        for (int i = 0; i < n->input_count; i++)
            use_value(g, blocks, n->inputs[i], time);
    }
    for (size_t i = 0; i < g->outputs.count; i++)
        use_value(g, blocks, g->outputs.items[i], g->node_count);
    for (size_t i = 0; i < g->state_count; i++) {
        use_value(g, blocks, g->states[i].before, 0);
        use_value(g, blocks, g->states[i].before, g->node_count);
        use_value(g, blocks, g->states[i].after, g->node_count);
    }
    TRY(memory_plan(blocks, g->tensor_count, DEVICE_ALIGNMENT, &plan->arena_bytes));
    NEW(memory, plan->offsets, g->tensor_count);
    for (size_t i = 0; i < g->tensor_count; i++)
        plan->offsets[i] = blocks[graph_storage(g, (int)i)].offset;
    return TEMPR_OK;
}

step_array step_operand(const graph *g, const device_step *s, int position) {
    const tensor *t = input_of(g, s->node, position);
    return (step_array){t->data, is_int8(t) ? ARRAY_INT8 : ARRAY_FLOAT,
                        t->data ? tensor_size(t) : 0};
}

size_t step_bytes(const graph *g, const device_step *s) {
    size_t bytes = array_bytes(step_operand(g, s, s->input)) +
                   (s->other ? array_bytes(step_operand(g, s, s->other)) : 0);
    for (size_t i = 0; i < COUNT_OF(s->arrays); i++)
        bytes += array_bytes(s->arrays[i]);
    return bytes;
}

step_array initial_state(const graph *g, size_t state) {
    const tensor *t = &g->tensors[g->states[state].before];
    const uint8_t *bytes = g->states[state].initial;
    const bool uniform = memcmp(bytes, bytes + 1, tensor_bytes(t) - 1) == 0;
    return (step_array){uniform ? NULL : bytes, is_int8(t) ? ARRAY_INT8 : ARRAY_FLOAT,
                        uniform ? 0 : tensor_size(t)};
}

tempr_status device_plan_make(arena *memory, const graph *g, device_plan *plan) {
    *plan = (device_plan){.graph = g};
    for (const node *n = g->nodes; n < g->nodes + g->node_count; n++)
        if (n->op->lower)
            TRY(n->op->lower(memory, g, n, &plan->steps));
    for (size_t i = 0; i < plan->steps.count; i++)
        plan->weight_bytes += step_bytes(g, &plan->steps.items[i]);
    for (size_t i = 0; i < g->state_count; i++)
        plan->weight_bytes += array_bytes(initial_state(g, i));
    return place_values(memory, g, plan);
}

static void *address_of(const device_plan *plan, int value, void *device_arena) {
    void *constant = plan->graph->tensors[value].data;
    return constant ? constant : (char *)device_arena + plan->offsets[value];
}

void device_plan_run(const device_plan *plan, void *device_arena) {
    for (const device_step *s = plan->steps.items; s < plan->steps.items + plan->steps.count; s++)
        s->kernel->run(s->params, address_of(plan, s->node->inputs[s->input], device_arena),
                       address_of(plan, s->node->inputs[s->other], device_arena),
                       address_of(plan, s->node->output, device_arena));
    for (size_t i = 0; i < plan->graph->state_count; i++) {
        const graph_state *s = &plan->graph->states[i];
        memmove(address_of(plan, s->before, device_arena), address_of(plan, s->after, device_arena),
                tensor_bytes(&plan->graph->tensors[s->before]));
    }
}
