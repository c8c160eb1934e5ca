#include "train/layers.h"

#include <float.h>
#include <math.h>

#include "graph/compose.h"
#include "graph/recurrent/recurrent.h"

#define NORM_EPSILON 1e-5f

static shape shape_so_far(const network *net) {
    return net->graph->tensors[net->value].shape;
}

static tempr_status append(network *net, node n) {
    n.inputs[0] = net->value;
    n.input_count = MAX(n.input_count, 1);
    return graph_add(net->ctx, net->graph, n, FLOAT_FORMAT, &net->value);
}

static tempr_status whole_amount(network *net, double amount, double fallback, int32_t *count) {
    amount = isnan(amount) ? fallback : amount;
    if (!(amount >= 1 && amount <= MAX_ELEMENTS) || amount != floor(amount))
        return FAIL(net->ctx, TEMPR_BAD_OPTION, "it needs a positive whole number in brackets");
    *count = (int32_t)amount;
    return TEMPR_OK;
}

static tempr_status add_uniform(network *net, shape of, float bound, int *added) {
    TRY(graph_add_constant(net->ctx, net->graph, of, FLOAT_FORMAT, NULL, added));
    float *values = net->graph->tensors[*added].data;
    for (size_t i = 0, count = bound ? shape_count(&of) : 0; i < count; i++)
        values[i] = bound * (2 * rng_uniform(&net->random) - 1);
    return TEMPR_OK;
}

/* Uniform weights of variance `gain` / fan-in. A gain of 2 suits ReLU (He et al., 2015). */
static tempr_status append_linear(network *net, node n, shape weights, float gain) {
    const int32_t channels = shape_last(&weights);
    n.input_count = 3;
    TRY(add_uniform(net, weights, sqrtf(3 * gain * (float)channels / (float)shape_count(&weights)),
                    &n.inputs[1]));
    TRY(add_uniform(net, (shape){1, {channels}}, 0, &n.inputs[2]));
    return append(net, n);
}

static tempr_status flatten(network *net) {
    const shape of = shape_so_far(net);
    return graph_reshape(net->ctx, net->graph, &net->value,
                         (shape){1, {(int32_t)shape_count(&of)}});
}

static tempr_status append_dense(network *net, int32_t width, float gain) {
    TRY(flatten(net));
    return append_linear(net, (node){&op_dense}, (shape){2, {shape_so_far(net).dims[0], width}},
                         gain);
}

tempr_status add_logits(network *net, int32_t classes) {
    return append_dense(net, classes, 1.0f / 3);
}

static tempr_status add_dense(network *net, const layer_kind *kind, layer_arguments given) {
    int32_t width;
    (void)kind;
    TRY(whole_amount(net, given.amount, 0, &width));
    return append_dense(net, width, 2);
}

/* A picture is read row by row, and a flat sample value by value. */
static tempr_status as_sequence(network *net) {
    const shape in = shape_so_far(net);
    if (net->sequence && net->value == net->last_step)
        net->value = net->sequence;
    else if (in.rank < 2 && net->value != net->graph->inputs.items[0])
        return FAIL(net->ctx, TEMPR_BAD_OPTION,
                    "it needs steps; o=all keeps those of an earlier gru or lstm");
    else
        TRY(graph_reshape(net->ctx, net->graph, &net->value,
                          (shape){2, {in.dims[0], (int32_t)shape_count(&in) / in.dims[0]}}));
    return TEMPR_OK;
}

static tempr_status add_recurrent(network *net, const layer_kind *kind, layer_arguments given) {
    node n = {kind->op, .input_count = RECURRENT_START,
              .recurrence = {kind->name[0] == 'l' ? TRT_LSTM : TRT_GRU}};
    int32_t units;
    TRY(whole_amount(net, given.amount, 0, &units));
    TRY(as_sequence(net));
    const int32_t inputs = shape_so_far(net).dims[1],
                  columns = gate_count(n.recurrence.cell) * units;
    TRY(add_uniform(net, (shape){2, {inputs, columns}}, sqrtf(1 / (float)inputs),
                    &n.inputs[RECURRENT_WEIGHTS]));
    TRY(add_uniform(net, (shape){2, {units, columns}}, sqrtf(1 / (float)units),
                    &n.inputs[RECURRENT_LOOP]));
    TRY(add_uniform(net, (shape){1, {4 * units}}, 0, &n.inputs[RECURRENT_BIAS]));
    /* The gate that keeps the state starts mostly open, so that early steps get a gradient. */
    float *keep = (float *)input_of(net->graph, &n, RECURRENT_BIAS)->data +
                  (n.recurrence.cell == TRT_LSTM ? units : 0);
    for (int32_t i = 0; i < units; i++)
        keep[i] = 1;
    TRY(append(net, n));
    if (given.all_steps)
        return TEMPR_OK;
    net->sequence = net->value;
    TRY(compose_slice((composer){net->ctx, net->graph, &net->value}, 0,
                      (slice){-1, MAX_ELEMENTS, 1}));
    TRY(flatten(net));
    net->last_step = net->value;
    return TEMPR_OK;
}

static pair or_else(pair given, pair fallback) {
    return given.w ? given : fallback;
}

