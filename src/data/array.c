/* What the array formats share. */
#include <float.h>
#include <math.h>

#include "data/source.h"

tempr_status unknown_format(tempr_context *ctx, byte_span head) {
    const bool is_workbook = head.size >= 4 && memcmp(head.data, "\xd0\xcf\x11\xe0", 4) == 0;
    if (is_workbook)
        return FAIL(ctx, TEMPR_BAD_DATA, WORKBOOK_MESSAGE);
    return FAIL(
        ctx, TEMPR_BAD_DATA,
        "%s; data is CSV, TSV, .npy, .npz, IDX, or a folder or archive of tables or pictures",
        head.size ? "its format is not one that tempr reads" : "it is empty");
}

tempr_status array_set_axes(tempr_context *ctx, const uint64_t *axes, size_t rank,
                            size_t item_bytes, size_t bytes, array *a) {
    if (rank == 0 || rank > MAX_RANK + 1)
        return FAIL(ctx, TEMPR_BAD_DATA,
                    "the array has %zu axes; it needs one for the samples, and up to %d more", rank,
                    MAX_RANK);
    a->count = axes[0];
    a->shape = (shape){.rank = (int)rank - 1};
    for (size_t i = 1; i < rank; i++)
        a->shape.dims[i - 1] = (int32_t)MIN(axes[i], MAX_ELEMENTS + 1);
    if (a->count == 0)
        return FAIL(ctx, TEMPR_BAD_DATA, "the array has no samples");
    if (!shape_is_valid(&a->shape))
        return FAIL(ctx, TEMPR_BAD_DATA, "a sample is empty, or has over %d values", MAX_ELEMENTS);
    const size_t each = shape_count(&a->shape) * item_bytes;
    if (bytes / each != a->count || bytes % each)
        return FAIL(ctx, TEMPR_BAD_DATA,
                    "the file is truncated or damaged: %zu samples of %s do not make its %zu bytes",
                    a->count, shape_text(&a->shape).text, bytes);
    return TEMPR_OK;
}

tempr_status check_values(tempr_context *ctx, const array *a) {
    const size_t size = shape_count(&a->shape);
    if (a->texts)
        return FAIL(ctx, TEMPR_BAD_DATA, "its samples are text, not numbers");
    for (size_t row = 0; !type_is_integer(a->type) && row < a->count; row++) {
        int bad = 0;
        for (size_t i = row * size; i < (row + 1) * size; i++)
            bad |= !(a->type == TEMPR_FLOAT32 ? fabsf(((const float *)a->data)[i]) <= FLT_MAX
                                              : fabs(((const double *)a->data)[i]) <= FLT_MAX);
        if (bad)
            return FAIL(ctx, TEMPR_BAD_DATA,
                        "row %zu has a value that is missing (NaN) or infinite", row);
    }
    return TEMPR_OK;
}

void swap_bytes(void *items, size_t count, size_t size) {
    for (uint8_t *item = items; size > 1 && count > 0; count--, item += size)
        for (size_t i = 0; i < size / 2; i++) {
            const uint8_t held = item[i];
            item[i] = item[size - 1 - i];
            item[size - 1 - i] = held;
        }
}

/* The row's one number, or the position of its only 1 among zeros; NaN if it is neither. */
static double class_number(const array *a, size_t row) {
    const size_t width = shape_count(&a->shape);
    if (width == 1)
        return element_get(a->data, a->type, row);
    double position = NAN;
    for (size_t i = 0; i < width; i++) {
        const double value = element_get(a->data, a->type, row * width + i);
        if (value != 0 && (value != 1 || !isnan(position)))
            return NAN;
        position = value == 1 ? (double)i : position;
    }
    return position;
}

tempr_status column_from_array(tempr_context *ctx, const array *a, size_t count, column *c) {
    enum { SHARED = 1024 };
    if (a->count != count)
        return FAIL(ctx, TEMPR_BAD_DATA, "there are %zu for %zu samples", a->count, count);
    if (a->texts && shape_count(&a->shape) != 1)
        return FAIL(ctx, TEMPR_BAD_DATA, "there are %zu texts for each sample",
                    shape_count(&a->shape));
    *c = (column){a->texts, !a->texts};
    if (a->texts)
        return TEMPR_OK;
    const char *small[SHARED] = {0};
    NEW(&ctx->scratch, c->texts, count);
    for (size_t row = 0; row < count; row++) {
        const double number = class_number(a, row);
        if (number != floor(number) || fabs(number) > 0x1p53)
            return FAIL(ctx, TEMPR_NOT_APPLICABLE,
                        "row %zu is neither a whole number nor one-hot, so it names no class", row);
        const char **text = number >= 0 && number < SHARED ? &small[(int)number] : &c->texts[row];
        if (!*text)
            ALLOCATE(*text, arena_printf(&ctx->scratch, "%lld", (long long)number));
        c->texts[row] = *text;
    }
    return TEMPR_OK;
}
