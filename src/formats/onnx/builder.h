/* Assembles an ONNX graph. Running out of memory sets `failed`, and later calls do nothing. */
#ifndef TEMPR_FORMATS_ONNX_BUILDER_H
#define TEMPR_FORMATS_ONNX_BUILDER_H

#include "base/arena.h"
#include "base/shape.h"
#include "onnx_subset.pb-c.h"

typedef struct {
    arena *memory;
    Onnx__Graph graph;
    const char *prefix; /* of the names that it makes up */
    size_t names;
    bool one_sample; /* the batch axis is fixed at 1 */
    bool failed;
} onnx_builder;

/* Each returns the name of what it adds. Inputs end at the first NULL. */
const char *build_node(onnx_builder *b, const char *type, const char *const *inputs);
const char *build_constant(onnx_builder *b, shape of, tempr_type type, const void *data);
const char *build_integers(onnx_builder *b, const int64_t *values, int count);

#define BUILD(b, type, ...) build_node(b, type, (const char *const[]){__VA_ARGS__, NULL})

/* Attributes of the last node. */
void build_integer_attribute(onnx_builder *b, const char *name, int64_t value);
void build_float_attribute(onnx_builder *b, const char *name, float value);
void build_list_attribute(onnx_builder *b, const char *name, const int64_t *values, int count);

/* Declares an input or output, with a batch axis before the sample's. */
void build_port(onnx_builder *b, bool is_output, const char *name, shape sample, tempr_type type);

#endif
