#include "graph/graph.h"

#include <math.h>

#include "graph/op.h"

bool format_equal(number_format a, number_format b) {
    return a.type == b.type && a.scale == b.scale && a.zero == b.zero;
}

float *real_weights(arena *memory, const tensor *weights) {
    const int32_t channels = shape_last(&weights->shape);
    const int8_t *stored = weights->data;
    float *real = arena_alloc(memory, tensor_size(weights), sizeof *real);
    for (size_t i = 0, count = real ? tensor_size(weights) : 0; i < count;)
        for (int32_t c = 0; c < channels; c++, i++)
            real[i] = (float)(stored[i] - weights->format.zero) * channel_scale(weights, c);
    return real;
}

tempr_status refuse_operators(tempr_context *ctx, const text_list *names) {
    if (names->count == 0)
        return TEMPR_OK;
    return FAIL(ctx, TEMPR_UNSUPPORTED,
                "unsupported operator%s: %s (docs/models.md lists those that run)",
                names->count > 1 ? "s" : "", text_list_join(&ctx->scratch, names, 64));
}

static tempr_status add_tensor(tempr_context *ctx, graph *g, shape of, number_format format,
                               int *added) {
    if (!shape_is_valid(&of))
        return FAIL(ctx, TEMPR_BAD_MODEL, "a tensor of shape %s is empty or has over %d elements",
                    shape_text(&of).text, MAX_ELEMENTS);
    if (format.type == TEMPR_INT8 && !(isnormal(format.scale) && format.scale > 0))
        return FAIL(ctx, TEMPR_BAD_MODEL, "an int8 tensor has scale %g, which is not positive",
                    format.scale);
    if (format.zero < INT8_MIN || format.zero > INT8_MAX)
        return FAIL(ctx, TEMPR_BAD_MODEL, "zero point %d is outside int8", format.zero);
    if (g->tensor_count == 16 * MAX_NODES)
        return FAIL(ctx, TEMPR_UNSUPPORTED, "the model has over %d tensors", 16 * MAX_NODES);
    *added = (int)g->tensor_count;
    APPEND(g->memory, g->tensors, g->tensor_count, ((tensor){.shape = of, .format = format}));
    return TEMPR_OK;
}

tempr_status graph_add_input(tempr_context *ctx, graph *g, const char *name, shape of,
                             number_format format, int *added) {
    TRY(add_tensor(ctx, g, of, format, added));
    ALLOCATE(g->tensors[*added].name, arena_printf(g->memory, "%s", name));
    APPEND(g->memory, g->inputs.items, g->inputs.count, *added);
    return TEMPR_OK;
}

tempr_status graph_check_finite(tempr_context *ctx, const tensor *t) {
    bool finite = true;
    for (size_t i = 0, count = tensor_size(t); t->format.type == TEMPR_FLOAT32 && i < count; i++)
        finite &= isfinite(((const float *)t->data)[i]) != 0;
    return finite ? TEMPR_OK : FAIL(ctx, TEMPR_BAD_MODEL, "a weight is infinite or not a number");
}

tempr_status graph_add_constant(tempr_context *ctx, graph *g, shape of, number_format format,
                                const void *data, int *added) {
    TRY(add_tensor(ctx, g, of, format, added));
    tensor *t = &g->tensors[*added];
    if ((g->stored_bytes += tensor_bytes(t)) > MAX_STORED_BYTES)
        return FAIL(ctx, TEMPR_UNSUPPORTED, "the model's weights come to over %zu MiB",
                    MAX_STORED_BYTES >> 20);
    ALLOCATE(t->data, data ? arena_copy(g->memory, data, tensor_bytes(t))
                           : arena_alloc(g->memory, tensor_bytes(t), 1));
    return graph_check_finite(ctx, t);
}

tempr_status graph_copy_constant(tempr_context *ctx, graph *g, tensor from, int *added) {
    TRY(graph_add_constant(ctx, g, from.shape, from.format, from.data, added));
    if (from.scales)
        ALLOCATE(g->tensors[*added].scales,
                 arena_copy(g->memory, from.scales, shape_last(&from.shape) * sizeof(float)));
    return TEMPR_OK;
}

