/* Arithmetic, broadcast as NumPy does. Where order is free, a constant operand is put second. */
#include "graph/op.h"
#include "graph/scale.h"
#include "trt_add.h"

typedef struct {
    trt_binary_params params;
    float *gain, *offset; /* a constant operand as one affine map for each column */
    size_t columns;
    /* For two computed factors where one, the gate, has a value for each column of the other. */
    float *zeros;
    int gate;
} state;

static int32_t operation_of(const node *n) {
    return n->op == &op_add       ? TRT_ADD
           : n->op == &op_sub     ? TRT_SUBTRACT
           : n->op == &op_mul     ? TRT_MULTIPLY
           : n->op == &op_div     ? TRT_DIVIDE
           : n->op == &op_maximum ? TRT_MAXIMUM
           : n->op == &op_minimum ? TRT_MINIMUM
           : n->op == &op_prelu   ? TRT_PRELU
                                  : TRT_SQUARED_DIFFERENCE;
}

static bool commutes(const node *n) {
    return n->op == &op_add || n->op == &op_mul;
}

static tempr_status check(tempr_context *ctx, const graph *g, node *n, number_format format,
                          shape *out) {
    if ((n->op == &op_maximum || n->op == &op_minimum) &&
        !(format_equal(input_of(g, n, 0)->format, format) &&
          format_equal(input_of(g, n, 1)->format, format)))
        return FAIL(ctx, TEMPR_UNSUPPORTED, "its inputs and output differ in scale or zero point");
    if (input_of(g, n, 0)->data && commutes(n)) {
        int constant = n->inputs[0];
        n->inputs[0] = n->inputs[1];
        n->inputs[1] = constant;
    }
    const shape *left = &input_of(g, n, 0)->shape, *right = &input_of(g, n, 1)->shape;
    *out = *left;
    if (!shape_broadcast(out, right))
        return FAIL(ctx, TEMPR_BAD_MODEL, "shapes %s and %s do not match", shape_text(left).text,
                    shape_text(right).text);
    return TEMPR_OK;
}

static void broadcast_steps(const shape *of, int32_t *steps) {
    const shape full = shape_extended(of, MAX_RANK);
    shape_strides(&full, steps);
    for (int i = 0; i < MAX_RANK; i++)
        steps[i] *= full.dims[i] > 1;
}

static trt_binary_params params_of(const graph *g, const node *n) {
    const tensor *a = input_of(g, n, 0), *b = input_of(g, n, 1), *out = output_of(g, n);
    const bounds clamp = stored_bounds(g, n);
    trt_binary_params p = {.operation = operation_of(n),
                           .low = clamp.low,
                           .high = clamp.high,
                           .a_zero = a->format.zero,
                           .b_zero = b->format.zero,
                           .out_zero = out->format.zero};
    const bool alike = tensor_size(a) == tensor_size(out) && tensor_size(b) == tensor_size(out);
    const shape flat = {1, {(int32_t)tensor_size(out)}};
    memcpy(p.dims, shape_extended(alike ? &flat : &out->shape, MAX_RANK).dims, sizeof p.dims);
    broadcast_steps(alike ? &flat : &a->shape, p.a_steps);
    broadcast_steps(alike ? &flat : &b->shape, p.b_steps);
    if (!is_int8(out))
        return p;
    const double a_scale = a->format.scale, b_scale = b->format.scale;
    const double out_scale = out->format.scale, common = 2 * MAX(a_scale, b_scale);
    if (n->op == &op_mul) {
        p.out_scale = scale_from_real(a_scale * b_scale / out_scale);
    } else if (n->op == &op_prelu) {
        p.a_scale = scale_from_real(a_scale / out_scale);
        p.out_scale = scale_from_real(a_scale * b_scale / out_scale);
    } else {
        const double unit = common / (1 << TRT_SQUARE_HEADROOM);
        p.a_scale = scale_from_real(a_scale / common);
        p.b_scale = scale_from_real(b_scale / common);
        p.out_scale = scale_from_real(n->op == &op_squared_difference
                                          ? unit * unit / out_scale
                                          : common / ((1 << TRT_ADD_HEADROOM) * out_scale));
    }
    return p;
}

