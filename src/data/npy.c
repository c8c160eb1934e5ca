/* Reads NumPy's .npy: a signature, a Python dictionary of type, order and shape, then values. */
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "data/npy_write.h"
#include "data/source.h"

#define MOST_AXES 32

typedef struct {
    char byte_order, kind;
    size_t item_bytes, rank;
    bool fortran;
    uint64_t axes[MOST_AXES];
} header;

bool is_npy(byte_span bytes) {
    return bytes.size >= 6 && memcmp(bytes.data, NPY_SIGNATURE, 6) == 0;
}

static const char *value_of(const char *text, const char *key) {
    const char *at = strstr(text, key);
    at = at ? strchr(at, ':') : NULL;
    return at ? at + 1 + strspn(at + 1, " ") : "";
}

static tempr_status parse_header(tempr_context *ctx, const char *text, header *h) {
    const char *type = value_of(text, "'descr'"), *axes = value_of(text, "'shape'");
    char *end;
    if (*type == '[')
        return FAIL(ctx, TEMPR_UNSUPPORTED,
                    "it is a structured array; save its columns as one numeric array");
    if (*type != '\'' || strlen(type) < 4 || *axes != '(')
        return FAIL(ctx, TEMPR_BAD_DATA, "its NumPy header is damaged");
    *h = (header){type[1], type[2], strtoul(type + 3, NULL, 10),
                  .fortran = *value_of(text, "'fortran_order'") == 'T'};
    if (h->kind == 'O')
        return FAIL(ctx, TEMPR_UNSUPPORTED,
                    "it holds pickled Python objects; convert with astype(float) or astype(str)");
    if (h->item_bytes == 0 || h->item_bytes > 1 << 16)
        return FAIL(ctx, TEMPR_BAD_DATA, "its items are empty or too long");
    h->item_bytes *= h->kind == 'U' ? 4 : 1;
    for (axes++; h->rank < MOST_AXES; axes = end + strspn(end, "L, ")) {
        h->axes[h->rank] = strtoull(axes, &end, 10);
        if (end == axes)
            break;
        h->rank++;
    }
    return TEMPR_OK;
}

static tempr_status to_row_order(tempr_context *ctx, const header *h, size_t total, array *a) {
    const char *from = a->data;
    char *to;
    ALLOCATE(to, arena_alloc(&ctx->scratch, total, h->item_bytes));
    for (size_t i = 0; i < total; i++) {
        size_t at = 0;
        for (size_t axis = h->rank, rest = i; axis-- > 0; rest /= h->axes[axis])
            at = at * h->axes[axis] + rest % h->axes[axis];
        memcpy(to + i * h->item_bytes, from + at * h->item_bytes, h->item_bytes);
    }
    a->data = to;
    return TEMPR_OK;
}

static tempr_status read_texts(tempr_context *ctx, const header *h, size_t total, array *a) {
    const size_t room = h->item_bytes + 1;
    char *texts;
    NEW(&ctx->scratch, a->texts, total);
    NEW(&ctx->scratch, texts, total * room);
    for (size_t i = 0; i < total; i++) {
        const void *item = (const char *)a->data + i * h->item_bytes;
        const wchar_t *wide = item;
        a->texts[i] = texts + i * room;
        if (h->kind == 'S')
            memcpy(texts + i * room, item, h->item_bytes);
        else if (wcsnrtombs(texts + i * room, &wide, h->item_bytes / 4, room - 1,
                            &(mbstate_t){0}) == (size_t)-1)
            return FAIL(ctx, TEMPR_BAD_DATA, "text %zu is not valid Unicode", i);
    }
    return TEMPR_OK;
}

static tempr_status read_numbers(tempr_context *ctx, const header *h, size_t total, array *a) {
    const void *stored = a->data;
    for (a->type = 0; a->type <= TEMPR_FLOAT64; a->type++)
        if (npy_kind(a->type) == (h->kind == 'b' ? 'u' : h->kind) &&
            type_size(a->type) == h->item_bytes)
            return TEMPR_OK;
    const bool half = h->kind == 'f' && h->item_bytes == 2;
    if (!half && (h->kind != 'u' || (h->item_bytes != 4 && h->item_bytes != 8)))
        return FAIL(ctx, TEMPR_UNSUPPORTED, "its NumPy type, %c%zu, is not a real number", h->kind,
                    h->item_bytes);
    a->type = half ? TEMPR_FLOAT32 : TEMPR_INT64;
    ALLOCATE(a->data, arena_alloc(&ctx->scratch, total, type_size(a->type)));
    for (size_t i = 0; i < total; i++)
        if (half)
            ((float *)a->data)[i] = float_from_half(((const uint16_t *)stored)[i]);
        else if (h->item_bytes == 4)
            ((int64_t *)a->data)[i] = ((const uint32_t *)stored)[i];
        else if ((((int64_t *)a->data)[i] = ((const int64_t *)stored)[i]) < 0)
            return FAIL(ctx, TEMPR_UNSUPPORTED, "a value is over 2^63");
    return TEMPR_OK;
}

tempr_status npy_read(tempr_context *ctx, byte_span bytes, array *a) {
    const size_t start = bytes.size > 6 && bytes.data[6] > 1 ? 12 : 10;
    size_t length = 0;
    for (size_t i = start; bytes.size >= start && i-- > 8;)
        length = length << 8 | bytes.data[i];
    if (bytes.size < start + length)
        return FAIL(ctx, TEMPR_BAD_DATA, "the file is truncated: it ends inside its header");
    const char *text;
    header h;
    ALLOCATE(text, arena_printf(&ctx->scratch, "%.*s", (int)MIN(length, 4096), bytes.data + start));
    TRY(parse_header(ctx, text, &h));

    const size_t stored = bytes.size - start - length;
    *a = (array){.data = (void *)(bytes.data + start + length)};
    TRY(array_set_axes(ctx, h.axes, h.rank, h.item_bytes, stored, a));
    const size_t total = stored / h.item_bytes, unit = h.kind == 'U' ? 4 : h.item_bytes;
    if ((start + length) % 8)
        ALLOCATE(a->data, arena_copy(&ctx->scratch, a->data, stored));
    if (h.byte_order == '>')
        swap_bytes(a->data, stored / unit, unit);
    if (h.fortran)
        TRY(to_row_order(ctx, &h, total, a));
    return (h.kind == 'U' || h.kind == 'S' ? read_texts : read_numbers)(ctx, &h, total, a);
}
