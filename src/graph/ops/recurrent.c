/* LSTM, GRU and plain recurrent layers (recurrence). The inputs are the data [step][input], weights
 * [input][gate, unit], bias, loop weights [unit][gate, unit], and perhaps a first state. The bias
 * is a row of units for each gate; a GRU's has a fourth, and an LSTM's three more if it has
 * peepholes. The tuned form is in ../recurrent/. */
#include "graph/recurrent/recurrent.h"

#include "graph/ops/weights.h"
#include "graph/scale.h"

static tempr_status check_integer(tempr_context *ctx, const graph *g, const node *n,
                                  int32_t units) {
    const recurrence *is = &n->recurrence;
    bool plain = is->cell == TRT_LSTM && !is->relu && !is->gives_cell &&
                 n->input_count == RECURRENT_START &&
                 tensor_size(input_of(g, n, RECURRENT_BIAS)) == 4 * (size_t)units;
    for (int32_t c = 0; plain && c < 4 * units; c++)
        for (int i = RECURRENT_WEIGHTS; i <= RECURRENT_LOOP; i += 2)
            plain &= channel_scale(input_of(g, n, i), c) ==
                     channel_scale(input_of(g, n, i), c - c % units);
    if (!plain || !(is->cell_scale >= 0x1p-24f && is->cell_scale <= 1))
        return FAIL(ctx, TEMPR_UNSUPPORTED,
                    "in int8 only a plain LSTM runs: with tanh, a 16-bit cell that starts at zero, "
                    "and one scale for each gate's weights");
    return TEMPR_OK;
}

static tempr_status check(tempr_context *ctx, const graph *g, node *n, number_format format,
                          shape *out) {
    recurrence *is = &n->recurrence;
    if (n->input_count < RECURRENT_START || n->input_count > RECURRENT_START + 1 || out->rank != 2)
        return FAIL(ctx, TEMPR_BAD_MODEL, "it needs weights, and one row of inputs for each step");
    const tensor *weights = input_of(g, n, RECURRENT_WEIGHTS),
                 *loop = input_of(g, n, RECURRENT_LOOP);
    const tensor *bias = input_of(g, n, RECURRENT_BIAS);
    const int32_t units = loop->shape.dims[0], columns = gate_count(is->cell) * units;
    const size_t biases = tensor_size(bias), states = (size_t)units << (is->cell == TRT_LSTM);
    if (!shape_equal(&weights->shape, &(shape){2, {out->dims[1], columns}}) ||
        !shape_equal(&loop->shape, &(shape){2, {units, columns}}) || weights->format.zero ||
        loop->format.zero ||
        bias->format.type != (format.type == TEMPR_INT8 ? TEMPR_INT32 : TEMPR_FLOAT32) ||
        (biases != (size_t)columns + (is->cell == TRT_GRU ? units : 0) &&
         !(is->cell == TRT_LSTM && biases == 7 * (size_t)units)) ||
        (n->input_count > RECURRENT_START &&
         tensor_size(input_of(g, n, RECURRENT_START)) != states))
        return FAIL(ctx, TEMPR_BAD_MODEL,
                    "its weights, bias or first state do not suit an input of %s",
                    shape_text(out).text);
    if (!shape_is_valid(&(shape){3, {out->dims[0] + 2, PLANES, units}}))
        return FAIL(ctx, TEMPR_UNSUPPORTED, "its gates hold over %d values", MAX_ELEMENTS);
    TRY(check_weight_scales(ctx, weights));
    TRY(check_weight_scales(ctx, loop));
    is->cell_clip = is->cell_clip > 0 ? MIN(is->cell_clip, FLT_MAX) : FLT_MAX;
    *out = (shape){2, {is->gives_cell ? 1 : out->dims[0], units}};
    return format.type == TEMPR_INT8 ? check_integer(ctx, g, n, units) : TEMPR_OK;
}

static size_t macs(const graph *g, const node *n) {
    return input_of(g, n, RECURRENT_DATA)->shape.dims[0] *
           (tensor_size(input_of(g, n, RECURRENT_WEIGHTS)) +
            tensor_size(input_of(g, n, RECURRENT_LOOP)));
}

static size_t device_bytes(const graph *g, const node *n) {
    const size_t steps = (size_t)input_of(g, n, RECURRENT_DATA)->shape.dims[0];
    const size_t units = (size_t)shape_last(&output_of(g, n)->shape);
    return is_int8(output_of(g, n)) ? ROUND_UP(steps * units, 2) + units * sizeof(int16_t)
                                    : (steps + 2) * units * sizeof(float);
}