#define T trt_binary_params
static const step_field fields[] = {FIELD(T, INTEGERS, dims),
                                    FIELD(T, INTEGERS, a_steps),
                                    FIELD(T, INTEGERS, b_steps),
                                    FIELD(T, INTEGERS, operation),
                                    FIELD(T, FLOAT, low),
                                    FIELD(T, FLOAT, high),
                                    FIELD(T, INTEGERS, a_zero),
                                    FIELD(T, INTEGERS, b_zero),
                                    FIELD(T, INTEGERS, out_zero),
                                    FIELD(T, INTEGERS, a_scale),
                                    FIELD(T, INTEGERS, b_scale),
                                    FIELD(T, INTEGERS, out_scale),
                                    {0}};
#undef T

static const device_kernel float_kernel =
    ELEMENT_KERNEL(trt_binary_f32, "trt_binary.h", trt_binary_params, fields);
static const device_kernel int8_kernel =
    ELEMENT_KERNEL(trt_binary_i8, "trt_binary.h", trt_binary_params, fields);

static tempr_status lower(arena *memory, const graph *g, const node *n, step_list *steps) {
    const trt_binary_params p = params_of(g, n);
    return step_add(
        memory, steps,
        (device_step){is_int8(output_of(g, n)) ? &int8_kernel : &float_kernel, n, &p, 0, 1});
}

#define T trt_add_params
static const step_field add_fields[] = {
    FIELD(T, INTEGERS, count),       FIELD(T, INTEGERS, halves_other),
    FIELD(T, INTEGERS, halved_zero), FIELD(T, INTEGERS, scaled_zero),
    FIELD(T, INTEGERS, out_zero),    FIELD(T, INTEGERS, low),
    FIELD(T, INTEGERS, high),        FIELD(T, INTEGERS, scale),
    FIELD(T, INTEGERS, out_scale),   {0}};
#undef T

static const device_kernel add_kernel =
    ELEMENT_KERNEL(trt_add_i8, "trt_add.h", trt_add_params, add_fields);

/* Where both operands have one scale, both are halved. Below 2^30, this does the same. */
static trt_scale halving_by_shift(trt_scale scale) {
    return scale.multiplier == 1 << 30 && scale.shift == 0 ? (trt_scale){INT32_MAX, -1} : scale;
}

static tempr_status lower_tuned_add(arena *memory, const graph *g, const node *n,
                                    step_list *steps) {
    const size_t count = tensor_size(output_of(g, n));
    const trt_binary_params plain = params_of(g, n);
    if (!is_int8(output_of(g, n)) || tensor_size(input_of(g, n, 0)) != count ||
        tensor_size(input_of(g, n, 1)) != count)
        return TEMPR_OK;
    const bool second = input_of(g, n, 1)->format.scale > input_of(g, n, 0)->format.scale;
    const trt_add_params p = {(int32_t)count,
                              second,
                              second ? plain.b_zero : plain.a_zero,
                              second ? plain.a_zero : plain.b_zero,
                              plain.out_zero,
                              (int32_t)plain.low,
                              (int32_t)plain.high,
                              halving_by_shift(second ? plain.a_scale : plain.b_scale),
                              plain.out_scale};
    return trt_is_modest_shift(-p.scale.shift) && trt_is_modest_shift(-p.out_scale.shift)
               ? step_add(memory, steps, (device_step){&add_kernel, n, &p, 0, 1})
               : TEMPR_OK;
}

static void forward_sum(const layer *l, const layer_io *io) {
    const trt_binary_params *p = &((const state *)l->state)->params;
    const size_t count = io->samples * tensor_size(layer_output(l));
    if (is_int8(layer_output(l)))
        l->kernels->add_int8(p, io->in[0], io->in[1], io->out, count);
    else
        l->kernels->add(io->in[0], io->in[1], (bounds){p->low, p->high}, io->out, count);
}

static column_pair columns_of(const layer *l, const layer_io *io, const float *values) {
    const size_t columns = ((const state *)l->state)->columns;
    return (column_pair){io->samples * tensor_size(layer_output(l)) / columns, columns, values};
}

static void forward_affine(const layer *l, const layer_io *io) {
    const state *s = l->state;
    l->kernels->column_affine(columns_of(l, io, io->in[0]), s->gain, NULL, s->offset,
                              (bounds){s->params.low, s->params.high}, io->out);
}

