/* Evaluates nodes whose inputs are all constants, such as the arithmetic that exporters do on
 * shapes. A symbolic batch counts as one. Values pass through doubles, which hold them exactly. */
#include <float.h>
#include <math.h>

#include "formats/onnx/reader.h"

#define MOST_OPERANDS 3

static tempr_status new_constant(onnx_reader *r, shape of, tempr_type type, void **data) {
    const bool empty = of.rank == 1 && of.dims[0] == 0;
    if ((!empty && !shape_is_valid(&of)) || (r->folded += shape_count(&of)) > MAX_ELEMENTS)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED,
                    "it makes a constant of %s, which is empty or too large", shape_text(&of).text);
    ALLOCATE(*data, arena_alloc(&r->ctx->scratch, shape_count(&of), type_size(type)));
    ALLOCATE(r->result.constant,
             arena_copy(&r->ctx->scratch, &(constant){of, type, *data}, sizeof(constant)));
    return TEMPR_OK;
}

static void store(void *data, tempr_type type, size_t index, double value) {
    const double held = type_is_integer(type)
                            ? fmin(fmax(trunc(value), type_lowest(type)), type_highest(type))
                            : value;
    element_set(data, type, index, fabs(held) > FLT_MAX ? held * INFINITY : held);
}

static double value_at(const constant *c, size_t index) {
    return element_get(c->data, c->type, index);
}

static tempr_status operand_at(onnx_reader *r, size_t position, const constant **c) {
    TRY(onnx_constant(r, input_name(r->at, position), c));
    return *c ? TEMPR_OK : FAIL(r->ctx, TEMPR_BAD_MODEL, "input %zu is missing", position);
}

static tempr_status shape_from_input(onnx_reader *r, size_t position, shape *of) {
    const constant *c;
    TRY(operand_at(r, position, &c));
    if (shape_count(&c->shape) > MAX_RANK)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "it makes a constant with over %d axes", MAX_RANK);
    for (of->rank = 0; (size_t)of->rank < shape_count(&c->shape); of->rank++)
        store(of->dims, TEMPR_INT32, (size_t)of->rank, value_at(c, (size_t)of->rank));
    return TEMPR_OK;
}

/* The element of `c` that broadcasts to element `index` of `full`. */
static double broadcast_at(const constant *c, const shape *full, size_t index) {
    size_t at = 0, stride = 1;
    for (int back = 1; back <= c->shape.rank; back++) {
        const size_t own = (size_t)c->shape.dims[c->shape.rank - back],
                     length = (size_t)full->dims[full->rank - back];
        at += index % length % own * stride;
        index /= length;
        stride *= own;
    }
    return value_at(c, at);
}

static double evaluate(const Onnx__Node *n, const double *x) {
    if (is_op(n, "Add") || is_op(n, "Sub"))
        return is_op(n, "Add") ? x[0] + x[1] : x[0] - x[1];
    if (is_op(n, "Mul") || is_op(n, "Div"))
        return is_op(n, "Mul") ? x[0] * x[1] : x[0] / x[1];
    if (is_op(n, "Mod"))
        return integer_attribute(n, "fmod", 0) ? fmod(x[0], x[1])
                                               : x[0] - x[1] * floor(x[0] / x[1]);
    if (is_op(n, "Max") || is_op(n, "Min"))
        return is_op(n, "Max") ? fmax(x[0], fmax(x[1], x[2])) : fmin(x[0], fmin(x[1], x[2]));
    if (outcomes_of(n))
        return comparison_holds(outcomes_of(n), x[0], x[1]);
    if (is_op(n, "And") || is_op(n, "Not"))
        return is_op(n, "And") ? x[0] != 0 && x[1] != 0 : x[0] == 0;
    if (is_op(n, "Pow"))
        return pow(x[0], x[1]);
    if (is_op(n, "Or") || is_op(n, "Where"))
        return is_op(n, "Or") ? x[0] != 0 || x[1] != 0 : x[0] != 0 ? x[1] : x[2];
    if (is_op(n, "Cast") && integer_attribute(n, "to", 0) == ONNX_BOOL)
        return x[0] != 0;
    return is_op(n, "Neg")     ? -x[0]
           : is_op(n, "Sqrt")  ? sqrt(x[0])
           : is_op(n, "Exp")   ? exp(x[0])
           : is_op(n, "Log")   ? log(x[0])
           : is_op(n, "Floor") ? floor(x[0])
           : is_op(n, "Ceil")  ? ceil(x[0])
                               : x[0];
}

