/* A network: tensors, and nodes in running order. Shapes describe one sample. Windowed operators
 * take channels last, and their weights are [height][width][in / groups][out]. */
#ifndef TEMPR_GRAPH_GRAPH_H
#define TEMPR_GRAPH_GRAPH_H

#include "base/shape.h"
#include "base/text.h"
#include "kernels/kernels.h"

#define MAX_INPUTS 16
#define MAX_NODES 4096
#define MAX_STORED_BYTES ((size_t)1 << 30)

/* Whose arithmetic an int8 model follows. */
typedef enum { ROUNDING_TFLM, ROUNDING_ONNX } rounding;

/* For int8, real = scale * (stored - zero). A zeroed format is float32. */
typedef struct {
    tempr_type type;
    float scale;
    int32_t zero;
} number_format;

typedef struct {
    shape shape;
    number_format format;
    void *data;       /* set for a constant */
    float *scales;    /* int8 weights with a scale for each output channel */
    const char *name; /* set for the graph's inputs and outputs */
    bool is_unsigned; /* an int8 input or output that the outside sees as uint8, 128 greater */
} tensor;

typedef enum { PAD_AS_GIVEN, PAD_SAME, PAD_SAME_LEADING, PAD_TO_COVER } padding;

typedef struct {
    int32_t cell, dynamic; /* a trt_cell, and a trt_dynamic_kind for the hidden state */
    bool relu, gives_cell;
    float cell_clip, cell_scale;
} recurrence;

typedef struct {
    const struct op *op;
    int inputs[MAX_INPUTS], input_count, output;
    bool clamped; /* a fused ReLU or the like, in real units */
    bounds clamp;
    bool frozen; /* training leaves its parameters as they are */

    /* Attributes. Each operator's file says which it reads. */
    trt_window window;
    padding padding;
    int32_t pad_bottom, pad_right, groups;
    int axis, order[MAX_RANK];
    int32_t before[MAX_RANK], after[MAX_RANK];
    const int32_t *indices;
    int32_t index_count;
    shape target;
    float amount;
    bool was_unsigned; /* it rounds as TFLite's uint8 kernels do */
    int32_t dynamic, run;
    const int8_t *table;
    recurrence recurrence;
} node;

/* What a streaming model keeps: each run finds in `before` what the last one left in `after`. */
typedef struct {
    int before, after;
    const void *initial;
} graph_state;

typedef struct {
    int *items;
    size_t count;
} tensor_list;

typedef struct {
    arena *memory;
    tensor *tensors;
    node *nodes;
    size_t tensor_count, node_count;
    tensor_list inputs, outputs;
    graph_state *states;
    size_t state_count;
    rounding rounding;
    text_list notices; /* where the importer departed from the file, for the user to know */
    size_t stored_bytes, folded_bytes; /* of constants given, and computed, so far */
} graph;

#define FLOAT_FORMAT ((number_format){TEMPR_FLOAT32, 0, 0})

/* Bytes that stand for their own values, from 0 to 255 or from -128 to 127. */
static inline number_format whole_bytes(bool is_unsigned) {
    return (number_format){TEMPR_INT8, 1, is_unsigned ? INT8_MIN : 0};
}

/* Adding moves the arrays: hold indices, not pointers, across these calls. */
tempr_status graph_add_input(tempr_context *ctx, graph *g, const char *name, shape of,
                             number_format format, int *added);
/* Copies `data`, or with NULL fills with zeros. */
tempr_status graph_add_constant(tempr_context *ctx, graph *g, shape of, number_format format,
                                const void *data, int *added);
