/* Tensors, operators, and the small operators that larger ones are made of. */
#include "formats/tflite/write/writer.h"
#include "graph/scale.h"

enum {
    TENSOR_IS_VARIABLE = 5,
    OPERATOR_OPTIONS_KIND = 3,
    OPERATOR_INTERMEDIATES = 8,
    CODE_VERSION = 2
};
#define GREATEST_SHORT_CODE 127

static tempr_status append_ref(arena *memory, ref_list *list, flat_ref item) {
    APPEND(memory, list->items, list->count, item);
    return TEMPR_OK;
}

void list_ref(tflite_writer *w, ref_list *list, flat_ref item) {
    w->b.failed |= append_ref(w->b.memory, list, item) != TEMPR_OK;
}

static flat_ref build_quantization(tflite_writer *w, file_value as, tensor_extras extras) {
    const size_t count = extras.scales ? (size_t)as.shape.dims[extras.axis] : 1;
    const int64_t zero = as.format.zero + (extras.type == TYPE_UINT8 ? 128 : 0);
    if (as.format.type == TEMPR_FLOAT32 || (!extras.scales && as.format.scale == 0))
        return 0;
    const flat_ref scales =
        build_vector(&w->b, extras.scales ? extras.scales : &as.format.scale, count, sizeof(float));
    const flat_ref zeros = build_vector(&w->b, extras.scales ? NULL : &zero, count, sizeof zero);
    return BUILD_TABLE(
        &w->b, [QUANTIZATION_SCALES] = flat_link(scales), [QUANTIZATION_ZEROS] = flat_link(zeros),
        [QUANTIZATION_AXIS] = flat_number(extras.scales ? extras.axis : 0));
}

int64_t put_buffer(tflite_writer *w, const void *bytes, size_t count) {
    for (size_t i = 0; i < w->contents.count; i++)
        if (built_data_equals(&w->b, w->contents.items[i], bytes, count))
            return (int64_t)i;
    const flat_ref data = bytes ? build_data(&w->b, bytes, count) : 0;
    list_ref(w, &w->contents, data);
    list_ref(w, &w->buffers, BUILD_TABLE(&w->b, [BUFFER_DATA] = flat_link(data)));
    return (int64_t)w->buffers.count - 1;
}

file_value put_tensor(tflite_writer *w, file_value as, tensor_extras extras) {
    const int type = extras.type                     ? extras.type
                     : as.format.type == TEMPR_INT8  ? TYPE_INT8
                     : as.format.type == TEMPR_INT32 ? TYPE_INT32
                                                     : TYPE_FLOAT32;
    int32_t dims[MAX_RANK + 1] = {1};
    char name[32];
    memcpy(dims + !as.is_whole, as.shape.dims, (size_t)as.shape.rank * sizeof *dims);
    as.index = (int)w->tensors.count;
    as.has_scales = extras.scales != NULL;
    snprintf(name, sizeof name, "t%d", as.index);
    const int64_t buffer =
        extras.data ? put_buffer(w, extras.data, shape_count(&as.shape) * type_size(as.format.type))
                    : 0;
    const flat_ref lengths =
        build_vector(&w->b, dims, (size_t)as.shape.rank + !as.is_whole, sizeof *dims);
    const flat_ref text = build_string(&w->b, extras.name ? extras.name : name);
    const flat_ref quantization = build_quantization(w, as, extras);
    list_ref(
        w, &w->tensors,
        BUILD_TABLE(&w->b, [TENSOR_SHAPE] = flat_link(lengths), [TENSOR_TYPE] = flat_number(type),
                    [TENSOR_BUFFER] = flat_number(buffer), [TENSOR_NAME] = flat_link(text),
                    [TENSOR_QUANTIZATION] = flat_link(quantization),
                    [TENSOR_IS_VARIABLE] = flat_number(extras.is_variable)));
    return as;
}

file_value put_constant(tflite_writer *w, shape of, number_format format, const void *data) {
    return put_tensor(w, (file_value){0, of, format}, (tensor_extras){data});
}

file_value put_integers(tflite_writer *w, shape of, const int32_t *values) {
    return put_tensor(w, (file_value){0, of, {TEMPR_INT32}, true}, (tensor_extras){values});
}