/* Also Cast and Expand, which keep each value. */
tempr_status fold_elementwise(onnx_reader *r) {
    const bool expands = is_op(r->at, "Expand");
    const size_t count =
        expands || is_op(r->at, "CastLike") ? 1 : CLAMP(r->at->n_input, 1, MOST_OPERANDS);
    const constant *in[MOST_OPERANDS];
    shape of = {0};
    if (r->at->n_input > MOST_OPERANDS)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "it combines over %d constants", MOST_OPERANDS);
    if (expands)
        TRY(shape_from_input(r, 1, &of));
    for (size_t i = 0; i < count; i++) {
        TRY(operand_at(r, i, &in[i]));
        if (!shape_broadcast(&of, &in[i]->shape))
            return FAIL(r->ctx, TEMPR_BAD_MODEL, "the shapes of its inputs do not match");
    }
    tempr_type type = outcomes_of(r->at) ? TEMPR_UINT8 : in[count == MOST_OPERANDS]->type;
    onnx_value like;
    if (is_op(r->at, "CastLike")) {
        TRY(onnx_find(r, input_name(r->at, 1), &like));
        type = like.constant ? like.constant->type : TEMPR_FLOAT32;
    }
    void *data;
    if (is_op(r->at, "Cast"))
        TRY(type_from_code(r, (int)integer_attribute(r->at, "to", 0), &type));
    TRY(new_constant(r, of, type, &data));
    for (size_t at = 0; at < shape_count(&of); at++) {
        double x[MOST_OPERANDS] = {0};
        for (size_t i = 0; i < MOST_OPERANDS; i++)
            x[i] = i < count ? broadcast_at(in[i], &of, at) : x[0];
        store(data, type, at, evaluate(r->at, x));
    }
    return TEMPR_OK;
}

tempr_status fold_shape(onnx_reader *r) {
    onnx_value in;
    void *data;
    TRY(onnx_find(r, input_name(r->at, 0), &in));
    const full_shape of = full_shape_of(r, &in);
    slice axes = {(int32_t)integer_attribute(r->at, "start", 0),
                  (int32_t)integer_attribute(r->at, "end", of.rank), 1};
    const int32_t count = slice_settle(&axes, of.rank);
    TRY(new_constant(r, (shape){1, {count}}, TEMPR_INT64, &data));
    for (int32_t i = 0; i < count; i++)
        ((int64_t *)data)[i] = of.dims[axes.start + i];
    return TEMPR_OK;
}

tempr_status fold_range(onnx_reader *r) {
    const constant *c = NULL;
    double given[3]; /* start, limit, step */
    void *data;
    for (size_t i = 0; i < COUNT_OF(given); i++) {
        TRY(operand_at(r, i, &c));
        given[i] = shape_count(&c->shape) ? value_at(c, 0) : 0;
    }
    const int32_t count =
        (int32_t)fmin(fmax(ceil((given[1] - given[0]) / given[2]), 0), MAX_ELEMENTS + 1);
    TRY(new_constant(r, (shape){1, {count}}, c->type, &data));
    for (int32_t i = 0; i < count; i++)
        store(data, c->type, (size_t)i, given[0] + i * given[2]);
    return TEMPR_OK;
}

/* Trilu, which makes the mask of causal attention. */
tempr_status fold_triangle(onnx_reader *r) {
    const constant *in, *given;
    void *data;
    TRY(operand_at(r, 0, &in));
    TRY(onnx_constant(r, input_name(r->at, 1), &given));
    if (in->shape.rank < 2)
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "its input is no matrix");
    TRY(new_constant(r, in->shape, in->type, &data));
    const bool upper = integer_attribute(r->at, "upper", 1) != 0;
    const double diagonal = given && shape_count(&given->shape) ? value_at(given, 0) : 0;
    const size_t columns = (size_t)shape_last(&in->shape),
                 rows = (size_t)in->shape.dims[in->shape.rank - 2];
    for (size_t at = 0; at < shape_count(&in->shape); at++) {
        const size_t row = at / columns % rows;
        const double above = (double)(at % columns) - (double)row;
        store(data, in->type, at,
              (upper ? above >= diagonal : above <= diagonal) ? value_at(in, at) : 0);
    }
    return TEMPR_OK;
}

tempr_status fold_constant_of_shape(onnx_reader *r) {
    const Onnx__Attribute *given = attribute(r->at, "value");
    const constant *fill = &(constant){{0}, TEMPR_FLOAT32, &(float){0}};
    shape of;
    void *data;
    TRY(shape_from_input(r, 0, &of));
    if (given && given->t)
        TRY(decode_tensor(r, given->t, &fill));
    TRY(new_constant(r, of, fill->type, &data));
    for (size_t at = 0; shape_count(&fill->shape) && at < shape_count(&of); at++)
        store(data, fill->type, at, value_at(fill, 0));
    return TEMPR_OK;
}

