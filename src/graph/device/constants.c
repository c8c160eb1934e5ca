/* Lists the arrays that a device stores. Equal ones, as in an unrolled loop, are stored once. */
#include "graph/device/passes.h"

step_array value_array(const tensor *t) {
    return (step_array){t->data, is_int8(t) ? ARRAY_INT8 : ARRAY_FLOAT,
                        t->data ? tensor_size(t) : 0};
}

step_array field_array(const device_step *s, const step_field *field) {
    const void *member = (const char *)s->params + field->offset;
    for (size_t i = 0; field->kind == FIELD_ARRAY && i < COUNT_OF(s->arrays); i++)
        if (s->arrays[i].data && s->arrays[i].data == *(const void *const *)member)
            return s->arrays[i];
    return (step_array){0};
}

step_array initial_state(const graph *g, size_t state) {
    const tensor *t = &g->tensors[g->states[state].before];
    const uint8_t *bytes = g->states[state].initial;
    const bool uniform = memcmp(bytes, bytes + 1, tensor_bytes(t) - 1) == 0;
    return (step_array){uniform ? NULL : bytes, is_int8(t) ? ARRAY_INT8 : ARRAY_FLOAT,
                        uniform ? 0 : tensor_size(t)};
}

const device_constant *stored_constant(const device_plan *plan, step_array array) {
    for (size_t i = 0; i < plan->constant_count; i++) {
        const step_array stored = plan->constants[i].array;
        if (stored.kind == array.kind && stored.count == array.count &&
            memcmp(stored.data, array.data, array_bytes(array)) == 0)
            return &plan->constants[i];
    }
    return NULL;
}

size_t step_bytes(const device_plan *plan, size_t step) {
    size_t bytes = 0;
    for (size_t i = 0; i < plan->constant_count; i++)
        bytes += plan->constants[i].step == step ? array_bytes(plan->constants[i].array) : 0;
    return bytes;
}

static tempr_status store(arena *memory, device_plan *plan, size_t step, const char *role,
                          step_array array) {
    if (!array.data || stored_constant(plan, array))
        return TEMPR_OK;
    APPEND(memory, plan->constants, plan->constant_count, ((device_constant){array, step, role}));
    plan->weight_bytes += array_bytes(array);
    return TEMPR_OK;
}

tempr_status list_constants(arena *memory, device_plan *plan) {
    const graph *g = plan->graph;
    for (size_t i = 0; i < plan->steps.count; i++) {
        const device_step *s = &plan->steps.items[i];
        TRY(store(memory, plan, i, "first_operand", value_array(input_of(g, s->node, s->input))));
        if (s->other)
            TRY(store(memory, plan, i, "operand", value_array(input_of(g, s->node, s->other))));
        for (const step_field *field = s->kernel->fields; field->name; field++)
            TRY(store(memory, plan, i, field->name, field_array(s, field)));
    }
    for (size_t i = 0, step = plan->steps.count; i < g->state_count; i++, step++) {
        TRY(store(memory, plan, step, "first_state", initial_state(g, i)));
        TRY(store(memory, plan, step, "next_state", value_array(&g->tensors[g->states[i].after])));
    }
    return TEMPR_OK;
}
