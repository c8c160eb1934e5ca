/* Softmax and its logarithm over the last axis, of the input times `amount`. */
#include <math.h>

#include "graph/op.h"
#include "graph/scale.h"
#include "trt_softmax.h"

#define MOST_INT8_COLUMNS 4095

static tempr_status check(tempr_context *ctx, const graph *g, node *n, number_format format,
                          shape *out) {
    (void)g;
    if (!(n->amount > 0 && n->amount <= FLT_MAX))
        return FAIL(ctx, TEMPR_BAD_MODEL, "its beta is %g, which is not positive", n->amount);
    if (format.type == TEMPR_INT8 && shape_last(out) > MOST_INT8_COLUMNS)
        return FAIL(ctx, TEMPR_UNSUPPORTED, "in int8 it takes at most %d values",
                    MOST_INT8_COLUMNS);
    return TEMPR_OK;
}

#define T trt_softmax_params
static const step_field fields[] = {FIELD(T, INTEGERS, rows),
                                    FIELD(T, INTEGERS, columns),
                                    FIELD(T, FLOAT, beta),
                                    FIELD(T, INTEGERS, takes_log),
                                    FIELD(T, INTEGERS, scale),
                                    FIELD(T, INTEGERS, least_gap),
                                    {0}};
#undef T

static const device_kernel float_kernel =
    DEVICE_KERNEL(trt_softmax_f32, "trt_softmax.h", trt_softmax_params, fields);
static const device_kernel int8_kernel =
    DEVICE_KERNEL(trt_softmax_i8, "trt_softmax.h", trt_softmax_params, fields);

static tempr_status lower(arena *memory, const graph *g, const node *n, step_list *steps) {
    const tensor *in = input_of(g, n, 0);
    const int32_t columns = shape_last(&in->shape);
    trt_softmax_params p = {(int32_t)tensor_size(in) / columns, columns, n->amount,
                            n->op == &op_log_softmax};
    if (is_int8(in)) {
        p.scale = scale_from_real(ldexp((double)n->amount * in->format.scale, 26));
        p.least_gap = -(int32_t)fmin(ldexp(31, 26 - p.scale.shift), 256);
    }
    return step_add(memory, steps,
                    (device_step){is_int8(in) ? &int8_kernel : &float_kernel, n, &p});
}

static void backward(const layer *l, const layer_io *io) {
    const tensor *out = layer_output(l);
    const size_t columns = (size_t)shape_last(&out->shape);
    for (size_t row = 0; row < io->samples * tensor_size(out); row += columns) {
        float expected = 0;
        for (size_t i = row; i < row + columns; i++)
            expected += real_value(out->format, io->out, i) * io->out_gradient[i];
        for (size_t i = row; i < row + columns; i++)
            io->in_gradient[0][i] = l->node->amount * real_value(out->format, io->out, i) *
                                    (io->out_gradient[i] - expected);
    }
}

static void backward_log(const layer *l, const layer_io *io) {
    const size_t columns = (size_t)shape_last(&layer_output(l)->shape);
    for (size_t row = 0; row < io->samples * tensor_size(layer_output(l)); row += columns) {
        float total = 0;
        for (size_t i = row; i < row + columns; i++)
            total += io->out_gradient[i];
        for (size_t i = row; i < row + columns; i++)
            io->in_gradient[0][i] =
                l->node->amount * (io->out_gradient[i] - total * expf(((const float *)io->out)[i]));
    }
}

const op op_log_softmax = {.name = "log_softmax",
                           .inputs = 1,
                           .backward_reads_output = true,
                           .quantization = QUANTIZE_NEVER,
                           .check = check,
                           .lower = lower,
                           .backward = backward_log};
const op op_softmax = {.name = "softmax",
                       .inputs = 1,
                       .backward_reads_output = true,
                       .quantization = QUANTIZE_FIXED,
                       .fixed = {TEMPR_INT8, 1.0f / 256, INT8_MIN},
                       .check = check,
                       .lower = lower,
                       .backward = backward};
