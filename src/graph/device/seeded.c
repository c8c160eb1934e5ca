#include "graph/device/seeded.h"

#include "graph/op.h"
#include "graph/passes.h"
#include "trt_random.h"

#define T trt_random_params
static const step_field fields[] = {
    FIELD(T, INTEGERS, count), FIELD(T, INTEGERS, kind), FIELD(T, INTEGERS, layer), {0}};
#undef T

static const device_kernel kernel =
    DEVICE_KERNEL(trt_random, "trt_random.h", trt_random_params, fields);

static tempr_status lower(arena *memory, const graph *g, const node *n, step_list *steps);

static const op seeded_ops[] = {[TRT_UNIFORM] = {"uniform", .lower = lower},
                                [TRT_NORMAL] = {"normal", .lower = lower},
                                [TRT_NEXT_COUNTER] = {"counter", .lower = lower}};

static tempr_status lower(arena *memory, const graph *g, const node *n, step_list *steps) {
    const int32_t kind = (int32_t)(n->op - seeded_ops);
    const trt_random_params p = {kind == TRT_NEXT_COUNTER ? 0
                                                          : (int32_t)tensor_size(output_of(g, n)),
                                 kind, (int32_t)(n - g->nodes)};
    return step_add(memory, steps, (device_step){&kernel, n, &p});
}

tempr_status seed_random_layers(arena *memory, const graph **g) {
    static const uint64_t first = 0;
    const int counter = (int)(*g)->tensor_count;
    graph *copy;
    if (!graph_is_random(*g))
        return TEMPR_OK;
    NEW(memory, copy, 1);
    copy->memory = memory;
    TRY(graph_copy(copy, *g));
    for (int i = 0; i < 2; i++)
        APPEND(memory, copy->tensors, copy->tensor_count,
               ((tensor){{1, {sizeof first}}, whole_bytes(false)}));
    for (node *n = copy->nodes; n < copy->nodes + copy->node_count; n++)
        if (n->op == &op_normal || n->op == &op_uniform)
            *n = (node){&seeded_ops[n->op == &op_normal ? TRT_NORMAL : TRT_UNIFORM],
                        {counter},
                        1,
                        n->output};
    APPEND(memory, copy->nodes, copy->node_count,
           ((node){&seeded_ops[TRT_NEXT_COUNTER], {counter}, 1, counter + 1}));
    APPEND(memory, copy->states, copy->state_count, ((graph_state){counter, counter + 1, &first}));
    *g = copy;
    return TEMPR_OK;
}
