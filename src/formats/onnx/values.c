/* Names, constants and attributes of an ONNX graph. */
#include "formats/onnx/reader.h"
#include "graph/scale.h"

static int32_t bounded(int64_t value) {
    return (int32_t)CLAMP(value, -2 * MAX_ELEMENTS, 2 * MAX_ELEMENTS);
}

tempr_status type_from_code(onnx_reader *r, int code, tempr_type *type) {
    static const struct {
        int code;
        tempr_type type;
    } types[] = {{ONNX_FLOAT, TEMPR_FLOAT32},  {ONNX_UINT8, TEMPR_UINT8},
                 {ONNX_INT8, TEMPR_INT8},      {ONNX_INT32, TEMPR_INT32},
                 {ONNX_INT64, TEMPR_INT64},    {ONNX_BOOL, TEMPR_UINT8},
                 {ONNX_DOUBLE, TEMPR_FLOAT64}, {ONNX_FLOAT16, TEMPR_FLOAT32}};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i].code == code) {
            *type = types[i].type;
            return TEMPR_OK;
        }
    return FAIL(r->ctx, TEMPR_UNSUPPORTED, "a constant has ONNX type %d, not float32 or an integer",
                code);
}

static tempr_status decode_shape(onnx_reader *r, const Onnx__Tensor *source, constant *c) {
    const size_t first = source->n_dims == MAX_RANK + 1 && source->dims[0] == 1;
    TRY(type_from_code(r, source->data_type, &c->type));
    if (source->n_dims - first > MAX_RANK)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "a constant has %zu axes", source->n_dims);
    for (size_t i = first; i < source->n_dims; i++)
        c->shape.dims[c->shape.rank++] = bounded(source->dims[i]);
    if (!shape_is_valid(&c->shape) && !(c->shape.rank == 1 && c->shape.dims[0] == 0))
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "a constant has the shape %s",
                    shape_text(&c->shape).text);
    return TEMPR_OK;
}

static tempr_status widen_halves(onnx_reader *r, const Onnx__Tensor *source, constant *c) {
    const size_t count = shape_count(&c->shape);
    float *values;
    NEW(&r->ctx->scratch, values, count);
    for (size_t i = 0; i < count; i++)
        values[i] =
            float_from_half(source->has_raw_data ? ((const uint16_t *)source->raw_data.data)[i]
                                                 : (uint16_t)source->int32_data[i]);
    c->data = values;
    return TEMPR_OK;
}

tempr_status decode_tensor(onnx_reader *r, const Onnx__Tensor *source, const constant **decoded) {
    const bool halves = source->data_type == ONNX_FLOAT16;
    constant *c;
    NEW(&r->ctx->scratch, c, 1);
    TRY(decode_shape(r, source, c));
    const size_t count = shape_count(&c->shape), size = halves ? 2 : type_size(c->type);
    const size_t listed = halves                     ? source->n_int32_data
                          : c->type == TEMPR_FLOAT32 ? source->n_float_data
                          : c->type == TEMPR_FLOAT64 ? source->n_double_data
                          : c->type == TEMPR_INT64   ? source->n_int64_data
                                                     : source->n_int32_data;
    if (source->has_raw_data ? source->raw_data.len != count * size : listed != count)
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "a constant's data does not fill its shape, %s",
                    shape_text(&c->shape).text);
    c->data = source->has_raw_data       ? (const void *)source->raw_data.data
              : c->type == TEMPR_FLOAT32 ? (const void *)source->float_data
              : c->type == TEMPR_FLOAT64 ? (const void *)source->double_data
              : c->type == TEMPR_INT64   ? (const void *)source->int64_data
                                         : (const void *)source->int32_data;
    if (halves)
        TRY(widen_halves(r, source, c));
    if (halves || (count && (source->has_raw_data || size > 1))) {
        *decoded = c;
        return TEMPR_OK;
    }
    uint8_t *bytes; /* listed bytes come as 32 bits each */
    NEW(&r->ctx->scratch, bytes, count);
    for (size_t i = 0; i < count; i++)
        bytes[i] = (uint8_t)source->int32_data[i];
    c->data = bytes;
    *decoded = c;
    return TEMPR_OK;
}

uint32_t *onnx_find_name(const text_map *map, const char *name) {
    return text_map_find(map, 0, name, strlen(name));
}

tempr_status onnx_set_name(onnx_reader *r, text_map *map, const char *name, size_t number) {
    uint32_t *known = onnx_find_name(map, name);
    if (!known)
        return text_map_add(&r->ctx->scratch, map, 0, name, strlen(name), (uint32_t)number);
    *known = (uint32_t)number;
    return TEMPR_OK;
}

