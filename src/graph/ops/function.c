/* Exponential, logarithm, square root, softplus, x > 0, rounding, and sign(x) ln(1 + |x|), in
 * float. Gradients pass straight through rounding. */
#include "trt_function.h"

#include "graph/op.h"

static trt_function_params params_of(const graph *g, const node *n, int samples) {
    return (trt_function_params){samples * (int32_t)tensor_size(output_of(g, n)),
                                 n->op == &op_exp        ? TRT_EXP
                                 : n->op == &op_log      ? TRT_LOG
                                 : n->op == &op_sqrt     ? TRT_SQRT
                                 : n->op == &op_softplus ? TRT_SOFTPLUS
                                 : n->op == &op_step     ? TRT_STEP
                                 : n->op == &op_round    ? TRT_ROUND
                                 : n->op == &op_floor    ? TRT_FLOOR
                                                         : TRT_SIGNED_LOG};
}

static const step_field fields[] = {
    FIELD(trt_function_params, INTEGERS, count), FIELD(trt_function_params, INTEGERS, kind), {0}};
static const device_kernel kernel =
    ELEMENT_KERNEL(trt_function_f32, "trt_function.h", trt_function_params, fields);

static tempr_status lower(arena *memory, const graph *g, const node *n, step_list *steps) {
    const trt_function_params p = params_of(g, n, 1);
    return step_add(memory, steps, (device_step){&kernel, n, &p});
}

static void forward(const layer *l, const layer_io *io) {
    l->kernels->function(params_of(l->graph, l->node, io->samples), io->in[0], NULL, io->out);
}

static void backward(const layer *l, const layer_io *io) {
    l->kernels->function(params_of(l->graph, l->node, io->samples), io->in[0], io->out_gradient,
                         io->in_gradient[0]);
}

static tempr_status prepare(layer *l) {
    l->forward = forward;
    return TEMPR_OK;
}

#define FUNCTION                                                                                \
    .inputs = 1, .backward_reads_inputs = true, .quantization = QUANTIZE_NEVER, .lower = lower, \
    .prepare = prepare, .backward = backward

const op op_exp = {.name = "exp", FUNCTION};
const op op_log = {.name = "log", FUNCTION};
const op op_sqrt = {.name = "sqrt", FUNCTION};
const op op_softplus = {.name = "softplus", FUNCTION};
const op op_step = {.name = "step", FUNCTION};
const op op_round = {.name = "round", FUNCTION};
const op op_floor = {.name = "floor", FUNCTION};
const op op_signed_log = {.name = "signed_log", FUNCTION};
