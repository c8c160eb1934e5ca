/* Resource variables, in which a streaming model keeps its state. One that is read before it is
 * assigned becomes a state of the graph. */
#include "formats/tflite/reader.h"

#define MOST_VARIABLES 1024

tempr_status import_variable_handle(tflite_reader *r, tflite_call *call) {
    const int64_t output = flat_integer_at(call->outputs, 0);
    const char *container, *name;
    if ((size_t)output >= r->tensors.count)
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "its output does not exist");
    ALLOCATE(container, tflite_text(r, call->options, 0, ""));
    ALLOCATE(name, tflite_text(r, call->options, 1, ""));
    ALLOCATE(r->slots[output].variable, arena_printf(&r->ctx->scratch, "%s/%s", container, name));
    return TEMPR_OK;
}

static tempr_status find_variable(tflite_reader *r, const tflite_call *call,
                                  tflite_variable **found) {
    const int64_t handle = input_index(call, 0);
    const char *name = (size_t)handle < r->tensors.count ? r->slots[handle].variable : NULL;
    tflite_file *file = r->file;
    size_t at = 0;
    if (!name || r->batch != 1 || r->is_in_loop)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED,
                    "a variable needs a batch of one, and a VAR_HANDLE outside any loop");
    while (at < file->variable_count && strcmp(file->variables[at].name, name) != 0)
        at++;
    if (at == MOST_VARIABLES)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "the model has over %d variables", MOST_VARIABLES);
    if (at == file->variable_count)
        APPEND(&r->ctx->scratch, file->variables, file->variable_count,
               ((tflite_variable){name, -1, -1}));
    *found = &file->variables[at];
    return TEMPR_OK;
}

/* Its subgraph assigns the first values. */
tempr_status import_call_once(tflite_reader *r, tflite_call *call) {
    tflite_reader first = {r->ctx, r->graph, r->file, r->batch, true};
    if (r->is_inner || r->file->variable_count)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "it does not come first");
    TRY(tflite_open_subgraph(&first, option(call, 0, 0)));
    TRY(tflite_list_unsupported(&first, NULL));
    return tflite_import_operators(&first, NULL);
}

tempr_status import_read_variable(tflite_reader *r, tflite_call *call) {
    const int64_t output = flat_integer_at(call->outputs, 0);
    tflite_variable *v;
    shape sample;
    TRY(find_variable(r, call, &v));
    TRY(tflite_describe(r, output, &call->output));
    TRY(tflite_sample_shape(r, &call->output, &sample));
    if (v->value < 0) /* TFLM starts with zero bytes */
        TRY(graph_add_constant(r->ctx, r->graph, sample, call->output.format, NULL, &v->value));
    if (v->state < 0 && !v->assigned) {
        v->state = (int)r->graph->state_count;
        TRY(graph_add_state(r->ctx, r->graph, v->value, &v->value));
    }
    return tflite_define(r, output, &call->output, v->value);
}

/* Integer variables, such as the seed that Keras keeps for dropout, are not kept. */
tempr_status import_assign_variable(tflite_reader *r, tflite_call *call) {
    tflite_variable *v;
    if (is_integer(tflite_type(r, input_index(call, 1))))
        return TEMPR_OK;
    TRY(find_variable(r, call, &v));
    v->assigned = !r->is_inner;
    return tflite_operand(r, input_index(call, 1), &v->value);
}

tempr_status tflite_finish_variables(tflite_reader *r) {
    for (size_t i = 0; i < r->file->variable_count; i++) {
        const tflite_variable *v = &r->file->variables[i];
        if (v->state >= 0)
            TRY(graph_finish_state(r->ctx, r->graph, (size_t)v->state, v->value));
    }
    return TEMPR_OK;
}