/* A tensor with memory of its own. */
static tempr_status add_copy(tempr_context *ctx, graph *g, int *value) {
    return graph_add(ctx, g, (node){&op_pad, {*value}, 1}, g->tensors[*value].format, value);
}

tempr_status graph_add_state(tempr_context *ctx, graph *g, int initial, int *before) {
    const tensor first = g->tensors[initial];
    if (!first.data || (!is_int8(&first) && first.format.type != TEMPR_FLOAT32))
        return FAIL(ctx, TEMPR_UNSUPPORTED, "a state does not start as stored float32 or int8");
    TRY(add_tensor(ctx, g, first.shape, first.format, before));
    APPEND(g->memory, g->states, g->state_count, ((graph_state){*before, *before, first.data}));
    return TEMPR_OK;
}

tempr_status graph_finish_state(tempr_context *ctx, graph *g, size_t state, int after) {
    const tensor *before = &g->tensors[g->states[state].before], *given = &g->tensors[after];
    if (given->data || tensor_size(given) != tensor_size(before) ||
        given->format.type != before->format.type)
        return FAIL(ctx, TEMPR_UNSUPPORTED,
                    "a state is set to a constant, or changes size or type");
    /* States are written back one after another, so none may be a view of another's old value. */
    if (!graph_producer(g, graph_storage(g, after)))
        TRY(add_copy(ctx, g, &after));
    g->states[state].after = after;
    return TEMPR_OK;
}

static tempr_status check_operands(tempr_context *ctx, const graph *g, const node *n,
                                   number_format format) {
    const op *kind = n->op;
    if (n->input_count < 1 || (kind->inputs && n->input_count != kind->inputs))
        return FAIL(ctx, TEMPR_BAD_MODEL, "it cannot take %d inputs", n->input_count);
    for (int i = 0; i < n->input_count; i++) {
        const tensor *in = input_of(g, n, i);
        if (kind->roles[i] != ROLE_OPERAND && !in->data)
            return FAIL(ctx, TEMPR_UNSUPPORTED, "its weights are computed, not stored");
        if (kind->roles[i] != ROLE_BIAS && !kind->converts && in->format.type != format.type &&
            !(kind->roles[i] == ROLE_WEIGHT && kind->macs && is_int8(in)))
            return FAIL(ctx, TEMPR_UNSUPPORTED, "it mixes %s and %s", type_name(in->format.type),
                        type_name(format.type));
    }
    if (format.type != TEMPR_FLOAT32 &&
        (format.type != TEMPR_INT8 ||
         (kind->quantization == QUANTIZE_NEVER && !kind->has_int8_form)))
        return FAIL(ctx, TEMPR_UNSUPPORTED, "its output is %s", type_name(format.type));
    if (n->clamped && !(n->clamp.low <= n->clamp.high))
        return FAIL(ctx, TEMPR_BAD_MODEL, "its lower bound is above its upper bound");
    if (format.type == TEMPR_INT8 && kind->quantization == QUANTIZE_FIXED &&
        (format.zero != kind->fixed.zero || fabsf(format.scale / kind->fixed.scale - 1) > 1e-3f))
        return FAIL(ctx, TEMPR_UNSUPPORTED, "its int8 output must have scale %g and zero point %d",
                    kind->fixed.scale, kind->fixed.zero);
    return TEMPR_OK;
}

tempr_status graph_add(tempr_context *ctx, graph *g, node n, number_format format, int *output) {
    if (g->node_count == MAX_NODES)
        return FAIL(ctx, TEMPR_UNSUPPORTED, "the model has over %d operators", MAX_NODES);
    TRY(check_operands(ctx, g, &n, format));
    shape of = input_of(g, &n, 0)->shape;
    if (n.op->check)
        TRY(n.op->check(ctx, g, &n, format, &of));
    TRY(add_tensor(ctx, g, of, format, &n.output));
    *output = n.output;
    for (int i = 0; i < n.input_count; i++)
        if (!input_of(g, &n, i)->data) {
            APPEND(g->memory, g->nodes, g->node_count, n);
            return TEMPR_OK;
        }
    TRY(evaluate_constant(ctx, g, &n));
    return graph_check_finite(ctx, output_of(g, &n));
}

