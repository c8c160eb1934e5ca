/* An operator, described once. To add one, write a file in ops/, list it in EACH_OP, and give it
 * cases in tests/op_cases.c. Only `name` and `backward` are always needed. */
#ifndef TEMPR_GRAPH_OP_H
#define TEMPR_GRAPH_OP_H

#include "base/random.h"
#include "graph/step.h"

/* What an input is to training. */
typedef enum { ROLE_OPERAND, ROLE_WEIGHT, ROLE_BIAS, ROLE_STATISTIC } role;

/* How an int8 output gets its scale and zero point. */
typedef enum {
    QUANTIZE_CALIBRATED,
    QUANTIZE_AS_INPUT, /* stored values pass through, so inputs and output share a format */
    QUANTIZE_FIXED,
    QUANTIZE_NEVER /* tempr leaves it in float */
} quantization_rule;

/* The buffers of one call. Each holds `samples` samples, except that a constant holds one.
 * Gradients are floats in real units, for int8 tensors too. */
typedef struct {
    int samples;
    const void *in[MAX_INPUTS];
    void *out;
    const float *out_gradient;
    float *in_gradient[MAX_INPUTS]; /* to overwrite; NULL when not wanted */
    float *weight_gradient;         /* to add to: each parameter in turn; NULL when not wanted */
    float *extra_gradient;          /* to add to: room that the layer asked for */
    void *saved;                    /* lasts from forward to backward */
    void *scratch;
    rng random; /* the same in both passes */
} layer_io;

/* A node made ready to run. */
typedef struct layer {
    const graph *graph;
    const node *node;
    const kernel_set *kernels;
    arena *memory;
    int chunk; /* the most samples in a call */
    bool trains, passes_gradient;

    /* prepare() sets these. Without a `forward`, the layer runs its steps. */
    void (*forward)(const struct layer *l, const layer_io *io);
    void *state;
    size_t scratch_bytes, saved_bytes, extra_gradients;
    step_list steps;
} layer;

typedef struct op {
    const char *name;
    int inputs; /* 0 for any number */
    role roles[MAX_INPUTS];
    bool is_view;     /* the output is the input's memory */
    bool converts;    /* it changes only the number format */
    bool takes_clamp; /* the engine masks the gradient where the clamp acted */
    bool backward_reads_inputs, backward_reads_output;
    quantization_rule quantization;
    bool has_int8_form; /* despite QUANTIZE_NEVER, for files that come with one */
    number_format fixed;

    /* Validates, settles defaults, and gives the shape. `out` starts as the first input's. */
    tempr_status (*check)(tempr_context *ctx, const graph *g, node *n, number_format format,
                          shape *out);
    size_t (*macs)(const graph *g, const node *n);
    /* The calls into runtime/ that define the operator. Training-only and random ones have none. */
    tempr_status (*lower)(arena *memory, const graph *g, const node *n, step_list *steps);

    /* Faster calls with the same results, for export. It adds none where it has none to offer. */
    tempr_status (*lower_tuned)(arena *memory, const graph *g, const node *n, step_list *steps);

    /* The room that those calls use from the output's address on, where that exceeds the output. */
    size_t (*device_bytes)(const graph *g, const node *n);

    tempr_status (*prepare)(layer *l);
    void (*backward)(const layer *l, const layer_io *io);
    /* Turns what gathered in the extra room into parameter gradients. */
    void (*finish_gradient)(const layer *l, const float *extra, float *gradient);
    /* Follows a change of parameters. */
    void (*repack)(const layer *l);
} op;

// clang-format off
#define EACH_OP(X) \
    X(dense) X(conv) X(batch_norm) X(dropout) X(max_pool) X(average_pool) X(mean) X(add) X(mul) \
    X(concat) X(pad) X(reshape) X(transpose) X(clip) X(sigmoid) X(tanh) X(softmax) X(quantize) \
    X(dequantize) X(sub) X(div) X(gather) X(leaky_relu) X(elu) X(hard_swish) X(erf) X(log_softmax) \
    X(exp) X(log) X(sqrt) X(softplus) X(signed_log) X(step) X(maximum) X(minimum) X(prelu) \
    X(squared_difference) X(table) X(dynamic_round) X(recurrent) X(round) X(floor) X(normal) \
    X(uniform) X(matmul) X(unit_length)
// clang-format on

#define X(name) extern const op op_##name;
EACH_OP(X)
#undef X

static inline const tensor *layer_input(const layer *l, int position) {
    return input_of(l->graph, l->node, position);
}

static inline const tensor *layer_output(const layer *l) {
    return output_of(l->graph, l->node);
}

static inline void need_scratch(layer *l, size_t bytes) {
    l->scratch_bytes = MAX(l->scratch_bytes, bytes);
}

static inline size_t node_device_bytes(const graph *g, const node *n) {
    return n->op->device_bytes ? n->op->device_bytes(g, n) : tensor_bytes(output_of(g, n));
}

/* Gives the node's output its data. */
tempr_status evaluate_constant(tempr_context *ctx, graph *g, const node *n);

/* For importers: fails with every name in one message, unless there are none. */
tempr_status refuse_operators(tempr_context *ctx, const text_list *names);

/* A computed input as floats. An int8 one is dequantised into `room`. */
const float *real_input(const layer *l, const layer_io *io, int position, float *room);
/* A `forward` that runs the layer's steps, one sample at a time. */
void run_steps(const layer *l, const layer_io *io);
/* A `backward` for operators whose derivative is one. */
void pass_gradient(const layer *l, const layer_io *io);

#endif