tempr_status fold_product(onnx_reader *r) {
    const constant *in;
    double total = 1;
    void *data;
    TRY(operand_at(r, 0, &in));
    if (in->shape.rank != 1)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "only the product of a list is folded");
    for (size_t i = 0; i < shape_count(&in->shape); i++)
        total *= value_at(in, i);
    TRY(new_constant(r, (shape){integer_attribute(r->at, "keepdims", 1) != 0, {1}}, in->type,
                     &data));
    store(data, in->type, 0, total);
    return TEMPR_OK;
}

static tempr_status constant_axis(onnx_reader *r, const constant *c, int64_t axis, int *own) {
    *own = (int)(axis < 0 ? axis + c->shape.rank : axis);
    return *own >= 0 && *own < c->shape.rank
               ? TEMPR_OK
               : FAIL(r->ctx, TEMPR_BAD_MODEL, "axis %d is out of range", (int)axis);
}

/* Copies position `from` along an axis of `c` to position `to` of the result. */
static void copy_position(const onnx_reader *r, void *data, int32_t to, const constant *c,
                          int32_t from, int axis) {
    int32_t strides[MAX_RANK];
    shape_strides(&c->shape, strides);
    const size_t run = (size_t)strides[axis] * type_size(c->type),
                 length = (size_t)c->shape.dims[axis];
    const size_t rows = shape_count(&c->shape) / length / (size_t)strides[axis];
    const size_t out_length =
        shape_count(&r->result.constant->shape) / rows / (size_t)strides[axis];
    for (size_t row = 0; row < rows; row++)
        memcpy((char *)data + (row * out_length + to) * run,
               (const char *)c->data + (row * length + from) * run, run);
}

tempr_status fold_concat(onnx_reader *r) {
    const constant *first, *c;
    int axis;
    void *data;
    TRY(operand_at(r, 0, &first));
    TRY(constant_axis(r, first, integer_attribute(r->at, "axis", 0), &axis));
    shape of = first->shape;
    for (size_t i = 1; i < r->at->n_input; i++) {
        TRY(operand_at(r, i, &c));
        shape joined = c->shape;
        joined.dims[axis] = of.dims[axis] =
            MIN(of.dims[axis] + c->shape.dims[axis], 2 * MAX_ELEMENTS);
        if (!shape_equal(&joined, &of) || c->type != first->type)
            return FAIL(r->ctx, TEMPR_BAD_MODEL, "its inputs differ in shape or type");
    }
    TRY(new_constant(r, of, first->type, &data));
    for (int32_t i = 0, to = 0; (size_t)i < r->at->n_input; i++) {
        TRY(operand_at(r, (size_t)i, &c));
        for (int32_t from = 0; from < c->shape.dims[axis]; from++)
            copy_position(r, data, to++, c, from, axis);
    }
    return TEMPR_OK;
}

tempr_status fold_gather(onnx_reader *r) {
    const constant *in;
    positions picked;
    int axis;
    void *data;
    TRY(operand_at(r, 0, &in));
    TRY(constant_axis(r, in, integer_attribute(r->at, "axis", 0), &axis));
    TRY(read_positions(r, in->shape.dims[axis], &picked));
    shape of;
    TRY(sample_shape(r,
                     gathered_shape(full_shape_of(r, &(onnx_value){.constant = in}), axis, &picked),
                     NO_BATCH, &of));
    TRY(new_constant(r, of, in->type, &data));
    for (int32_t i = 0; i < picked.count; i++)
        copy_position(r, data, i, in, picked.items[i], axis);
    return TEMPR_OK;
}

tempr_status fold_slice(onnx_reader *r) {
    slice_list slices;
    TRY(operand_at(r, 0, &r->result.constant));
    TRY(read_slices(r, &slices));
    for (int i = 0, axis; i < slices.count; i++) {
        const constant *in = r->result.constant;
        shape of = in->shape;
        slice s = slices.items[i];
        void *data;
        TRY(constant_axis(r, in, slices.axes[i], &axis));
        of.dims[axis] = of.dims[axis] ? slice_settle(&s, of.dims[axis]) : 0;
        TRY(new_constant(r, of, in->type, &data));
        for (int32_t to = 0; to < of.dims[axis]; to++)
            copy_position(r, data, to, in, s.start + to * s.step, axis);
    }
    return TEMPR_OK;
}
