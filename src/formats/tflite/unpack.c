/* Constants that are not stored as tempr holds them: sparse, float16, bool, uint8, or quantised for
 * a float operator. */
#include "formats/tflite/reader.h"

enum { SPARSITY_ORDER, SPARSITY_BLOCKS, SPARSITY_LEVELS };
enum { LEVEL_IS_SPARSE, LEVEL_LENGTH, LEVEL_SEGMENTS, LEVEL_INDICES = 4 };

#define MOST_LEVELS (2 * (MAX_RANK + 1))
#define MOST_UNPACKED_BYTES ((size_t)512 << 20)

/* One axis of the stored order: a whole axis, an axis of blocks, or an axis within a block. */
typedef struct {
    bool is_sparse;
    size_t length, stride; /* in the dense array */
    flat_vector segments, indices;
} level;

typedef struct {
    level levels[MOST_LEVELS];
    size_t level_count, item_bytes, visits_left;
    byte_span stored; /* what is yet to be placed */
    uint8_t *dense;
} sparse_walk;

static tempr_status new_data(tflite_reader *r, size_t bytes, void **data) {
    if ((r->file->unpacked_bytes += bytes) > MOST_UNPACKED_BYTES)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "its constants unpack to over %zu MiB",
                    MOST_UNPACKED_BYTES >> 20);
    ALLOCATE(*data, arena_alloc(&r->ctx->scratch, bytes, 1));
    return TEMPR_OK;
}

static size_t unsigned_at(flat_vector v, size_t index) {
    return (size_t)flat_integer_at(v, index) & (((size_t)1 << 8 * v.item_bytes) - 1);
}

/* A union of vectors: its type, then a table of int32, uint16 or uint8. */
static flat_vector index_vector(flat_table table, int slot) {
    const int64_t type = flat_integer(table, slot, 1, 0);
    return flat_vector_of(flat_child(table, slot + 1), 0, type == 2 ? 2 : type == 3 ? 1 : 4);
}

/* `parent` counts the entries of the level above, and `at` is the place reached so far. */
static bool place(sparse_walk *w, size_t depth, size_t parent, size_t at) {
    if (depth == w->level_count) {
        if (w->stored.size < w->item_bytes)
            return false;
        memcpy(w->dense + at * w->item_bytes, w->stored.data, w->item_bytes);
        w->stored = (byte_span){w->stored.data + w->item_bytes, w->stored.size - w->item_bytes};
        return true;
    }
    const level *l = &w->levels[depth];
    const size_t first = l->is_sparse ? unsigned_at(l->segments, parent) : parent * l->length;
    const size_t end = l->is_sparse ? unsigned_at(l->segments, parent + 1) : first + l->length;
    for (size_t i = first; i < end; i++) {
        const size_t position = l->is_sparse ? unsigned_at(l->indices, i) : i - first;
        if (position >= l->length || !w->visits_left-- ||
            !place(w, depth + 1, i, at + position * l->stride))
            return false;
    }
    return true;
}

static bool plan_levels(flat_table sparsity, const shape *of, sparse_walk *w) {
    const flat_vector order = flat_vector_of(sparsity, SPARSITY_ORDER, 4);
    const flat_vector blocked = flat_vector_of(sparsity, SPARSITY_BLOCKS, 4);
    const flat_vector listed = flat_vector_of(sparsity, SPARSITY_LEVELS, 4);
    const size_t rank = (size_t)of->rank;
    int32_t strides[MAX_RANK], lengths[MAX_RANK];
    unsigned seen = 0;
    if ((w->level_count = listed.count) != rank + blocked.count || order.count != listed.count ||
        blocked.count > rank)
        return false;
    shape_strides(of, strides);
    memcpy(lengths, of->dims, sizeof lengths);
    for (size_t i = listed.count; i-- > 0;) { /* blocks come last, and divide their axes */
        const flat_table entry = flat_table_at(listed, i);
        const size_t named = unsigned_at(order, i);
        const size_t axis = i < rank ? named : unsigned_at(blocked, named - rank);
        if (axis >= rank || named >= listed.count || seen >> named & 1)
            return false;
        const int64_t length = i < rank ? lengths[axis] : flat_integer(entry, LEVEL_LENGTH, 4, 0);
        if (length < 1 || length > lengths[axis]) /* what no whole block covers stays zero */
            return false;
        w->levels[i] = (level){flat_integer(entry, LEVEL_IS_SPARSE, 1, 0) != 0, (size_t)length,
                               (size_t)strides[axis], index_vector(entry, LEVEL_SEGMENTS),
                               index_vector(entry, LEVEL_INDICES)};
        seen |= 1u << named;
        lengths[axis] /= (int32_t)length;
        strides[axis] *= (int32_t)length;
    }
    return true;
}

