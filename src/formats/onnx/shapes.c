/* ONNX operators that name, reshape or move values. */
#include "formats/onnx/reader.h"

/* A shape as ONNX states it: with the batch, unless it is a constant's. */
typedef struct {
    int rank;
    int32_t dims[2 * (MAX_RANK + 1)];
} full_shape;

static tempr_status read_input(onnx_reader *r, onnx_value *in, full_shape *of) {
    TRY(onnx_find(r, input_name(r->at, 0), in));
    if (!in->constant)
        TRY(onnx_activation(r, 0, in));
    const shape own = in->constant ? in->constant->shape : onnx_shape(r, in);
    *of = (full_shape){own.rank + !in->constant, {(int32_t)r->batch}};
    memcpy(of->dims + !in->constant, own.dims, (size_t)own.rank * sizeof *own.dims);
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
    const int skipped = !in.constant;
    shape of = {.rank = target.rank - skipped};
    if (skipped && (target.rank == 0 || target.dims[0] != r->batch))
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "it changes the batch axis");
    if (of.rank > MAX_RANK)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "a sample would have over %d axes", MAX_RANK);
    memcpy(of.dims, target.dims + skipped, (size_t)of.rank * sizeof *of.dims);
    if (in.constant)
        return derive_constant(r, in.constant, of, in.constant->data);
    TRY(arrange(r, &in, SAME_LAYOUT));
    r->node.inputs[0] = in.tensor;
    r->node.target = of;
    return finish_node(r, SAME_LAYOUT);
}

/* As a double, which cannot overflow. */
static double product_of(const int32_t *dims, int first, int end) {
    double count = 1;
    for (int i = first; i < end; i++)
        count *= dims[i];
    return count;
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
        target.dims[i] = listed.items[i] == 0 && i < of.rank ? of.dims[i] : listed.items[i];
    for (int i = 0; i < target.rank; i++)
        if (target.dims[i] == -1)
            target.dims[i] = as_length(product_of(of.dims, 0, of.rank) /
                                       -product_of(target.dims, 0, target.rank));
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
                                   {as_length(product_of(of.dims, 0, axis)),
                                    as_length(product_of(of.dims, axis, of.rank))}});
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
    for (int i = !in.constant; listed.count == 0 && !inserts && i < rank; i++)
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
    if (order.items[0] != 0)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "it moves the batch axis");
    r->result =
        (onnx_value){.tensor = in.tensor, .layout = SAME_LAYOUT, .is_unsigned = r->is_unsigned};
    for (int i = 1; i < of.rank; i++)
        r->result.layout.axes[i - 1] = in.layout.axes[order.items[i] - 1];
    if (format_equal(r->format, r->graph->tensors[in.tensor].format))
        return TEMPR_OK;
    r->node = (node){&op_reshape, {in.tensor}, 1, .target = r->graph->tensors[in.tensor].shape};
    return finish_node(r, r->result.layout);
}

tempr_status import_pad(onnx_reader *r) {
    onnx_value in;
    integer_list pads, axes;
    const constant *fill;
    TRY(onnx_activation(r, 0, &in));
    TRY(read_integers(r, "pads", 1, &pads));
    TRY(read_integers(r, "axes", 3, &axes));
    TRY(onnx_constant(r, input_name(r->at, 2), &fill));
    const bool mirrors = text_attribute_is(r->at, "mode", "reflect");
    const bool copies = mirrors || text_attribute_is(r->at, "mode", "edge");
    if (!copies &&
        ((attribute(r->at, "mode") && !text_attribute_is(r->at, "mode", "constant")) ||
         float_attribute(r->at, "value", 0) != 0 ||
         (fill && shape_count(&fill->shape) && element_get(fill->data, fill->type, 0) != 0)))
        return FAIL(r->ctx, TEMPR_UNSUPPORTED,
                    "it wraps around, or pads with a constant other than zero");
    const int rank = onnx_shape(r, &in).rank, count = axes.count ? axes.count : rank + 1;
    if (pads.count != 2 * count)
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "its pads do not match its input's axes");
    for (int i = 0, axis; i < count; i++)
        if (pads.items[i] || pads.items[count + i]) {
            TRY(onnx_axis(r, axes.count ? axes.items[i] : i, rank, &axis));
            axis = in.layout.axes[axis];
            if (copies)
                TRY(compose_edge_pad((composer){r->ctx, r->graph, &in.tensor}, axis, pads.items[i],
                                     pads.items[count + i], mirrors));
            r->node.before[axis] = pads.items[i];
            r->node.after[axis] = pads.items[count + i];
        }
    r->node.inputs[0] = in.tensor;
    r->result =
        (onnx_value){.tensor = in.tensor, .layout = in.layout, .is_unsigned = r->is_unsigned};
    return copies ? TEMPR_OK : finish_node(r, in.layout);
}