tempr_status onnx_find(onnx_reader *r, const char *name, onnx_value *value) {
    const uint32_t *place = *name ? onnx_find_name(&r->places, name) : NULL;
    if (!place)
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "it reads '%s', which nothing before it gives", name);
    onnx_value *known = &r->values[*place];
    if (known->initializer && !known->constant)
        TRY(decode_tensor(r, known->initializer, &known->constant));
    *value = *known;
    return TEMPR_OK;
}

const char *input_name(const Onnx__Node *n, size_t position) {
    return position < n->n_input ? n->input[position] : "";
}

tempr_status onnx_constant(onnx_reader *r, const char *name, const constant **found) {
    onnx_value value = {0};
    if (*name)
        TRY(onnx_find(r, name, &value));
    *found = value.constant;
    if (*name && !*found)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "its input '%s' is computed, not stored", name);
    return TEMPR_OK;
}

tempr_status dequantize_now(onnx_reader *r, onnx_value *value) {
    if (!value->dequantized)
        return TEMPR_OK;
    value->dequantized = false;
    node n = {.op = &op_dequantize, .inputs = {value->tensor}, .input_count = 1};
    return graph_add(r->ctx, r->graph, n, FLOAT_FORMAT, &value->tensor);
}

tempr_status onnx_activation(onnx_reader *r, size_t position, onnx_value *value) {
    TRY(onnx_find(r, input_name(r->at, position), value));
    const constant *c = value->constant;
    if (c) {
        *value = (onnx_value){.layout = SAME_LAYOUT, .batch_axis = NO_BATCH};
        TRY(add_onnx_constant(r, c, c->shape, value->layout.axes, &value->tensor));
    }
    if (r->without_batch)
        TRY(put_batch_at(r, value, NO_BATCH));
    r->batch_axis = value->batch_axis;
    if (r->in_int8)
        return TEMPR_OK;
    TRY(dequantize_now(r, value));
    /* Moves also take integers that were never dequantised. */
    if (r->op && r->op->quantization == QUANTIZE_AS_INPUT) {
        r->format = r->graph->tensors[value->tensor].format;
        r->is_unsigned = value->is_unsigned;
    }
    return TEMPR_OK;
}

tempr_status store_last(onnx_reader *r, int64_t axis, onnx_value *in) {
    int own;
    const int rank = onnx_shape(r, in).rank;
    TRY(onnx_axis(r, axis, rank, &own));
    TRY(arrange(r, in, layout_ending_with(own, rank)));
    r->node.inputs[0] = in->tensor;
    return TEMPR_OK;
}

void start_result(onnx_reader *r, int value, layout result_layout) {
    r->result = (onnx_value){.tensor = value,
                             .layout = result_layout,
                             .batch_axis = r->batch_axis,
                             .is_unsigned = r->is_unsigned};
}

tempr_status finish_node(onnx_reader *r, layout result_layout) {
    start_result(r, 0, result_layout);
    return graph_add(r->ctx, r->graph, r->node, r->format, &r->result.tensor);
}

tempr_status define_value(onnx_reader *r, const char *name, onnx_value value) {
    value.name = name;
    APPEND(&r->ctx->scratch, r->values, r->value_count, value);
    return onnx_set_name(r, &r->places, name, r->value_count - 1);
}

bool holds_number(const constant *c, double number) {
    return c && shape_count(&c->shape) == 1 && element_get(c->data, c->type, 0) == number;
}

tempr_status add_onnx_constant(onnx_reader *r, const constant *c, shape of, const int *order,
                               int *value) {
    const bool stays_int8 = r->in_int8 && c->stored && type_size(c->stored->type) == 1;
    const constant *source = stays_int8 ? c->stored : c;
    const size_t count = shape_count(&of), size = type_size(source->type);
    const uint8_t flip = source->type == TEMPR_UINT8 ? 0x80 : 0;
    number_format format = FLOAT_FORMAT;
    if (c->type != TEMPR_FLOAT32 || count == 0)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "a constant is empty, or %s and not float32",
                    type_name(c->type));
    const bool per_channel = stays_int8 && shape_count(&c->scale->shape) > 1;
    if (stays_int8)
        format = (number_format){
            TEMPR_INT8, per_channel ? 1 : *(const float *)c->scale->data,
            (c->zero ? (int32_t)element_get(c->zero->data, c->zero->type, 0) : 0) - flip};
    uint8_t *ordered;
    NEW(&r->ctx->scratch, ordered, count * size);
    permute_array(ordered, source->data, &of, order, size);
    flip_bytes(ordered, flip ? count : 0);
    TRY(graph_add_constant(r->ctx, r->graph, shape_permuted(&of, order), format, ordered, value));
    if (per_channel)
        ALLOCATE(r->graph->tensors[*value].scales,
                 arena_copy(r->graph->memory, c->scale->data,
                            shape_count(&c->scale->shape) * sizeof(float)));
    return TEMPR_OK;
}

