#include "infer/feed.h"

#include <math.h>

#include "data/table/view.h"
#include "trt_function.h"

static double channel_value(const feed *f, const number_list *list, size_t index, double fallback) {
    return list->count ? list->items[index / channel_run(f, list->count) % list->count] : fallback;
}

static tempr_status check_channels(tempr_context *ctx, const feed *f, const char *option,
                                   size_t count) {
    if (count == 0 || channel_run(f, count))
        return TEMPR_OK;
    return FAIL(ctx, TEMPR_BAD_OPTION,
                "--%s has %zu values, which is not the number of channels in %s", option, count,
                shape_text(&f->data->shape).text);
}

tempr_status feed_find_gains(tempr_context *ctx, feed *f) {
    const input_scaling *s = &f->scaling;
    const double scale = s->scale ? s->scale : 1;
    if (scale == 1 && !s->mean.count && !s->std.count)
        return TEMPR_OK;
    TRY(check_channels(ctx, f, "mean", s->mean.count));
    TRY(check_channels(ctx, f, "std", s->std.count));
    NEW(&ctx->scratch, f->gain, f->size);
    NEW(&ctx->scratch, f->offset, f->size);
    for (size_t i = 0; i < f->size; i++) {
        const double std = channel_value(f, &s->std, i, 1);
        f->gain[i] = (float)(scale / std);
        f->offset[i] = (float)(-channel_value(f, &s->mean, i, 0) / std);
    }
    return TEMPR_OK;
}

/* Rows that were encoded for one model mean nothing to a model with other columns. */
static tempr_status check_same_columns(tempr_context *ctx, const tempr_model *model,
                                       const tempr_data *data) {
    const table_inputs *own = &model->columns, *given = data->inputs;
    bool same = !data->table || (data->encoding && data->encoding->count == own->count);
    for (size_t i = 0; given && i < MIN(own->count, given->count); i++) {
        const table_input *a = &own->items[i], *b = &given->items[i];
        same &= !strcasecmp(a->column, b->column) && !a->category == !b->category &&
                (!a->category || !strcasecmp(a->category, b->category));
    }
    return same ? TEMPR_OK
                : FAIL(ctx, TEMPR_BAD_DATA, "the models take different columns of the table");
}

tempr_status feed_open_scaled(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                              input_scaling scaling, feed *f) {
    *f = (feed){model, data, .size = tensor_size(graph_input(&model->graph)), .scaling = scaling};
    if (model->graph.inputs.count != 1)
        return FAIL(ctx, TEMPR_UNSUPPORTED, "the model has %zu inputs, and data can feed only one",
                    model->graph.inputs.count);
    TRY(check_same_columns(ctx, model, data));
    TRY(kernel_set_choose(ctx, &f->kernels));
    TRY(match_layout(ctx, f));
    return feed_find_gains(ctx, f);
}

number_format first_int8_format(const graph *g) {
    const tensor *t = graph_input(g);
    for (const node *n; !is_int8(t) && (n = graph_only_reader(g, (int)(t - g->tensors))) &&
                        (n->op == &op_quantize || n->op->is_view || n->op == &op_transpose);)
        t = output_of(g, n);
    return t->format;
}

static bool says_something(const input_scaling *s) {
    return s->scale || s->mean.count || s->std.count;
}

static tempr_status choose_scaling(tempr_context *ctx, const tempr_model *model,
                                   const tempr_data *data, pixel_choice *choice) {
    feed raw;
    *choice = (pixel_choice){data->scaling};
    if (says_something(&data->scaling)) {
        choice->how = "The data is scaled as in the audit that made it.";
        return TEMPR_OK;
    }
    TRY(feed_open_scaled(ctx, model, data, (input_scaling){0}, &raw));
    TRY(settle_pixel_scaling(ctx, &raw, choice));
    if (!choice->how)
        choice->how =
            "Raw values go into the model unscaled; --scale, --mean and --std change that.";
    return TEMPR_OK;
}

static tempr_status open_after(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                               const feed *first, feed *f) {
    const tempr_options *o = ctx->options;
    const bool quantized = data->type == TEMPR_INT8 && is_int8(graph_input(&model->graph));
    input_scaling scaling = {isnan(o->scale) ? 0 : o->scale, o->mean, o->std};
    const char *how = "The data is scaled as the options say.";
    if (says_something(&scaling) && (model->takes_raw || quantized))
        return FAIL(ctx, TEMPR_BAD_OPTION, "leave out --scale, --mean and --std: %s",
                    quantized ? "int8 data for an int8 input is already quantised"
                              : "this model was trained by tempr, and scales raw data itself");
    if (quantized) {
        how = "The data is int8, and is taken as already quantised.";
    } else if (!says_something(&scaling)) {
        scaling = model->scaling;
        how = "The data is scaled as the model's file says.";
    }
    pixel_choice choice = {scaling, model->takes_raw ? NULL : how};
    const bool unsettled = !quantized && !model->takes_raw && !says_something(&scaling);
    if (unsettled && first && first->data->type == data->type)
        choice = (pixel_choice){first->scaling, first->how};
    else if (unsettled)
        TRY(choose_scaling(ctx, model, data, &choice));
    TRY(feed_open_scaled(ctx, model, data, choice.scaling, f));
    f->quantized = quantized;
    f->how = choice.how;
    return check_units(ctx, f);
}

