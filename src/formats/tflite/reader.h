/* What the parts of the TFLite reader share. */
#ifndef TEMPR_FORMATS_TFLITE_READER_H
#define TEMPR_FORMATS_TFLITE_READER_H

#include "formats/tflite/flatbuffer.h"
#include "graph/compose.h"

/* Field slots and type codes of TensorFlow Lite's schema, version 3. */
enum { MODEL_CODES = 1, MODEL_SUBGRAPHS = 2, MODEL_BUFFERS = 4, MODEL_SIGNATURES = 7 };
enum { SIGNATURE_OUTPUTS = 1, SIGNATURE_SUBGRAPH = 4, SIGNED_TENSOR = 1 };
enum { BUFFER_DATA, BUFFER_OFFSET, BUFFER_SIZE };
enum { CODE_SHORT = 0, CODE_CUSTOM_NAME = 1, CODE_LONG = 3 };
enum { SUBGRAPH_TENSORS, SUBGRAPH_INPUTS, SUBGRAPH_OUTPUTS, SUBGRAPH_OPERATORS };
enum {
    TENSOR_SHAPE,
    TENSOR_TYPE,
    TENSOR_BUFFER,
    TENSOR_NAME,
    TENSOR_QUANTIZATION,
    TENSOR_SPARSITY = 6,
    TENSOR_SIGNATURE
};
enum { QUANTIZATION_SCALES = 2, QUANTIZATION_ZEROS = 3, QUANTIZATION_AXIS = 6 };
enum { OPERATOR_CODE, OPERATOR_INPUTS, OPERATOR_OUTPUTS, OPERATOR_OPTIONS = 4 };
enum {
    TYPE_FLOAT32,
    TYPE_FLOAT16,
    TYPE_INT32,
    TYPE_UINT8,
    TYPE_INT64,
    TYPE_BOOL = 6,
    TYPE_INT8 = 9
};

static inline bool is_held_as_float(int64_t type) {
    return type == TYPE_FLOAT32 || type == TYPE_FLOAT16 || type == TYPE_BOOL;
}

static inline bool is_integer(int64_t type) {
    return type == TYPE_INT32 || type == TYPE_INT64;
}

#define MOST_INTEGERS (2 * (MAX_RANK + 1))

/* A tensor as the file describes it. Float16 and bool are given as float32, and uint8 as int8 less
 * 128. */
typedef struct {
    int rank;
    int32_t dims[MAX_RANK + 1];
    number_format format;
    bool is_unsigned;
    flat_table quantization;
    flat_vector data; /* empty unless it is a constant */
} file_tensor;

/* What has become of one of the file's tensors. */
typedef struct {
    int value;            /* the graph's tensor, or -1 */
    flat_buffer unpacked; /* a constant's data, where that is not the file's as it stands */
    bool has_dims;        /* where the declared shape does not hold, these do */
    int rank;
    int32_t dims[MAX_RANK + 1];
    int32_t dilation[2];  /* between SPACE_TO_BATCH_ND and BATCH_TO_SPACE_ND; else zeros */
    const char *variable; /* the name, for the handle of one */
} tensor_slot;

typedef struct {
    const char *name;
    int value;     /* what a read gives now */
    int state;     /* its place among the graph's states, or -1 */
    bool assigned; /* since the run began */
} tflite_variable;

typedef struct {
    flat_buffer bytes;
    size_t unpacked_bytes, operators_read;
    tflite_variable *variables;
    size_t variable_count;
} tflite_file;

/* Reads one subgraph. */
typedef struct {
    tempr_context *ctx;
    graph *graph;
    tflite_file *file;
    int32_t batch; /* the length of the first axis, which samples leave out */
    bool is_inner, is_in_loop;
    flat_vector tensors, inputs, outputs, operators;
    tensor_slot *slots;
} tflite_reader;

