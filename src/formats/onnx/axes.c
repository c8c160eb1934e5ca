/* Where the batch axis is. The graph's tensors leave it out, and ONNX may move it anywhere. A batch
 * of one can also be given up or taken again at will, which lets operators work across it. */
#include <math.h>

#include "formats/onnx/reader.h"

shape onnx_shape(const onnx_reader *r, const onnx_value *value) {
    return shape_permuted(&r->graph->tensors[value->tensor].shape, value->layout.axes);
}

full_shape full_shape_of(const onnx_reader *r, const onnx_value *value) {
    const shape own = value->constant ? value->constant->shape : onnx_shape(r, value);
    const int batch = value->constant ? NO_BATCH : value->batch_axis;
    full_shape of = {own.rank + (batch != NO_BATCH)};
    for (int i = 0, from = 0; i < of.rank; i++)
        of.dims[i] = i == batch ? (int32_t)r->batch : own.dims[from++];
    return of;
}

full_shape full_shape_extended(full_shape of, int rank) {
    full_shape wider = {rank};
    for (int i = 0; i < rank; i++)
        wider.dims[i] = i < rank - of.rank ? 1 : of.dims[i - (rank - of.rank)];
    return wider;
}

double dims_product(const full_shape *of, int first, int end) {
    double count = 1;
    for (int i = first; i < end; i++)
        count *= of->dims[i];
    return count;
}

tempr_status refuse_crossing(onnx_reader *r) {
    r->crossed = true;
    return FAIL(r->ctx, TEMPR_UNSUPPORTED, "it works across the batch");
}

tempr_status sample_shape(onnx_reader *r, full_shape of, int batch_axis, shape *sample) {
    if (of.rank - (batch_axis != NO_BATCH) > MAX_RANK)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "a sample would have over %d axes", MAX_RANK);
    *sample = (shape){0};
    for (int i = 0; i < of.rank; i++)
        if (i != batch_axis)
            sample->dims[sample->rank++] = of.dims[i];
    return TEMPR_OK;
}

/* Whether the samples stay apart when `value` is reshaped to `to`, with the batch at `axis`. */
static bool keeps_place(const onnx_reader *r, const onnx_value *value, full_shape to, int axis) {
    const full_shape from = full_shape_of(r, value);
    return value->batch_axis != NO_BATCH && axis != NO_BATCH && to.dims[axis] == r->batch &&
           dims_product(&to, 0, axis) == dims_product(&from, 0, value->batch_axis);
}

int batch_axis_after(const onnx_reader *r, const onnx_value *value, full_shape to) {
    for (int axis = 0; axis < to.rank; axis++)
        if (keeps_place(r, value, to, axis))
            return axis;
    for (int axis = 0; r->batch == 1 && !r->without_batch && axis < to.rank; axis++)
        if (to.dims[axis] == 1)
            return axis;
    return NO_BATCH;
}

/* Where only axes of length one come and go, the others can stay in the order that they are in. */
static bool keep_order(const onnx_reader *r, onnx_value *value, const shape *sample) {
    const shape old = onnx_shape(r, value), kept = shape_without_ones(&old),
                wanted = shape_without_ones(sample);
    int places[MAX_RANK], count = 0;
    if (!shape_equal(&kept, &wanted))
        return false;
    for (int i = 0; i < old.rank; i++)
        if (old.dims[i] != 1)
            places[count++] = value->layout.axes[i];
    value->layout = SAME_LAYOUT;
    for (int i = 0, ones = 0, at = 0; i < sample->rank; i++) {
        value->layout.axes[i] = sample->dims[i] == 1 ? ones++ : sample->rank - count;
        for (int j = 0; sample->dims[i] != 1 && j < count; j++)
            value->layout.axes[i] += places[j] < places[at];
        at += sample->dims[i] != 1;
    }
    return true;
}