static tempr_status add_constant_operand(onnx_reader *r, const constant *c, layout shared, int rank,
                                         int *value) {
    const int extra = c->shape.rank - rank;
    if (extra > 1 || (extra == 1 && c->shape.dims[0] != 1))
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "a constant of %s reaches across the batch",
                    shape_text(&c->shape).text);
    shape of = {rank};
    for (int i = 0; i < rank; i++)
        of.dims[i] = i + extra < 0 ? 1 : c->shape.dims[i + extra];
    return add_onnx_constant(r, c, of, layout_inverse(shared.axes, rank).axes, value);
}

tempr_status add_operands(onnx_reader *r, layout *shared) {
    onnx_value in[MAX_INPUTS];
    int rank = -1;
    if (r->at->n_input > MAX_INPUTS)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "it has over %d inputs", MAX_INPUTS);
    r->node.input_count = (int)r->at->n_input;
    for (int i = 0; i < r->node.input_count; i++) {
        TRY(onnx_find(r, r->at->input[i], &in[i]));
        if (in[i].constant)
            continue;
        TRY(onnx_activation(r, (size_t)i, &in[i]));
        if (rank < 0) {
            rank = onnx_shape(r, &in[i]).rank;
            *shared = in[i].layout;
        }
        if (onnx_shape(r, &in[i]).rank != rank)
            return FAIL(r->ctx, TEMPR_UNSUPPORTED, "its inputs differ in their number of axes");
        TRY(arrange(r, &in[i], *shared));
        r->node.inputs[i] = in[i].tensor;
    }
    if (rank < 0)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "all its inputs are constants");
    for (int i = 0; i < r->node.input_count; i++)
        if (in[i].constant)
            TRY(add_constant_operand(r, in[i].constant, *shared, rank, &r->node.inputs[i]));
    return TEMPR_OK;
}

/* scikit-learn gives two classes as (1 - p, p) with p = sigmoid(z). That is the softmax of (0, z),
 * a form in which attacks can find the logits. Returns z, or -1. */
static int logit_of_pair(const graph *g, const node *concat) {
    const node *rest = concat->input_count == 2 ? graph_producer(g, concat->inputs[0]) : NULL;
    const node *p = rest ? graph_producer(g, concat->inputs[1]) : NULL;
    if (!p || p->op != &op_sigmoid || rest->op != &op_sub || rest->inputs[1] != p->output)
        return -1;
    const tensor *one = input_of(g, rest, 0), *out = output_of(g, rest);
    return one->data && !is_int8(one) && *(const float *)one->data == 1 && out->shape.rank == 1 &&
                   tensor_size(out) == 1
               ? p->inputs[0]
               : -1;
}

tempr_status import_concat(onnx_reader *r) {
    layout shared;
    int axis;
    TRY(add_operands(r, &shared));
    TRY(onnx_axis(r, integer_attribute(r->at, "axis", 1),
                  input_of(r->graph, &r->node, 0)->shape.rank, &axis));
    r->node.axis = shared.axes[axis];
    int logits = logit_of_pair(r->graph, &r->node);
    if (logits >= 0) {
        TRY(graph_apply_constant(r->ctx, r->graph, &op_mul, &logits, (shape){1, {2}},
                                 (const float[]){0, 1}));
        r->node = (node){&op_softmax, {logits}, 1, .amount = 1};
    }
    return finish_node(r, shared);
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
