/* What the parts of the ONNX reader share. */
#ifndef TEMPR_FORMATS_ONNX_READER_H
#define TEMPR_FORMATS_ONNX_READER_H

#include <float.h>

#include "base/text_map.h"
#include "formats/onnx/builder.h"
#include "formats/onnx/onnx.h"
#include "graph/compose.h"

#define NO_BATCH (-1)
#define MAX_LOOP_NODES 512
/* Before the carried values, a Loop has its count and condition; its body, a counter and that
 * condition; and the body's outputs, the condition. */
#define LOOP_CARRIED 2

typedef struct constant {
    shape shape;
    tempr_type type;
    const void *data;
    /* For the result of DequantizeLinear: what it was computed from. */
    const struct constant *stored, *scale, *zero;
    int axis;
} constant;

typedef struct {
    const char *name;
    const Onnx__Tensor *initializer; /* decoded on first use */
    const constant *constant;
    int tensor; /* of the graph, unless it is a constant */
    layout layout;
    int batch_axis;   /* among ONNX's axes, or NO_BATCH */
    bool is_state;    /* an output that sets a state */
    bool dequantized; /* int8 in the graph and float to ONNX, until an operator needs floats */
    bool is_unsigned; /* uint8 to ONNX */
    float gain;       /* left for the softmax that reads it, or 0 */
} onnx_value;

typedef struct {
    tempr_context *ctx;
    graph *graph;
    const Onnx__Graph *source;
    int64_t opset, batch;
    onnx_value *values;
    size_t value_count;
    text_map places; /* of the values, by name */
    size_t folded;   /* elements of constants computed so far */
    size_t unrolled; /* the size of all loops' steps so far */
    bool *is_static; /* by node: it gives a constant */
    bool *absorbed;  /* by node: fused into an earlier one */

    bool takes_whole; /* the whole input is one sample, because the model mixes its first axis */
    bool takes_time_first, is_in_loop;

    /* The node being imported. */
    const Onnx__Node *at;
    size_t output_index; /* a node is imported once for each output that it gives */
    const op *op;
    bool folds;           /* its inputs are all constants */
    int batch_axis;       /* of its data */
    bool crossed;         /* it failed for working across the batch */
    bool without_batch;   /* so it is tried again, with a batch of one as a plain axis */
    bool in_int8;         /* it runs in int8, as one with its Q and DQ neighbours */
    number_format format; /* of its result */
    bool is_unsigned;
    const char *bias_name; /* of its bias, if it has one */
    node node;
    onnx_value result;
} onnx_reader;

/* values.c */

/* NULL for a name that is not in the map. */
uint32_t *onnx_find_name(const text_map *map, const char *name);
tempr_status onnx_set_name(onnx_reader *r, text_map *map, const char *name, size_t number);
tempr_status onnx_find(onnx_reader *r, const char *name, onnx_value *value);
/* "" for an optional input that was left out. */
const char *input_name(const Onnx__Node *n, size_t position);
/* NULL when `name` is "". */
tempr_status onnx_constant(onnx_reader *r, const char *name, const constant **found);
tempr_status type_from_code(onnx_reader *r, int code, tempr_type *type);
tempr_status decode_tensor(onnx_reader *r, const Onnx__Tensor *source, const constant **decoded);
/* An input that is computed, in int8 or in float as the node runs. */
tempr_status onnx_activation(onnx_reader *r, size_t position, onnx_value *value);
tempr_status dequantize_now(onnx_reader *r, onnx_value *value);
/* Makes `in` the node's data, with ONNX's axis `axis` stored last. */
tempr_status store_last(onnx_reader *r, int64_t axis, onnx_value *in);
tempr_status define_value(onnx_reader *r, const char *name, onnx_value value);
bool holds_number(const constant *c, double number);
/* Adds a constant with its axes in `order`, as int8 when the node runs so. */
tempr_status add_onnx_constant(onnx_reader *r, const constant *c, shape of, const int *order,
                               int *value);

const Onnx__Attribute *attribute(const Onnx__Node *n, const char *name);
int64_t integer_attribute(const Onnx__Node *n, const char *name, int64_t fallback);
float float_attribute(const Onnx__Node *n, const char *name, float fallback);
/* In any letter case. */
bool text_is(ProtobufCBinaryData given, const char *text);
bool text_attribute_is(const Onnx__Node *n, const char *name, const char *text);

typedef struct {
    int32_t items[2 * (MAX_RANK + 1)];
    int count;
} integer_list;

