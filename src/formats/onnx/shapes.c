/* ONNX operators that name, reshape or move values. */
#include "formats/onnx/reader.h"

static tempr_status read_input(onnx_reader *r, onnx_value *in, full_shape *of) {
    TRY(onnx_find(r, input_name(r->at, 0), in));
    if (!in->constant)
        TRY(onnx_activation(r, 0, in));
    *of = full_shape_of(r, in);
    return TEMPR_OK;
}

static tempr_status derive_constant(onnx_reader *r, const constant *from, shape of,
                                    const void *data) {
    if (!shape_is_valid(&of) || shape_count(&of) != shape_count(&from->shape))
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "a constant of %s cannot take the shape %s",
                    shape_text(&from->shape).text, shape_text(&of).text);
    const constant derived = {of, from->type, data};
    ALLOCATE(r->result.constant, arena_copy(&r->ctx->scratch, &derived, sizeof derived));
    return TEMPR_OK;
}

static tempr_status reshape_to(onnx_reader *r, onnx_value in, full_shape target) {
    if (in.constant) {
        shape of;
        TRY(sample_shape(r, target, NO_BATCH, &of));
        return derive_constant(r, in.constant, of, in.constant->data);
    }
    r->batch_axis = batch_axis_after(r, &in, target);
    TRY(regroup(r, &in, target, r->batch_axis));
    start_result(r, in.tensor, in.layout);
    return graph_reinterpret(r->ctx, r->graph, &r->result.tensor, r->format);
}

static int32_t as_length(double count) {
    return count >= 1 && count <= MAX_ELEMENTS ? (int32_t)count : 0;
}

tempr_status import_reshape(onnx_reader *r) {
    onnx_value in;
    full_shape of;
    integer_list listed;
    TRY(read_input(r, &in, &of));
    TRY(read_integers(r, "shape", 1, &listed));
    full_shape target = {listed.count};
    for (int i = 0; i < listed.count; i++)
        target.dims[i] =
            listed.items[i] == 0 && i < of.rank && !integer_attribute(r->at, "allowzero", 0)
                ? of.dims[i]
                : listed.items[i];
    for (int i = 0; i < target.rank; i++)
        if (target.dims[i] == -1)
            target.dims[i] =
                as_length(dims_product(&of, 0, of.rank) / -dims_product(&target, 0, target.rank));
    return reshape_to(r, in, target);
}

tempr_status import_flatten(onnx_reader *r) {
    onnx_value in;
    full_shape of;
    TRY(read_input(r, &in, &of));
    int axis = (int)integer_attribute(r->at, "axis", 1);
    axis += axis < 0 ? of.rank : 0;
    if (axis < 0 || axis > of.rank)
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "its axis is out of range");
    return reshape_to(r, in,
                      (full_shape){2,
                                   {as_length(dims_product(&of, 0, axis)),
                                    as_length(dims_product(&of, axis, of.rank))}});
}

tempr_status import_squeeze(onnx_reader *r) {
    const bool inserts = is_op(r->at, "Unsqueeze");
    onnx_value in;
    full_shape of, target = {0};
    integer_list listed;
    TRY(read_input(r, &in, &of));
    TRY(read_integers(r, "axes", 1, &listed));
    const int rank = of.rank + (inserts ? listed.count : 0);
    unsigned axes = 0;
    for (int i = 0; i < listed.count; i++) {
        if (listed.items[i] < -rank || listed.items[i] >= rank || rank > MAX_RANK + 1)
            return FAIL(r->ctx, TEMPR_UNSUPPORTED, "an axis is out of range");
        axes |= 1u << (listed.items[i] + rank) % rank;
    }
    for (int i = 0; listed.count == 0 && !inserts && i < rank; i++)
        axes |= (unsigned)(of.dims[i] == 1) << i;
    for (int i = 0, from = 0; i < rank; i++)
        if (!(axes >> i & 1))
            target.dims[target.rank++] = of.dims[from++];
        else if (inserts)
            target.dims[target.rank++] = 1;
        else
            from++;
    return reshape_to(r, in, target);
}

tempr_status import_transpose(onnx_reader *r) {
    onnx_value in;
    full_shape of;
    integer_list order;
    TRY(read_input(r, &in, &of));
    TRY(read_integers(r, "perm", 0, &order));
    for (int i = 0; order.count == 0 && i < of.rank; i++)
        order.items[i] = of.rank - 1 - i;
    if (!is_permutation(order.items, of.rank))
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "its order does not name each axis once");
    if (in.constant) {
        const constant *c = in.constant;
        void *moved;
        ALLOCATE(moved, arena_alloc(&r->ctx->scratch, shape_count(&c->shape), type_size(c->type)));
        permute_array(moved, c->data, &c->shape, order.items, type_size(c->type));
        return derive_constant(r, c, shape_permuted(&c->shape, order.items), moved);
    }
    start_result(r, in.tensor, SAME_LAYOUT);
    for (int i = 0, count = 0, own; i < of.rank; i++) {
        if (order.items[i] == in.batch_axis) {
            r->result.batch_axis = i;
            continue;
        }
        TRY(onnx_axis(r, order.items[i], onnx_shape(r, &in).rank, &own));
        r->result.layout.axes[count++] = in.layout.axes[own];
    }
    return graph_reinterpret(r->ctx, r->graph, &r->result.tensor, r->format);
}

