/* Exponential, logarithm, square root, softplus, x > 0, and sign(x) ln(1 + |x|), in float. */
#include "trt_function.h"

#include <math.h>

#include "graph/op.h"

static trt_function_params params_of(const graph *g, const node *n, int samples) {
    return (trt_function_params){samples * (int32_t)tensor_size(output_of(g, n)),
                                 n->op == &op_exp        ? TRT_EXP
                                 : n->op == &op_log      ? TRT_LOG
                                 : n->op == &op_sqrt     ? TRT_SQRT
                                 : n->op == &op_softplus ? TRT_SOFTPLUS
                                 : n->op == &op_step     ? TRT_STEP
                                                         : TRT_SIGNED_LOG};
}

static const step_field fields[] = {
    FIELD(trt_function_params, INTEGERS, count), FIELD(trt_function_params, INTEGERS, kind), {0}};
static const device_kernel kernel =
    DEVICE_KERNEL(trt_function_f32, "trt_function.h", trt_function_params, fields);

static tempr_status lower(arena *memory, const graph *g, const node *n, step_list *steps) {
    const trt_function_params p = params_of(g, n, 1);
    return step_add(memory, steps, (device_step){&kernel, n, &p});
}

static float slope_at(int32_t kind, float x) {
    switch (kind) {
    case TRT_EXP:
        return trt_exp(x);
    case TRT_LOG:
        return x > 0 ? 1 / x : 0;
    case TRT_SQRT:
        return x > 0 ? 0.5f / sqrtf(x) : 0;
    case TRT_SOFTPLUS:
        return 1 / (1 + trt_exp(-x));
    case TRT_STEP:
        return 0;
    default:
        return 1 / (1 + fabsf(x));
    }
}

static void backward(const layer *l, const layer_io *io) {
    const trt_function_params p = params_of(l->graph, l->node, io->samples);
    for (int32_t i = 0; i < p.count; i++)
        io->in_gradient[0][i] =
            io->out_gradient[i] * slope_at(p.kind, ((const float *)io->in[0])[i]);
}

#define FUNCTION                                                                                \
    .inputs = 1, .backward_reads_inputs = true, .quantization = QUANTIZE_NEVER, .lower = lower, \
    .backward = backward

const op op_exp = {.name = "exp", FUNCTION};
const op op_log = {.name = "log", FUNCTION};
const op op_sqrt = {.name = "sqrt", FUNCTION};
const op op_softplus = {.name = "softplus", FUNCTION};
const op op_step = {.name = "step", FUNCTION};
const op op_signed_log = {.name = "signed_log", FUNCTION};
