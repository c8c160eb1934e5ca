/* The metadata of a tempr model. docs/models.md describes the fields. */
#include <float.h>

#include "base/json.h"
#include "formats/onnx/onnx.h"

#define NOTES_VERSION 1

tempr_status notes_write(tempr_context *ctx, const tempr_model *model, char **text) {
    json_t *notes;
    ALLOCATE(notes,
             json_pack("{si ss sb so sf so so so so}", "version", NOTES_VERSION, "rounding",
                       model->graph.rounding == ROUNDING_TFLM ? "tflm" : "onnx", "takes_raw",
                       model->takes_raw, "classes", json_text_list(&model->classes), "scale",
                       model->scaling.scale, "mean", json_number_list(&model->scaling.mean), "std",
                       json_number_list(&model->scaling.std), "low", json_number_list(&model->low),
                       "high", json_number_list(&model->high)));
    *text = arena_adopt(&ctx->scratch, json_dumps(notes, JSON_COMPACT));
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
    for (size_t i = 0; i < json_array_size(classes); i++) {
        const char *name = json_string_value(json_array_get(classes, i));
        TRY(name ? text_list_add(&model->memory, &model->classes, name) : damaged(ctx));
    }
    TRY(read_numbers(ctx, model, mean, -FLT_MAX, &model->scaling.mean));
    TRY(read_numbers(ctx, model, std, FLT_MIN, &model->scaling.std));
    TRY(read_numbers(ctx, model, low, -FLT_MAX, &model->low));
    TRY(read_numbers(ctx, model, high, -FLT_MAX, &model->high));
    return model->low.count == model->high.count ? TEMPR_OK : damaged(ctx);
}

tempr_status notes_read(tempr_context *ctx, const char *text, tempr_model *model) {
    json_t *notes = json_loads(text, 0, NULL);
    const tempr_status status = read_fields(ctx, notes, model);
    json_decref(notes);
    return status;
}