/* One operator being imported. `node` and `result` arrive holding its data input. */
typedef struct {
    const char *name;
    flat_vector inputs, outputs;
    size_t output_index; /* it is imported once for each output */
    flat_table options;
    file_tensor input, output;
    int32_t dilation[2];
    bool crossed;       /* it failed for working across the batch */
    bool without_batch; /* so it is tried again, with a batch of one as a plain axis */
    node node;
    int result;
} tflite_call;

typedef struct {
    const char *name;
    const op *op;
    tempr_status (*import)(tflite_reader *r, tflite_call *call);
    size_t data_input;
    bool floats_only;
    bool spans_dilation; /* it may follow SPACE_TO_BATCH_ND */
    bool own_tensors; /* it gets only its lists and options, and sets its outputs' slots itself */
} tflite_operator;

typedef struct {
    int32_t items[MOST_INTEGERS];
    size_t count;
} integers;

/* Options by their field slot: of four bytes, and of one. */
static inline int32_t option(const tflite_call *call, int slot, int32_t fallback) {
    return (int32_t)flat_integer(call->options, slot, 4, fallback);
}

static inline int small_option(const tflite_call *call, int slot) {
    return (int)flat_integer(call->options, slot, 1, 0);
}

static inline bool is_named(const tflite_call *call, const char *name) {
    return strcmp(call->name, name) == 0;
}

/* On integers, it passes its input on unchanged. */
static inline bool tflite_keeps_values(const tflite_call *call) {
    return is_named(call, "RESHAPE") || is_named(call, "SQUEEZE") ||
           is_named(call, "EXPAND_DIMS") || is_named(call, "CAST");
}

/* -1 for an input that is left out. */
static inline int64_t input_index(const tflite_call *call, size_t position) {
    return position < call->inputs.count ? flat_integer_at(call->inputs, position) : -1;
}

static inline composer tflite_composer(const tflite_reader *r, tflite_call *call) {
    return (composer){r->ctx, r->graph, &call->result};
}

/* subgraph.c */

bool tflite_is_too_large(const tflite_file *file);
/* `r` has its context, graph, file and batch. */
tempr_status tflite_open_subgraph(tflite_reader *r, int64_t index);
/* Its name is "" when the entry is absent, or its code is newer than the list. */
tflite_call tflite_call_of(const tflite_reader *r, flat_table entry);
/* The operator that writes a tensor. */
tflite_call tflite_producer(const tflite_reader *r, int64_t index);
/* `fallback` for an absent text, and NULL when memory runs out. */
const char *tflite_text(const tflite_reader *r, flat_table table, int slot, const char *fallback);
/* These two take all operators, or those that are `needed`. The first must pass before the second.
 */
tempr_status tflite_list_unsupported(tflite_reader *r, const bool *needed);
tempr_status tflite_import_operators(tflite_reader *r, const bool *needed);
/* Makes `value` the tensor, in the shape and format of `as`. */
tempr_status tflite_define(tflite_reader *r, int64_t index, const file_tensor *as, int value);
/* The file counts axes with the batch, and from the end when negative. */
tempr_status tflite_axis(tflite_reader *r, tflite_call *call, int32_t axis, int *own);

/* tensors.c */

int64_t tflite_type(const tflite_reader *r, int64_t index);
tempr_status tflite_describe(tflite_reader *r, int64_t index, file_tensor *t);
tempr_status tflite_sample_shape(tflite_reader *r, const file_tensor *t, shape *sample);
tempr_status tflite_whole_shape(tflite_reader *r, const file_tensor *t, shape *whole);
/* An activation that is already in the graph, or a fresh copy of a constant. */
tempr_status tflite_operand(tflite_reader *r, int64_t index, int *value);
/* Adds a constant with its axes in `order`, and with scales for the one that ends up last. */
tempr_status tflite_weights(tflite_reader *r, int64_t index, int rank, const int *order,
                            int *value);
tempr_status tflite_integers(tflite_reader *r, int64_t index, integers *list);

