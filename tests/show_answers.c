/* Prints, as JSON, what each row of a data set has besides its inputs: as training sees it, or
 * with `model`, as that model's evaluation does.
 *
 *     show_answers DATA... [--OPTION VALUE]...
 */
#include <stdio.h>

#include "base/json.h"
#include "data/table/view.h"
#include "formats/model_file.h"
#include "infer/fit.h"

static json_t *name_in(const category *c, size_t row) {
    return c->values ? json_text(c->names.items[c->values[row]]) : json_null();
}

static void print_rows(const tempr_data *view) {
    const size_t width = view->target_names.count;
    json_t *rows = json_array();
    for (size_t row = 0; row < view->count; row++) {
        json_t *targets = json_object();
        for (size_t i = 0; i < width; i++)
            json_object_set_new(targets, view->target_names.items[i],
                                json_real(view->targets[row * width + i]));
        json_array_append_new(
            rows,
            json_pack("{sI so so so so}", "row", (json_int_t)source_row(view, row), "label",
                      name_in(&view->labels, row), "group", name_in(&view->groups, row), "time",
                      view->times ? json_real(view->times[row]) : json_null(), "targets", targets));
    }
    json_dumpf(rows, stdout, 0);
    json_decref(rows);
}

static tempr_status show(tempr_context *ctx, char **arguments, tempr_model *model,
                         tempr_data *data) {
    tempr_data view;
    column_roles roles;
    size_t sources = 0;
    while (arguments[sources] && *arguments[sources] != '-')
        sources++;
    for (char **option = arguments + sources; option[0] && option[1]; option += 2)
        TRY(tempr_options_set(ctx, ctx->defaults, option[0] + 2, option[1]));
    call_begin(ctx, NULL);
    TRY(data_read_at(ctx, (const char *const *)arguments, sources, (shape){0}, data));
    if (ctx->options->model)
        TRY(model_read(ctx, ctx->options->model, model));
    TRY(ctx->options->model ? data_for_model(ctx, model, data, LABELS_NEEDED, &view)
                            : data_open(ctx, data, LABELS_NEEDED, &view, &roles));
    print_rows(&view);
    return TEMPR_OK;
}

int main(int argc, char **argv) {
    tempr_context *ctx = tempr_context_create();
    tempr_model *model;
    tempr_data data = {0};
    if (!ctx || argc < 2 || model_create(&model) != TEMPR_OK)
        return 1;
    const tempr_status status = show(ctx, argv + 1, model, &data);
    if (call_end(ctx, status) != TEMPR_OK)
        fprintf(stderr, "%s\n", tempr_message(ctx));
    tempr_model_free(model);
    arena_free(&data.memory);
    tempr_context_free(ctx);
    return status == TEMPR_OK ? 0 : 2;
}
