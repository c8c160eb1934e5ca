/* The metadata of a tempr model. docs/models.md describes the fields. */
#include <float.h>
#include <math.h>

#include "base/json.h"
#include "formats/onnx/onnx.h"

#define NOTES_VERSION 2

static json_t *table_fields(const table_inputs *table) {
    json_t *inputs = json_array();
    for (const table_input *in = table->items; in < table->items + table->count; in++)
        inputs = json_appended(
            inputs, json_pack("{ss ss* ss si sb sf}", "column", in->column, "category",
                              in->category, "kind", input_kind_name(in->kind), "position",
                              in->position, "log", in->logged, "fill", in->fill));
    return json_pack("{sb si ss* si so}", "named", table->named, "width", table->width, "label",
                     table->label, "label_position", table->label_position, "inputs", inputs);
}

static json_t *task_fields(const tempr_model *model) {
    return json_pack("{ss sf sf so ss* sb ss*}", "task", task_name(model->task), "threshold",
                     model->threshold, "false_alarms", model->false_alarms, "label_merges",
                     json_text_list(&model->label_merges), "normal", model->normal, "unfinished",
                     model->unfinished, "checkpoint", model->checkpoint);
}

tempr_status notes_write(tempr_context *ctx, const tempr_model *model, char **text) {
    json_t *notes;
    ALLOCATE(notes,
             json_pack("{si ss sb so sf so so so so}", "version", NOTES_VERSION, "rounding",
                       model->graph.rounding == ROUNDING_TFLM ? "tflm" : "onnx", "takes_raw",
                       model->takes_raw, "classes", json_text_list(&model->classes), "scale",
                       model->scaling.scale, "mean", json_number_list(&model->scaling.mean), "std",
                       json_number_list(&model->scaling.std), "low", json_number_list(&model->low),
                       "high", json_number_list(&model->high)));
    const bool whole = json_object_update_new(notes, task_fields(model)) == 0 &&
                       (!model->columns.count ||
                        json_object_set_new(notes, "table", table_fields(&model->columns)) == 0);
    *text = whole ? arena_adopt(&ctx->scratch, json_dumps(notes, JSON_COMPACT)) : NULL;
    json_decref(notes);
    return *text ? TEMPR_OK : TEMPR_NO_MEMORY;
}

static tempr_status damaged(tempr_context *ctx) {
    return FAIL(ctx, TEMPR_BAD_MODEL, "its '" ONNX_NOTES_KEY "' metadata is damaged");
}

static tempr_status read_numbers(tempr_context *ctx, tempr_model *model, const json_t *array,
                                 double least, number_list *numbers) {
    numbers->count = json_array_size(array);
    NEW(&model->memory, numbers->items, numbers->count);
    for (size_t i = 0; i < numbers->count; i++) {
        numbers->items[i] = json_number_value(json_array_get(array, i));
        if (!json_is_number(json_array_get(array, i)) || numbers->items[i] < least ||
            numbers->items[i] > FLT_MAX)
            return damaged(ctx);
    }
    return TEMPR_OK;
}

static tempr_status read_texts(tempr_context *ctx, tempr_model *model, const json_t *array,
                               text_list *texts) {
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *text = json_string_value(json_array_get(array, i));
        TRY(text ? text_list_add(&model->memory, texts, text) : damaged(ctx));
    }
    return TEMPR_OK;
}

/* Format 1 has none of these. */
static tempr_status read_task(tempr_context *ctx, json_t *notes, tempr_model *model) {
    const char *task = task_name(TASK_CLASSES), *normal = NULL, *checkpoint = NULL;
    json_t *merges = NULL;
    int unfinished = 0;
    if (json_unpack(notes, "{s?s s?F s?F s?o s?s s?b s?s}", "task", &task, "threshold",
                    &model->threshold, "false_alarms", &model->false_alarms, "label_merges",
                    &merges, "normal", &normal, "unfinished", &unfinished, "checkpoint",
                    &checkpoint) != 0 ||
        !task_named(task, &model->task) || fabs(model->threshold) > FLT_MAX ||
        model->false_alarms < 0 || model->false_alarms > 0.5)
        return damaged(ctx);
    model->unfinished = unfinished;
    if (normal)
        ALLOCATE(model->normal, arena_printf(&model->memory, "%s", normal));
    if (checkpoint)
        ALLOCATE(model->checkpoint, arena_printf(&model->memory, "%s", checkpoint));
    return read_texts(ctx, model, merges, &model->label_merges);
}

