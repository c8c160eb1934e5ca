/* What the parts of the ONNX reader share. */
#ifndef TEMPR_FORMATS_ONNX_READER_H
#define TEMPR_FORMATS_ONNX_READER_H

#include "formats/onnx/onnx.h"
#include "graph/compose.h"
#include "onnx_subset.pb-c.h"

/* The type that rewrite.c gives to the nodes that spell sign(x) ln(1 + |x|). */
#define SIGNED_LOG "signed log"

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
    size_t folded;   /* elements of constants computed so far */
    bool *is_static; /* by node: it gives a constant */
    bool *absorbed;  /* by node: fused into an earlier one */

    /* The node being imported. */
    const Onnx__Node *at;
    size_t output_index; /* a node is imported once for each output that it gives */
    const op *op;
    bool in_int8;         /* it runs in int8, as one with its Q and DQ neighbours */
    number_format format; /* of its result */
    bool is_unsigned;
    const char *bias_name; /* of its bias, if it has one */
    node node;
    onnx_value result;
} onnx_reader;

/* values.c */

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
tempr_status arrange(onnx_reader *r, onnx_value *value, layout wanted);
/* The sample's shape as ONNX sees it. */
shape onnx_shape(const onnx_reader *r, const onnx_value *value);
/* Adds a constant with its axes in `order`, as int8 when the node runs so. */
tempr_status add_onnx_constant(onnx_reader *r, const constant *c, shape of, const int *order,
                               int *value);

const Onnx__Attribute *attribute(const Onnx__Node *n, const char *name);
int64_t integer_attribute(const Onnx__Node *n, const char *name, int64_t fallback);
float float_attribute(const Onnx__Node *n, const char *name, float fallback);
bool text_attribute_is(const Onnx__Node *n, const char *name, const char *text);

typedef struct {
    int32_t items[2 * (MAX_RANK + 1)];
    int count;
} integer_list;

/* Later opsets moved many lists from an attribute to the input at `position`. 0 is no input. */
tempr_status read_integers(onnx_reader *r, const char *name, size_t position, integer_list *list);
/* From ONNX's axis, which counts the batch and may be negative, to that of a sample. */
tempr_status onnx_axis(onnx_reader *r, int64_t axis, int rank, int *own);
/* The only node that reads `name`, or NULL. */
const Onnx__Node *only_reader(const onnx_reader *r, const char *name);
bool is_op(const Onnx__Node *n, const char *type);
/* The bounds of a Relu or Clip node. */
tempr_status read_clamp(onnx_reader *r, const Onnx__Node *n, bounds *clamp);

/* qdq.c */

tempr_status read_quantized_format(onnx_reader *r, const Onnx__Node *n, bool is_unsigned,
                                   number_format *format);
/* Decides whether the current node runs in int8, and if so absorbs the nodes up to its Q. */
tempr_status plan_fusion(onnx_reader *r, const char **result_name);
tempr_status fold_quantize(onnx_reader *r);
tempr_status import_quantize(onnx_reader *r);
tempr_status import_dequantize(onnx_reader *r);

/* external.c and rewrite.c, which run before any node is imported. */

tempr_status read_external_data(tempr_context *ctx, const Onnx__Graph *g, model_files *files);
tempr_status rewrite_graph(onnx_reader *r, Onnx__Graph *g, tempr_model *model);

/* picking.c */

typedef struct {
    int32_t *items, count;
    bool is_scalar;
} positions;

typedef struct {
    slice items[2 * (MAX_RANK + 1)];
    int32_t axes[2 * (MAX_RANK + 1)];
    int count;
} slice_list;

/* A Gather's positions along an axis of `length`, with none negative. */
tempr_status read_positions(onnx_reader *r, int32_t length, positions *p);
tempr_status read_slices(onnx_reader *r, slice_list *slices);
tempr_status import_gather(onnx_reader *r);
tempr_status import_slice(onnx_reader *r);
tempr_status import_split(onnx_reader *r);
tempr_status import_resize(onnx_reader *r);

/* fold.c. Each sets r->result to a constant. */

tempr_status fold_elementwise(onnx_reader *r);
tempr_status fold_shape(onnx_reader *r);
tempr_status fold_constant_of_shape(onnx_reader *r);
tempr_status fold_product(onnx_reader *r);
tempr_status fold_concat(onnx_reader *r);
tempr_status fold_gather(onnx_reader *r);
tempr_status fold_slice(onnx_reader *r);

/* layers.c, elementwise.c and shapes.c. Each sets r->result. */

tempr_status finish_node(onnx_reader *r, layout result_layout);
tempr_status import_conv(onnx_reader *r);
tempr_status import_transposed_conv(onnx_reader *r);
tempr_status import_prelu(onnx_reader *r);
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
/* Adds every input to r->node, in the layout of the first that is computed. */
tempr_status add_operands(onnx_reader *r, layout *shared);

#endif
