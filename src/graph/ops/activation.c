/* Functions of one value: clip (clamp; ReLU and ReLU6 are clips), sigmoid and tanh. */
#include <math.h>

#include "graph/ops/lookup.h"
#include "graph/scale.h"
#include "trt_activation.h"
#include "trt_fixed.h"

static int32_t clip_rule(const node *n, int32_t centred, number_format in, number_format out) {
    (void)n;
    return trt_add_wrapping(trt_rescale(centred, scale_from_real(in.scale / out.scale)), out.zero);
}

/* The magnitude of the input in Q4, or -1 where TFLM saturates without computing. */
static int32_t magnitude_q4(int32_t centred, float scale) {
    const trt_scale to_q4 = scale_from_real(ldexp(scale, 27));
    if (fabs((double)centred) >= floor(ldexp(15, 27 - to_q4.shift)))
        return -1;
    const int32_t value = trt_rescale(centred, to_q4);
    return value < 0 ? -value : value;
}

static int32_t sigmoid_rule(const node *n, int32_t centred, number_format in, number_format out) {
    (void)n;
    const int32_t x = magnitude_q4(centred, in.scale);
    if (x < 0)
        return centred > 0 ? INT8_MAX : INT8_MIN;
    const int32_t upper = x ? trt_fixed_one_over_one_plus(trt_fixed_exp(-x, 4)) : 1 << 30;
    return trt_shift_rounding(centred < 0 && x ? INT32_MAX - upper : upper, 23) + out.zero;
}

static int32_t tanh_rule(const node *n, int32_t centred, number_format in, number_format out) {
    (void)n;
    const int32_t x = magnitude_q4(centred, in.scale);
    if (x <= 0)
        return x == 0 ? out.zero : centred > 0 ? INT8_MAX : INT8_MIN;
    /* Reading Q4 as Q5 doubles it: tanh x = 2 / (1 + e^-2x) - 1. */
    const int32_t in_q2 = trt_fixed_two_over_one_plus(trt_fixed_exp(-x, 5)) - (1 << 29);
    const int32_t upper = trt_shift_saturating(in_q2, 2);
    return trt_shift_rounding(centred < 0 ? -upper : upper, 24) + out.zero;
}

#define T trt_activation_params
static const step_field fields[] = {
    FIELD(T, INTEGERS, count), FIELD(T, FLOAT, low), FIELD(T, FLOAT, high), {0}};
#undef T

#define ACTIVATION(name)                                                                         \
    static tempr_status lower_##name(arena *memory, const graph *g, const node *n,               \
                                     step_list *steps) {                                         \
        static const device_kernel kernel =                                                      \
            ELEMENT_KERNEL(trt_##name##_f32, "trt_activation.h", trt_activation_params, fields); \
        return lower(memory, g, n, &kernel, name##_rule, steps);                                 \
    }

static tempr_status lower(arena *memory, const graph *g, const node *n, const device_kernel *kernel,
                          table_rule rule, step_list *steps) {
    const tensor *out = output_of(g, n);
    if (is_int8(out))
        return lower_lookup(memory, g, n, rule, steps);
    const bounds clamp = stored_bounds(g, n);
    const trt_activation_params p = {(int32_t)tensor_size(out), clamp.low, clamp.high};
    return step_add(memory, steps, (device_step){kernel, n, &p});
}

ACTIVATION(clip)
ACTIVATION(sigmoid)
ACTIVATION(tanh)

static void backward_squash(const layer *l, const layer_io *io) {
    const number_format format = layer_output(l)->format;
    const size_t count = io->samples * tensor_size(layer_output(l));
    const bool sigmoid = l->node->op == &op_sigmoid;
    for (size_t i = 0; i < count; i++) {
        float y = real_value(format, io->out, i);
        io->in_gradient[0][i] = io->out_gradient[i] * ((sigmoid ? y : 1) - y * y);
    }
}

static void forward_squash(const layer *l, const layer_io *io) {
    l->kernels->squash(l->node->op == &op_sigmoid, io->in[0], io->out,
                       io->samples * tensor_size(layer_output(l)));
}

static tempr_status prepare_squash(layer *l) {
    l->forward = is_int8(layer_output(l)) ? NULL : forward_squash;
    return TEMPR_OK;
}

#define SQUASH                                                                  \
    .inputs = 1, .backward_reads_output = true, .quantization = QUANTIZE_FIXED, \
    .prepare = prepare_squash, .backward = backward_squash

const op op_clip = {.name = "clip",
                    .inputs = 1,
                    .takes_clamp = true,
                    .lower = lower_clip,
                    .backward = pass_gradient};
const op op_sigmoid = {
    .name = "sigmoid", .fixed = {TEMPR_INT8, 1.0f / 256, INT8_MIN}, .lower = lower_sigmoid, SQUASH};
const op op_tanh = {
    .name = "tanh", .fixed = {TEMPR_INT8, 1.0f / 128, 0}, .lower = lower_tanh, SQUASH};