static tempr_status prepare_affine(layer *l, state *s) {
    const tensor *constant = layer_input(l, 1), *out = layer_output(l);
    const shape rows = shape_extended(&out->shape, MAX_RANK);
    const int32_t *steps = s->params.b_steps, *dims = s->params.dims;
    /* A whole sample makes one row, unless the channels alone fill vectors. */
    const bool by_channel =
        tensor_size(constant) == (size_t)shape_last(&constant->shape) && rows.dims[3] >= MAX_LANES;
    s->columns = by_channel ? (size_t)rows.dims[3] : tensor_size(out);
    NEW(l->memory, s->gain, s->columns);
    NEW(l->memory, s->offset, s->columns);
    for (int32_t i = 0; i < (int32_t)s->columns; i++) {
        int32_t at = trt_row_start(dims, steps, i / dims[3]) + i % dims[3] * steps[3];
        float value = ((const float *)constant->data)[at];
        s->gain[i] = l->node->op == &op_mul ? value : 1;
        s->offset[i] = l->node->op == &op_mul ? 0 : value;
    }
    l->forward = forward_affine;
    return TEMPR_OK;
}

/* One sample at a time, `values` times `gates` along its columns. */
static void apply_gate(const layer *l, int samples, const float *values, const float *gates,
                       bounds clamp, float *out) {
    const state *s = l->state;
    const size_t size = tensor_size(layer_output(l));
    for (size_t i = 0; i < (size_t)samples; i++)
        l->kernels->column_affine((column_pair){size / s->columns, s->columns, values + i * size},
                                  gates + i * s->columns, NULL, s->zeros, clamp, out + i * size);
}

static void forward_gated(const layer *l, const layer_io *io) {
    const state *s = l->state;
    apply_gate(l, io->samples, io->in[!s->gate], io->in[s->gate],
               (bounds){s->params.low, s->params.high}, io->out);
}

static void backward_gated(const layer *l, const layer_io *io) {
    const state *s = l->state;
    const size_t size = tensor_size(layer_output(l));
    float *unused = io->scratch, *room = unused + s->columns,
          *gate_gradient = io->in_gradient[s->gate];
    if (io->in_gradient[!s->gate])
        apply_gate(l, io->samples, io->out_gradient, real_input(l, io, s->gate, room), NO_BOUNDS,
                   io->in_gradient[!s->gate]);
    if (!gate_gradient)
        return;
    const float *values = real_input(l, io, !s->gate, room);
    if (s->columns == size) {
        apply_gate(l, io->samples, io->out_gradient, values, NO_BOUNDS, gate_gradient);
        return;
    }
    memset(gate_gradient, 0, io->samples * s->columns * sizeof(float));
    for (size_t i = 0; i < (size_t)io->samples; i++)
        l->kernels->column_sums((column_pair){size / s->columns, s->columns,
                                              io->out_gradient + i * size, values + i * size},
                                NULL, NULL, unused, gate_gradient + i * s->columns);
}

static tempr_status prepare_gated(layer *l, state *s) {
    const tensor *out = layer_output(l);
    s->gate = tensor_size(layer_input(l, 1)) < tensor_size(out);
    const tensor *gate = layer_input(l, s->gate);
    s->columns = tensor_size(gate);
    if (tensor_size(layer_input(l, !s->gate)) != tensor_size(out) ||
        (s->columns != tensor_size(out) && s->columns != (size_t)shape_last(&gate->shape)))
        return TEMPR_OK;
    NEW(l->memory, s->zeros, s->columns);
    need_scratch(l,
                 (s->columns + (is_int8(out) ? l->chunk * tensor_size(out) : 0)) * sizeof(float));
    l->forward = is_int8(out) ? NULL : forward_gated;
    return TEMPR_OK;
}

static tempr_status prepare(layer *l) {
    const tensor *a = layer_input(l, 0), *b = layer_input(l, 1), *out = layer_output(l);
    state *s;
    NEW(l->memory, s, 1);
    s->params = params_of(l->graph, l->node);
    l->state = s;
    if (l->node->op == &op_mul && !b->data)
        return prepare_gated(l, s);
    if (tensor_size(a) != tensor_size(out) || !commutes(l->node))
        return TEMPR_OK;
    if (b->data && !is_int8(out))
        return prepare_affine(l, s);
    if (!b->data && l->node->op == &op_add && tensor_size(b) == tensor_size(out))
        l->forward = forward_sum;
    return TEMPR_OK;
}

