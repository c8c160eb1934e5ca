#include "formats/onnx/builder.h"

#include "formats/onnx/onnx.h"

enum { ATTRIBUTE_FLOAT = 1, ATTRIBUTE_INT = 2, ATTRIBUTE_INTS = 7, ATTRIBUTE_STRINGS = 8 };

/* Fewer would save less than their Cast takes. */
#define LEAST_HALVES 64

#define KEEP(b, value) arena_copy((b)->memory, &(value), sizeof(value))

static int type_code(tempr_type type) {
    return type == TEMPR_INT8    ? ONNX_INT8
           : type == TEMPR_UINT8 ? ONNX_UINT8
           : type == TEMPR_INT32 ? ONNX_INT32
           : type == TEMPR_INT64 ? ONNX_INT64
                                 : ONNX_FLOAT;
}

static char *fresh_name(onnx_builder *b, const char *stem) {
    return arena_printf(b->memory, "%s/%s_%zu", b->prefix, stem, b->names++);
}

static tempr_status add_node(onnx_builder *b, const char *type, const char *const *inputs,
                             char *name) {
    Onnx__Node n = ONNX__NODE__INIT, *kept;
    n.op_type = (char *)type;
    n.name = name;
    for (; *inputs; inputs++)
        APPEND(b->memory, n.input, n.n_input, (char *)*inputs);
    APPEND(b->memory, n.output, n.n_output, name);
    ALLOCATE(kept, KEEP(b, n));
    APPEND(b->memory, b->graph.node, b->graph.n_node, kept);
    return TEMPR_OK;
}

const char *build_node(onnx_builder *b, const char *type, const char *const *inputs) {
    char *name = fresh_name(b, type);
    b->failed = b->failed || !name || add_node(b, type, inputs, name) != TEMPR_OK;
    return b->failed ? "" : name;
}

Onnx__Node *last_built(const onnx_builder *b) {
    return b->failed || !b->graph.n_node ? NULL : b->graph.node[b->graph.n_node - 1];
}

static tempr_status copy_attributes(onnx_builder *b, Onnx__Node *n, const Onnx__Node *like) {
    n->name = like->name;
    for (size_t i = 0; i < like->n_attribute; i++)
        APPEND(b->memory, n->attribute, n->n_attribute, like->attribute[i]);
    return TEMPR_OK;
}

const char *build_like(onnx_builder *b, const Onnx__Node *like, const char *type,
                       const char *const *inputs) {
    const char *name = build_node(b, type, inputs);
    b->failed = b->failed || copy_attributes(b, last_built(b), like) != TEMPR_OK;
    return name;
}

const char *build_text(onnx_builder *b, const char *text) {
    const char *copy = arena_printf(b->memory, "%s", text);
    b->failed |= !copy;
    return copy ? copy : "";
}

void name_last_output(onnx_builder *b, const char *name) {
    if (last_built(b))
        last_built(b)->output[0] = (char *)name;
}

static tempr_status add_output(onnx_builder *b, Onnx__Node *n, const char *name) {
    APPEND(b->memory, n->output, n->n_output, (char *)name);
    return TEMPR_OK;
}

void build_further_output(onnx_builder *b, const char *name) {
    b->failed = b->failed || add_output(b, last_built(b), name) != TEMPR_OK;
}

static tempr_status add_note(onnx_builder *b, Onnx__Node *n, const char *key, const char *text) {
    Onnx__Entry note = ONNX__ENTRY__INIT, *kept;
    note.key = (char *)key;
    note.value = (char *)text;
    ALLOCATE(kept, KEEP(b, note));
    APPEND(b->memory, n->metadata_props, n->n_metadata_props, kept);
    return TEMPR_OK;
}

void build_note(onnx_builder *b, const char *key, const char *text) {
    b->failed = b->failed || !text || add_note(b, last_built(b), key, text) != TEMPR_OK;
}

static tempr_status add_constant(onnx_builder *b, shape of, tempr_type type, const void *data,
                                 char *name) {
    Onnx__Tensor t = ONNX__TENSOR__INIT, *kept;
    t.name = name;
    t.has_data_type = t.has_raw_data = true;
    t.data_type = type_code(type);
    t.raw_data.len = shape_count(&of) * type_size(type);
    ALLOCATE(t.raw_data.data, arena_copy(b->memory, data, t.raw_data.len));
    for (int i = 0; i < of.rank; i++)
        APPEND(b->memory, t.dims, t.n_dims, of.dims[i]);
    ALLOCATE(kept, KEEP(b, t));
    APPEND(b->memory, b->graph.initializer, b->graph.n_initializer, kept);
    return TEMPR_OK;
}

/* Turns the last constant into float16, unless that would change a value. */
static bool shrink_to_halves(onnx_builder *b, const float *values, size_t count) {
    Onnx__Tensor *t = b->graph.initializer[b->graph.n_initializer - 1];
    for (size_t i = 0; i < count; i++)
        if (float_from_half(half_from_float(values[i])) != values[i])
            return false;
    for (size_t i = 0; i < count; i++)
        ((uint16_t *)t->raw_data.data)[i] = half_from_float(values[i]);
    t->data_type = ONNX_FLOAT16;
    t->raw_data.len /= 2;
    return true;
}

