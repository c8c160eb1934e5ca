#include "train/front.h"

#include <float.h>
#include <math.h>

#include "graph/passes.h"

/* An axis this short holds channels, not pixels or time. */
#define MOST_PICTURE_CHANNELS 4
#define MOST_SIGNAL_CHANNELS 9
/* All columns share one int8 scale, so one with rare large values must not dwarf the others. */
#define MOST_DEVIATIONS 8
#define LEAST_FLOAT_STEPS 64

shape input_shape_for(const tempr_context *ctx, const tempr_data *data) {
    const char *given = data->from_pictures ? "last" : ctx->options->channels;
    const shape *of = &data->shape;
    const int32_t first = of->dims[0], last = shape_last(of);
    if (of->rank < 2)
        return shape_extended(of, 1);
    const int32_t few = of->rank == 2 ? MOST_SIGNAL_CHANNELS : MOST_PICTURE_CHANNELS;
    if (of->rank == 2 && !given && MIN(first, last) > few)
        return (shape){3, {first, last, 1}};
    if (of->rank > 3 || (given ? strcmp(given, "last") == 0 : last <= few || first > few))
        return *of;
    return shape_permuted(of, of->rank == 2 ? (const int[]){1, 0} : (const int[]){1, 2, 0});
}

static tempr_status new_list(tempr_model *model, number_list *list, size_t count, double value) {
    NEW(&model->memory, list->items, count);
    for (list->count = 0; list->count < count; list->count++)
        list->items[list->count] = value;
    return TEMPR_OK;
}

double limited_spread(double deviation, double mean, double low, double high) {
    return fmax(deviation, fmax(high - mean, mean - low) / MOST_DEVIATIONS);
}

bool too_fine_for_float(double low, double high) {
    return high - low < LEAST_FLOAT_STEPS * FLT_EPSILON * fabs(low);
}

/* Each channel, or each column of an array, gets zero mean and unit variance (Welford's update). */
static tempr_status standardize(tempr_context *ctx, const feed *f, const row_set *rows,
                                tempr_model *model) {
    const size_t channels = (size_t)shape_last(&graph_input(&model->graph)->shape);
    float *raw;
    double *low, *high, seen = 0;
    NEW(&ctx->scratch, raw, 3 * f->size);
    TRY(new_list(model, &model->scaling.mean, channels, 0));
    TRY(new_list(model, &model->scaling.std, channels, 0));
    TRY(new_list(model, &model->low, channels == 1 ? 1 : f->size, FLT_MAX));
    TRY(new_list(model, &model->high, model->low.count, -FLT_MAX));
    double *mean = model->scaling.mean.items, *spread = model->scaling.std.items;
    low = model->low.items, high = model->high.items;
    EACH_ROW (row, rows) {
        feed_raw(f, row, raw, raw + f->size);
        for (const float *pixel = raw; pixel < raw + f->size; pixel += channels) {
            const double share = 1 / ++seen;
            for (size_t c = 0; c < channels; c++) {
                const double gap = pixel[c] - mean[c];
                mean[c] += gap * share;
                spread[c] += gap * (pixel[c] - mean[c]);
                low[c] = MIN(low[c], pixel[c]), high[c] = MAX(high[c], pixel[c]);
            }
        }
    }
    for (size_t c = 0; c < channels; c++) {
        spread[c] = limited_spread(sqrt(spread[c] / seen), mean[c], low[c], high[c]);
        spread[c] = spread[c] > 1e-30 ? spread[c] : 1;
    }
    for (size_t i = channels; i < model->low.count; i++)
        low[i] = low[i - channels], high[i] = high[i - channels];
    return TEMPR_OK;
}

/* A model's input is float32, in which a large offset can swallow all of a column's variation. */
static tempr_status check_precision(tempr_context *ctx, const tempr_data *data,
                                    const tempr_model *model) {
    const size_t channels = model->scaling.mean.count, size = shape_count(&data->shape);
    for (size_t c = 0; data->type != TEMPR_FLOAT32 &&
                       channels == (size_t)shape_last(&data->shape) && c < channels;
         c++) {
        const double low = model->low.items[c], high = model->high.items[c],
                     first = element_get(data->samples, data->type, c);
        for (size_t i = c; too_fine_for_float(low, high) && i < data->count * size; i += channels)
            if (fabs(element_get(data->samples, data->type, i) - first) >
                64 * DBL_EPSILON * fabs(first))
                return FAIL(
                    ctx, TEMPR_BAD_DATA,
                    "column %zu varies too little around %g for float32 to tell its values apart; "
                    "subtract that offset, or leave the column out",
                    c, first);
    }
    return TEMPR_OK;
}