/* Later opsets moved many lists from an attribute to the input at `position`. 0 is no input. */
tempr_status read_integers(onnx_reader *r, const char *name, size_t position, integer_list *list);
const Onnx__Node *producer_of(const onnx_reader *r, const char *name);
/* The only node that reads `name`, or NULL. */
const Onnx__Node *only_reader(const onnx_reader *r, const char *name);
bool is_op(const Onnx__Node *n, const char *type);
/* Those for which a comparison holds, or 0 for another node. */
unsigned outcomes_of(const Onnx__Node *n);
/* The bounds of a Relu or Clip node. */
tempr_status read_clamp(onnx_reader *r, const Onnx__Node *n, bounds *clamp);

void start_result(onnx_reader *r, int value, layout result_layout);
/* Adds r->node, and makes it the result. */
tempr_status finish_node(onnx_reader *r, layout result_layout);

static inline composer on_result(onnx_reader *r) {
    return (composer){r->ctx, r->graph, &r->result.tensor};
}

/* axes.c */

/* A shape as ONNX states it: with the batch, if the value has one. */
typedef struct {
    int rank;
    int32_t dims[2 * (MAX_RANK + 1)];
} full_shape;

/* The sample's shape as ONNX sees it. */
shape onnx_shape(const onnx_reader *r, const onnx_value *value);
full_shape full_shape_of(const onnx_reader *r, const onnx_value *value);
full_shape full_shape_extended(full_shape of, int rank);
/* As a double, which cannot overflow. */
double dims_product(const full_shape *of, int first, int end);
tempr_status sample_shape(onnx_reader *r, full_shape of, int batch_axis, shape *sample);
tempr_status refuse_crossing(onnx_reader *r);
tempr_status arrange(onnx_reader *r, onnx_value *value, layout wanted);
/* Where the batch is best kept when `value` is reshaped. */
int batch_axis_after(const onnx_reader *r, const onnx_value *value, full_shape to);
/* Reshapes, with the batch at a given axis. */
tempr_status regroup(onnx_reader *r, onnx_value *value, full_shape to, int batch_axis);
/* For operators that define where their batch is. */
tempr_status put_batch_at(onnx_reader *r, onnx_value *value, int axis);
/* These three are about the node's data, whose samples have `rank` axes. */
int full_rank(const onnx_reader *r, int rank);
bool is_batch_axis(const onnx_reader *r, int64_t axis, int rank);
/* From ONNX's axis, which counts the batch and may be negative, to that of a sample. */
tempr_status onnx_axis(onnx_reader *r, int64_t axis, int rank, int *own);
/* One sample of a constant, seen as `as`, that is the same for all. */
tempr_status constant_sample(onnx_reader *r, const constant **c, full_shape as, int batch_axis,
                             shape *sample);
/* Adds a constant that broadcasts against `like`. */
tempr_status add_constant_operand(onnx_reader *r, const constant *c, const onnx_value *like,
                                  int *value);
/* Gives a computed value the axes and layout of `like`. */
tempr_status align_operand(onnx_reader *r, onnx_value *value, const onnx_value *like);
/* Gives every input with the axes and layout of `first`, the first that is computed. */
tempr_status add_operands(onnx_reader *r, int **values, onnx_value *first);

/* read.c */

tempr_status onnx_unpack(tempr_context *ctx, const ProtobufCMessageDescriptor *type,
                         byte_span bytes, void **message);
bool is_standard_domain(const char *domain);
const char *find_notes(Onnx__Entry *const *entries, size_t count);
/* Refuses a graph that is too large, or that leaves something unnamed. */
tempr_status check_names(tempr_context *ctx, const Onnx__Graph *g);

/* nodes.c */

/* Imports the source's constants, those of its inputs that are not yet defined, and its nodes. */
tempr_status import_nodes(onnx_reader *r);

/* ports.c */

tempr_status import_input(onnx_reader *r, const Onnx__ValueInfo *info);
tempr_status import_output(onnx_reader *r, const char *name);
tempr_status import_state(onnx_reader *r);
tempr_status import_next_state(onnx_reader *r);

/* qdq.c */

float scale_at(const constant *c, size_t channel);
/* Whether `c` comes from int8 with no zero point, and has one scale or one for each place on
 * `axis`. */
bool has_int8_weights(const constant *c, int axis);

tempr_status read_quantized_format(onnx_reader *r, const Onnx__Node *n, bool is_unsigned,
                                   number_format *format);
/* Decides whether the current node runs in int8, and if so absorbs the nodes up to its Q. */
tempr_status plan_fusion(onnx_reader *r, const char **result_name);
tempr_status fold_quantize(onnx_reader *r);
tempr_status import_quantize(onnx_reader *r);
tempr_status import_dequantize(onnx_reader *r);