const char *build_constant(onnx_builder *b, shape of, tempr_type type, const void *data) {
    char *name = fresh_name(b, "constant");
    b->failed = b->failed || !name || !data || add_constant(b, of, type, data, name) != TEMPR_OK;
    if (b->failed || !b->halves || type != TEMPR_FLOAT32 || shape_count(&of) < LEAST_HALVES ||
        !shrink_to_halves(b, data, shape_count(&of)))
        return b->failed ? "" : name;
    const char *widened = BUILD(b, "Cast", name);
    build_integer_attribute(b, "to", ONNX_FLOAT);
    return widened;
}

const char *build_integers(onnx_builder *b, const int64_t *values, int count) {
    return build_constant(b, (shape){1, {count}}, TEMPR_INT64, values);
}

static tempr_status add_attribute(onnx_builder *b, const char *name, int type, Onnx__Attribute a) {
    Onnx__Node *n = last_built(b);
    Onnx__Attribute *kept;
    a.name = (char *)name;
    a.has_type = true;
    a.type = type;
    ALLOCATE(a.ints, arena_copy(b->memory, a.ints, a.n_ints * sizeof(int64_t)));
    ALLOCATE(kept, KEEP(b, a));
    APPEND(b->memory, n->attribute, n->n_attribute, kept);
    return TEMPR_OK;
}

#define ADD_ATTRIBUTE(type, ...)                                                                \
    (b->failed =                                                                                \
         b->failed ||                                                                           \
         add_attribute(b, name, type,                                                           \
                       (Onnx__Attribute){PROTOBUF_C_MESSAGE_INIT(&onnx__attribute__descriptor), \
                                         __VA_ARGS__}))

void build_list_attribute(onnx_builder *b, const char *name, const int64_t *values, int count) {
    ADD_ATTRIBUTE(ATTRIBUTE_INTS, .n_ints = (size_t)count, .ints = (int64_t *)values);
}

void build_texts_attribute(onnx_builder *b, const char *name, const char *const *texts, int count) {
    ProtobufCBinaryData *strings = arena_alloc(b->memory, (size_t)count, sizeof *strings);
    for (int i = 0; strings && i < count; i++)
        strings[i] = (ProtobufCBinaryData){strlen(texts[i]), (uint8_t *)texts[i]};
    b->failed |= !strings;
    ADD_ATTRIBUTE(ATTRIBUTE_STRINGS, .n_strings = (size_t)count, .strings = strings);
}

void build_integer_attribute(onnx_builder *b, const char *name, int64_t value) {
    ADD_ATTRIBUTE(ATTRIBUTE_INT, .has_i = true, .i = value);
}

void build_float_attribute(onnx_builder *b, const char *name, float value) {
    ADD_ATTRIBUTE(ATTRIBUTE_FLOAT, .has_f = true, .f = value);
}

static tempr_status add_port(onnx_builder *b, bool is_output, const char *name, shape sample,
                             tempr_type type) {
    struct {
        Onnx__ValueInfo info;
        Onnx__Type type;
        Onnx__TensorType tensor;
        Onnx__Shape shape;
        Onnx__Dimension dims[MAX_RANK + 1], *listed[MAX_RANK + 1];
    } * p;
    NEW(b->memory, p, 1);
    onnx__value_info__init(&p->info);
    onnx__type__init(p->info.type = &p->type);
    onnx__tensor_type__init(p->type.tensor_type = &p->tensor);
    onnx__shape__init(p->tensor.shape = &p->shape);
    p->info.name = (char *)name;
    p->tensor.has_elem_type = true;
    p->tensor.elem_type = type_code(type);
    p->shape.dim = p->listed;
    p->shape.n_dim = (size_t)sample.rank + 1;
    for (int i = 0; i <= sample.rank; i++) {
        onnx__dimension__init(p->listed[i] = &p->dims[i]);
        p->dims[i].has_dim_value = i > 0 || b->one_sample;
        p->dims[i].dim_param = p->dims[i].has_dim_value ? NULL : "batch";
        p->dims[i].dim_value = i ? sample.dims[i - 1] : 1;
    }
    if (is_output)
        APPEND(b->memory, b->graph.output, b->graph.n_output, &p->info);
    else
        APPEND(b->memory, b->graph.input, b->graph.n_input, &p->info);
    return TEMPR_OK;
}

void build_port(onnx_builder *b, bool is_output, const char *name, shape sample, tempr_type type) {
    b->failed = b->failed || add_port(b, is_output, name, sample, type) != TEMPR_OK;
}

/* A QDQ file has several nodes for each operator, and two constants for most nodes. */
#define MOST_ONNX_NODES (4 * MAX_NODES)

tempr_status onnx_check_size(tempr_context *ctx, const Onnx__Graph *g) {
    size_t names = g->n_input + g->n_output;
    for (size_t i = 0; i < g->n_node; i++)
        names += g->node[i]->n_input + g->node[i]->n_output;
    if (MAX(names / 4, MAX(g->n_node, DIVIDE_UP(g->n_initializer, 2))) > (size_t)MOST_ONNX_NODES)
        return FAIL(ctx, TEMPR_UNSUPPORTED, "as ONNX the model has over %d nodes or %d constants",
                    MOST_ONNX_NODES, 2 * MOST_ONNX_NODES);
    return TEMPR_OK;
}