tempr_status regroup(onnx_reader *r, onnx_value *value, full_shape to, int batch_axis) {
    const bool is_free = r->batch == 1 || r->graph->tensors[value->tensor].data;
    const full_shape from = full_shape_of(r, value);
    shape sample;
    if (batch_axis == value->batch_axis && to.rank == from.rank &&
        memcmp(to.dims, from.dims, (size_t)to.rank * sizeof *to.dims) == 0)
        return TEMPR_OK;
    if (is_free ? batch_axis != NO_BATCH && to.dims[batch_axis] != 1
                : !keeps_place(r, value, to, batch_axis))
        return refuse_crossing(r);
    TRY(sample_shape(r, to, batch_axis, &sample));
    if (!keep_order(r, value, &sample))
        TRY(arrange(r, value, SAME_LAYOUT));
    value->batch_axis = batch_axis;
    return graph_reshape(
        r->ctx, r->graph, &value->tensor,
        shape_permuted(&sample, layout_inverse(value->layout.axes, sample.rank).axes));
}

tempr_status put_batch_at(onnx_reader *r, onnx_value *value, int axis) {
    const full_shape of = full_shape_of(r, value);
    if (axis >= of.rank)
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "its input has too few axes");
    r->batch_axis = axis;
    return regroup(r, value, of, axis);
}

tempr_status arrange(onnx_reader *r, onnx_value *value, layout wanted) {
    int order[MAX_RANK] = {0};
    for (int i = 0; i < r->graph->tensors[value->tensor].shape.rank; i++)
        order[wanted.axes[i]] = value->layout.axes[i];
    value->layout = wanted;
    return graph_transpose(r->ctx, r->graph, &value->tensor, order);
}

int full_rank(const onnx_reader *r, int sample_rank) {
    return sample_rank + (r->batch_axis != NO_BATCH);
}

bool is_batch_axis(const onnx_reader *r, int64_t axis, int rank) {
    return r->batch_axis != NO_BATCH && (axis < 0 ? axis + rank + 1 : axis) == r->batch_axis;
}

tempr_status onnx_axis(onnx_reader *r, int64_t axis, int rank, int *own) {
    const int full = full_rank(r, rank);
    if (axis < -full || axis >= full)
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "axis %d is out of range", (int)axis);
    *own = (int)(axis < 0 ? axis + full : axis);
    *own -= r->batch_axis != NO_BATCH && *own > r->batch_axis;
    return is_batch_axis(r, axis, rank) ? refuse_crossing(r) : TEMPR_OK;
}

tempr_status constant_sample(onnx_reader *r, const constant **c, full_shape as, int batch_axis,
                             shape *sample) {
    TRY(sample_shape(r, as, batch_axis, sample));
    if (batch_axis == NO_BATCH || as.dims[batch_axis] == 1)
        return TEMPR_OK;
    if (as.dims[batch_axis] != r->batch || r->in_int8)
        return refuse_crossing(r);
    const size_t rows = (size_t)dims_product(&as, 0, batch_axis), batch = (size_t)r->batch;
    const size_t run = (size_t)dims_product(&as, batch_axis + 1, as.rank) * type_size((*c)->type);
    const char *all = (*c)->data;
    char *one;
    NEW(&r->ctx->scratch, one, rows * run);
    for (size_t i = 0; i < rows * batch; i++) {
        if (i % batch && memcmp(one + i / batch * run, all + i * run, run) != 0)
            return refuse_crossing(r);
        memcpy(one + i / batch * run, all + i * run, run);
    }
    ALLOCATE(*c, arena_copy(&r->ctx->scratch, &(constant){*sample, (*c)->type, one}, sizeof **c));
    return TEMPR_OK;
}

static bool is_read_by(const Onnx__Node *n, const char *name) {
    for (size_t i = 0; i < n->n_input; i++)
        if (strcmp(n->input[i], name) == 0)
            return true;
    return false;
}

/* Whether a node's result goes nowhere but into softmaxes, as a mask on their scores does. `visits`
 * counts down the nodes that may still be followed. */
static bool ends_in_softmax(const Onnx__Graph *g, const Onnx__Node *n, int *visits) {
    static const char *const keep_masks[] = {
        "Add", "Where", "Mul", "Cast", "Expand", "Identity", "Reshape", "Transpose", "Unsqueeze"};
    bool keeps = false;
    if (is_op(n, "Softmax") || is_op(n, "Shape"))
        return true;
    for (size_t i = 0; i < COUNT_OF(keep_masks); i++)
        keeps |= is_op(n, keep_masks[i]);
    keeps = keeps && --*visits > 0;
    for (size_t i = 0; keeps && i < g->n_output; i++)
        keeps = strcmp(g->output[i]->name, n->output[0]) != 0;
    for (size_t i = 0; keeps && i < g->n_node; i++)
        keeps = !is_read_by(g->node[i], n->output[0]) || ends_in_softmax(g, g->node[i], visits);
    return keeps;
}

