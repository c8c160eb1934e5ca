/* Gives each tensor, line buffer and scratch area of the passes an offset in the arena. */
#include "graph/device/passes.h"
#include "graph/memory_plan.h"
#include "graph/op.h"

static void use_value(const graph *g, memory_block *blocks, int value, size_t time) {
    if (!g->tensors[value].data)
        block_use(&blocks[graph_storage(g, value)], tensor_bytes(&g->tensors[value]), time);
}

static void use_in_pass(const device_plan *plan, const pass_draft *draft, size_t time,
                        memory_block *blocks) {
    const graph *g = plan->graph;
    const node *last = plan->steps.items[draft->first + draft->count - 1].node;
    for (int32_t i = 0; i < draft->stage_count; i++)
        block_use(&blocks[draft->values[i]],
                  (size_t)draft->stages[i].kept * draft->stages[i].row_bytes, time);
    for (int i = 0; !draft->stage_count && i < last->input_count; i++)
        use_value(g, blocks, last->inputs[i], time);
    block_use(&blocks[last->output], node_device_bytes(g, last), time);
    block_use(&blocks[g->tensor_count + time], draft->scratch_bytes, time);
    for (size_t i = 0; i < draft->spent_count; i++)
        blocks[last->output].overlaps[i] =
            (block_overlap){&blocks[draft->spent[i].value], draft->spent[i].lead};
}

static void use_ports(const graph *g, size_t end, memory_block *blocks) {
    for (size_t i = 0; i < g->inputs.count; i++)
        use_value(g, blocks, g->inputs.items[i], 0);
    for (size_t i = 0; i < g->outputs.count; i++)
        use_value(g, blocks, g->outputs.items[i], end);
    for (size_t i = 0; i < g->state_count; i++) {
        use_value(g, blocks, g->states[i].before, 0);
        use_value(g, blocks, g->states[i].before, end);
        use_value(g, blocks, g->states[i].after, end);
    }
}

static tempr_status finish_pass(arena *memory, device_plan *plan, const pass_draft *draft,
                                size_t scratch, device_pass *pass) {
    const graph *g = plan->graph;
    device_step *s = &plan->steps.items[draft->first];
    *pass = (device_pass){draft->first, draft->count, NULL, draft->stage_count};
    for (size_t i = 0; i < draft->count; i++)
        s[i].scratch_offset = scratch;
    if (draft->stage_count)
        ALLOCATE(pass->stages,
                 arena_copy(memory, draft->stages, draft->stage_count * sizeof(trt_stage)));
    for (int32_t i = 0; i < draft->stage_count; i++) {
        trt_stage *stage = &pass->stages[i];
        stage->offset =
            draft->values[i] == g->inputs.items[0] ? -1 : (int32_t)plan->offsets[draft->values[i]];
        stage->scratch = stage->run && s->scratch_bytes ? (int32_t)scratch : -1;
        if (stage->run)
            stage->layer = layer_number(g, s++->node);
    }
    return TEMPR_OK;
}

tempr_status place_passes(arena *memory, const pass_draft *drafts, size_t count, bool tightly,
                          device_plan *plan) {
    const graph *g = plan->graph;
    const size_t block_count = g->tensor_count + count;
    memory_block *blocks;
    NEW(memory, blocks, block_count);
    NEW(memory, plan->offsets, g->tensor_count);
    NEW(memory, plan->passes, count);
    plan->pass_count = count;
    use_ports(g, count, blocks);
    for (size_t time = 0; time < count; time++)
        use_in_pass(plan, &drafts[time], time, blocks);
    TRY(tightly
            ? memory_plan_tightly(memory, blocks, block_count, DEVICE_ALIGNMENT, &plan->arena_bytes)
            : memory_plan(blocks, block_count, DEVICE_ALIGNMENT, &plan->arena_bytes));
    for (size_t i = 0; i < g->tensor_count; i++)
        plan->offsets[i] = blocks[graph_storage(g, (int)i)].offset;
    for (size_t i = 0; i < count; i++)
        TRY(finish_pass(memory, plan, &drafts[i], blocks[g->tensor_count + i].offset,
                        &plan->passes[i]));
    return TEMPR_OK;
}
