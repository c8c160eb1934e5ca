/* The QDQ form: DequantizeLinear, a float operator, QuantizeLinear.
 *
 * In a model with TFLM's rounding, every such group is one int8 operator. In any other, only those
 * are fused for which ONNX Runtime's integer kernels are matched: convolution, dense and moves.
 * The rest run in float, as the standard defines them. uint8 is held as int8, less 128. */
#include <math.h>

#include "formats/onnx/reader.h"

static tempr_status read_parameters(onnx_reader *r, const Onnx__Node *n, const constant **scale,
                                    const constant **zero) {
    TRY(onnx_constant(r, input_name(n, 1), scale));
    TRY(onnx_constant(r, input_name(n, 2), zero));
    if (!*scale || (*scale)->type != TEMPR_FLOAT32 || shape_count(&(*scale)->shape) == 0 ||
        (*zero && (shape_count(&(*zero)->shape) != shape_count(&(*scale)->shape) ||
                   !type_is_integer((*zero)->type))))
        return FAIL(r->ctx, TEMPR_BAD_MODEL,
                    "its scale and zero point are missing or do not match");
    if (integer_attribute(n, "block_size", 0) != 0)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "it quantises in blocks");
    return TEMPR_OK;
}

tempr_status read_quantized_format(onnx_reader *r, const Onnx__Node *n, bool is_unsigned,
                                   number_format *format) {
    const constant *scale, *zero;
    TRY(read_parameters(r, n, &scale, &zero));
    if (shape_count(&scale->shape) != 1 || (zero && type_size(zero->type) != 1))
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "activations must have 8 bits and a single scale");
    *format = (number_format){TEMPR_INT8, *(const float *)scale->data,
                              zero ? (int32_t)element_get(zero->data, zero->type, 0) : 0};
    format->zero -= (zero ? zero->type == TEMPR_UINT8 : is_unsigned) ? 128 : 0;
    return TEMPR_OK;
}

static tempr_status read_quantize_node(onnx_reader *r, const Onnx__Node *n) {
    const constant *zero;
    const int64_t asked = integer_attribute(n, "output_dtype", 0);
    TRY(onnx_constant(r, input_name(n, 2), &zero));
    if (asked != 0 && asked != ONNX_UINT8 && asked != ONNX_INT8)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "activations must have 8 bits");
    r->is_unsigned = zero ? zero->type == TEMPR_UINT8 : asked != ONNX_INT8;
    return read_quantized_format(r, n, r->is_unsigned, &r->format);
}

/* Reads the scales of `c`, and how many neighbouring values share each. */
static tempr_status read_channels(onnx_reader *r, constant *c, size_t *run) {
    int32_t strides[MAX_RANK];
    TRY(read_parameters(r, r->at, &c->scale, &c->zero));
    const size_t channels = shape_count(&c->scale->shape);
    *run = MAX(shape_count(&c->shape), 1);
    if (channels == 1)
        return TEMPR_OK;
    c->axis = (int)integer_attribute(r->at, "axis", 1);
    c->axis += c->axis < 0 ? c->shape.rank : 0;
    if (c->axis < 0 || c->axis >= c->shape.rank || (size_t)c->shape.dims[c->axis] != channels)
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "its scales do not match the axis that it names");
    shape_strides(&c->shape, strides);
    *run = (size_t)strides[c->axis];
    return TEMPR_OK;
}

float scale_at(const constant *c, size_t channel) {
    return ((const float *)c->scale->data)[channel % shape_count(&c->scale->shape)];
}

static float zero_at(const constant *c, size_t channel) {
    return c->zero ? (float)element_get(c->zero->data, c->zero->type,
                                        channel % shape_count(&c->zero->shape))
                   : 0;
}

static tempr_status dequantize_constant(onnx_reader *r, const constant *stored) {
    const size_t count = shape_count(&stored->shape);
    constant *c;
    float *real;
    size_t run;
    NEW(&r->ctx->scratch, c, 1);
    NEW(&r->ctx->scratch, real, count);
    *c = (constant){stored->shape, TEMPR_FLOAT32, real, stored};
    TRY(read_channels(r, c, &run));
    if (!type_is_integer(stored->type) || (c->zero && c->zero->type != stored->type))
        return FAIL(r->ctx, TEMPR_BAD_MODEL,
                    "its data and zero point are not integers of one type");
    elements_to_float(real, stored->data, stored->type, count);
    for (size_t first = 0; first < count; first += run) {
        const float zero = zero_at(c, first / run), scale = scale_at(c, first / run);
        for (size_t i = first; i < first + run; i++)
            real[i] = (real[i] - zero) * scale;
    }
    r->result.constant = c;
    return TEMPR_OK;
}

