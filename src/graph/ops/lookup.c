#include "graph/ops/lookup.h"

#include "graph/scale.h"
#include "trt_lookup.h"

static const step_field fields[] = {
    FIELD(trt_lookup_params, INTEGERS, count), ARRAY_FIELD(trt_lookup_params, table), {0}};
static const device_kernel kernel =
    ELEMENT_KERNEL(trt_lookup_i8, "trt_lookup.h", trt_lookup_params, fields);

tempr_status lower_lookup(arena *memory, const graph *g, const node *n, table_rule rule,
                          step_list *steps) {
    const number_format in = input_of(g, n, 0)->format, out = output_of(g, n)->format;
    const bounds clamp = stored_bounds(g, n);
    int8_t *table;
    NEW(memory, table, 256);
    for (int32_t stored = INT8_MIN; stored <= INT8_MAX; stored++)
        table[stored - INT8_MIN] = trt_clamp_i8(rule(n, stored - in.zero, in, out),
                                                (int32_t)clamp.low, (int32_t)clamp.high);
    const trt_lookup_params p = {(int32_t)tensor_size(output_of(g, n)), table};
    return step_add(memory, steps,
                    (device_step){&kernel, n, &p, .arrays = {{table, ARRAY_INT8, 256}}});
}
