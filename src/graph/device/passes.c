/* Chooses which steps stream together: as few as will reach the lowest peak. */
#include "graph/device/passes.h"

#include "graph/op.h"

#define LONGEST_STREAM 20
#define IMPOSSIBLE SIZE_MAX

/* The bytes in use during the pass that ends before a step, by its length less one. */
typedef size_t pass_needs[LONGEST_STREAM];

static tempr_status find_last_readers(arena *memory, step_order *order) {
    const graph *g = order->graph;
    const size_t end = order->steps->count;
    NEW(memory, order->last_reader, g->tensor_count);
    for (size_t i = 0; i < end; i++) {
        const device_step *s = &order->steps->items[i];
        for (int position = 0; position < s->node->input_count; position++)
            order->last_reader[step_input(g, s, position)] = i;
    }
    for (size_t i = 0; i < g->outputs.count; i++)
        order->last_reader[graph_storage(g, g->outputs.items[i])] = end;
    for (size_t i = 0; i < g->state_count; i++)
        order->last_reader[g->states[i].before] =
            order->last_reader[graph_storage(g, g->states[i].after)] = end;
    return TEMPR_OK;
}

static bool draft_pass(const step_order *order, size_t first, size_t count, pass_draft *draft) {
    if (count == 1)
        draft_single_step(order, first, draft);
    return count == 1 || draft_stream(order, first, count, draft);
}

/* Of the tensors that exist before a step and are needed by it or later, states aside. */
static size_t bytes_carried(const step_order *order, size_t step) {
    const graph *g = order->graph;
    size_t bytes =
        order->last_reader[g->inputs.items[0]] >= step ? tensor_bytes(graph_input(g)) : 0;
    for (size_t i = 0; i < step; i++) {
        const node *n = order->steps->items[i].node;
        if (n != order->steps->items[i + 1].node && order->last_reader[n->output] >= step)
            bytes += node_device_bytes(g, n);
    }
    return bytes;
}

static size_t bytes_added(const step_order *order, const pass_draft *draft) {
    const graph *g = order->graph;
    const size_t out =
        node_device_bytes(g, order->steps->items[draft->first + draft->count - 1].node);
    size_t bytes = out;
    for (size_t i = 0; i < draft->spent_count; i++) {
        const size_t in = tensor_bytes(&g->tensors[draft->spent[i].value]);
        bytes = MIN(bytes, MAX(out, draft->spent[i].lead + in) - in);
    }
    for (int32_t i = 0; i + 1 < draft->stage_count; i++)
        if (draft->stages[i].run)
            bytes += (size_t)draft->stages[i].kept * draft->stages[i].row_bytes;
    return bytes + draft->scratch_bytes;
}

static void estimate_needs(const step_order *order, pass_needs *needs) {
    pass_draft draft;
    for (size_t first = 0; first < order->steps->count; first++) {
        const size_t carried = bytes_carried(order, first);
        for (size_t count = 1; count <= MIN(LONGEST_STREAM, order->steps->count - first); count++)
            needs[first + count][count - 1] = draft_pass(order, first, count, &draft)
                                                  ? carried + bytes_added(order, &draft)
                                                  : IMPOSSIBLE;
    }
}

/* For the steps before some point: the best cost, and the length of the last pass that has it. */
typedef struct {
    size_t cost, length;
} division;

/* With no limit, the cost is the peak. Otherwise it is the steps that stream to stay under it. */
static void divide(pass_needs *needs, size_t steps, size_t limit, division *best) {
    for (size_t end = 1; end <= steps; end++) {
        best[end] = (division){IMPOSSIBLE};
        for (size_t length = 1; length <= MIN(LONGEST_STREAM, end); length++) {
            const size_t need = needs[end][length - 1], before = best[end - length].cost;
            if (before == IMPOSSIBLE || (limit && need > limit))
                continue;
            const size_t cost = !limit ? MAX(before, need) : before + (length > 1 ? length : 0);
            if (cost < best[end].cost)
                best[end] = (division){cost, length};
        }
    }
}

/* The estimates leave out the gaps between buffers, so several limits are tried in earnest. */
static tempr_status try_streams(arena *memory, const step_order *order, pass_draft *drafts,
                                device_plan *plan) {
    static const size_t percents[] = {150, 125, 112, 105, 100};
    const size_t steps = order->steps->count;
    pass_needs *needs;
    division *best;
    NEW(memory, needs, steps + 1);
    NEW(memory, best, steps + 1);
    estimate_needs(order, needs);
    divide(needs, steps, 0, best);
    const size_t peak = best[steps].cost;
    for (size_t i = 0; i < COUNT_OF(percents); i++) {
        device_plan tried = *plan;
        size_t at = steps;
        divide(needs, steps, peak * percents[i] / 100, best);
        for (size_t end = steps; end > 0; end -= best[end].length)
            draft_pass(order, end - best[end].length, best[end].length, &drafts[--at]);
        ALLOCATE(tried.steps.items,
                 arena_copy(memory, plan->steps.items, steps * sizeof(device_step)));
        TRY(place_passes(memory, drafts + at, steps - at, true, &tried));
        if (tried.arena_bytes < plan->arena_bytes)
            *plan = tried;
    }
    return TEMPR_OK;
}

tempr_status arrange_passes(arena *memory, device_plan *plan) {
    const step_list steps = plan->steps;
    step_order order = {plan->graph, &steps};
    pass_draft *drafts;
    TRY(find_last_readers(memory, &order));
    NEW(memory, drafts, steps.count);
    for (size_t i = 0; i < steps.count; i++)
        draft_single_step(&order, i, &drafts[i]);
    TRY(place_passes(memory, drafts, steps.count, plan->goal != PLAN_REFERENCE, plan));
    return plan->goal == PLAN_RAM && steps.count > 1 ? try_streams(memory, &order, drafts, plan)
                                                     : TEMPR_OK;
}
