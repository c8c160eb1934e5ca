/* L2 normalisation over the last axis, as TensorFlow Lite defines it. */
#include <math.h>

#include "graph/op.h"
#include "graph/scale.h"
#include "trt_unit_length.h"

static tempr_status check(tempr_context *ctx, const graph *g, node *n, number_format format,
                          shape *out) {
    (void)g, (void)n;
    if (format.type == TEMPR_INT8 && shape_last(out) > MOST_INT8_PRODUCTS)
        return FAIL(ctx, TEMPR_UNSUPPORTED, "in int8 it takes at most %d values",
                    MOST_INT8_PRODUCTS);
    return TEMPR_OK;
}

#define T trt_unit_length_params
static const step_field fields[] = {
    FIELD(T, INTEGERS, rows), FIELD(T, INTEGERS, columns), FIELD(T, INTEGERS, in_zero), {0}};
#undef T

static const device_kernel float_kernel =
    DEVICE_KERNEL(trt_unit_length_f32, "trt_unit_length.h", trt_unit_length_params, fields);
static const device_kernel int8_kernel =
    DEVICE_KERNEL(trt_unit_length_i8, "trt_unit_length.h", trt_unit_length_params, fields);

static tempr_status lower(arena *memory, const graph *g, const node *n, step_list *steps) {
    const tensor *in = input_of(g, n, 0);
    const int32_t columns = shape_last(&in->shape);
    const trt_unit_length_params p = {(int32_t)tensor_size(in) / columns, columns, in->format.zero};
    return step_add(memory, steps,
                    (device_step){is_int8(in) ? &int8_kernel : &float_kernel, n, &p});
}

/* (g - x (x . g) / |x|^2) / |x| */
static void backward(const layer *l, const layer_io *io) {
    const tensor *in = layer_input(l, 0);
    const size_t columns = (size_t)shape_last(&in->shape);
    for (size_t row = 0; row < io->samples * tensor_size(in); row += columns) {
        float squares = 0, along = 0;
        for (size_t i = row; i < row + columns; i++) {
            const float x = real_value(in->format, io->in[0], i);
            squares += x * x;
            along += x * io->out_gradient[i];
        }
        const float length = fmaxf(sqrtf(squares), TRT_LEAST_LENGTH);
        const float share = length > TRT_LEAST_LENGTH ? along / squares : 0;
        for (size_t i = row; i < row + columns; i++)
            io->in_gradient[0][i] =
                (io->out_gradient[i] - share * real_value(in->format, io->in[0], i)) / length;
    }
}

const op op_unit_length = {.name = "unit_length",
                           .inputs = 1,
                           .backward_reads_inputs = true,
                           .quantization = QUANTIZE_FIXED,
                           .fixed = {TEMPR_INT8, 1.0f / 128, 0},
                           .check = check,
                           .lower = lower,
                           .backward = backward};