file_value put_scalar(tflite_writer *w, file_value like, float stored) {
    float room;
    element_set(&room, like.format.type, 0, stored);
    return put_constant(w, (shape){0}, like.format, &room);
}

static int64_t code_index(tflite_writer *w, const char *name, int version) {
    int64_t code = 0;
    while (tflite_operator_name(code) && strcmp(tflite_operator_name(code), name) != 0)
        code++;
    const flat_ref key = (flat_ref)(code << 8 | version);
    for (size_t i = 0; i < w->code_keys.count; i++)
        if (w->code_keys.items[i] == key)
            return (int64_t)i;
    list_ref(w, &w->code_keys, key);
    list_ref(w, &w->codes,
             BUILD_TABLE(&w->b, [CODE_SHORT] = flat_number(MIN(code, GREATEST_SHORT_CODE)),
                         [CODE_VERSION] = flat_number(version), [CODE_LONG] = flat_number(code)));
    return (int64_t)w->codes.count - 1;
}

void put_operator(tflite_writer *w, file_operator call, bool in_int8, const int *inputs,
                  size_t count, int output) {
    const int64_t code = code_index(w, call.name, call.version ? call.version : 1 + in_int8);
    const flat_ref read = build_vector(&w->b, inputs, count, sizeof *inputs);
    const flat_ref written = build_vector(&w->b, &output, output >= 0, sizeof output);
    const flat_ref options = call.kind ? build_table(&w->b, call.options) : 0;
    list_ref(
        w, &w->operators,
        BUILD_TABLE(&w->b, [OPERATOR_CODE] = flat_number(code), [OPERATOR_INPUTS] = flat_link(read),
                    [OPERATOR_OUTPUTS] = flat_link(written),
                    [OPERATOR_OPTIONS_KIND] = flat_number(call.kind),
                    [OPERATOR_OPTIONS] = flat_link(options),
                    [OPERATOR_INTERMEDIATES] = flat_link(call.intermediates)));
}

file_value put_step(tflite_writer *w, file_operator call, file_value as, const file_value *inputs,
                    size_t count) {
    int indices[MAX_INPUTS];
    for (size_t i = 0; i < count; i++)
        indices[i] = inputs[i].index;
    as = put_tensor(w, as, (tensor_extras){0});
    put_operator(w, call, inputs->format.type == TEMPR_INT8, indices, count, as.index);
    return as;
}

file_value put_unary(tflite_writer *w, const char *name, file_value x) {
    return APPLY(w, OPERATOR(name), x, x);
}

file_operator binary_operator(const char *name, int fused) {
    const options_kind kind = !strcmp(name, "ADD")   ? ADD_OPTIONS
                              : !strcmp(name, "SUB") ? SUB_OPTIONS
                              : !strcmp(name, "MUL") ? MUL_OPTIONS
                              : !strcmp(name, "DIV") ? DIV_OPTIONS
                                                     : NO_OPTIONS;
    return OPERATOR(name, kind, {{flat_number(fused)}}, !strcmp(name, "PRELU"));
}

file_value put_binary(tflite_writer *w, const char *name, file_value x, file_value y) {
    file_value as = x;
    shape_broadcast(&as.shape, &y.shape);
    return APPLY(w, binary_operator(name, FUSED_NONE), as, x, y);
}

/* A list with an entry for the batch, and then one for each axis. */
static file_value put_per_axis(tflite_writer *w, int32_t batch, const int32_t *values, int rank) {
    int32_t all[MAX_RANK + 1] = {batch};
    memcpy(all + 1, values, (size_t)rank * sizeof *all);
    return put_integers(w, (shape){1, {rank + 1}}, all);
}

file_value put_view(tflite_writer *w, file_value x, file_value as) {
    return APPLY(w, OPERATOR("RESHAPE", .version = 1), as, x,
                 put_per_axis(w, 1, as.shape.dims, as.shape.rank));
}

file_value put_reshape(tflite_writer *w, file_value x, shape to) {
    return shape_equal(&x.shape, &to) ? x : put_view(w, x, (file_value){0, to, x.format});
}

