/* Samples as pictures. Anything that is not an image is drawn as a grey map of its values. */
#include <math.h>

#include "attack/view.h"
#include "audit/audit.h"

#define LONGEST_SIDE 256

/* Channels that are not colours lie side by side, and time runs across the page. */
static view view_to_draw(const shape *stored) {
    const view v = view_of(stored);
    const size_t first = v.height == 1 ? 1 : (size_t)shape_without_ones(stored).dims[0];
    const size_t rest = shape_count(stored) / first;
    if (v.channels == 3)
        return v;
    return first > 2 * rest ? (view){rest, first, 1, 1, rest, 0}
                            : (view){first, rest, 1, rest, 1, 0};
}

static tempr_status add_picture(tempr_context *ctx, view v, const float *values, bounds range,
                                const char *label, tempr_result *r, json_t *pictures) {
    const size_t height = MIN(v.height, LONGEST_SIDE), width = MIN(v.width, LONGEST_SIDE);
    const double span = range.high > range.low ? (double)range.high - range.low : 1;
    uint8_t *pixels, *to;
    NEW(&ctx->scratch, pixels, height * width * v.channels);
    to = pixels;
    for (size_t y = 0; y < height; y++)
        for (size_t x = 0; x < width; x++)
            for (size_t c = 0; c < v.channels; c++) {
                const size_t at = view_at(&v, y * v.height / height, x * v.width / width, c);
                *to++ = (uint8_t)lround(255 * CLAMP(((double)values[at] - range.low) / span, 0, 1));
            }
    result_append(r, pictures,
                  json_pack("{ss so}", "label", label, "png",
                            json_picture(pixels, height, width, v.channels)));
    return TEMPR_OK;
}

tempr_status example_pictures(tempr_context *ctx, const tempr_data *data,
                              const tempr_data *examples, size_t row, tempr_result *r,
                              json_t *pictures) {
    const size_t size = shape_count(&data->shape);
    const view v = view_to_draw(&data->shape);
    float *clean, *attacked, *change, largest = 0;
    NEW(&ctx->scratch, clean, size);
    NEW(&ctx->scratch, attacked, size);
    NEW(&ctx->scratch, change, size);
    elements_to_float(clean, sample_at(data, row), data->type, size);
    elements_to_float(attacked, sample_at(examples, row), data->type, size);
    bounds range =
        data->type == TEMPR_UINT8 ? (bounds){0, UINT8_MAX} : (bounds){clean[0], clean[0]};
    for (size_t i = 0; i < size; i++) {
        change[i] = attacked[i] - clean[i];
        largest = MAX(largest, fabsf(change[i]));
        range = (bounds){MIN(range.low, clean[i]), MAX(range.high, clean[i])};
    }
    TRY(add_picture(ctx, v, clean, range, "Original", r, pictures));
    TRY(add_picture(ctx, v, attacked, range, "Perturbed", r, pictures));
    return add_picture(ctx, v, change, (bounds){-largest, largest}, "Change", r, pictures);
}
