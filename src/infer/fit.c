#include "infer/fit.h"

#include "base/parallel.h"
#include "data/merge_labels.h"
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
    return text_list_addf(
        &ctx->scratch, &fitted->notes, "The pictures were %s from %s to %s, which the model takes.",
        resized ? "resized" : "converted", shape_text(&data->shape).text, shape_text(&wanted).text);
}

bool gives_amounts(const tempr_context *ctx, const tempr_model *model) {
    return ctx->options->task ? task_is(ctx, "regression") : model->task == TASK_REGRESSION;
}

static tempr_status arrays_for_model(tempr_context *ctx, const tempr_model *model,
                                     const tempr_data *data, label_need need, tempr_data *fitted) {
    TRY(data_borrow(ctx, data, fitted));
    if (need != LABELS_IGNORED && gives_amounts(ctx, model))
        TRY(labels_as_targets(ctx, fitted));
    else if (need == LABELS_NEEDED && data->no_classes)
        return FAIL(ctx, TEMPR_BAD_DATA, "%s; for amounts, give --task regression",
                    data->no_classes);
    return convert_pictures(ctx, model, data, fitted);
}

static bool same_texts(const text_list *a, const text_list *b) {
    for (size_t i = 0; a->count == b->count && i < a->count; i++)
        if (strcmp(a->items[i], b->items[i]) != 0)
            return false;
    return a->count == b->count;
}

/* By the command's rules, or else those that the model was trained with. */
static tempr_status merge_for_model(tempr_context *ctx, const tempr_model *model,
                                    tempr_data *fitted) {
    text_list absent = {0}, *rules = &fitted->label_merges;
    bool names_numbers;
    *rules = ctx->options->merge_labels.count ? ctx->options->merge_labels
             : rules->count                   ? *rules
                                              : model->label_merges;
    if (!rules->count || !fitted->labels.values)
        return TEMPR_OK;
    const bool as_trained = same_texts(rules, &model->label_merges);
    TRY(merges_name_numbers(ctx, rules, &names_numbers));
    /* An audit's examples, and numbers where training had words, name the merged classes. */
    if (fitted->is_perturbed || (as_trained && fitted->labels.numeric && !names_numbers))
        return TEMPR_OK;
    TRY(merge_labels(ctx, rules, fitted->count, &fitted->labels, &absent, &fitted->notes));
    return absent.count && !as_trained
               ? text_list_addf(&ctx->scratch, &fitted->warnings,
                                "--merge-labels names %s, which no row has.",
                                text_list_join(&ctx->scratch, &absent, MOST_NAMES_SHOWN))
               : TEMPR_OK;
}

tempr_status data_for_model(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                            label_need need, tempr_data *fitted) {
    const size_t outputs = tensor_size(graph_output(&model->graph));
    TRY((data->table ? table_for_model : arrays_for_model)(ctx, model, data, need, fitted));
    if (need == LABELS_IGNORED)
        return TEMPR_OK;
    if (gives_amounts(ctx, model) && !ctx->options->new_head && fitted->targets &&
        fitted->target_names.count != outputs)
        return FAIL(ctx, TEMPR_BAD_DATA,
                    "the model gives %zu values, but the data's targets are %s", outputs,
                    text_list_join(&ctx->scratch, &fitted->target_names, MOST_NAMES_SHOWN));
    return merge_for_model(ctx, model, fitted);
}

tempr_status data_as_array(tempr_context *ctx, tempr_data *fitted) {
    return fitted->encoding ? view_to_array(ctx, fitted) : TEMPR_OK;
}
