/* What the parts of the TFLite writer share. A failure sets `status` and later calls do no harm,
 * so calls can nest. */
#ifndef TEMPR_FORMATS_TFLITE_WRITE_WRITER_H
#define TEMPR_FORMATS_TFLITE_WRITE_WRITER_H

#include <float.h>
#include <stdio.h>

#include "formats/tflite/reader.h"
#include "formats/tflite/write/builder.h"

enum { TYPE_INT16 = 7, TYPE_RESOURCE = 13 };
enum { MODEL_VERSION = 0, MODEL_DESCRIPTION = 3, MODEL_METADATA = 6 };

/* The schema's numbers for the tables of options. */
typedef enum {
    NO_OPTIONS,
    CONV_OPTIONS,
    DEPTHWISE_OPTIONS,
    POOL_OPTIONS = 5,
    DENSE_OPTIONS = 8,
    SOFTMAX_OPTIONS,
    CONCAT_OPTIONS,
    ADD_OPTIONS,
    L2_OPTIONS,
    MUL_OPTIONS = 21,
    GATHER_OPTIONS = 23,
    REDUCER_OPTIONS = 27,
    SUB_OPTIONS,
    DIV_OPTIONS,
    LSTM_OPTIONS = 71,
    LEAKY_OPTIONS = 75,
    MATMUL_OPTIONS = 101,
    CALL_ONCE_OPTIONS = 103,
    VAR_HANDLE_OPTIONS = 111
} options_kind;

/* A tensor of the file. Its dimensions are the shape's, after a batch of one unless `is_whole`. */
typedef struct {
    int index;
    shape shape;
    number_format format;
    bool is_whole, has_scales;
} file_value;

/* What else a tensor may have. */
typedef struct {
    const void *data;
    const char *name;
    const float *scales; /* along `axis` */
    int axis, type;      /* a type of 0 follows from the format */
    bool is_variable;
} tensor_extras;

typedef struct {
    const char *name;
    options_kind kind;
    flat_fields options;
    int version; /* 0 for 1 in float and 2 in int8, as most operators have */
    flat_ref intermediates;
} file_operator;

typedef struct {
    flat_ref *items;
    size_t count;
} ref_list;

typedef struct {
    tempr_context *ctx;
    const graph *graph;
    tempr_status status;
    flat_builder b;
    ref_list tensors, operators; /* of the present subgraph */
    ref_list buffers, contents;  /* of each buffer: its table, and its data */
    ref_list codes, code_keys, subgraphs;
    file_value *values; /* for each tensor of the graph, once written */
} tflite_writer;

#define REFUSE(w, ...) \
    ((w)->status = (w)->status ? (w)->status : FAIL((w)->ctx, TEMPR_UNSUPPORTED, __VA_ARGS__))

/* values.c */

void list_ref(tflite_writer *w, ref_list *list, flat_ref item);
/* The number of a buffer with these bytes. Equal ones, as in an unrolled loop, are stored once. */
int64_t put_buffer(tflite_writer *w, const void *bytes, size_t count);
file_value put_tensor(tflite_writer *w, file_value as, tensor_extras extras);
file_value put_constant(tflite_writer *w, shape of, number_format format, const void *data);
file_value put_integers(tflite_writer *w, shape of, const int32_t *values);
/* In `like`'s format: `stored` is the int8 value itself, or the float. */
file_value put_scalar(tflite_writer *w, file_value like, float stored);
/* `output` is -1 for an operator that has none. */
void put_operator(tflite_writer *w, file_operator call, bool in_int8, const int *inputs,
                  size_t count, int output);
/* Adds an operator and its output, whose shape and format are those of `as`. */
file_value put_step(tflite_writer *w, file_operator call, file_value as, const file_value *inputs,
                    size_t count);

#define APPLY(w, call, as, ...)                              \
    put_step(w, call, as, (const file_value[]){__VA_ARGS__}, \
             COUNT_OF(((const file_value[]){__VA_ARGS__})))
#define OPERATOR(...) ((file_operator){__VA_ARGS__})

/* These keep the shape of `x`, or broadcast it. `name` is ADD, SUB, MUL, DIV or has no options. */
file_value put_unary(tflite_writer *w, const char *name, file_value x);
file_value put_binary(tflite_writer *w, const char *name, file_value x, file_value y);
file_operator binary_operator(const char *name, int fused);
/* The same bytes, in any shape and format. */
file_value put_view(tflite_writer *w, file_value x, file_value as);
file_value put_reshape(tflite_writer *w, file_value x, shape to);
file_value put_slice(tflite_writer *w, file_value x, int axis, int32_t first, int32_t count);
file_value put_gather(tflite_writer *w, file_value x, int axis, const int32_t *indices,
                      int32_t count);
file_value put_concat(tflite_writer *w, const file_value *parts, size_t count, int axis);
file_value put_padding(tflite_writer *w, file_value x, const int32_t *before, const int32_t *after);
/* Bounds are in stored units. */
file_value put_clamp(tflite_writer *w, file_value x, bounds stored);

file_value put_operand(tflite_writer *w, const node *n, int position);
/* The shape and format of the node's output. */
file_value result_of(const tflite_writer *w, const node *n);
/* The activation that does the node's clamp, or FUSED_NONE; and what is then left to do. */
int fused_activation(const tflite_writer *w, const node *n);
file_value finish_clamp(tflite_writer *w, const node *n, file_value x);

/* layers.c */

/* Columns `first` on of weights [in][out], as the file wants them. */
file_value put_matrix(tflite_writer *w, const tensor *weights, int32_t first, int32_t count);
file_value put_dense(tflite_writer *w, file_value x, file_value weights, file_value bias,
                     file_value as, int fused, int32_t dynamic);
file_value translate_conv(tflite_writer *w, const node *n);
file_value translate_dense(tflite_writer *w, const node *n);
file_value translate_pool(tflite_writer *w, const node *n);

/* recurrent.c and operators.c */

file_value translate_recurrent(tflite_writer *w, const node *n);
file_value translate_node(tflite_writer *w, const node *n);

#endif