#define T trt_recurrent_params
static const step_field float_fields[] = {
    FIELD(T, INTEGERS, cell),       FIELD(T, INTEGERS, steps),
    FIELD(T, INTEGERS, in_c),       FIELD(T, INTEGERS, units),
    FIELD(T, INTEGERS, relu),       FIELD(T, INTEGERS, has_start),
    FIELD(T, INTEGERS, gives_cell), FIELD(T, INTEGERS, dynamic),
    FIELD(T, FLOAT, cell_clip),     WEIGHT_FIELDS(T, weights),
    WEIGHT_FIELDS(T, loop),         ARRAY_FIELD(T, bias),
    ARRAY_FIELD(T, peepholes),      {0}};
#undef T
#define T trt_lstm_params
static const step_field int8_fields[] = {
    FIELD(T, INTEGERS, steps),     FIELD(T, INTEGERS, in_c),      FIELD(T, INTEGERS, units),
    FIELD(T, INTEGERS, in_zero),   FIELD(T, INTEGERS, out_zero),  FIELD(T, INTEGERS, cell_bits),
    FIELD(T, INTEGERS, cell_clip), ARRAY_FIELD(T, weights),       ARRAY_FIELD(T, loop),
    ARRAY_FIELD(T, bias),          ARRAY_FIELD(T, scales),        FIELD(T, INTEGERS, keep_scale),
    FIELD(T, INTEGERS, add_scale), FIELD(T, INTEGERS, out_scale), {0}};
#undef T

static const device_kernel float_kernel =
    DEVICE_KERNEL(trt_recurrent_f32, "trt_recurrent.h", trt_recurrent_params, float_fields);
static const device_kernel int8_kernel =
    DEVICE_KERNEL(trt_lstm_i8, "trt_lstm.h", trt_lstm_params, int8_fields);

static tempr_status lower_integer(arena *memory, const graph *g, const node *n, step_list *steps) {
    trt_lstm_params p;
    TRY(lstm_integer_params(memory, g, n, &p));
    device_step step = {
        &int8_kernel, n, &p,
        .arrays = {[2] = {p.bias, ARRAY_INT32, 4 * (size_t)p.units}, {p.scales, ARRAY_SCALES, 8}}};
    TRY(weights_by_channel(memory, input_of(g, n, RECURRENT_WEIGHTS), &step.arrays[0]));
    TRY(weights_by_channel(memory, input_of(g, n, RECURRENT_LOOP), &step.arrays[1]));
    p.weights = step.arrays[0].data;
    p.loop = step.arrays[1].data;
    return step_add(memory, steps, step);
}

static tempr_status lower(arena *memory, const graph *g, const node *n, step_list *steps) {
    const tensor *in = input_of(g, n, RECURRENT_DATA), *bias = input_of(g, n, RECURRENT_BIAS);
    const recurrence *is = &n->recurrence;
    const int32_t units = shape_last(&output_of(g, n)->shape);
    const size_t biases = MIN(tensor_size(bias), 4 * (size_t)units);
    if (is_int8(in))
        return lower_integer(memory, g, n, steps);
    trt_recurrent_params p = {
        is->cell,
        in->shape.dims[0],
        in->shape.dims[1],
        units,
        is->relu,
        n->input_count > RECURRENT_START,
        is->gives_cell,
        is->dynamic,
        is->cell_clip,
        .bias = bias->data,
        .peepholes = tensor_size(bias) > biases ? (const float *)bias->data + biases : NULL};
    device_step step = {&float_kernel,
                        n,
                        &p,
                        RECURRENT_DATA,
                        p.has_start ? RECURRENT_START : 0,
                        {[4] = {p.bias, ARRAY_FLOAT, biases},
                         {p.peepholes, ARRAY_FLOAT, tensor_size(bias) - biases}}};
    TRY(device_weights(memory, input_of(g, n, RECURRENT_WEIGHTS), &p.weights, &step.arrays[0]));
    TRY(device_weights(memory, input_of(g, n, RECURRENT_LOOP), &p.loop, &step.arrays[2]));
    return step_add(memory, steps, step);
}

const op op_recurrent = {.name = "recurrent",
                         .roles = {ROLE_OPERAND, ROLE_WEIGHT, ROLE_BIAS, ROLE_WEIGHT},
                         .quantization = QUANTIZE_NEVER,
                         .has_int8_form = true,
                         .check = check,
                         .macs = macs,
                         .lower = lower,
                         .device_bytes = device_bytes,
                         .prepare = recurrent_prepare,
                         .backward = recurrent_backward,
                         .repack = recurrent_repack};