/* The derivative by operand `side`, where that holds element `own` and the other holds `other`. */
static float slope_at(const layer *l, const layer_io *io, int side, size_t own, size_t other) {
    const op *kind = l->node->op;
    if (kind == &op_add || kind == &op_sub)
        return kind == &op_sub && side ? -1 : 1;
    const float partner = real_value(layer_input(l, !side)->format, io->in[!side], other);
    if (kind == &op_mul)
        return partner;
    const float value = real_value(layer_input(l, side)->format, io->in[side], own);
    const float x = side ? partner : value, y = side ? value : partner;
    if (kind == &op_maximum || kind == &op_minimum)
        return (float)(((x > y) == (kind == &op_maximum)) != side);
    if (kind == &op_prelu)
        return x < 0 ? partner : (float)!side;
    return kind == &op_div ? (side ? -x / y : 1) / y : 2 * (value - partner);
}

/* Sums the output's gradient over the axes along which operand `side` was repeated. */
static void reduce_gradient(const layer *l, const layer_io *io, int side) {
    const trt_binary_params *p = &((const state *)l->state)->params;
    const int32_t *own_steps = side ? p->b_steps : p->a_steps,
                  *other_steps = side ? p->a_steps : p->b_steps;
    const size_t own_size = tensor_size(layer_input(l, side));
    const size_t other_size = layer_input(l, !side)->data ? 0 : tensor_size(layer_input(l, !side));
    const float *from = io->out_gradient;
    memset(io->in_gradient[side], 0, io->samples * own_size * sizeof(float));
    for (size_t sample = 0; sample < (size_t)io->samples; sample++)
        for (int32_t row = 0; row < p->dims[0] * p->dims[1] * p->dims[2]; row++) {
            size_t own = sample * own_size + trt_row_start(p->dims, own_steps, row);
            size_t other = sample * other_size + trt_row_start(p->dims, other_steps, row);
            for (int32_t i = 0; i < p->dims[3]; i++, own += own_steps[3], other += other_steps[3])
                io->in_gradient[side][own] += *from++ * slope_at(l, io, side, own, other);
        }
}

static void backward(const layer *l, const layer_io *io) {
    const state *s = l->state;
    const size_t size = tensor_size(layer_output(l));
    if (s->zeros) {
        backward_gated(l, io);
        return;
    }
    for (int side = 0; side < 2; side++) {
        if (!io->in_gradient[side])
            continue;
        if (l->node->op == &op_add && tensor_size(layer_input(l, side)) == size)
            memcpy(io->in_gradient[side], io->out_gradient, io->samples * size * sizeof(float));
        else if (s->gain)
            l->kernels->column_affine(columns_of(l, io, io->out_gradient), s->gain, NULL, s->offset,
                                      NO_BOUNDS, io->in_gradient[side]);
        else
            reduce_gradient(l, io, side);
    }
}

#define BINARY                                                                            \
    .inputs = 2, .takes_clamp = true, .check = check, .lower = lower, .prepare = prepare, \
    .backward = backward

const op op_add = {.name = "add", .lower_tuned = lower_tuned_add, BINARY};
const op op_mul = {.name = "mul", .backward_reads_inputs = true, BINARY};
const op op_sub = {.name = "sub", BINARY};
const op op_div = {
    .name = "div", .backward_reads_inputs = true, .quantization = QUANTIZE_NEVER, BINARY};
const op op_prelu = {.name = "prelu", .backward_reads_inputs = true, BINARY};
const op op_squared_difference = {
    .name = "squared_difference", .backward_reads_inputs = true, BINARY};

/* In int8 their operands must share a format, which only a file can promise. */
#define CHOOSING \
    .backward_reads_inputs = true, .quantization = QUANTIZE_NEVER, .has_int8_form = true, BINARY

const op op_maximum = {.name = "maximum", CHOOSING};
const op op_minimum = {.name = "minimum", CHOOSING};