static tempr_status densify(tflite_reader *r, flat_table sparsity, const shape *of,
                            size_t item_bytes, byte_span *bytes) {
    sparse_walk w = {.item_bytes = item_bytes, MOST_LEVELS * shape_count(of), *bytes};
    TRY(new_data(r, shape_count(of) * item_bytes, (void **)&w.dense));
    if (!plan_levels(sparsity, of, &w) || !place(&w, 0, 0, 0))
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "the layout of a sparse tensor is damaged");
    *bytes = (byte_span){w.dense, shape_count(of) * item_bytes};
    return TEMPR_OK;
}

static tempr_status convert(tflite_reader *r, int64_t type, byte_span *bytes) {
    const size_t count = bytes->size >> (type == TYPE_FLOAT16),
                 size = type == TYPE_UINT8 ? count : count * sizeof(float);
    void *data;
    TRY(new_data(r, size, &data));
    for (size_t i = 0; i < count; i++)
        if (type == TYPE_FLOAT16)
            ((float *)data)[i] =
                float_from_half((uint16_t)(bytes->data[2 * i] | bytes->data[2 * i + 1] << 8));
        else if (type == TYPE_BOOL)
            ((float *)data)[i] = bytes->data[i] ? 1 : 0;
        else
            ((uint8_t *)data)[i] = bytes->data[i] ^ 0x80;
    *bytes = (byte_span){data, size};
    return TEMPR_OK;
}

/* A large model keeps its buffers behind the FlatBuffer, at offsets from the file's start. */
static byte_span stored_bytes(tflite_reader *r, flat_table table) {
    flat_buffer *file = &r->file->bytes;
    const size_t index = (uint32_t)flat_integer(table, TENSOR_BUFFER, 4, 0);
    if (index == 0)
        return (byte_span){0};
    const flat_table buffer =
        flat_table_at(flat_vector_of(flat_root(file), MODEL_BUFFERS, 4), index);
    const flat_vector data = flat_vector_of(buffer, BUFFER_DATA, 1);
    const size_t at = (size_t)flat_integer(buffer, BUFFER_OFFSET, 8, 0),
                 size = (size_t)flat_integer(buffer, BUFFER_SIZE, 8, 0);
    if (at <= 1)
        return (byte_span){flat_data(data), data.count};
    file->damaged |= at > file->bytes.size || size > file->bytes.size - at;
    return file->damaged ? (byte_span){0} : (byte_span){file->bytes.data + at, size};
}

tempr_status tflite_unpack(tflite_reader *r, int64_t index, file_tensor *t) {
    const flat_table table = flat_table_at(r->tensors, (size_t)index);
    const flat_table sparsity = flat_child(table, TENSOR_SPARSITY);
    const int64_t type = tflite_type(r, index);
    flat_buffer *kept = &r->slots[index].unpacked;
    if (!kept->bytes.size) {
        byte_span bytes = stored_bytes(r, table);
        shape of;
        if (sparsity.at) {
            TRY(tflite_whole_shape(r, t, &of));
            TRY(densify(r, sparsity, &of,
                        type == TYPE_FLOAT16 ? 2
                        : type == TYPE_BOOL  ? 1
                                             : type_size(t->format.type),
                        &bytes));
        }
        if (bytes.size && (type == TYPE_FLOAT16 || type == TYPE_UINT8 || type == TYPE_BOOL))
            TRY(convert(r, type, &bytes));
        kept->bytes = bytes;
    }
    t->data = (flat_vector){kept, 0, kept->bytes.size, 1};
    return TEMPR_OK;
}

tempr_status import_unpacking(tflite_reader *r, tflite_call *call) {
    const int64_t output = flat_integer_at(call->outputs, 0);
    const file_tensor *in = &call->input;
    float *real;
    shape of;
    int32_t strides[MAX_RANK] = {1};
    TRY(tflite_describe(r, input_index(call, 0), &call->input));
    TRY(tflite_describe(r, output, &call->output));
    r->slots[output].unpacked.bytes = in->data.buffer->bytes;
    if (in->format.type != TEMPR_INT8 || call->output.format.type != TEMPR_FLOAT32)
        return TEMPR_OK;
    const flat_vector scales = flat_vector_of(in->quantization, QUANTIZATION_SCALES, 4);
    const size_t axis =
        scales.count > 1 ? (size_t)flat_integer(in->quantization, QUANTIZATION_AXIS, 4, 0) : 0;
    TRY(tflite_whole_shape(r, in, &of));
    if (!scales.count || (axis && axis >= (size_t)of.rank))
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "its scales are missing, or follow no axis");
    shape_strides(&of, strides);
    TRY(new_data(r, in->data.count * sizeof *real, (void **)&real));
    for (size_t i = 0; i < in->data.count; i++)
        real[i] = flat_float_at(scales, i / strides[axis] % scales.count) *
                  (float)(flat_integer_at(in->data, i) - in->format.zero);
    r->slots[output].unpacked.bytes = (byte_span){(uint8_t *)real, in->data.count * sizeof *real};
    return TEMPR_OK;
}