/* external.c, rewrite.c, qoperator.c and scikit.c, which run before any node is imported. */

tempr_status read_external_data(tempr_context *ctx, const Onnx__Graph *g, model_files *files);
tempr_status rewrite_graph(onnx_reader *r, Onnx__Graph *g, tempr_model *model);

tempr_status drop_label_tail(onnx_reader *r, Onnx__Graph *g, tempr_model *model);
/* Each builds plain nodes in the place of `n`, or returns false. */
bool expand_quantized(onnx_reader *r, onnx_builder *b, Onnx__Node *n);
bool expand_scikit(onnx_reader *r, onnx_builder *b, const Onnx__Node *n);

/* recurrent.c and loop.c. These two imports define all their outputs themselves. */

tempr_status import_recurrent(onnx_reader *r);
tempr_status import_loop(onnx_reader *r);
tempr_status loop_body(tempr_context *ctx, const Onnx__Node *n, Onnx__Graph **body);
onnx_reader reader_of_body(const onnx_reader *r, const Onnx__Graph *body, graph *into);
tempr_status define_counter(onnx_reader *r, const char *name, int32_t value);

/* loop_unrolled.c */

tempr_status import_unrolled_loop(onnx_reader *r, const Onnx__Graph *body);

/* picking.c */

typedef struct {
    int32_t *items, count;
    shape shape;
} positions;

typedef struct {
    slice items[2 * (MAX_RANK + 1)];
    int32_t axes[2 * (MAX_RANK + 1)];
    int count;
} slice_list;

/* A Gather's positions along an axis of `length`, with none negative. */
tempr_status read_positions(onnx_reader *r, int32_t length, positions *p);
full_shape gathered_shape(full_shape of, int axis, const positions *p);
tempr_status read_slices(onnx_reader *r, slice_list *slices);
tempr_status import_gather(onnx_reader *r);
tempr_status import_slice(onnx_reader *r);
tempr_status import_split(onnx_reader *r);
tempr_status import_resize(onnx_reader *r);
tempr_status import_repeat(onnx_reader *r);
tempr_status import_blocks(onnx_reader *r);
tempr_status import_reverse_sequence(onnx_reader *r);

/* fold.c. Each sets r->result to a constant. */

tempr_status fold_elementwise(onnx_reader *r);
tempr_status fold_shape(onnx_reader *r);
tempr_status fold_constant_of_shape(onnx_reader *r);
tempr_status fold_range(onnx_reader *r);
tempr_status fold_triangle(onnx_reader *r);
tempr_status fold_product(onnx_reader *r);
tempr_status fold_concat(onnx_reader *r);
tempr_status fold_gather(onnx_reader *r);
tempr_status fold_slice(onnx_reader *r);

/* layers.c, reduce.c, elementwise.c and shapes.c. Each sets r->result. */

tempr_status import_normalization(onnx_reader *r);
tempr_status import_group_normalization(onnx_reader *r);
tempr_status import_unit_length(onnx_reader *r);
tempr_status import_row_length(onnx_reader *r);
tempr_status import_arg_max(onnx_reader *r);
tempr_status import_matmul(onnx_reader *r);
tempr_status import_conv(onnx_reader *r);
tempr_status import_transposed_conv(onnx_reader *r);
tempr_status import_choice(onnx_reader *r);
tempr_status import_random(onnx_reader *r);
tempr_status import_dropout(onnx_reader *r);
tempr_status import_power(onnx_reader *r);
tempr_status import_table(onnx_reader *r);
tempr_status import_composite(onnx_reader *r);
tempr_status import_cast(onnx_reader *r);
tempr_status import_dense(onnx_reader *r);
tempr_status import_batch_norm(onnx_reader *r);
tempr_status import_pool(onnx_reader *r);
tempr_status import_reduce(onnx_reader *r);
tempr_status import_binary(onnx_reader *r);
tempr_status import_activation(onnx_reader *r);
tempr_status import_softmax(onnx_reader *r);
tempr_status import_constant(onnx_reader *r);
tempr_status import_identity(onnx_reader *r);
tempr_status import_reshape(onnx_reader *r);
tempr_status import_flatten(onnx_reader *r);
tempr_status import_squeeze(onnx_reader *r);
tempr_status import_transpose(onnx_reader *r);
tempr_status import_pad(onnx_reader *r);
tempr_status import_concat(onnx_reader *r);

#endif
