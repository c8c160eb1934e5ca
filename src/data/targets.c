/* A regression's targets, for data that is no table. */
#include <float.h>
#include <math.h>

#include "data/source.h"

static tempr_status name_targets(arena *memory, size_t width, tempr_data *data) {
    data->target_names = (text_list){0};
    for (size_t i = 0; i < width; i++)
        TRY(width == 1 ? text_list_add(memory, &data->target_names, "y")
                       : text_list_addf(memory, &data->target_names, "y%zu", i + 1));
    NEW(memory, data->targets, data->count * width);
    return TEMPR_OK;
}

tempr_status join_targets(tempr_context *ctx, const part_list *parts, tempr_data *data) {
    const size_t width = shape_count(&parts->items->answers.shape);
    size_t start = 0, i = 0;
    if (width > MOST_COLUMNS)
        return FAIL(ctx, TEMPR_UNSUPPORTED, "%s: each sample has over %d targets",
                    parts->items->source, MOST_COLUMNS);
    TRY(name_targets(&data->memory, width, data));
    for (const part *p = parts->items; p < parts->items + parts->count; p++) {
        const array *y = &p->answers;
        if (!y->count || shape_count(&y->shape) != width)
            return FAIL(ctx, TEMPR_BAD_DATA, "%s: its targets are not like those of the other data",
                        p->source);
        for (; i < data->count && source_row(data, i) < start + y->count; i++)
            for (size_t k = 0; k < width; k++)
                data->targets[i * width + k] =
                    (float)element_get(y->data, y->type, (source_row(data, i) - start) * width + k);
        start += y->count;
    }
    return TEMPR_OK;
}

tempr_status labels_as_targets(tempr_context *ctx, tempr_data *view) {
    const category labels = view->labels;
    const size_t width = MAX(view->one_hot_width, 1);
    double *numbers;
    if (!labels.values)
        return TEMPR_OK;
    NEW(&ctx->scratch, numbers, labels.names.count);
    for (size_t i = 0; i < labels.names.count; i++)
        if (!parse_number(labels.names.items[i], &numbers[i]) || fabs(numbers[i]) > FLT_MAX)
            return FAIL(ctx, TEMPR_BAD_DATA,
                        "the label '%s' is not a number, so it is no target for regression",
                        labels.names.items[i]);
    TRY(name_targets(&ctx->scratch, width, view));
    for (size_t row = 0; row < view->count; row++) {
        const double number = numbers[labels.values[row]];
        if (width == 1)
            view->targets[row] = (float)number;
        else
            view->targets[row * width + (size_t)number] = 1;
    }
    view->labels = (category){0};
    return TEMPR_OK;
}