tempr_status fold_quantize(onnx_reader *r) {
    const constant *real;
    constant *c;
    uint8_t *stored;
    size_t run;
    TRY(onnx_constant(r, input_name(r->at, 0), &real));
    if (!real)
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "it has no input");
    NEW(&r->ctx->scratch, c, 1);
    NEW(&r->ctx->scratch, stored, shape_count(&real->shape));
    *c = (constant){real->shape, .data = stored};
    TRY(read_channels(r, c, &run));
    c->type = c->zero                                                    ? c->zero->type
              : integer_attribute(r->at, "output_dtype", 0) == ONNX_INT8 ? TEMPR_INT8
                                                                         : TEMPR_UINT8;
    if (real->type != TEMPR_FLOAT32 || type_size(c->type) != 1)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "it does not go from float32 to 8 bits");
    for (size_t i = 0; i < shape_count(&c->shape); i++) {
        const double steps =
            (double)trt_round(((const float *)real->data)[i] / scale_at(c, i / run), true) +
            zero_at(c, i / run);
        element_set(stored, c->type, i, CLAMP(steps, type_lowest(c->type), type_highest(c->type)));
    }
    r->result.constant = c;
    return TEMPR_OK;
}

tempr_status import_dequantize(onnx_reader *r) {
    onnx_value in;
    TRY(onnx_find(r, input_name(r->at, 0), &in));
    if (in.constant)
        return dequantize_constant(r, in.constant);
    const tensor stored = r->graph->tensors[in.tensor];
    if (!is_int8(&stored) || in.dequantized)
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "its input is not quantised");
    TRY(read_quantized_format(r, r->at, in.is_unsigned, &r->format));
    r->result = in;
    r->result.dequantized = true;
    return graph_reinterpret(r->ctx, r->graph, &r->result.tensor, r->format);
}

tempr_status import_quantize(onnx_reader *r) {
    onnx_value in;
    TRY(onnx_find(r, input_name(r->at, 0), &in));
    if (in.constant)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "its scale is computed, not stored");
    TRY(read_quantize_node(r, r->at));
    r->batch_axis = in.batch_axis;
    if (in.dequantized && format_equal(r->graph->tensors[in.tensor].format, r->format)) {
        start_result(r, in.tensor, in.layout);
        return TEMPR_OK;
    }
    if (r->graph->rounding != ROUNDING_TFLM)
        TRY(dequantize_now(r, &in));
    r->node = (node){&op_quantize, {in.tensor}, 1};
    return finish_node(r, in.layout);
}

static bool is_stored_int8(const constant *c) {
    return c && c->stored && type_size(c->stored->type) == 1;
}

static bool is_centred(const constant *c) {
    const double centre = c->stored->type == TEMPR_UINT8 ? 128 : 0;
    for (size_t i = 0; i < shape_count(&c->scale->shape); i++)
        if (zero_at(c, i) != centre)
            return false;
    return true;
}

static bool has_scales_along(const constant *c, int axis) {
    return c->shape.rank > axis && (shape_count(&c->scale->shape) == 1 || c->axis == axis);
}

bool has_int8_weights(const constant *c, int axis) {
    return c->stored && c->stored->type == TEMPR_INT8 && is_centred(c) &&
           has_scales_along(c, axis) &&
           (shape_count(&c->scale->shape) > 1 || (isnormal(scale_at(c, 0)) && scale_at(c, 0) > 0));
}