static node windowed(const layer_kind *kind, pair size, pair stride, pair dilation, bool same) {
    return (node){kind->op, .padding = same ? PAD_SAME : PAD_AS_GIVEN,
                  .window = {.size_h = size.h,
                             .size_w = size.w,
                             .stride_h = stride.h,
                             .stride_w = stride.w,
                             .dilation_h = dilation.h,
                             .dilation_w = dilation.w}};
}

static tempr_status add_conv(network *net, const layer_kind *kind, layer_arguments given) {
    const bool depthwise = kind->name[0] == 'd';
    const shape in = shape_so_far(net);
    const pair one = {1, 1}, size = or_else(given.size, (pair){3, 3});
    node n = windowed(kind, size, or_else(given.stride, one), or_else(given.dilation, one),
                      !given.valid);
    int32_t channels;
    TRY(whole_amount(net, given.amount, depthwise ? shape_last(&in) : 0, &channels));
    n.groups = depthwise ? shape_last(&in) : or_else(given.groups, one).w;
    if (shape_last(&in) % n.groups || channels % n.groups)
        return FAIL(net->ctx, TEMPR_BAD_OPTION, "%d groups do not divide %d and %d channels",
                    n.groups, shape_last(&in), channels);
    return append_linear(
        net, n,
        (shape){4, {in.rank == 2 ? 1 : size.h, size.w, shape_last(&in) / n.groups, channels}}, 2);
}

static tempr_status add_pool(network *net, const layer_kind *kind, layer_arguments given) {
    int32_t side;
    TRY(whole_amount(net, given.amount, 2, &side));
    const pair size = or_else(given.size, (pair){side, side});
    return append(net, windowed(kind, size, or_else(given.stride, size), (pair){1, 1}, given.same));
}

static tempr_status add_global_pool(network *net, const layer_kind *kind, layer_arguments given) {
    (void)given;
    return graph_reduce(net->ctx, net->graph, kind->op, &net->value,
                        (1u << (shape_so_far(net).rank - 1)) - 1, FLOAT_FORMAT);
}

static tempr_status add_batch_norm(network *net, const layer_kind *kind, layer_arguments given) {
    const shape in = shape_so_far(net), channels = {1, {shape_last(&in)}};
    node n = {kind->op, .input_count = 5, .amount = NORM_EPSILON};
    (void)given;
    for (int i = 1; i < n.input_count; i++) {
        const bool starts_at_one = i == 1 || i == 4; /* the gain and the variance */
        TRY(graph_add_constant(net->ctx, net->graph, channels, FLOAT_FORMAT, NULL, &n.inputs[i]));
        for (int32_t c = 0; c < channels.dims[0]; c++)
            ((float *)input_of(net->graph, &n, i)->data)[c] = starts_at_one;
    }
    return append(net, n);
}

static tempr_status add_pad(network *net, const layer_kind *kind, layer_arguments given) {
    node n = {kind->op};
    int32_t width;
    TRY(whole_amount(net, given.amount, 1, &width));
    for (int i = 0; i < shape_so_far(net).rank - 1; i++)
        n.before[i] = n.after[i] = width;
    return append(net, n);
}

static tempr_status add_flatten(network *net, const layer_kind *kind, layer_arguments given) {
    (void)kind, (void)given;
    return flatten(net);
}

static tempr_status add_pointwise(network *net, const layer_kind *kind, layer_arguments given) {
    return append(net,
                  (node){kind->op, .clamped = kind->op == &op_clip,
                         .clamp = {0, strcmp(kind->name, "relu6") == 0 ? 6 : FLT_MAX},
                         .amount = isnan(given.amount) ? 0.5f : (float)CLAMP(given.amount, -1, 1)});
}

static const layer_kind kinds[] = {
    {"conv", "#ksdgp", &op_conv, add_conv},
    {"dwconv", "#ksdp", &op_conv, add_conv},
    {"dense", "#", &op_dense, add_dense},
    {"gru", "#o", &op_recurrent, add_recurrent},
    {"lstm", "#o", &op_recurrent, add_recurrent},
    {"bn", "", &op_batch_norm, add_batch_norm},
    {"relu", "", &op_clip, add_pointwise},
    {"relu6", "", &op_clip, add_pointwise},
    {"sigmoid", "", &op_sigmoid, add_pointwise},
    {"tanh", "", &op_tanh, add_pointwise},
    {"dropout", "#", &op_dropout, add_pointwise},
    {"maxpool", "#ksp", &op_max_pool, add_pool},
    {"avgpool", "#ksp", &op_average_pool, add_pool},
    {"gap", "", &op_mean, add_global_pool},
    {"gmp", "", &op_max_pool, add_global_pool},
    {"pad", "#", &op_pad, add_pad},
    {"flatten", "", &op_reshape, add_flatten},
    /* These take branches, which notation.c builds. */
    {"add", "", &op_add, NULL},
    {"mul", "", &op_mul, NULL},
    {"concat", "", &op_concat, NULL},
};

const layer_kind *layer_named(const char *name, size_t length) {
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strlen(kinds[i].name) == length && strncasecmp(kinds[i].name, name, length) == 0)
            return &kinds[i];
    return NULL;
}

const char *layer_names(arena *memory) {
    const char *names[COUNT_OF(kinds)];
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        names[i] = kinds[i].name;
    return text_list_join(memory, &(text_list){names, COUNT_OF(names)}, COUNT_OF(names));
}