/* unpack.c */

/* Gives a constant dense, and in the type that file_tensor says. */
tempr_status tflite_unpack(tflite_reader *r, int64_t index, file_tensor *t);
/* DENSIFY, and DEQUANTIZE of a constant. */
tempr_status import_unpacking(tflite_reader *r, tflite_call *call);

/* integers.c */

tempr_status tflite_set_integers(tflite_reader *r, int64_t index, const integers *list);
/* Works out an operator on shapes and counters. One that it cannot is left without data. */
tempr_status tflite_fold_integers(tflite_reader *r, tflite_call *call);

/* lookup.c */

/* The int8 tensor whose values pick from a table, or -1 for any other operator. */
int64_t tflite_lookup_source(tflite_reader *r, const tflite_call *call);
tempr_status tflite_import_lookup(tflite_reader *r, tflite_call *call, int64_t source);

/* operators.c */

/* NULL when tempr cannot run it. */
const tflite_operator *tflite_operator_for(const char *name);
/* NULL for a code newer than the list. */
const char *tflite_operator_name(int64_t code);

/* Those for which a comparison holds, or 0 for another operator. */
unsigned tflite_outcomes(const tflite_call *call);

enum { FUSED_NONE, FUSED_RELU, FUSED_RELU_ONE, FUSED_RELU6, FUSED_TANH };

/* Each adds call->node. */
tempr_status tflite_finish(tflite_reader *r, tflite_call *call);
tempr_status tflite_finish_clamped(tflite_reader *r, tflite_call *call, int fused);
tempr_status tflite_set_clamp(tflite_reader *r, tflite_call *call, int fused);

#define IMPORT(name) tempr_status import_##name(tflite_reader *r, tflite_call *call)

/* layers.c */
IMPORT(conv_2d);
IMPORT(depthwise);
IMPORT(transposed);
IMPORT(fully_connected);
IMPORT(batch_matmul);
IMPORT(pool_2d);
IMPORT(space_to_batch);
IMPORT(batch_to_space);

/* arithmetic.c */
IMPORT(fused_binary);
IMPORT(plain_binary);
IMPORT(add_n);
IMPORT(relu);
IMPORT(relu6);
IMPORT(relu_one);
IMPORT(relu_unit);
IMPORT(with_factor);
IMPORT(with_factor_one);
IMPORT(absolute);
IMPORT(negation);
IMPORT(square);
IMPORT(ceiling);
IMPORT(pow);
IMPORT(function);
IMPORT(rsqrt);
IMPORT(gelu);
IMPORT(comparison);
IMPORT(complement);
IMPORT(select);
IMPORT(from_bytes);
IMPORT(reduction);
IMPORT(sum);
IMPORT(l2_normalization);

/* moves.c */
IMPORT(new_shape);
IMPORT(expand_dims);
IMPORT(declared_shape);
IMPORT(permutation);
IMPORT(padding);
IMPORT(concatenation);
IMPORT(pack);
IMPORT(fill);
IMPORT(broadcast);
IMPORT(depth_to_space);
IMPORT(space_to_depth);

/* picking.c */
IMPORT(strided_slice);
IMPORT(sized_slice);
IMPORT(parts);
IMPORT(unpack);
IMPORT(positions);
IMPORT(reverse);
IMPORT(tile);
IMPORT(mirror_pad);
IMPORT(resize_nearest);
IMPORT(resize_bilinear);
/* The slice that one entry of a STRIDED_SLICE's lists stands for. */
tempr_status read_strided_slice(tflite_reader *r, const tflite_call *call, size_t entry, slice *s);

/* lstm.c, while.c and variables.c */
IMPORT(fused_lstm);
IMPORT(while);
IMPORT(call_once);
IMPORT(variable_handle);
IMPORT(read_variable);
IMPORT(assign_variable);
tempr_status tflite_finish_variables(tflite_reader *r);

#undef IMPORT

#endif
