/* Rounds floats to 8 bits, with a scale of their own for each `run` of them (dynamic, run). It
 * stands before each layer of a dynamic-range model. Gradients pass straight through. */
#include "graph/op.h"
#include "trt_dynamic.h"

static tempr_status check(tempr_context *ctx, const graph *g, node *n, number_format format,
                          shape *out) {
    (void)g, (void)format;
    if (n->run < 1 || shape_count(out) % n->run ||
        (n->dynamic != TRT_SYMMETRIC && n->dynamic != TRT_ASYMMETRIC))
        return FAIL(ctx, TEMPR_BAD_MODEL, "it cannot round %s in runs of %d", shape_text(out).text,
                    n->run);
    return TEMPR_OK;
}

#define T trt_dynamic_params
static const step_field fields[] = {
    FIELD(T, INTEGERS, rows), FIELD(T, INTEGERS, run), FIELD(T, INTEGERS, kind), {0}};
#undef T

static const device_kernel kernel =
    DEVICE_KERNEL(trt_dynamic_round, "trt_dynamic.h", trt_dynamic_params, fields);

static trt_dynamic_params params_of(const graph *g, const node *n, int samples) {
    return (trt_dynamic_params){samples * (int32_t)tensor_size(output_of(g, n)) / n->run, n->run,
                                n->dynamic};
}

static tempr_status lower(arena *memory, const graph *g, const node *n, step_list *steps) {
    const trt_dynamic_params p = params_of(g, n, 1);
    return step_add(memory, steps, (device_step){&kernel, n, &p});
}

static void forward(const layer *l, const layer_io *io) {
    l->kernels->dynamic_round(params_of(l->graph, l->node, io->samples), io->in[0], io->out);
}

static tempr_status prepare(layer *l) {
    l->forward = forward;
    return TEMPR_OK;
}

const op op_dynamic_round = {.name = "dynamic_round",
                             .inputs = 1,
                             .quantization = QUANTIZE_NEVER,
                             .check = check,
                             .lower = lower,
                             .prepare = prepare,
                             .backward = pass_gradient};
