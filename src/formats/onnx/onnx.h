/* Reads and writes ONNX, tempr's own model format. */
#ifndef TEMPR_FORMATS_ONNX_ONNX_H
#define TEMPR_FORMATS_ONNX_ONNX_H

#include "graph/model.h"
#include "trt_recurrent.h"

#define ONNX_PRODUCER "tempr"
#define ONNX_NOTES_KEY "tempr"

/* The operators that ONNX lacks, as the notes on nodes name them. */
#define OWN_DYNAMIC_ROUND "dynamic round"
#define OWN_NEXT_STATE "next state"
#define OWN_SIGNED_LOG "signed log"
#define OWN_SQUARED_DIFFERENCE "squared difference"
#define OWN_STATE "state"
#define OWN_STEP "step"
#define OWN_TABLE "table"
#define OWN_UNIT_LENGTH "unit length"

enum {
    ONNX_FLOAT = 1,
    ONNX_UINT8 = 2,
    ONNX_INT8 = 3,
    ONNX_INT32 = 6,
    ONNX_INT64 = 7,
    ONNX_BOOL = 9,
    ONNX_FLOAT16 = 10,
    ONNX_DOUBLE = 11
};

/* ONNX has channels first and the graph has them last. Both directions track where each axis is
 * and transpose only when an operator needs it: ONNX's sample axis i is the graph's axes[i]. */
typedef struct {
    int axes[MAX_RANK];
} layout;

#define SAME_LAYOUT ((layout){{0, 1, 2, 3}})

/* The layout in which the graph's last axis is ONNX's sample axis `axis`. */
static inline layout layout_ending_with(int axis, int rank) {
    layout result = SAME_LAYOUT;
    for (int i = axis; i < rank; i++)
        result.axes[i] = i == axis ? rank - 1 : i - 1;
    return result;
}

static inline layout layout_inverse(const int *axes, int rank) {
    layout result = SAME_LAYOUT;
    invert_order(axes, rank, result.axes);
    return result;
}

/* ONNX orders an LSTM's gates input, output, forget, candidate, and its peepholes likewise. */
static inline int32_t onnx_gate(int32_t cell, int32_t gate) {
    return cell == TRT_LSTM && gate ? gate % 3 + 1 : gate;
}

static inline int32_t onnx_peephole(int32_t peephole) {
    return (3 - peephole) % 3;
}

#define MOST_MODEL_BYTES (512 << 20)

typedef struct {
    const char *path; /* of the first */
    byte_span *items;
    size_t count;
} model_files;

/* ONNX has no signature, but every writer starts with the version field. */
bool looks_like_onnx(byte_span bytes);
/* `files` comes with the ONNX file, and gains any files of weights that it names. */
tempr_status onnx_read(tempr_context *ctx, model_files *files, tempr_model *model);
/* The bytes live in the context's scratch memory. */
tempr_status onnx_write(tempr_context *ctx, const tempr_model *model, byte_span *bytes);

/* What ONNX has no place for, as JSON under ONNX_NOTES_KEY. */
tempr_status notes_read(tempr_context *ctx, const char *text, tempr_model *model);
tempr_status notes_write(tempr_context *ctx, const tempr_model *model, char **text);

#endif
