/* Assembles an ONNX graph. Running out of memory sets `failed`, and later calls do nothing. */
#ifndef TEMPR_FORMATS_ONNX_BUILDER_H
#define TEMPR_FORMATS_ONNX_BUILDER_H

#include "base/arena.h"
#include "base/context.h"
#include "base/shape.h"
#include "onnx_subset.pb-c.h"

typedef struct {
    arena *memory;
    Onnx__Graph graph;
    const char *prefix; /* of the names that it makes up */
    size_t names;
    bool one_sample; /* the batch axis is fixed at 1 */
    bool halves;     /* floats that float16 holds exactly are stored so */
    bool failed;
} onnx_builder;

/* Each returns the name of what it adds. Inputs end at the first NULL. */
const char *build_node(onnx_builder *b, const char *type, const char *const *inputs);
const char *build_constant(onnx_builder *b, shape of, tempr_type type, const void *data);
const char *build_integers(onnx_builder *b, const int64_t *values, int count);

#define BUILD(b, type, ...) build_node(b, type, (const char *const[]){__VA_ARGS__, NULL})

/* A node with the name and attributes of `like`. */
const char *build_like(onnx_builder *b, const Onnx__Node *like, const char *type,
                       const char *const *inputs);
/* A copy that lasts as long as the graph. */
const char *build_text(onnx_builder *b, const char *text);

/* NULL after a failure, and before the first node. */
Onnx__Node *last_built(const onnx_builder *b);
void name_last_output(onnx_builder *b, const char *name);
void build_further_output(onnx_builder *b, const char *name);

/* Attributes and metadata of the last node. */
void build_note(onnx_builder *b, const char *key, const char *text);
void build_texts_attribute(onnx_builder *b, const char *name, const char *const *texts, int count);
void build_integer_attribute(onnx_builder *b, const char *name, int64_t value);
void build_float_attribute(onnx_builder *b, const char *name, float value);
void build_list_attribute(onnx_builder *b, const char *name, const int64_t *values, int count);

/* Declares an input or output, with a batch axis before the sample's. */
void build_port(onnx_builder *b, bool is_output, const char *name, shape sample, tempr_type type);

/* Refuses a graph that is too large to be read. */
tempr_status onnx_check_size(tempr_context *ctx, const Onnx__Graph *g);

#endif
