#include "op_cases.h"

#include <math.h>

#include "graph/recurrent/recurrent.h"
#include "graph/scale.h"

typedef struct {
    tempr_context *ctx;
    graph *graph;
    rng *random;
    bool int8;
    node node;
    number_format in, out;
} draft;

static int32_t between(draft *d, int32_t least, int32_t most) {
    return least + (int32_t)rng_below(d->random, (size_t)most - least + 1);
}

/* Whole vectors, ragged ones and several panels, for every width of vector. */
static int32_t some_channels(draft *d) {
    static const int32_t counts[] = {1, 2, 3, 5, 8, 8, 12, 16, 16, 19, 24, 32, 32, 48, 64, 83};
    return counts[rng_below(d->random, COUNT_OF(counts))];
}

static shape some_shape(draft *d, int rank) {
    shape of = {rank};
    for (int i = 0; i < rank; i++)
        of.dims[i] = i == rank - 1 ? some_channels(d) : between(d, 1, rank == 4 ? 4 : 11);
    return of;
}

static number_format some_format(draft *d) {
    return (number_format){TEMPR_INT8, 0.01f + 0.1f * rng_uniform(d->random),
                           between(d, INT8_MIN, INT8_MAX)};
}

void fill_randomly(void *values, tempr_type type, size_t count, rng *random) {
    for (size_t i = 0; i < count; i++) {
        const float unit = 2 * rng_uniform(random) - 1;
        element_set(values, type, i,
                    type == TEMPR_FLOAT32 ? unit
                                          : floorf(unit * (type == TEMPR_INT8 ? 128.0f : 4000.0f)));
    }
}

static tempr_status add_input(draft *d, shape of, number_format format) {
    return graph_add_input(d->ctx, d->graph, "in", of, format,
                           &d->node.inputs[d->node.input_count++]);
}

static tempr_status add_constant(draft *d, shape of, number_format format) {
    int *value = &d->node.inputs[d->node.input_count++];
    TRY(graph_add_constant(d->ctx, d->graph, of, format, NULL, value));
    fill_randomly(d->graph->tensors[*value].data, format.type, shape_count(&of), d->random);
    return TEMPR_OK;
}

static void some_window(draft *d, bool dilates) {
    trt_window *w = &d->node.window;
    const int32_t usual = between(d, 0, 1);
    w->size_h = w->size_w = dilates ? 3 : 2;
    w->stride_h = w->stride_w = dilates ? 1 : 2;
    w->dilation_h = w->dilation_w = 1;
    d->node.padding = (padding)between(d, PAD_AS_GIVEN, dilates ? PAD_SAME_LEADING : PAD_TO_COVER);
    if (!usual)
        *w = (trt_window){.size_h = between(d, 1, 4),
                          .size_w = between(d, 1, 5),
                          .stride_h = between(d, 1, 3),
                          .stride_w = between(d, 1, 3),
                          .dilation_h = between(d, 1, 1 + dilates),
                          .dilation_w = between(d, 1, 1 + dilates)};
    if (between(d, 0, 1)) {
        w->pad_top = between(d, 0, 3), w->pad_left = between(d, 0, 3);
        d->node.pad_bottom = between(d, 0, 3), d->node.pad_right = between(d, 0, 3);
    }
}

/* `sharing` neighbouring channels have one scale. */
static tempr_status add_weights(draft *d, shape weights, int32_t sharing) {
    const int32_t channels = shape_last(&weights);
    const float spread = sqrtf((float)shape_count(&weights) / (float)channels);
    const float scale = (d->int8 ? d->out.scale / d->in.scale : 1) / spread / 128;
    const bool stored = d->int8 || between(d, 0, 4) == 0;
    TRY(add_constant(d, weights, stored ? (number_format){TEMPR_INT8, scale} : FLOAT_FORMAT));
    tensor *added = input_of(d->graph, &d->node, d->node.input_count - 1);
    for (size_t i = 0; !stored && d->node.op == &op_recurrent && i < tensor_size(added); i++)
        ((float *)added->data)[i] /= spread; /* or the loop turns chaotic */
    if (stored && between(d, 0, 2)) {
        NEW(d->graph->memory, added->scales, channels);
        for (int32_t c = 0; c < channels; c++) /* a few multipliers are over one */
            added->scales[c] = c % sharing ? added->scales[c - 1]
                                           : scale * (!d->int8 || between(d, 0, 15)
                                                          ? 0.25f + rng_uniform(d->random)
                                                          : 400 * spread);
    } else if (d->int8 && d->node.op != &op_recurrent && between(d, 0, 1)) {
        added->format.zero = between(d, 0, 3) ? some_format(d).zero : INT8_MIN;
    }
    return TEMPR_OK;
}

