/* What the parts of the TFLite reader share. */
#ifndef TEMPR_FORMATS_TFLITE_READER_H
#define TEMPR_FORMATS_TFLITE_READER_H

#include "formats/tflite/flatbuffer.h"
#include "graph/compose.h"

/* Field slots and type codes of TensorFlow Lite's schema, version 3. */
enum { MODEL_CODES = 1, MODEL_SUBGRAPHS = 2, MODEL_BUFFERS = 4 };
enum { CODE_SHORT = 0, CODE_CUSTOM_NAME = 1, CODE_LONG = 3 };
enum { SUBGRAPH_TENSORS, SUBGRAPH_INPUTS, SUBGRAPH_OUTPUTS, SUBGRAPH_OPERATORS };
enum {
    TENSOR_SHAPE,
    TENSOR_TYPE,
    TENSOR_BUFFER,
    TENSOR_NAME,
    TENSOR_QUANTIZATION,
    TENSOR_SPARSITY = 6
};
enum { QUANTIZATION_SCALES = 2, QUANTIZATION_ZEROS = 3, QUANTIZATION_AXIS = 6 };
enum { OPERATOR_CODE, OPERATOR_INPUTS, OPERATOR_OUTPUTS, OPERATOR_OPTIONS = 4 };
enum { TYPE_FLOAT32 = 0, TYPE_FLOAT16 = 1, TYPE_INT32 = 2, TYPE_INT64 = 4, TYPE_INT8 = 9 };

typedef struct {
    tempr_context *ctx;
    graph *graph;
    flat_buffer file;
    flat_vector tensors, buffers;
    int *values;          /* the graph's tensor for each of the file's, or -1 */
    flat_buffer *widened; /* float32 data for the tensors that come from float16 constants */
    int32_t batch;        /* the length of the first axis, which samples leave out */
} tflite_reader;

/* A tensor as the file describes it. */
typedef struct {
    int rank;
    int32_t dims[MAX_RANK + 1];
    number_format format;
    flat_table quantization;
    flat_vector data; /* empty unless it is a constant */
} file_tensor;

tempr_status tflite_describe(tflite_reader *r, int64_t index, file_tensor *t);
/* Gives tensor `to` the values of the float16 constant `from`. */
tempr_status tflite_widen(tflite_reader *r, int64_t from, int64_t to);
tempr_status tflite_sample_shape(tflite_reader *r, const file_tensor *t, shape *sample);
/* An activation that is already in the graph, or a fresh copy of a constant. */
tempr_status tflite_operand(tflite_reader *r, int64_t index, int *value);
/* Adds a constant with its axes in `order`, and with scales for the one that ends up last. */
tempr_status tflite_weights(tflite_reader *r, int64_t index, int rank, const int *order,
                            int *value);
/* Reads up to `most` integers from a constant. */
tempr_status tflite_integers(tflite_reader *r, int64_t index, int32_t *values, size_t most,
                             size_t *count);

/* One operator being imported. `node` and `result` arrive holding its data input. */
typedef struct {
    flat_vector inputs, outputs;
    size_t output_index; /* it is imported once for each output */
    flat_table options;
    file_tensor input, output;
    node node;
    int result;
} tflite_call;

typedef struct {
    int64_t code;
    const op *op;
    tempr_status (*import)(tflite_reader *r, tflite_call *call);
    size_t data_input;
    bool floats_only;
} tflite_operator;

/* Options by their field slot: of four bytes, and of one. */
static inline int32_t option(const tflite_call *call, int slot, int32_t fallback) {
    return (int32_t)flat_integer(call->options, slot, 4, fallback);
}

static inline int small_option(const tflite_call *call, int slot) {
    return (int)flat_integer(call->options, slot, 1, 0);
}

static inline composer tflite_composer(const tflite_reader *r, tflite_call *call) {
    return (composer){r->ctx, r->graph, &call->result};
}

/* The file counts axes with the batch, and from the end when negative. */
tempr_status tflite_axis(tflite_reader *r, const tflite_call *call, int32_t axis, int *own);

/* picking.c */
tempr_status import_strided_slice(tflite_reader *r, tflite_call *call);
tempr_status import_sized_slice(tflite_reader *r, tflite_call *call);
tempr_status import_parts(tflite_reader *r, tflite_call *call);
tempr_status import_unpack(tflite_reader *r, tflite_call *call);
tempr_status import_mirror_pad(tflite_reader *r, tflite_call *call);
tempr_status import_resize_nearest(tflite_reader *r, tflite_call *call);
tempr_status import_resize_bilinear(tflite_reader *r, tflite_call *call);

/* NULL when tempr cannot run it. */
const tflite_operator *tflite_operator_for(int64_t code);
/* NULL for a code newer than the list. */
const char *tflite_operator_name(int64_t code);

#endif