tempr_status feed_open(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                       feed *f) {
    return open_after(ctx, model, data, NULL, f);
}

tempr_status feed_open_as(tempr_context *ctx, const feed *first, const tempr_data *data, feed *f) {
    return open_after(ctx, first->model, data, first, f);
}

tempr_status model_notes_as_fed(tempr_context *ctx, const feed *f, tempr_model *to) {
    const number_list *range = &ctx->options->range;
    tempr_model notes = *f->model;
    TRY(check_range_option(ctx));
    if (!f->quantized)
        notes.scaling = f->scaling;
    /* Pixels that go in as they are: once the weights change, that could not be found out again. */
    if (f->data && f->data->type == TEMPR_UINT8 && !notes.takes_raw &&
        !says_something(&notes.scaling))
        notes.scaling.scale = 1;
    if (range->count) {
        notes.low = (number_list){range->items, 1};
        notes.high = (number_list){range->items + 1, 1};
    }
    return model_copy_notes(to, &notes);
}

float signed_log(float value) {
    return trt_function(TRT_SIGNED_LOG, value);
}

void feed_raw(const feed *f, size_t row, float *raw, float *spare) {
    if (f->data->encoding) {
        encode_row(f->data, row, raw);
        return;
    }
    elements_to_float(f->reorders ? spare : raw, sample_at(f->data, row), f->data->type, f->size);
    if (f->reorders)
        permute_array(raw, spare, &f->data_axes, f->order, sizeof(float));
}

void feed_store(const feed *f, const float *raw, void *sample, float *spare) {
    if (f->reorders) {
        const shape moved = shape_permuted(&f->data_axes, f->order);
        int back[MAX_RANK] = {0};
        invert_order(f->order, moved.rank, back);
        permute_array(spare, raw, &moved, back, sizeof(float));
    }
    for (size_t i = 0; i < f->size; i++)
        element_set(sample, f->data->type, i, (f->reorders ? spare : raw)[i]);
}

void feed_encode(const feed *f, const float *raw, void *input, float *spare) {
    const number_format format = graph_input(&f->model->graph)->format;
    const float *gain = f->gain, *offset = f->offset;
    const size_t size = f->size;
    float *scaled = format.type == TEMPR_INT8 ? spare : input;
    if (f->logs) {
        f->kernels->function((trt_function_params){.count = (int32_t)size, .kind = TRT_SIGNED_LOG},
                             raw, NULL, spare);
        for (size_t i = 0; i < size; i++)
            spare[i] = f->logs[i].logged ? spare[i] : raw[i];
        raw = spare;
    }
    for (size_t i = 0; gain && i < size; i++)
        scaled[i] = raw[i] * gain[i] + offset[i];
    if (format.type == TEMPR_INT8) {
        const trt_quantize_params p = {.scale = f->quantized ? 1 : format.scale,
                                       .zero = f->quantized ? 0 : format.zero,
                                       .ties_to_even = true};
        f->kernels->quantize(&p, gain ? scaled : raw, input, size);
    } else if (!gain) {
        memcpy(input, raw, size * sizeof(float));
    }
}

void feed_row(const feed *f, size_t row, void *input, float *spare) {
    feed_raw(f, row, spare + f->size, spare);
    feed_encode(f, spare + f->size, input, spare);
}

tempr_status feed_spares(tempr_context *ctx, const feed *f, const engine *e, float ***spares) {
    NEW(&ctx->scratch, *spares, e->workers);
    for (int worker = 0; worker < e->workers; worker++)
        NEW(&ctx->scratch, (*spares)[worker], 2 * f->size);
    return TEMPR_OK;
}

typedef struct {
    const feed *feed;
    float **spares;
    chunk_task take;
    void *job;
} feeding;

static void run_chunk(void *job, chunk c) {
    const feeding *run = job;
    const size_t bytes = tensor_bytes(graph_input(c.space->engine->graph));
    for (int i = 0; i < c.samples; i++)
        feed_row(run->feed, c.first + i, (char *)workspace_input(c.space) + i * bytes,
                 run->spares[c.worker]);
    workspace_forward(c.space, c.samples, c.random);
    run->take(run->job, c);
}

tempr_status feed_run(tempr_context *ctx, const feed *f, const engine *e, const char *stage_name,
                      chunk_task take, void *job) {
    feeding run = {f, NULL, take, job};
    TRY(feed_spares(ctx, f, e, &run.spares));
    return engine_for_chunks(ctx, e, stage_name, f->data->count, run_chunk, &run);
}