static tempr_status add_bias(draft *d, int32_t count) {
    return add_constant(d, (shape){1, {count}},
                        (number_format){d->int8 ? TEMPR_INT32 : TEMPR_FLOAT32});
}

static tempr_status add_parameters(draft *d, shape weights) {
    TRY(add_weights(d, weights, 1));
    return add_bias(d, shape_last(&weights));
}

static tempr_status draft_recurrent(draft *d) {
    recurrence *is = &d->node.recurrence;
    const int32_t units = some_channels(d), inputs = some_channels(d) * (between(d, 0, 7) ? 1 : 23);
    *is = (recurrence){.cell_clip = (float)between(d, 0, 1),
                       .cell_scale = ldexpf(1, -between(d, 9, 15))};
    if (!d->int8) {
        is->cell = between(d, 0, 1) ? TRT_LSTM : between(d, TRT_GRU, TRT_RNN);
        is->relu = between(d, 0, 3) == 0;
        is->gives_cell = is->cell == TRT_LSTM && between(d, 0, 2) == 0;
    }
    const int32_t gates = gate_count(is->cell), lstm = is->cell == TRT_LSTM;
    TRY(add_input(d, (shape){2, {between(d, 1, 5), inputs}}, d->in));
    TRY(add_weights(d, (shape){2, {inputs, gates * units}}, units));
    TRY(add_bias(d, units * (is->cell == TRT_GRU                    ? 4
                             : lstm && !d->int8 && between(d, 0, 1) ? 7
                                                                    : gates)));
    TRY(add_weights(d, (shape){2, {units, gates * units}}, units));
    if (d->int8 || between(d, 0, 2) == 0)
        return TEMPR_OK;
    return (between(d, 0, 1) ? add_input : add_constant)(d, (shape){1, {units << lstm}}, d->in);
}

static tempr_status draft_conv(draft *d) {
    shape in = some_shape(d, between(d, 0, 4) ? 3 : 2);
    const int32_t form = between(d, 0, 5), channels = shape_last(&in);
    const int32_t groups = form == 0 ? between(d, 2, 3) : form <= 2 ? channels : 1;
    const int32_t outputs = form == 0   ? groups * some_channels(d)
                            : form <= 2 ? channels * (between(d, 0, 3) ? 1 : 2)
                                        : some_channels(d);
    in.dims[in.rank - 1] *= form == 0 ? groups : 1;
    some_window(d, true);
    d->node.groups = groups;
    TRY(add_input(d, in, d->in));
    return add_parameters(d, (shape){4,
                                     {in.rank == 3 ? d->node.window.size_h : 1,
                                      d->node.window.size_w, shape_last(&in) / groups, outputs}});
}

static tempr_status draft_dense(draft *d) {
    shape in = some_shape(d, between(d, 1, 2));
    in.dims[in.rank - 1] *= between(d, 0, 3) ? 1 : 23; /* deeper than one block */
    TRY(add_input(d, in, d->in));
    return add_parameters(d, (shape){2, {shape_last(&in), some_channels(d)}});
}

static tempr_status draft_pool(draft *d) {
    some_window(d, false);
    return add_input(d, some_shape(d, between(d, 0, 4) ? 3 : 2), d->in);
}

static tempr_status draft_binary(draft *d) {
    const shape full = some_shape(d, between(d, 1, 4));
    for (int side = 0; side < 2; side++) {
        const bool broadcasts = between(d, 0, 2) == 0;
        shape own = full;
        for (int i = 0; broadcasts && i < own.rank; i++)
            own.dims[i] = between(d, 0, 1) ? 1 : own.dims[i];
        TRY((between(d, 0, 3) ? add_input : add_constant)(
            d, own, d->int8 && !d->node.op->has_int8_form ? some_format(d) : d->out));
    }
    return TEMPR_OK;
}

static tempr_status draft_matmul(draft *d) {
    const int32_t count = between(d, 1, 3), depth = between(d, 1, 9);
    const shape sides[] = {{3, {count, between(d, 1, 7), depth}},
                           {3, {count, depth, some_channels(d)}}};
    for (int side = 0; side < 2; side++)
        TRY((between(d, 0, 3) ? add_input : add_constant)(d, sides[side],
                                                          d->int8 ? some_format(d) : d->in));
    return TEMPR_OK;
}

