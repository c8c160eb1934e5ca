/* IDX, the format of MNIST: two zero bytes, a type, a rank, then big-endian axes and values. */
#include "data/source.h"

static const struct {
    uint8_t code;
    tempr_type type;
} types[] = {{0x08, TEMPR_UINT8}, {0x09, TEMPR_INT8},    {0x0b, TEMPR_INT16},
             {0x0c, TEMPR_INT32}, {0x0d, TEMPR_FLOAT32}, {0x0e, TEMPR_FLOAT64}};

static const tempr_type *type_of(byte_span bytes) {
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (bytes.size >= 4 && !bytes.data[0] && !bytes.data[1] && bytes.data[2] == types[i].code)
            return &types[i].type;
    return NULL;
}

bool is_idx(byte_span bytes) {
    return type_of(bytes) != NULL;
}

tempr_status idx_read(tempr_context *ctx, byte_span bytes, array *a) {
    const size_t rank = bytes.data[3], header = 4 + 4 * rank;
    uint64_t axes[UINT8_MAX] = {0};
    if (bytes.size < header)
        return FAIL(ctx, TEMPR_BAD_DATA, "the file is truncated: it ends inside its header");
    for (size_t i = 4; i < header; i++)
        axes[i / 4 - 1] = axes[i / 4 - 1] << 8 | bytes.data[i];
    *a = (array){.type = *type_of(bytes), .data = (void *)(bytes.data + header)};
    const size_t size = type_size(a->type);
    TRY(array_set_axes(ctx, axes, rank, size, bytes.size - header, a));
    if (header % size)
        ALLOCATE(a->data, arena_copy(&ctx->scratch, a->data, bytes.size - header));
    swap_bytes(a->data, a->count * shape_count(&a->shape), size);
    return TEMPR_OK;
}
