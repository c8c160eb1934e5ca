/* Changes of number format. Gradients pass straight through. */
#include "graph/ops/lookup.h"
#include "graph/scale.h"

static tempr_status check(tempr_context *ctx, const graph *g, node *n, number_format format,
                          shape *out) {
    const tensor *in = input_of(g, n, 0);
    (void)out;
    if (n->op == &op_quantize ? format.type != TEMPR_INT8
                              : !is_int8(in) || format.type != TEMPR_FLOAT32)
        return FAIL(ctx, TEMPR_UNSUPPORTED, "it cannot go from %s to %s",
                    type_name(in->format.type), type_name(format.type));
    return TEMPR_OK;
}

static trt_quantize_params params_of(const graph *g, const node *n) {
    const tensor *t = n->op == &op_quantize ? output_of(g, n) : input_of(g, n, 0);
    return (trt_quantize_params){(int32_t)tensor_size(t), t->format.scale, t->format.zero,
                                 g->rounding == ROUNDING_ONNX};
}

static int32_t requantize_rule(const node *n, int32_t centred, number_format in,
                               number_format out) {
    (void)n;
    return trt_add_wrapping(trt_rescale(centred, scale_from_real((double)in.scale / out.scale)),
                            out.zero);
}

#define T trt_quantize_params
static const step_field fields[] = {FIELD(T, INTEGERS, count),
                                    FIELD(T, FLOAT, scale),
                                    FIELD(T, INTEGERS, zero),
                                    FIELD(T, INTEGERS, ties_to_even),
                                    {0}};
#undef T

static const device_kernel quantize_kernel =
    ELEMENT_KERNEL(trt_quantize, "trt_quantize.h", trt_quantize_params, fields);
static const device_kernel dequantize_kernel =
    ELEMENT_KERNEL(trt_dequantize, "trt_quantize.h", trt_quantize_params, fields);

static tempr_status lower(arena *memory, const graph *g, const node *n, step_list *steps) {
    if (n->op == &op_quantize && is_int8(input_of(g, n, 0)))
        return lower_lookup(memory, g, n, requantize_rule, steps);
    const trt_quantize_params p = params_of(g, n);
    return step_add(
        memory, steps,
        (device_step){n->op == &op_quantize ? &quantize_kernel : &dequantize_kernel, n, &p});
}

static void forward_quantize(const layer *l, const layer_io *io) {
    const trt_quantize_params p = params_of(l->graph, l->node);
    l->kernels->quantize(&p, io->in[0], io->out, (size_t)io->samples * p.count);
}

static void forward_dequantize(const layer *l, const layer_io *io) {
    trt_quantize_params p = params_of(l->graph, l->node);
    p.count *= io->samples;
    trt_dequantize(&p, io->in[0], NULL, io->out);
}

static tempr_status prepare(layer *l) {
    if (l->node->op == &op_dequantize)
        l->forward = forward_dequantize;
    else if (!is_int8(layer_input(l, 0)))
        l->forward = forward_quantize;
    return TEMPR_OK;
}

#define CONVERSION                                                                     \
    .inputs = 1, .converts = true, .check = check, .lower = lower, .prepare = prepare, \
    .backward = pass_gradient

const op op_quantize = {.name = "quantize", CONVERSION};
const op op_dequantize = {.name = "dequantize", CONVERSION};
