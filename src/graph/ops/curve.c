/* Leaky ReLU and ELU (each with alpha in `amount`), hard swish, and the error function. */
#include "trt_curve.h"

#include <math.h>

#include "graph/ops/lookup.h"
#include "graph/scale.h"

static int32_t kind_of(const node *n) {
    return n->op == &op_leaky_relu ? TRT_LEAKY_RELU
           : n->op == &op_elu      ? TRT_ELU
           : n->op == &op_erf      ? TRT_ERF
                                   : TRT_HARD_SWISH;
}

static tempr_status check(tempr_context *ctx, const graph *g, node *n, number_format format,
                          shape *out) {
    (void)g, (void)format, (void)out;
    return fabsf(n->amount) < 1e6f ? TEMPR_OK
                                   : FAIL(ctx, TEMPR_BAD_MODEL, "its alpha is %g", n->amount);
}

static int32_t leaky_rule(const node *n, int32_t centred, number_format in, number_format out) {
    const float slope = centred < 0 ? n->amount : 1;
    return trt_add_wrapping(trt_rescale(centred, scale_from_real(in.scale * slope / out.scale)),
                            out.zero);
}

static int32_t saturate_16(int64_t value) {
    return (int32_t)CLAMP(value, INT16_MIN, INT16_MAX);
}

static int32_t multiply_q15(int32_t value, trt_scale scale) {
    const int32_t multiplier = saturate_16(((int64_t)scale.multiplier + (1 << 15)) >> 16);
    return (value * multiplier + (1 << 14)) >> 15;
}

static int32_t shift_16(int32_t value, int32_t left) {
    return left > 0 ? saturate_16(value * ((int64_t)1 << left)) : trt_shift_rounding(value, -left);
}

/* TFLM works in 16 bits: the input, in the output's units, times a gate from 0 to 1. */
static int32_t hard_swish_rule(const node *n, int32_t centred, number_format in,
                               number_format out) {
    const int32_t fine = centred * 128;
    const trt_scale to_output = scale_from_real(in.scale / 128 / out.scale);
    const trt_scale to_gate = scale_from_real(in.scale / 128 / (3.0f / 32768));
    (void)n;
    /* All but one bit of a left shift comes before the multiplication. */
    const int32_t early = MAX(to_gate.shift - 1, 0);
    const int32_t gate =
        shift_16(multiply_q15(shift_16(fine, early), to_gate), to_gate.shift - early);
    const int32_t gated = ((gate + (1 << 15)) >> 1) * multiply_q15(fine, to_output) / (1 << 15);
    return out.zero + shift_16(gated, to_output.shift);
}

static int32_t rounding_rule(const node *n, int32_t centred, number_format in, number_format out) {
    return trt_round(trt_curve(kind_of(n), n->amount, in.scale * (float)centred) * (1 / out.scale),
                     false) +
           out.zero;
}

#define T trt_curve_params
static const step_field fields[] = {
    FIELD(T, INTEGERS, count), FIELD(T, INTEGERS, kind), FIELD(T, FLOAT, alpha), {0}};
#undef T

static const device_kernel kernel =
    ELEMENT_KERNEL(trt_curve_f32, "trt_curve.h", trt_curve_params, fields);

static tempr_status lower(arena *memory, const graph *g, const node *n, step_list *steps) {
    const trt_curve_params p = {(int32_t)tensor_size(output_of(g, n)), kind_of(n), n->amount};
    if (!is_int8(output_of(g, n)))
        return step_add(memory, steps, (device_step){&kernel, n, &p});
    return lower_lookup(memory, g, n,
                        p.kind == TRT_LEAKY_RELU   ? leaky_rule
                        : p.kind == TRT_HARD_SWISH ? hard_swish_rule
                                                   : rounding_rule,
                        steps);
}

static trt_curve_params params_for(const layer *l, const layer_io *io) {
    return (trt_curve_params){io->samples * (int32_t)tensor_size(layer_output(l)), kind_of(l->node),
                              l->node->amount};
}

static void forward(const layer *l, const layer_io *io) {
    l->kernels->curve(params_for(l, io), io->in[0], NULL, io->out);
}

static void backward(const layer *l, const layer_io *io) {
    l->kernels->curve(params_for(l, io), real_input(l, io, 0, io->scratch), io->out_gradient,
                      io->in_gradient[0]);
}

static tempr_status prepare(layer *l) {
    if (!is_int8(layer_output(l)))
        l->forward = forward;
    else if (l->passes_gradient)
        need_scratch(l, l->chunk * tensor_size(layer_input(l, 0)) * sizeof(float));
    return TEMPR_OK;
}

#define CURVE                                                                   \
    .inputs = 1, .backward_reads_inputs = true, .check = check, .lower = lower, \
    .prepare = prepare, .backward = backward

const op op_leaky_relu = {.name = "leaky_relu", CURVE};
const op op_elu = {.name = "elu", CURVE};
const op op_hard_swish = {.name = "hard_swish", CURVE};
const op op_erf = {.name = "erf", CURVE};