tempr_status graph_reinterpret(tempr_context *ctx, graph *g, int *value, number_format format) {
    const node n = {&op_reshape, {*value}, 1, .target = g->tensors[*value].shape};
    return format_equal(g->tensors[*value].format, format) ? TEMPR_OK
                                                           : graph_add(ctx, g, n, format, value);
}

tempr_status graph_reshape(tempr_context *ctx, graph *g, int *value, shape target) {
    if (shape_equal(&g->tensors[*value].shape, &target))
        return TEMPR_OK;
    node n = {.op = &op_reshape, .inputs = {*value}, .input_count = 1, .target = target};
    return graph_add(ctx, g, n, g->tensors[*value].format, value);
}

tempr_status graph_transpose(tempr_context *ctx, graph *g, int *value, const int *order) {
    const shape of = g->tensors[*value].shape;
    node n = {.op = &op_transpose, .inputs = {*value}, .input_count = 1};
    bool moves = false;
    for (int i = 0, previous = -1; i < of.rank; i++) {
        n.order[i] = order[i];
        if (of.dims[order[i]] > 1) {
            moves |= order[i] < previous;
            previous = order[i];
        }
    }
    return moves ? graph_add(ctx, g, n, g->tensors[*value].format, value)
                 : graph_reshape(ctx, g, value, shape_permuted(&of, order));
}

tempr_status graph_reduce(tempr_context *ctx, graph *g, const op *kind, int *value, unsigned axes,
                          number_format format) {
    const shape of = g->tensors[*value].shape;
    shape kept = {0};
    int order[MAX_RANK] = {0}, reduced = 0;
    for (int i = 0; i < of.rank; i++)
        if (axes >> i & 1)
            order[reduced++] = i;
    for (int i = 0; i < of.rank; i++)
        if (!(axes >> i & 1)) {
            order[reduced + kept.rank] = i;
            kept.dims[kept.rank++] = of.dims[i];
        }
    const int32_t columns = (int32_t)shape_count(&kept), rows = (int32_t)shape_count(&of) / columns;
    TRY(graph_transpose(ctx, g, value, order));
    if (kind != &op_mean || shape_last(&g->tensors[*value].shape) != columns)
        TRY(graph_reshape(ctx, g, value, (shape){2, {rows, columns}}));
    node n = {.op = kind,
              .inputs = {*value},
              .input_count = 1,
              .window = {.size_w = rows, .stride_w = 1, .dilation_w = 1}};
    TRY(graph_add(ctx, g, n, format, value));
    return graph_reshape(ctx, g, value, kept);
}

tempr_status graph_apply_constant(tempr_context *ctx, graph *g, const op *kind, int *value,
                                  shape of, const float *data) {
    node n = {.op = kind, .inputs = {*value}, .input_count = 2};
    TRY(graph_add_constant(ctx, g, of, FLOAT_FORMAT, data, &n.inputs[1]));
    return graph_add(ctx, g, n, FLOAT_FORMAT, value);
}

tempr_status graph_add_output(tempr_context *ctx, graph *g, const char *name, int value) {
    if (g->tensors[value].data)
        return FAIL(ctx, TEMPR_BAD_MODEL, "output '%s' is not computed from the input", name);
    if (!graph_producer(g, graph_storage(g, value)) || g->tensors[value].name)
        TRY(add_copy(ctx, g, &value));
    ALLOCATE(g->tensors[value].name, arena_printf(g->memory, "%s", name));
    APPEND(g->memory, g->outputs.items, g->outputs.count, value);
    return TEMPR_OK;
}