const Onnx__Attribute *attribute(const Onnx__Node *n, const char *name) {
    for (size_t i = 0; i < n->n_attribute; i++)
        if (n->attribute[i]->name && strcmp(n->attribute[i]->name, name) == 0)
            return n->attribute[i];
    return NULL;
}

int64_t integer_attribute(const Onnx__Node *n, const char *name, int64_t fallback) {
    const Onnx__Attribute *found = attribute(n, name);
    return found ? bounded(found->i) : fallback;
}

float float_attribute(const Onnx__Node *n, const char *name, float fallback) {
    const Onnx__Attribute *found = attribute(n, name);
    return found ? found->f : fallback;
}

bool text_is(ProtobufCBinaryData given, const char *text) {
    return given.len == strlen(text) && strncasecmp((const char *)given.data, text, given.len) == 0;
}

bool text_attribute_is(const Onnx__Node *n, const char *name, const char *text) {
    const Onnx__Attribute *found = attribute(n, name);
    return found && text_is(found->s, text);
}

tempr_status read_integers(onnx_reader *r, const char *name, size_t position, integer_list *list) {
    const Onnx__Attribute *given = attribute(r->at, name);
    const constant *c = NULL;
    if (!given && position)
        TRY(onnx_constant(r, input_name(r->at, position), &c));
    const size_t count = given ? given->n_ints : c ? shape_count(&c->shape) : 0;
    if (count > COUNT_OF(list->items) || (c && !type_is_integer(c->type)))
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "its %s are too many, or are not integers", name);
    *list = (integer_list){.count = (int)count};
    for (size_t i = 0; i < count; i++) {
        const double item = given ? (double)given->ints[i] : element_get(c->data, c->type, i);
        list->items[i] = bounded((int64_t)CLAMP(item, INT32_MIN, INT32_MAX));
    }
    return TEMPR_OK;
}

const Onnx__Node *producer_of(const onnx_reader *r, const char *name) {
    for (size_t i = 0; *name && i < r->source->n_node; i++)
        for (size_t j = 0; j < r->source->node[i]->n_output; j++)
            if (strcmp(r->source->node[i]->output[j], name) == 0)
                return r->source->node[i];
    return NULL;
}

const Onnx__Node *only_reader(const onnx_reader *r, const char *name) {
    const Onnx__Node *reader = NULL;
    for (size_t i = 0; i < r->source->n_output; i++)
        if (strcmp(r->source->output[i]->name, name) == 0)
            return NULL;
    for (size_t i = 0; i < r->source->n_node; i++)
        for (size_t j = 0; j < r->source->node[i]->n_input; j++)
            if (strcmp(r->source->node[i]->input[j], name) == 0) {
                if (reader)
                    return NULL;
                reader = r->source->node[i];
            }
    return reader;
}

bool is_op(const Onnx__Node *n, const char *type) {
    return n && strcmp(n->op_type, type) == 0;
}

unsigned outcomes_of(const Onnx__Node *n) {
    return is_op(n, "Less")             ? WHEN_LESS
           : is_op(n, "LessOrEqual")    ? WHEN_LESS | WHEN_EQUAL
           : is_op(n, "Equal")          ? WHEN_EQUAL
           : is_op(n, "GreaterOrEqual") ? WHEN_GREATER | WHEN_EQUAL
           : is_op(n, "Greater")        ? WHEN_GREATER
                                        : 0;
}

static tempr_status read_bound(onnx_reader *r, const Onnx__Node *n, size_t position, float *bound) {
    const constant *c;
    TRY(onnx_constant(r, input_name(n, position), &c));
    if (c && (c->type != TEMPR_FLOAT32 || shape_count(&c->shape) != 1))
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "a bound is not one float32");
    const float given = c ? *(const float *)c->data : *bound;
    *bound = CLAMP(given, -FLT_MAX, FLT_MAX);
    return TEMPR_OK;
}

tempr_status read_clamp(onnx_reader *r, const Onnx__Node *n, bounds *clamp) {
    *clamp = (bounds){is_op(n, "Relu") ? 0 : float_attribute(n, "min", -FLT_MAX),
                      float_attribute(n, "max", FLT_MAX)};
    TRY(read_bound(r, n, 1, &clamp->low));
    return read_bound(r, n, 2, &clamp->high);
}
