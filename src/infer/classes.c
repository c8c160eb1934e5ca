#include <stdlib.h>
#include <strings.h>

#include "data/names.h"
#include "infer/metrics.h"

decision_rule decision_rule_of(const tempr_model *model) {
    const graph *g = &model->graph;
    const node *squash = graph_final_squash(g);
    return (decision_rule){graph_output(g)->format, tensor_size(graph_output(g)),
                           model->task == TASK_ANOMALY ? (float)model->threshold
                           : squash                    ? 0.5f
                                                       : 0};
}

int32_t decide(const decision_rule *rule, const void *outputs, size_t sample) {
    float most = real_value(rule->format, outputs, sample * rule->outputs);
    int32_t best = rule->outputs == 1 && most > rule->threshold;
    for (size_t i = 1; i < rule->outputs; i++) {
        const float score = real_value(rule->format, outputs, sample * rule->outputs + i);
        best = score > most ? (int32_t)i : best;
        most = MAX(score, most);
    }
    return best;
}

bool is_classifier(const tempr_model *model) {
    const graph *g = &model->graph;
    const node *squash = graph_final_squash(g);
    const size_t outputs = tensor_size(graph_output(g));
    const bool reconstructs = outputs == tensor_size(graph_input(g)) && outputs > 8 &&
                              !(squash && squash->op != &op_sigmoid);
    if (model->task == TASK_REGRESSION)
        return false;
    return model->classes.count ||
           (shape_without_ones(&graph_output(g)->shape).rank <= 1 && !reconstructs);
}

static bool all_whole_numbers(const text_list *names) {
    for (size_t i = 0; i < names->count; i++)
        if (!is_whole_number(without_leading_zeros(names->items[i])))
            return false;
    return true;
}

bool classes_need_text(const class_map *map) {
    bool any = false;
    for (size_t i = 0; map->from_model && i < map->names.count; i++)
        any |= is_whole_number(without_leading_zeros(map->names.items[i]));
    return any && !all_whole_numbers(&map->names);
}

int64_t class_as_number(const class_map *map, int32_t index) {
    return map->from_model && all_whole_numbers(&map->names)
               ? strtoll(map->names.items[index], NULL, 10)
               : index;
}

/* Letter case, the form of accents and leading zeros are ignored when that leaves one match. */
static tempr_status find_class(tempr_context *ctx, const text_list *names, const char *label,
                               ptrdiff_t *found) {
    const char *wanted, *name;
    size_t matches = 0;
    if ((*found = text_list_find(names, label)) >= 0)
        return TEMPR_OK;
    ALLOCATE(wanted, label_key(&ctx->scratch, label));
    for (size_t i = 0; i < names->count; i++) {
        arena passing = {0};
        name = label_key(&passing, names->items[i]);
        if (name && strcmp(name, wanted) == 0)
            *found = matches++ ? -1 : (ptrdiff_t)i;
        arena_free(&passing);
        if (!name)
            return TEMPR_NO_MEMORY;
    }
    return TEMPR_OK;
}

static tempr_status name_classes(tempr_context *ctx, const tempr_model *model,
                                 const category *labels, class_map *map) {
    const size_t count = MAX(tensor_size(graph_output(&model->graph)), 2);
    const text_list *given = &ctx->options->classes;
    if (given->count && given->count != count)
        return FAIL(ctx, TEMPR_BAD_OPTION, "--classes names %zu classes, but the model has %zu",
                    given->count, count);
    map->names = given->count ? *given : model->classes;
    map->from_model = map->names.count > 0;
    map->assumed =
        !map->from_model && labels->values && !labels->numeric && labels->names.count == count;
    if (map->assumed)
        map->names = labels->names;
    while (map->names.count < count) {
        char number[24];
        snprintf(number, sizeof number, "%zu", map->names.count);
        TRY(text_list_add(&ctx->scratch, &map->names, number));
    }
    return TEMPR_OK;
}

static tempr_status find_output(tempr_context *ctx, class_map *map, const category *labels,
                                size_t label, int32_t *output) {
    const char *name = labels->names.items[label];
    const size_t count = map->names.count;
    ptrdiff_t found;
    TRY(find_class(ctx, &map->names, name, &found));
    /* A number that names no class is a position, unless some classes are themselves numbers. */
    const bool by_position =
        is_whole_number(name) && !all_whole_numbers(&map->names) && !classes_need_text(map);
    if (found < 0 && by_position && (size_t)strtoll(name, NULL, 10) < count)
        found = strtoll(name, NULL, 10), map->by_position = true;
    if (found < 0 && count == 2 && (!strcasecmp(name, "true") || !strcasecmp(name, "false")))
        found = text_list_find(&map->names, strcasecmp(name, "true") ? "0" : "1");
    *output = (int32_t)found;
    if (found >= 0)
        return TEMPR_OK;
    if (map->from_model && !by_position)
        return FAIL(ctx, TEMPR_BAD_DATA,
                    "the data has the label '%s', but the model's classes are %s; --merge-labels "
                    "can join it to one",
                    name, text_list_join(&ctx->scratch, &map->names, 12));
    if (is_whole_number(name))
        return FAIL(ctx, TEMPR_BAD_DATA,
                    "the data has the label %s, but the model's classes are 0 to %zu; "
                    "--classes gives the label of each output",
                    name, count - 1);
    return FAIL(ctx, TEMPR_BAD_DATA,
                "the data has %zu classes (%s), but the model has %zu; "
                "name all of the model's, in order, with --classes",
                labels->names.count, text_list_join(&ctx->scratch, &labels->names, 6), count);
}

tempr_status map_classes(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                         class_map *map) {
    const category *labels = &data->labels;
    int32_t *outputs;
    *map = (class_map){0};
    TRY(name_classes(ctx, model, labels, map));
    if (!labels->values)
        return TEMPR_OK;
    NEW(&ctx->scratch, outputs, labels->names.count);
    if (model->task == TASK_ANOMALY)
        TRY(mark_anomalies(ctx, model, data, outputs));
    for (size_t label = 0; model->task != TASK_ANOMALY && label < labels->names.count; label++)
        TRY(find_output(ctx, map, labels, label, &outputs[label]));
    /* Folders named 0 to 10 may have been sorted as text in training. */
    map->by_position |= data->from_pictures && !map->from_model && map->names.count > 10 &&
                        all_whole_numbers(&labels->names);
    map->by_position &= !data->is_perturbed && !ctx->options->classes.count;
    map->of_label = outputs;
    NEW(&ctx->scratch, map->truth, data->count);
    for (size_t row = 0; row < data->count; row++)
        map->truth[row] = outputs[labels->values[row]];
    return TEMPR_OK;
}