file_value put_slice(tflite_writer *w, file_value x, int axis, int32_t first, int32_t count) {
    int32_t corner[MAX_RANK] = {0};
    file_value as = x;
    if (count == x.shape.dims[axis])
        return x;
    corner[axis] = first;
    as.shape.dims[axis] = count;
    const file_value begin = put_per_axis(w, 0, corner, x.shape.rank);
    return APPLY(w, OPERATOR("SLICE"), as, x, begin,
                 put_per_axis(w, 1, as.shape.dims, x.shape.rank));
}

file_value put_gather(tflite_writer *w, file_value x, int axis, const int32_t *indices,
                      int32_t count) {
    file_value as = x;
    bool consecutive = true;
    for (int32_t i = 1; i < count; i++)
        consecutive &= indices[i] == indices[0] + i;
    if (consecutive)
        return put_slice(w, x, axis, indices[0], count);
    as.shape.dims[axis] = count;
    return APPLY(w, OPERATOR("GATHER", GATHER_OPTIONS, {{flat_number(axis + 1)}}), as, x,
                 put_integers(w, (shape){1, {count}}, indices));
}

/* TensorFlow Lite Micro joins at most 10 tensors at a time. */
file_value put_concat(tflite_writer *w, const file_value *parts, size_t count, int axis) {
    file_value group[10] = {parts[0]};
    for (size_t done = 1, size; done < count; done += size - 1) {
        file_value as = group[0];
        for (size = 1; size < COUNT_OF(group) && done + size - 1 < count; size++) {
            group[size] = parts[done + size - 1];
            as.shape.dims[axis] += group[size].shape.dims[axis];
        }
        group[0] = put_step(w, OPERATOR("CONCATENATION", CONCAT_OPTIONS, {{flat_number(axis + 1)}}),
                            as, group, size);
    }
    return group[0];
}

file_value put_padding(tflite_writer *w, file_value x, const int32_t *before,
                       const int32_t *after) {
    int32_t amounts[MAX_RANK + 1][2] = {0};
    file_value as = x;
    for (int i = 0; i < x.shape.rank; i++) {
        amounts[i + 1][0] = before[i], amounts[i + 1][1] = after[i];
        as.shape.dims[i] += before[i] + after[i];
    }
    return APPLY(w, OPERATOR("PAD"), as, x,
                 put_integers(w, (shape){2, {x.shape.rank + 1, 2}}, (const int32_t *)amounts));
}

file_value put_clamp(tflite_writer *w, file_value x, bounds stored) {
    if (stored.low > type_lowest(x.format.type))
        x = put_binary(w, "MAXIMUM", x, put_scalar(w, x, stored.low));
    return stored.high < type_highest(x.format.type)
               ? put_binary(w, "MINIMUM", x, put_scalar(w, x, stored.high))
               : x;
}

file_value put_operand(tflite_writer *w, const node *n, int position) {
    const tensor *t = input_of(w->graph, n, position);
    return t->data ? put_constant(w, t->shape, t->format, t->data) : w->values[n->inputs[position]];
}

file_value result_of(const tflite_writer *w, const node *n) {
    return (file_value){0, output_of(w->graph, n)->shape, output_of(w->graph, n)->format};
}

int fused_activation(const tflite_writer *w, const node *n) {
    static const bounds clamps[] = {
        [FUSED_RELU] = {0, FLT_MAX}, [FUSED_RELU_ONE] = {-1, 1}, [FUSED_RELU6] = {0, 6}};
    const bounds wanted = stored_bounds(w->graph, n);
    node trial = *n;
    for (int fused = FUSED_RELU; n->clamped && fused <= FUSED_RELU6; fused++) {
        trial.clamp = clamps[fused];
        const bounds given = stored_bounds(w->graph, &trial);
        if (given.low == wanted.low && given.high == wanted.high)
            return fused;
    }
    return FUSED_NONE;
}

file_value finish_clamp(tflite_writer *w, const node *n, file_value x) {
    return fused_activation(w, n) == FUSED_NONE ? put_clamp(w, x, stored_bounds(w->graph, n)) : x;
}