static bool read_input(json_t *fields, table_input *in) {
    const char *kind;
    int logged;
    double fill;
    if (json_unpack(fields, "{ss s?s ss si sb sF}", "column", &in->column, "category",
                    &in->category, "kind", &kind, "position", &in->position, "log", &logged, "fill",
                    &fill) != 0 ||
        fill < -FLT_MAX || fill > FLT_MAX)
        return false;
    in->logged = logged;
    in->fill = (float)fill;
    for (in->kind = 0; in->kind <= INPUT_ONE_HOT; in->kind++)
        if (strcmp(kind, input_kind_name(in->kind)) == 0)
            return (in->kind == INPUT_ONE_HOT) == (in->category != NULL);
    return false;
}

/* Columns keep their order, and only the members of a one-hot group share one. */
static bool may_follow(const table_input *in, const table_input *previous) {
    return in->position > previous->position ||
           (in->position == previous->position && in->category && previous->category);
}

static tempr_status read_table(tempr_context *ctx, json_t *fields, tempr_model *model) {
    table_inputs table = {0};
    json_t *inputs;
    int named;
    if (json_unpack(fields, "{sb si s?s si so}", "named", &named, "width", &table.width, "label",
                    &table.label, "label_position", &table.label_position, "inputs",
                    &inputs) != 0 ||
        json_array_size(inputs) != model->low.count || table.label_position < 0 ||
        table.label_position >= table.width)
        return damaged(ctx);
    table.named = named;
    NEW(&ctx->scratch, table.items, model->low.count);
    for (table_input *in = table.items; table.count < model->low.count; table.count++, in++)
        if (!read_input(json_array_get(inputs, table.count), in) || in->position < 0 ||
            in->position >= table.width || (table.count && !may_follow(in, in - 1)))
            return damaged(ctx);
    return table_inputs_copy(&model->memory, &model->columns, &table);
}

static tempr_status read_fields(tempr_context *ctx, json_t *notes, tempr_model *model) {
    const json_int_t version = json_integer_value(json_object_get(notes, "version"));
    json_t *classes, *mean, *std, *low, *high;
    const char *profile;
    int takes_raw;
    if (version > NOTES_VERSION)
        return FAIL(ctx, TEMPR_UNSUPPORTED,
                    "it is in format %lld, from a newer tempr; this one reads up to %d", version,
                    NOTES_VERSION);
    if (version < 1 ||
        json_unpack(notes, "{ss sb so sF so so so so}", "rounding", &profile, "takes_raw",
                    &takes_raw, "classes", &classes, "scale", &model->scaling.scale, "mean", &mean,
                    "std", &std, "low", &low, "high", &high) != 0 ||
        (strcmp(profile, "tflm") != 0 && strcmp(profile, "onnx") != 0) || model->scaling.scale < 0)
        return damaged(ctx);
    model->graph.rounding = strcmp(profile, "tflm") == 0 ? ROUNDING_TFLM : ROUNDING_ONNX;
    model->takes_raw = takes_raw;
    TRY(read_texts(ctx, model, classes, &model->classes));
    TRY(read_task(ctx, notes, model));
    TRY(read_numbers(ctx, model, mean, -FLT_MAX, &model->scaling.mean));
    TRY(read_numbers(ctx, model, std, FLT_MIN, &model->scaling.std));
    TRY(read_numbers(ctx, model, low, -FLT_MAX, &model->low));
    TRY(read_numbers(ctx, model, high, -FLT_MAX, &model->high));
    if (model->low.count != model->high.count)
        return damaged(ctx);
    json_t *table = json_object_get(notes, "table");
    return table ? read_table(ctx, table, model) : TEMPR_OK;
}

tempr_status notes_read(tempr_context *ctx, const char *text, tempr_model *model) {
    json_t *notes = json_loads(text, 0, NULL);
    const tempr_status status = read_fields(ctx, notes, model);
    json_decref(notes);
    return status;
}
