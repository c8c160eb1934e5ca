/* [count][rows][depth] times [count][depth][columns], where neither is a layer's weights. */
#include "graph/op.h"
#include "graph/scale.h"
#include "trt_matmul.h"

static tempr_status check(tempr_context *ctx, const graph *g, node *n, number_format format,
                          shape *out) {
    const shape *b = &input_of(g, n, 1)->shape;
    if (out->rank != 3 || b->rank != 3 || out->dims[0] != b->dims[0] || out->dims[2] != b->dims[1])
        return FAIL(ctx, TEMPR_BAD_MODEL, "matrices of %s and %s cannot be multiplied",
                    shape_text(out).text, shape_text(b).text);
    if (format.type == TEMPR_INT8 && b->dims[1] > MOST_INT8_PRODUCTS)
        return FAIL(ctx, TEMPR_UNSUPPORTED, "in int8 it sums at most %d products",
                    MOST_INT8_PRODUCTS);
    out->dims[2] = b->dims[2];
    return TEMPR_OK;
}

static size_t macs(const graph *g, const node *n) {
    return tensor_size(input_of(g, n, 0)) * (size_t)shape_last(&input_of(g, n, 1)->shape);
}

#define T trt_matmul_params
static const step_field fields[] = {
    FIELD(T, INTEGERS, count),    FIELD(T, INTEGERS, rows),   FIELD(T, INTEGERS, depth),
    FIELD(T, INTEGERS, columns),  FIELD(T, INTEGERS, a_zero), FIELD(T, INTEGERS, b_zero),
    FIELD(T, INTEGERS, out_zero), FIELD(T, INTEGERS, scale),  {0}};
#undef T

static const device_kernel float_kernel =
    DEVICE_KERNEL(trt_matmul_f32, "trt_matmul.h", trt_matmul_params, fields);
static const device_kernel int8_kernel =
    DEVICE_KERNEL(trt_matmul_i8, "trt_matmul.h", trt_matmul_params, fields);

static tempr_status lower(arena *memory, const graph *g, const node *n, step_list *steps) {
    const tensor *a = input_of(g, n, 0), *b = input_of(g, n, 1), *out = output_of(g, n);
    trt_matmul_params p = {a->shape.dims[0], a->shape.dims[1], a->shape.dims[2], b->shape.dims[2],
                           a->format.zero,   b->format.zero,   out->format.zero};
    if (is_int8(out)) /* TFLM multiplies the two scales as floats */
        p.scale = scale_from_real((double)(a->format.scale * b->format.scale) / out->format.scale);
    return step_add(memory, steps,
                    (device_step){is_int8(out) ? &int8_kernel : &float_kernel, n, &p, 0, 1});
}

static tempr_status prepare(layer *l) {
    for (int side = 0; side < 2 && is_int8(layer_output(l)); side++)
        need_scratch(l, tensor_size(layer_input(l, side)) * sizeof(float));
    return TEMPR_OK;
}

/* One sample of an operand as floats. */
static const float *real_sample(const layer *l, const layer_io *io, int side, size_t sample) {
    const tensor *t = layer_input(l, side);
    layer_io one = {1};
    one.in[side] = (const char *)io->in[side] + (t->data ? 0 : sample * tensor_bytes(t));
    return real_input(l, &one, side, io->scratch);
}

/* The output's gradient times b transposed. */
static void slope_of_left(trt_matmul_params p, const float *from, const float *b, float *to) {
    for (int32_t row = 0; row < p.count * p.rows; row++, from += p.columns) {
        const float *line = b + (size_t)(row / p.rows) * p.depth * p.columns;
        for (int32_t k = 0; k < p.depth; k++, line += p.columns) {
            float sum = 0;
            for (int32_t i = 0; i < p.columns; i++)
                sum += from[i] * line[i];
            *to++ = sum;
        }
    }
}

/* a transposed times the output's gradient. */
static void slope_of_right(trt_matmul_params p, const float *from, const float *a, float *to) {
    memset(to, 0, (size_t)p.count * p.depth * p.columns * sizeof *to);
    for (int32_t row = 0; row < p.count * p.rows; row++, from += p.columns) {
        float *line = to + (size_t)(row / p.rows) * p.depth * p.columns;
        for (int32_t k = 0; k < p.depth; k++, line += p.columns) {
            const float factor = *a++;
            for (int32_t i = 0; i < p.columns; i++)
                line[i] += factor * from[i];
        }
    }
}

static void backward(const layer *l, const layer_io *io) {
    const trt_matmul_params p = *(const trt_matmul_params *)l->steps.items->params;
    for (int side = 0; side < 2; side++)
        for (size_t i = 0; io->in_gradient[side] && i < (size_t)io->samples; i++)
            (side ? slope_of_right
                  : slope_of_left)(p, io->out_gradient + i * tensor_size(layer_output(l)),
                                   real_sample(l, io, !side, i),
                                   io->in_gradient[side] + i * tensor_size(layer_input(l, side)));
}

const op op_matmul = {.name = "matmul",
                      .inputs = 2,
                      .backward_reads_inputs = true,
                      .check = check,
                      .macs = macs,
                      .lower = lower,
                      .prepare = prepare,
                      .backward = backward};
