/* Convolution (window, padding, groups) and dense layers. The inputs are the data, weights and
 * bias. A dense layer has weights [in][out], acts on the last axis, and runs as a 1x1 convolution.
 * Float data may meet int8 weights. The tuned forms are in ../conv/. */
#include "graph/device/linear.h"
#include "graph/conv/conv.h"
#include "graph/ops/weights.h"
#include "graph/ops/window.h"
#include "trt_conv_four.h"

static tempr_status check_parameters(tempr_context *ctx, const graph *g, const node *n) {
    const tensor *weights = input_of(g, n, 1), *bias = input_of(g, n, 2);
    const bool integer = is_int8(input_of(g, n, 0));
    if (bias->format.type != (integer ? TEMPR_INT32 : TEMPR_FLOAT32) ||
        tensor_size(bias) != (size_t)n->window.out_c)
        return FAIL(ctx, TEMPR_BAD_MODEL, "its bias (%s %s) does not suit %d %s channels",
                    shape_text(&bias->shape).text, type_name(bias->format.type), n->window.out_c,
                    type_name(weights->format.type));
    if (weights->format.zero != 0 && !integer)
        return FAIL(ctx, TEMPR_UNSUPPORTED, "its data is float, and its weights have a zero point");
    return check_weight_scales(ctx, weights);
}

static tempr_status check_conv(tempr_context *ctx, const graph *g, node *n, number_format format,
                               shape *out) {
    const shape *weights = &input_of(g, n, 1)->shape;
    const int32_t channels = shape_last(out);
    (void)format;
    if (weights->rank != 4 || n->groups < 1 || (int64_t)weights->dims[2] * n->groups != channels ||
        weights->dims[3] % n->groups || (out->rank == 2 && weights->dims[0] != 1))
        return FAIL(ctx, TEMPR_BAD_MODEL, "weights of %s in %d groups do not suit an input of %s",
                    shape_text(weights).text, n->groups, shape_text(out).text);
    n->window.size_h = weights->dims[0];
    n->window.size_w = weights->dims[1];
    TRY(window_fit(ctx, n, weights->dims[3], out));
    return check_parameters(ctx, g, n);
}

static tempr_status check_dense(tempr_context *ctx, const graph *g, node *n, number_format format,
                                shape *out) {
    const shape *weights = &input_of(g, n, 1)->shape;
    (void)format;
    if (weights->rank != 2 || out->rank < 1 || weights->dims[0] != shape_last(out))
        return FAIL(ctx, TEMPR_BAD_MODEL, "weights of %s do not suit an input of %s",
                    shape_text(weights).text, shape_text(out).text);
    const int32_t rows = (int32_t)shape_count(out) / weights->dims[0];
    n->window =
        (trt_window){1, rows, weights->dims[0], 1, rows, weights->dims[1], 1, 1, 1, 1, 1, 1};
    n->groups = 1;
    out->dims[out->rank - 1] = weights->dims[1];
    return check_parameters(ctx, g, n);
}

static size_t macs(const graph *g, const node *n) {
    return tensor_size(input_of(g, n, 1)) * n->window.out_h * n->window.out_w;
}

#define T trt_conv_f32_params
static const step_field float_fields[] = {FIELD(T, INTEGERS, window),
                                          FIELD(T, INTEGERS, groups),
                                          WEIGHT_FIELDS(T, weights),
                                          ARRAY_FIELD(T, bias),
                                          FIELD(T, FLOAT, low),
                                          FIELD(T, FLOAT, high),
                                          {0}};
#undef T
#define T trt_conv_i8_params
static const step_field int8_fields[] = {FIELD(T, INTEGERS, window),
                                         FIELD(T, INTEGERS, groups),
                                         ARRAY_FIELD(T, weights),
                                         FIELD(T, INTEGERS, in_zero),
                                         FIELD(T, INTEGERS, weight_zero),
                                         OUTPUTS_FIELDS(T),
                                         {0}};
#undef T

static const device_kernel float_kernel =
    WINDOW_KERNEL(trt_conv_f32, "trt_conv.h", trt_conv_f32_params, float_fields);
static const device_kernel int8_kernel =
    WINDOW_KERNEL(trt_conv_i8, "trt_conv.h", trt_conv_i8_params, int8_fields);

static tempr_status lower(arena *memory, const graph *g, const node *n, step_list *steps) {
    const tensor *weights = input_of(g, n, 1), *out = output_of(g, n);
    const size_t channels = (size_t)n->window.out_c;
    const void *bias = input_of(g, n, 2)->data;
    const bounds clamp = stored_bounds(g, n);
    if (!is_int8(out)) {
        trt_conv_f32_params p = {n->window, n->groups, .bias = bias, clamp.low, clamp.high};
        device_step step = {&float_kernel, n, &p, .arrays = {{bias, ARRAY_FLOAT, channels}}};
        TRY(device_weights(memory, weights, &p.weights, &step.arrays[1]));
        return step_add(memory, steps, step);
    }
    trt_conv_i8_params p = {n->window, n->groups, NULL, input_of(g, n, 0)->format.zero,
                            weights->format.zero};
    device_step step = {&int8_kernel, n, &p};
    TRY(weights_by_channel(memory, weights, &step.arrays[0]));
    TRY(device_outputs(memory, g, n, &p.outputs));
    p.weights = step.arrays[0].data;
    share_equal_scales(&p.outputs, channels);
    list_output_arrays(&p.outputs, channels, &step.arrays[1]);
    return step_add(memory, steps, step);
}

static tempr_status lower_tuned(arena *memory, const graph *g, const node *n, step_list *steps) {
    static const device_kernel four_kernel =
        WINDOW_KERNEL(trt_conv_four_f32, "trt_conv_four.h", trt_conv_f32_params, float_fields);
    if (is_int8(input_of(g, n, 1)))
        return lower_tuned_linear(memory, g, n, steps);
    if (n->groups > 1 || n->window.out_c < 4)
        return TEMPR_OK;
    TRY(lower(memory, g, n, steps));
    steps->items[steps->count - 1].kernel = &four_kernel;
    return TEMPR_OK;
}

#define LINEAR                                                                         \
    .inputs = 3, .roles = {ROLE_OPERAND, ROLE_WEIGHT, ROLE_BIAS}, .takes_clamp = true, \
    .macs = macs, .lower = lower, .lower_tuned = lower_tuned, .prepare = conv_prepare, \
    .backward = conv_backward, .finish_gradient = conv_finish_gradient, .repack = conv_repack

const op op_conv = {.name = "conv", .check = check_conv, LINEAR};
const op op_dense = {.name = "dense", .check = check_dense, LINEAR};