static bool is_mask(const onnx_reader *r, const constant *c) {
    enum { MOST_VISITS = 128 };
    if (c->type != TEMPR_FLOAT32 || c->stored || !(is_op(r->at, "Add") || is_op(r->at, "Where")))
        return false;
    for (size_t i = 0; i < shape_count(&c->shape); i++)
        if (((const float *)c->data)[i] == -INFINITY)
            return ends_in_softmax(r->source, r->at, &(int){MOST_VISITS});
    return false;
}

/* Truth values become floats. So does a mask's minus infinity: one that a softmax takes to zero. */
static tempr_status make_finite_floats(onnx_reader *r, const constant **c) {
    const size_t count = shape_count(&(*c)->shape);
    float *values;
    NEW(&r->ctx->scratch, values, count);
    elements_to_float(values, (*c)->data, (*c)->type, count);
    for (size_t i = 0; i < count; i++)
        values[i] = values[i] == -INFINITY ? -1e30f : values[i];
    ALLOCATE(*c, arena_copy(&r->ctx->scratch, &(constant){(*c)->shape, TEMPR_FLOAT32, values},
                            sizeof **c));
    return TEMPR_OK;
}

tempr_status add_constant_operand(onnx_reader *r, const constant *c, const onnx_value *like,
                                  int *value) {
    const full_shape own = full_shape_of(r, &(onnx_value){.constant = c});
    const int rank = full_shape_of(r, like).rank;
    shape of;
    if (own.rank > rank)
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "a constant of %s has too many axes",
                    shape_text(&c->shape).text);
    if (c->type == TEMPR_UINT8 ? is_op(r->at, "Where") || is_op(r->at, "And") || is_op(r->at, "Or")
                               : is_mask(r, c))
        TRY(make_finite_floats(r, &c));
    TRY(constant_sample(r, &c, full_shape_extended(own, rank), like->batch_axis, &of));
    return add_onnx_constant(r, c, of, layout_inverse(like->layout.axes, of.rank).axes, value);
}

static tempr_status widen(onnx_reader *r, onnx_value *value, int rank, int batch_axis) {
    return regroup(r, value, full_shape_extended(full_shape_of(r, value), rank), batch_axis);
}

tempr_status align_operand(onnx_reader *r, onnx_value *value, const onnx_value *like) {
    const int rank = full_shape_of(r, like).rank;
    if (full_shape_of(r, value).rank > rank)
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "an operand has too many axes");
    TRY(widen(r, value, rank, like->batch_axis));
    return arrange(r, value, like->layout);
}

tempr_status add_operands(onnx_reader *r, int **values, onnx_value *first) {
    const size_t count = r->at->n_input;
    size_t leader = count;
    onnx_value *in;
    int rank = 0;
    NEW(&r->ctx->scratch, in, count);
    NEW(&r->ctx->scratch, *values, count);
    for (size_t i = count; i-- > 0;) {
        TRY(onnx_find(r, r->at->input[i], &in[i]));
        rank = MAX(rank, full_shape_of(r, &in[i]).rank);
        if (!in[i].constant || (i == 0 && leader == count))
            TRY(onnx_activation(r, leader = i, &in[i]));
    }
    if (count == 0)
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "it has no inputs");
    const int added = rank - full_shape_of(r, &in[leader]).rank;
    r->batch_axis = in[leader].batch_axis == NO_BATCH ? NO_BATCH : in[leader].batch_axis + added;
    TRY(widen(r, &in[leader], rank, r->batch_axis));
    if (r->op == &op_matmul)
        TRY(arrange(r, &in[leader], SAME_LAYOUT));
    *first = in[leader];
    for (size_t i = 0; i < count; i++) {
        if (in[i].constant) {
            TRY(add_constant_operand(r, in[i].constant, first, &(*values)[i]));
            continue;
        }
        TRY(align_operand(r, &in[i], first));
        (*values)[i] = in[i].tensor;
    }
    return TEMPR_OK;
}