static tempr_status read_fill(onnx_reader *r, float *fill) {
    const constant *given;
    TRY(onnx_constant(r, input_name(r->at, 2), &given));
    const double value = given && shape_count(&given->shape)
                             ? element_get(given->data, given->type, 0)
                             : float_attribute(r->at, "value", 0);
    *fill = (float)CLAMP(value, -FLT_MAX, FLT_MAX);
    return TEMPR_OK;
}

/* The operator fills with the zero point, so the bytes pass under a format that has the fill there.
 */
static tempr_status pad_bytes(onnx_reader *r, float fill) {
    const float zero = fill - (r->is_unsigned ? 128.0f : 0);
    number_format filling = r->format;
    if (!(zero >= INT8_MIN && zero <= INT8_MAX))
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "its fill does not fit its type");
    filling.zero = (int32_t)zero;
    TRY(graph_reinterpret(r->ctx, r->graph, &r->result.tensor, filling));
    TRY(compose_pad(on_result(r), r->node, filling, 0));
    return graph_reinterpret(r->ctx, r->graph, &r->result.tensor, r->format);
}

tempr_status import_pad(onnx_reader *r) {
    const bool fills = !attribute(r->at, "mode") || text_attribute_is(r->at, "mode", "constant");
    const edge_rule rule = text_attribute_is(r->at, "mode", "reflect") ? EDGE_MIRROR
                           : text_attribute_is(r->at, "mode", "wrap")  ? EDGE_WRAP
                                                                       : EDGE_REPEAT;
    onnx_value in;
    integer_list pads, axes;
    float fill;
    TRY(onnx_activation(r, 0, &in));
    TRY(read_integers(r, "pads", 1, &pads));
    TRY(read_integers(r, "axes", 3, &axes));
    TRY(read_fill(r, &fill));
    const int rank = onnx_shape(r, &in).rank, count = axes.count ? axes.count : full_rank(r, rank);
    if (pads.count != 2 * count)
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "its pads do not match its input's axes");
    start_result(r, in.tensor, in.layout);
    for (int i = 0, axis; i < count; i++) {
        const int32_t before = pads.items[i], after = pads.items[count + i];
        if (!before && !after)
            continue;
        TRY(onnx_axis(r, axes.count ? axes.items[i] : i, rank, &axis));
        axis = in.layout.axes[axis];
        TRY(compose_edge_pad(on_result(r), axis, fills ? MIN(before, 0) : before,
                             fills ? MIN(after, 0) : after, rule));
        r->node.before[axis] = MAX(before, 0);
        r->node.after[axis] = MAX(after, 0);
    }
    if (fills && is_int8(&r->graph->tensors[in.tensor]) && !in.dequantized)
        return pad_bytes(r, fill);
    return fills ? compose_pad(on_result(r), r->node, r->format, fill) : TEMPR_OK;
}

/* scikit-learn gives two classes as (1 - p, p) with p = sigmoid(z). That is the softmax of (0, z),
 * a form in which attacks can find the logits. Returns z, or -1. */
static int logit_of_pair(const graph *g, const int *parts) {
    const node *rest = graph_producer(g, parts[0]), *p = rest ? graph_producer(g, parts[1]) : NULL;
    if (!p || p->op != &op_sigmoid || rest->op != &op_sub || rest->inputs[1] != p->output)
        return -1;
    const tensor *one = input_of(g, rest, 0), *out = output_of(g, rest);
    return one->data && !is_int8(one) && *(const float *)one->data == 1 && out->shape.rank == 1 &&
                   tensor_size(out) == 1
               ? p->inputs[0]
               : -1;
}

tempr_status import_concat(onnx_reader *r) {
    onnx_value first;
    int *parts, axis;
    TRY(add_operands(r, &parts, &first));
    TRY(onnx_axis(r, integer_attribute(r->at, "axis", 1), onnx_shape(r, &first).rank, &axis));
    start_result(r, r->at->n_input == 2 ? logit_of_pair(r->graph, parts) : -1, first.layout);
    if (r->result.tensor < 0)
        return compose_concat(on_result(r), parts, r->at->n_input, first.layout.axes[axis]);
    TRY(graph_apply_constant(r->ctx, r->graph, &op_mul, &r->result.tensor, (shape){1, {2}},
                             (const float[]){0, 1}));
    return compose_node(on_result(r), (node){&op_softmax, .amount = 1});
}

tempr_status import_constant(onnx_reader *r) {
    const Onnx__Attribute *given = r->at->n_attribute == 1 ? r->at->attribute[0] : NULL;
    if (given && given->t)
        return decode_tensor(r, given->t, &r->result.constant);
    if (!given || !(given->has_f || given->has_i || given->n_floats || given->n_ints))
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "its value is not a number or a dense tensor");
    const int32_t count = (int32_t)(given->n_floats ? given->n_floats : given->n_ints);
    const bool is_float = count ? given->n_floats > 0 : given->has_f;
    constant listed = {{count > 0, {count}}, TEMPR_INT64, count ? given->ints : &given->i};
    if (is_float)
        listed = (constant){listed.shape, TEMPR_FLOAT32, count ? given->floats : &given->f};
    return derive_constant(r, &listed, listed.shape, listed.data);
}

/* After DequantizeLinear, an Identity also keeps what follows in float. */
tempr_status import_identity(onnx_reader *r) {
    TRY(onnx_find(r, input_name(r->at, 0), &r->result));
    return dequantize_now(r, &r->result);
}
