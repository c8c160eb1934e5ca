#include "graph/model.h"

#include <stdlib.h>

tempr_status model_create(tempr_model **model) {
    ALLOCATE(*model, calloc(1, sizeof **model));
    (*model)->graph.memory = &(*model)->memory;
    return TEMPR_OK;
}

void tempr_model_free(tempr_model *model) {
    if (model)
        arena_free(&model->memory);
    free(model);
}

static const char *const task_names[] = {
    [TASK_CLASSES] = "classes", [TASK_REGRESSION] = "regression", [TASK_ANOMALY] = "anomaly"};

const char *task_name(model_task task) {
    return task_names[task];
}

bool task_named(const char *name, model_task *task) {
    const ptrdiff_t found =
        text_list_find(&(text_list){(const char **)task_names, COUNT_OF(task_names)}, name);
    *task = (model_task)MAX(found, 0);
    return found >= 0;
}

tempr_status number_list_copy(arena *memory, number_list *to, const number_list *from) {
    ALLOCATE(to->items, arena_copy(memory, from->items, from->count * sizeof(double)));
    to->count = from->count;
    return TEMPR_OK;
}

tempr_status input_scaling_copy(arena *memory, input_scaling *to, const input_scaling *from) {
    to->scale = from->scale;
    TRY(number_list_copy(memory, &to->mean, &from->mean));
    return number_list_copy(memory, &to->std, &from->std);
}

size_t inputs_of_column(const table_inputs *inputs, size_t first) {
    size_t end = first + 1;
    while (end < inputs->count && inputs->items[end].position == inputs->items[first].position)
        end++;
    return end - first;
}

const char *input_kind_name(input_kind kind) {
    static const char *const names[] = {[INPUT_CONTINUOUS] = "continuous",
                                        [INPUT_INTEGER] = "integer",
                                        [INPUT_BINARY] = "binary",
                                        [INPUT_ONE_HOT] = "one-hot"};
    return names[kind];
}

const char *table_input_name(arena *memory, const table_input *input) {
    return input->category ? arena_printf(memory, "%s=%s", input->column, input->category)
                           : input->column;
}

static tempr_status own_text(arena *memory, const char **text) {
    if (*text)
        ALLOCATE(*text, arena_printf(memory, "%s", *text));
    return TEMPR_OK;
}

tempr_status table_inputs_copy(arena *memory, table_inputs *to, const table_inputs *from) {
    const table_input *items = from->items;
    *to = *from;
    ALLOCATE(to->items, arena_copy(memory, items, to->count * sizeof *items));
    for (table_input *input = to->items; input < to->items + to->count; input++) {
        TRY(own_text(memory, &input->column));
        TRY(own_text(memory, &input->category));
    }
    return own_text(memory, &to->label);
}

tempr_status model_copy_notes(tempr_model *to, const tempr_model *from) {
    TRY(table_inputs_copy(&to->memory, &to->columns, &from->columns));
    to->takes_raw = from->takes_raw;
    to->task = from->task;
    to->threshold = from->threshold;
    to->false_alarms = from->false_alarms;
    to->unfinished = from->unfinished;
    to->normal = from->normal;
    TRY(own_text(&to->memory, &to->normal));
    TRY(text_list_copy(&to->memory, &to->label_merges, &from->label_merges));
    TRY(input_scaling_copy(&to->memory, &to->scaling, &from->scaling));
    TRY(number_list_copy(&to->memory, &to->low, &from->low));
    TRY(number_list_copy(&to->memory, &to->high, &from->high));
    return text_list_copy(&to->memory, &to->classes, &from->classes);
}

static tempr_tensor_info info_of(const tensor *t) {
    tempr_tensor_info info = {.type = t->format.type,
                              .rank = t->shape.rank,
                              .count = tensor_size(t),
                              .scale = t->format.scale,
                              .zero_point = t->format.zero};
    memcpy(info.dims, t->shape.dims, sizeof info.dims);
    return info;
}

tempr_tensor_info tempr_model_input(const tempr_model *model) {
    return info_of(graph_input(&model->graph));
}

tempr_tensor_info tempr_model_output(const tempr_model *model) {
    return info_of(graph_output(&model->graph));
}
