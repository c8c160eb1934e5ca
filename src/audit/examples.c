/* adversarial.npz: each attacked row, as its smallest example or else unchanged. */
#include <math.h>

#include "audit/evasion.h"
#include "data/npy_write.h"

static tempr_status label_array(tempr_context *ctx, const class_map *classes, const size_t *rows,
                                named_array *y) {
    const bool as_text = classes_need_text(classes);
    char *labels;
    for (size_t c = 0; as_text && c < classes->names.count; c++)
        y->text_bytes = MAX(y->text_bytes, strlen(classes->names.items[c]));
    ALLOCATE(labels, arena_alloc(&ctx->scratch, y->count, MAX(y->text_bytes, sizeof(int64_t))));
    y->data = labels;
    for (size_t row = 0; row < y->count; row++) {
        const char *name = classes->names.items[classes->truth[rows[row]]];
        if (as_text)
            memcpy(labels + row * y->text_bytes, name, strnlen(name, y->text_bytes));
        else
            ((int64_t *)labels)[row] = class_as_number(classes, classes->truth[rows[row]]);
    }
    return TEMPR_OK;
}

/* Rows of scale, mean and deviation, so that the file is read back with the audit's scaling. */
static tempr_status scaling_array(tempr_context *ctx, const input_scaling *s, named_array *a) {
    const size_t channels = MAX(MAX(s->mean.count, s->std.count), 1);
    double *values;
    NEW(&ctx->scratch, values, 3 * channels);
    for (size_t c = 0; c < channels; c++) {
        values[c] = s->scale ? s->scale : 1;
        values[channels + c] = s->mean.count ? s->mean.items[c % s->mean.count] : 0;
        values[2 * channels + c] = s->std.count ? s->std.items[c % s->std.count] : 1;
    }
    *a = (named_array){"scaling.npy", 3, {1, {(int32_t)channels}}, TEMPR_FLOAT64, values};
    return TEMPR_OK;
}

tempr_status save_examples(tempr_context *ctx, const audit_run *run, const evasion *v) {
    const size_t count = v->count;
    tempr_data saved = v->examples;
    named_array optional[2] = {0}, *next = optional;
    float *budgets;
    if (count < saved.count || !saved.rows)
        TRY(data_subset(&ctx->scratch, &v->examples, v->rows, count, &saved));
    if (run->goal.kind == GOAL_CLASS) {
        *next = (named_array){"y.npy", count, {0}, TEMPR_INT64};
        TRY(label_array(ctx, &run->clean.classes, v->rows, next++));
    }
    if (!run->clean.feed.model->takes_raw && !run->clean.feed.quantized)
        TRY(scaling_array(ctx, &run->clean.feed.scaling, next));
    NEW(&ctx->scratch, budgets, 2 * count);
    float *distances = budgets + count;
    for (size_t i = 0; i < count; i++) {
        const attack_outcome *o = outcome_at(v, i);
        budgets[i] = o->fooled ? (float)(o->size * v->threat.budget) : 0;
        distances[i] = o->right && !o->fooled ? INFINITY : budgets[i];
    }
    const named_array arrays[] = {{"x.npy", count, saved.shape, saved.type, saved.samples},
                                  {"row.npy", count, {0}, TEMPR_INT64, saved.rows},
                                  {"eps.npy", count, {0}, TEMPR_FLOAT32, budgets},
                                  {"smallest.npy", count, {0}, TEMPR_FLOAT32, distances},
                                  optional[0],
                                  optional[1],
                                  {0}};
    return file_write_in(ctx, run->directory, check_evasion.file, write_npz, arrays);
}
