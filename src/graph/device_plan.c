#include "graph/device_plan.h"

#include "graph/device/passes.h"
#include "graph/device/seeded.h"
#include "graph/op.h"

static const char *const goal_names[] = {
    [PLAN_SPEED] = "speed", [PLAN_RAM] = "ram", [PLAN_FLASH] = "flash"};

const char *plan_goal_name(plan_goal goal) {
    return goal < COUNT_OF(goal_names) ? goal_names[goal] : "reference";
}

plan_goal plan_goal_named(const char *name) {
    plan_goal goal = PLAN_SPEED;
    while (goal < COUNT_OF(goal_names) && strcmp(goal_names[goal], name) != 0)
        goal++;
    return goal;
}

int32_t layer_number(const graph *g, const node *n) {
    int32_t number = 0;
    for (const node *at = g->nodes; at <= n; at++)
        number += !at->op->is_view;
    return number;
}

/* THRIFTY leaves out a tuned kernel whose scratch is larger than its input and output. */
typedef enum { PLAIN, TUNED, THRIFTY } kernel_choice;

static tempr_status lower_node(arena *memory, const graph *g, const node *n, kernel_choice choice,
                               step_list *steps) {
    step_list tuned = {0};
    if (choice != PLAIN && n->op->lower_tuned)
        TRY(n->op->lower_tuned(memory, g, n, &tuned));
    if (tuned.count && choice == THRIFTY &&
        tuned.items->scratch_bytes >
            tensor_bytes(input_of(g, n, 0)) + tensor_bytes(output_of(g, n)))
        tuned.count = 0;
    for (size_t i = 0; i < tuned.count; i++)
        APPEND(memory, steps->items, steps->count, tuned.items[i]);
    return !tuned.count && n->op->lower ? n->op->lower(memory, g, n, steps) : TEMPR_OK;
}

static tempr_status make_plan(arena *memory, const graph *g, plan_goal goal, kernel_choice choice,
                              device_plan *plan) {
    *plan = (device_plan){g, goal};
    for (const node *n = g->nodes; n < g->nodes + g->node_count; n++)
        TRY(lower_node(memory, g, n, choice, &plan->steps));
    TRY(list_constants(memory, plan));
    return arrange_passes(memory, plan);
}

tempr_status device_plan_for(arena *memory, const graph *g, plan_goal goal, device_plan *plan) {
    TRY(seed_random_layers(memory, &g));
    device_plan thrifty;
    TRY(make_plan(memory, g, goal, goal == PLAN_SPEED || goal == PLAN_RAM ? TUNED : PLAIN, plan));
    if (goal != PLAN_RAM)
        return TEMPR_OK;
    /* The plain kernels are many times slower, so they must save a good share. */
    TRY(make_plan(memory, g, goal, THRIFTY, &thrifty));
    if (thrifty.arena_bytes < plan->arena_bytes / 4 * 3)
        *plan = thrifty;
    return TEMPR_OK;
}

tempr_status device_plan_make(arena *memory, const graph *g, device_plan *plan) {
    return device_plan_for(memory, g, PLAN_REFERENCE, plan);
}

static void *address_of(const device_plan *plan, int value, void *device_arena) {
    void *constant = plan->graph->tensors[value].data;
    return constant ? constant : (char *)device_arena + plan->offsets[value];
}

void device_plan_reset(const device_plan *plan, void *device_arena) {
    for (const graph_state *s = plan->graph->states;
         s < plan->graph->states + plan->graph->state_count; s++)
        memcpy(address_of(plan, s->before, device_arena), s->initial,
               tensor_bytes(&plan->graph->tensors[s->before]));
}

void device_pass_run(const device_plan *plan, const device_pass *pass, void *device_arena) {
    const device_step *s = &plan->steps.items[pass->first];
    if (pass->stages)
        trt_stream(pass->stages, pass->stage_count,
                   address_of(plan, plan->graph->inputs.items[0], device_arena), device_arena);
    else
        s->kernel->run(s->params, address_of(plan, s->node->inputs[s->input], device_arena),
                       s->scratch_bytes ? (char *)device_arena + s->scratch_offset
                                        : address_of(plan, s->node->inputs[s->other], device_arena),
                       address_of(plan, s->node->output, device_arena));
}

void device_plan_keep_states(const device_plan *plan, void *device_arena) {
    for (size_t i = 0; i < plan->graph->state_count; i++) {
        const graph_state *s = &plan->graph->states[i];
        memmove(address_of(plan, s->before, device_arena), address_of(plan, s->after, device_arena),
                tensor_bytes(&plan->graph->tensors[s->before]));
    }
}

void device_plan_run(const device_plan *plan, void *device_arena) {
    for (size_t i = 0; i < plan->pass_count; i++)
        device_pass_run(plan, &plan->passes[i], device_arena);
    device_plan_keep_states(plan, device_arena);
}