static tempr_status draft_concat(draft *d) {
    shape of = some_shape(d, between(d, 1, 4));
    d->node.axis = between(d, 0, of.rank - 1);
    for (int count = between(d, 1, 4); count > 0; count--) {
        of.dims[d->node.axis] = between(d, 1, 9);
        TRY((between(d, 0, 4) ? add_input : add_constant)(d, of, d->in));
    }
    return TEMPR_OK;
}

static tempr_status draft_batch_norm(draft *d) {
    shape of = some_shape(d, between(d, 2, 3));
    of.dims[0] += 7; /* the spread of a very few values is too curved for finite differences */
    d->node.amount = 1e-5f;
    TRY(add_input(d, of, d->in));
    for (int i = 0; i < 4; i++)
        TRY(add_constant(d, (shape){1, {shape_last(&of)}}, d->in));
    return TEMPR_OK;
}

/* Sets the attributes of every operator with one input; each reads only its own. */
static tempr_status draft_unary(draft *d) {
    const shape of = some_shape(d, between(d, 1, 4));
    size_t order[MAX_RANK] = {0, 1, 2, 3};
    rng_shuffle(d->random, order, (size_t)of.rank);
    for (int i = 0; i < of.rank; i++) {
        d->node.order[i] = (int)order[i];
        d->node.before[i] = between(d, 0, 2), d->node.after[i] = between(d, 0, 2);
    }
    int32_t *indices;
    d->node.axis = between(d, 0, of.rank - 1);
    d->node.index_count = between(d, 1, 6);
    NEW(d->graph->memory, indices, d->node.index_count);
    for (int32_t i = 0, scattered = between(d, 0, 1); i < d->node.index_count; i++)
        indices[i] =
            scattered || i == 0 ? between(d, 0, of.dims[d->node.axis] - 1) : indices[0] + i;
    d->node.indices = indices;
    d->node.target = (shape){1, {(int32_t)shape_count(&of)}};
    d->node.amount = 0.1f + 0.8f * rng_uniform(d->random);
    int8_t *table;
    NEW(d->graph->memory, table, 256);
    fill_randomly(table, TEMPR_INT8, 256, d->random);
    d->node.table = table;
    d->node.dynamic = between(d, TRT_SYMMETRIC, TRT_ASYMMETRIC);
    d->node.run = shape_last(&of);
    if (d->node.op == &op_quantize)
        d->out = some_format(d);
    if (d->node.op == &op_dequantize)
        d->in = some_format(d), d->out = FLOAT_FORMAT;
    return add_input(d, of, d->in);
}

tempr_status make_case(tempr_context *ctx, const op *kind, bool int8, rng *random, graph *g) {
    draft d = {ctx, g, random, int8, {kind}};
    g->rounding = (rounding)between(&d, ROUNDING_TFLM, ROUNDING_ONNX);
    if (int8) {
        d.in = some_format(&d);
        d.out = kind->quantization == QUANTIZE_FIXED      ? kind->fixed
                : kind->quantization == QUANTIZE_AS_INPUT ? d.in
                                                          : some_format(&d);
    }
    d.node.was_unsigned = int8 && between(&d, 0, 3) == 0;
    d.node.clamped = kind == &op_clip || (kind->takes_clamp && between(&d, 0, 1));
    d.node.clamp = between(&d, 0, 1) ? (bounds){0, FLT_MAX} : (bounds){-0.5f, 0.8f};
    TRY((kind == &op_conv                                   ? draft_conv
         : kind == &op_dense                                ? draft_dense
         : kind == &op_max_pool || kind == &op_average_pool ? draft_pool
         : kind == &op_recurrent                            ? draft_recurrent
         : kind == &op_matmul                               ? draft_matmul
         : kind == &op_concat                               ? draft_concat
         : kind == &op_batch_norm                           ? draft_batch_norm
         : kind->inputs == 2                                ? draft_binary
                                                            : draft_unary)(&d));
    int value;
    TRY(graph_add(ctx, g, d.node, d.out, &value));
    /* Gradients start at the logits, so a softmax or the like must not come last. */
    if (kind->backward_reads_output || kind->is_view)
        TRY(graph_add(ctx, g, (node){&op_pad, {value}, 1}, d.out, &value));
    return graph_add_output(ctx, g, "out", value);
}