tempr_status fit_front(tempr_context *ctx, const tempr_data *data, const row_set *rows,
                       tempr_model *model) {
    feed f;
    TRY(feed_open_scaled(ctx, model, data, (input_scaling){0}, &f));
    if (type_size(data->type) > 1 || graph_input(&model->graph)->shape.rank == 1) {
        TRY(standardize(ctx, &f, rows, model));
        return check_precision(ctx, data, model);
    }
    /* One gain folds into the first layer, so that an int8 model can take these bytes as they are.
     */
    model->scaling.scale = 1 / type_highest(data->type);
    TRY(new_list(model, &model->low, 1, type_lowest(data->type)));
    return new_list(model, &model->high, 1, type_highest(data->type));
}

static tempr_status append_scaling(tempr_context *ctx, const input_scaling *s, graph *g,
                                   int *value) {
    const shape channels = {1, {(int32_t)s->mean.count}};
    float *offset, *gain;
    if (s->mean.count == 0)
        return graph_apply_constant(ctx, g, &op_mul, value, (shape){0}, &(float){(float)s->scale});
    NEW(&ctx->scratch, offset, s->mean.count);
    NEW(&ctx->scratch, gain, s->mean.count);
    for (size_t c = 0; c < s->mean.count; c++) {
        offset[c] = (float)-s->mean.items[c];
        gain[c] = (float)(1 / s->std.items[c]);
    }
    TRY(graph_apply_constant(ctx, g, &op_add, value, channels, offset));
    return graph_apply_constant(ctx, g, &op_mul, value, channels, gain);
}

/* ONNX has no operator that applies to some columns only, so masks choose between two branches. */
static tempr_status append_logs(tempr_context *ctx, const table_inputs *inputs, graph *g,
                                int *value) {
    const shape of = {1, {(int32_t)inputs->count}};
    float *logged, *plain;
    size_t count = 0;
    int logs;
    NEW(&ctx->scratch, logged, inputs->count);
    NEW(&ctx->scratch, plain, inputs->count);
    for (size_t i = 0; i < inputs->count; i++) {
        (inputs->items[i].logged ? logged : plain)[i] = 1;
        count += inputs->items[i].logged;
    }
    if (count == 0)
        return TEMPR_OK;
    TRY(graph_add(ctx, g, (node){&op_signed_log, {*value}, 1}, FLOAT_FORMAT, &logs));
    if (count == inputs->count) {
        *value = logs;
        return TEMPR_OK;
    }
    TRY(graph_apply_constant(ctx, g, &op_mul, &logs, of, logged));
    TRY(graph_apply_constant(ctx, g, &op_mul, value, of, plain));
    return graph_add(ctx, g, (node){&op_add, {*value, logs}, 2}, FLOAT_FORMAT, value);
}

tempr_status freeze_model(tempr_context *ctx, const tempr_model *training, const float *gains,
                          const float *offsets, tempr_model *frozen) {
    const tensor *input = graph_input(&training->graph);
    graph *g = &frozen->graph;
    int value;
    TRY(model_copy_notes(frozen, training));
    frozen->takes_raw = true;
    frozen->scaling = (input_scaling){0};
    TRY(graph_add_input(ctx, g, input->name, input->shape, FLOAT_FORMAT, &value));
    TRY(append_logs(ctx, &training->columns, g, &value));
    TRY(append_scaling(ctx, &training->scaling, g, &value));
    TRY(graph_append_frozen(ctx, g, &training->graph, &value));
    if (gains) {
        TRY(graph_apply_constant(ctx, g, &op_mul, &value, g->tensors[value].shape, gains));
        TRY(graph_apply_constant(ctx, g, &op_add, &value, g->tensors[value].shape, offsets));
    }
    TRY(graph_add_output(
        ctx, g, training->task == TASK_REGRESSION ? "values" : graph_output(&training->graph)->name,
        value));
    return graph_simplify(g);
}
