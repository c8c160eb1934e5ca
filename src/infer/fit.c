#include "infer/fit.h"

#include "base/parallel.h"
#include "data/resize.h"
#include "data/table/view.h"
#include "infer/feed.h"

/* An array with a shorter side is more likely a signal than a picture. */
#define LEAST_SIDE 8

typedef struct {
    const tempr_data *from;
    tempr_data *to;
    picture_form from_form, to_form;
    bool channels_first;
    uint8_t *reordered; /* a sample for each worker */
    bool *failed;
} conversion;

static bool is_channel_count(int32_t count) {
    return count == 1 || count == 3 || count == 4;
}

/* False unless the samples are 8-bit pictures, or came from picture files. */
static bool find_form(const tempr_context *ctx, conversion *c) {
    const tempr_data *data = c->from;
    const char *given = data->from_pictures ? "last" : ctx->options->channels;
    const shape of = data->shape.rank == 2
                         ? (shape){3, {data->shape.dims[0], data->shape.dims[1], 1}}
                         : data->shape;
    c->channels_first =
        data->shape.rank == 3 && (given ? *given == 'f' : !is_channel_count(of.dims[2]));
    const int32_t *sides = of.dims + c->channels_first,
                  channels = of.dims[c->channels_first ? 0 : 2];
    c->from_form = (picture_form){sides[0], sides[1], channels};
    return data->from_pictures ||
           (data->type == TEMPR_UINT8 && of.rank == 3 && is_channel_count(channels) &&
            MIN(sides[0], sides[1]) >= LEAST_SIDE);
}

static void convert_task(void *job, size_t row, int worker) {
    const conversion *c = job;
    const void *sample = sample_at(c->from, row);
    if (c->channels_first) {
        uint8_t *reordered = c->reordered + worker * sample_bytes(c->from);
        permute_array(reordered, sample, &c->from->shape, (const int[]){1, 2, 0}, 1);
        sample = reordered;
    }
    c->failed[worker] |=
        !convert_picture(c->from->type, sample, c->from_form, sample_at(c->to, row), c->to_form);
}

static tempr_status convert_pictures(tempr_context *ctx, const tempr_model *model,
                                     const tempr_data *data, tempr_data *fitted) {
    const shape wanted = picture_shape(model);
    const int workers = parallel_workers(ctx);
    conversion c = {data, fitted, .to_form = {wanted.dims[0], wanted.dims[1], wanted.dims[2]}};
    if (!wanted.rank || !find_form(ctx, &c) || layout_fits(ctx, model, data))
        return TEMPR_OK;
    fitted->shape = wanted;
    fitted->from_pictures = true;
    if (data->count > MOST_DATA_BYTES / sample_bytes(fitted))
        return data_too_large(ctx);
    ALLOCATE(fitted->samples, arena_alloc(&ctx->scratch, data->count, sample_bytes(fitted)));
    NEW(&ctx->scratch, c.reordered, workers * sample_bytes(data));
    NEW(&ctx->scratch, c.failed, workers);
    TRY(parallel_stage(ctx, "resizing", workers, data->count, convert_task, &c));
    if (memchr(c.failed, true, (size_t)workers))
        return TEMPR_NO_MEMORY;
    const bool resized =
        c.from_form.height != c.to_form.height || c.from_form.width != c.to_form.width;
    TRY(text_list_copy(&ctx->scratch, &fitted->notes, &data->notes));
    return text_list_addf(
        &ctx->scratch, &fitted->notes, "The pictures were %s from %s to %s, which the model takes.",
        resized ? "resized" : "converted", shape_text(&data->shape).text, shape_text(&wanted).text);
}

tempr_status data_for_model(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                            label_need need, tempr_data *fitted) {
    if (data->table)
        return table_for_model(ctx, model, data, need, fitted);
    *fitted = *data;
    fitted->memory = (arena){0};
    return convert_pictures(ctx, model, data, fitted);
}

tempr_status data_as_array(tempr_context *ctx, tempr_data *fitted) {
    return fitted->encoding ? view_to_array(ctx, fitted) : TEMPR_OK;
}