static tempr_status linear_fits_int8(onnx_reader *r, float in_scale, const char *bias_name,
                                     bool *fits) {
    const constant *weights, *bias;
    TRY(onnx_constant(r, input_name(r->at, 1), &weights));
    TRY(onnx_constant(r, bias_name, &bias));
    const int axis = r->op == &op_dense && !integer_attribute(r->at, "transB", 0);
    *fits = is_stored_int8(weights) && has_scales_along(weights, axis) &&
            (is_centred(weights) || shape_count(&weights->scale->shape) == 1) &&
            float_attribute(r->at, "alpha", 1) == 1 && float_attribute(r->at, "beta", 1) == 1;
    if (!*fits || !bias)
        return TEMPR_OK;
    const size_t channels = (size_t)weights->shape.dims[axis];
    *fits = bias->stored && bias->stored->type == TEMPR_INT32 && is_centred(bias) &&
            shape_count(&bias->shape) == channels && (size_t)shape_last(&bias->shape) == channels;
    for (size_t c = 0; *fits && c < channels; c++)
        *fits =
            fabsf(scale_at(bias, c) - in_scale * scale_at(weights, c)) <= 1e-5f * scale_at(bias, c);
    return TEMPR_OK;
}

static tempr_status operands_fit_int8(onnx_reader *r, const char *bias_name, bool *fits) {
    const op *kind = r->op;
    const bool any_fuses = r->graph->rounding == ROUNDING_TFLM;
    const bool moves = kind->quantization == QUANTIZE_AS_INPUT && kind != &op_average_pool;
    const size_t operands = kind == &op_concat || kind->inputs == 2 ? r->at->n_input : 1;
    const bool has_weights = kind->roles[1] == ROLE_WEIGHT;
    *fits = (any_fuses || moves || has_weights) &&
            (kind->quantization != QUANTIZE_NEVER || kind->has_int8_form) &&
            !(kind->inputs == 2 && (operands != 2 || is_op(r->at, "Mean")));
    for (size_t i = 0; *fits && i < operands; i++) {
        onnx_value in;
        TRY(onnx_find(r, input_name(r->at, i), &in));
        if (in.constant) {
            *fits = any_fuses && operands > 1 && is_stored_int8(in.constant) &&
                    shape_count(&in.constant->scale->shape) == 1;
            continue;
        }
        const number_format format = r->graph->tensors[in.tensor].format;
        *fits = in.dequantized && (any_fuses || !moves || format_equal(format, r->format));
        if (*fits && has_weights)
            TRY(linear_fits_int8(r, format.scale, bias_name, fits));
    }
    return TEMPR_OK;
}

/* Whether every input but `data` is a constant that has been read by now. */
static bool has_known_constants(onnx_reader *r, const Onnx__Node *n, size_t data) {
    onnx_value value;
    for (size_t i = 0; i < n->n_input; i++)
        if (i != data && *n->input[i] &&
            (onnx_find(r, n->input[i], &value) != TEMPR_OK || !value.constant))
            return false;
    return true;
}

tempr_status plan_fusion(onnx_reader *r, const char **result_name) {
    const Onnx__Node *chain[3] = {0}, *next = only_reader(r, r->at->output[0]);
    const char *bias_name = r->bias_name;
    if (r->op == &op_dense && is_op(r->at, "MatMul") && is_op(next, "Add") &&
        has_known_constants(r, next, 0)) {
        bias_name = input_name(next, 1);
        next = only_reader(r, (chain[0] = next)->output[0]);
    }
    if ((is_op(next, "Relu") || is_op(next, "Clip")) && r->op->takes_clamp && r->op != &op_clip &&
        has_known_constants(r, next, 0))
        next = only_reader(r, (chain[1] = next)->output[0]);
    if (r->at->n_output > 1 || !is_op(next, "QuantizeLinear") || !has_known_constants(r, next, 0))
        return TEMPR_OK;
    chain[2] = next;
    TRY(read_quantize_node(r, next));
    TRY(operands_fit_int8(r, bias_name, &r->in_int8));
    if (!r->in_int8) {
        r->format = FLOAT_FORMAT;
        return TEMPR_OK;
    }
    r->bias_name = bias_name;
    *result_name = next->output[0];
    for (size_t i = 0; i < r->source->n_node; i++)
        for (size_t link = 0; link < COUNT_OF(chain); link++)
            r->absorbed[i] |= r->source->node[i] == chain[link];
    r->node.clamped = chain[1] != NULL;
    return chain[1] ? read_clamp(r, chain[1], &r->node.clamp) : TEMPR_OK;
}