/* With its scales. `from` may be of another graph. */
tempr_status graph_copy_constant(tempr_context *ctx, graph *g, tensor from, int *added);
tempr_status graph_check_finite(tempr_context *ctx, const tensor *t);
/* Adds a state that starts as the constant `initial`, and later says what it becomes. */
tempr_status graph_add_state(tempr_context *ctx, graph *g, int initial, int *before);
tempr_status graph_finish_state(tempr_context *ctx, graph *g, size_t state, int after);
/* Checks the node, and makes its output. From constants alone, that is a constant. */
tempr_status graph_add(tempr_context *ctx, graph *g, node n, number_format format, int *output);
/* These three add nothing when nothing would change. The first keeps the stored values. */
tempr_status graph_reinterpret(tempr_context *ctx, graph *g, int *value, number_format format);
tempr_status graph_reshape(tempr_context *ctx, graph *g, int *value, shape target);
tempr_status graph_transpose(tempr_context *ctx, graph *g, int *value, const int *order);
/* The mean (op_mean) or maximum (op_max_pool) over the axes whose bits are set. They are dropped.
 */
tempr_status graph_reduce(tempr_context *ctx, graph *g, const struct op *kind, int *value,
                          unsigned axes, number_format format);
/* Multiplies or adds a float constant. */
tempr_status graph_apply_constant(tempr_context *ctx, graph *g, const struct op *kind, int *value,
                                  shape of, const float *data);
tempr_status graph_add_output(tempr_context *ctx, graph *g, const char *name, int value);

static inline tensor *input_of(const graph *g, const node *n, int position) {
    return &g->tensors[n->inputs[position]];
}

static inline tensor *output_of(const graph *g, const node *n) {
    return &g->tensors[n->output];
}

static inline const tensor *graph_input(const graph *g) {
    return &g->tensors[g->inputs.items[0]];
}

static inline const tensor *graph_output(const graph *g) {
    return &g->tensors[g->outputs.items[0]];
}

static inline bool is_int8(const tensor *t) {
    return t->format.type == TEMPR_INT8;
}

static inline size_t tensor_size(const tensor *t) {
    return shape_count(&t->shape);
}

static inline size_t tensor_bytes(const tensor *t) {
    return tensor_size(t) * type_size(t->format.type);
}

static inline float channel_scale(const tensor *weights, int32_t channel) {
    return weights->scales ? weights->scales[channel] : weights->format.scale;
}

/* The type in which an input or output is given. */
static inline tempr_type port_type(const tensor *t) {
    return t->is_unsigned ? TEMPR_UINT8 : t->format.type;
}

static inline int32_t port_zero(const tensor *t) {
    return t->format.zero + (t->is_unsigned ? 128 : 0);
}

/* Int8 weights as floats, or NULL when memory runs out. */
float *real_weights(arena *memory, const tensor *weights);

/* Element `index` of an array of float32 or int8. */
static inline float real_value(number_format format, const void *array, size_t index) {
    return format.type == TEMPR_INT8
               ? format.scale * (float)(((const int8_t *)array)[index] - format.zero)
               : ((const float *)array)[index];
}

/* The real values at the two ends of an int8 format. */
static inline bounds int8_span(number_format format) {
    return (bounds){format.scale * (float)(INT8_MIN - format.zero),
                    format.scale * (float)(INT8_MAX - format.zero)};
}

bool format_equal(number_format a, number_format b);

/* NULL for an input or a constant. */
node *graph_producer(const graph *g, int value);
/* The node that reads `value`, when nothing else does and it is no output. */
node *graph_only_reader(const graph *g, int value);
/* The tensor whose memory `value` is a view of, or `value` itself. */
int graph_storage(const graph *g, int value);
/* The first output before any final softmax, sigmoid or change of number format. */
int graph_logits(const graph *g);
/* The softmax or sigmoid after the logits, or NULL. */
const node *graph_final_squash(const graph *g);
bool has_weights(const node *n);
size_t count_weighted_layers(const graph *g);
/* NULL if there is none. */
const node *last_weighted_layer(const graph *g);
/* Some activation is int8. */
bool graph_is_quantized(const graph *g);
bool graph_is_random(const graph *g);
/* Some layer has int8 weights and float data, as in a dynamic-range model. */
bool graph_is_hybrid(const graph *g);

typedef struct {
    size_t parameters, macs;
} graph_cost;

graph_cost node_cost(const graph *g, const node *n);
graph_cost graph_total_cost(const graph *g);

#endif
