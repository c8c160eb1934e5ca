/* The predict command: a model's outputs, to .npy, to CSV or into the result. */
#include <math.h>

#include "api/commands.h"
#include "data/npy_write.h"
#include "infer/fit.h"

#define ROWS_SHOWN 20

typedef struct {
    const tempr_data *data;
    class_map classes;        /* no names unless the model classifies */
    const text_list *amounts; /* the names of a regression's outputs, or NULL */
    decision_rule rule;
    bool raw;
    bool is_unsigned; /* the raw outputs are uint8 */
    void *outputs;    /* as the graph stores them */
} predictions;

static void take_outputs(void *job, chunk c) {
    const size_t bytes = tensor_bytes(graph_output(c.space->engine->graph));
    memcpy((char *)job + c.first * bytes, workspace_output(c.space), c.samples * bytes);
}

static double output_at(const predictions *p, size_t index) {
    return p->raw ? element_get(p->outputs, p->rule.format.type, index) + (p->is_unsigned ? 128 : 0)
                  : real_value(p->rule.format, p->outputs, index);
}

static const char *class_of(const predictions *p, size_t row) {
    return p->classes.names.items[decide(&p->rule, p->outputs, row)];
}

/* Quoted, with an apostrophe before anything that a spreadsheet would run as a formula. */
static void put_cell(FILE *out, const char *text) {
    fputs(*text && strchr("=+-@\t\r", *text) && !is_whole_number(text) ? ",\"'" : ",\"", out);
    for (; *text; text++)
        fprintf(out, *text == '"' ? "\"\"" : "%c", *text);
    fputc('"', out);
}

static tempr_status write_csv(tempr_context *ctx, FILE *out, const void *content) {
    const predictions *p = content;
    (void)ctx;
    fprintf(out, "row%s%s", p->data->files ? ",file" : "", p->classes.names.count ? ",class" : "");
    for (size_t i = 0; i < p->rule.outputs; i++)
        if (p->amounts)
            put_cell(out, p->amounts->items[i]);
        else
            fprintf(out, ",output_%zu", i);
    for (size_t row = 0; row < p->data->count; row++) {
        fprintf(out, "\n%zu", source_row(p->data, row));
        if (p->data->files)
            put_cell(out, p->data->files[row]);
        if (p->classes.names.count)
            put_cell(out, class_of(p, row));
        for (size_t i = 0; i < p->rule.outputs; i++)
            fprintf(out, ",%.9g", output_at(p, row * p->rule.outputs + i));
    }
    fputc('\n', out);
    return TEMPR_OK;
}

static tempr_status save_npy(tempr_context *ctx, const predictions *p, const shape *of,
                             const char *path) {
    named_array array = {NULL, p->data->count, *of, p->rule.format.type, p->outputs};
    if (p->is_unsigned) {
        array.type = TEMPR_UINT8;
        flip_bytes(p->outputs, p->data->count * p->rule.outputs);
    }
    if (!p->raw) {
        float *real;
        NEW(&ctx->scratch, real, p->data->count * p->rule.outputs);
        for (size_t i = 0; i < p->data->count * p->rule.outputs; i++)
            real[i] = (float)output_at(p, i);
        array.type = TEMPR_FLOAT32;
        array.data = real;
    }
    return file_write(ctx, path, write_npy, &array);
}

static void report_inline(tempr_context *ctx, const predictions *p, tempr_result *r) {
    const bool classifies = p->classes.names.count > 0;
    json_t *all = result_set(r, r->root, "outputs", json_array());
    json_t *classes = classifies ? result_set(r, r->root, "predictions", json_array()) : NULL;
    json_t *rows =
        result_table(r, "Predictions", NULL,
                     json_pack("[sss]", p->data->files ? "File" : "Row", "Class", "Outputs"));
    for (size_t row = 0; row < p->data->count; row++) {
        json_t *values = result_append(r, all, json_array());
        text_list shown = {0};
        for (size_t i = 0; i < p->rule.outputs; i++) {
            const double value = output_at(p, row * p->rule.outputs + i);
            char text[32] = "";
            result_append(r, values, isfinite(value) ? json_real(value) : json_null());
            if (row < ROWS_SHOWN && snprintf(text, sizeof text, "%.3g", value))
                r->out_of_memory |= text_list_add(&ctx->scratch, &shown, text) != TEMPR_OK;
        }
        if (classifies)
            result_append(r, classes, json_text(class_of(p, row)));
        if (row < ROWS_SHOWN)
            result_append(r, rows,
                          json_pack("[oos]",
                                    p->data->files
                                        ? json_text(p->data->files[row])
                                        : json_integer((json_int_t)source_row(p->data, row)),
                                    json_text(classifies ? class_of(p, row) : "-"),
                                    text_list_join(&ctx->scratch, &shown, 12)));
    }
    if (p->data->count > ROWS_SHOWN)
        result_finding(r, FINDING_NOTE,
                       "These are the first %d of %s rows; -o FILE.csv or --json gives them all.",
                       ROWS_SHOWN, with_commas(p->data->count).text);
}

static tempr_status run_raw(tempr_context *ctx, const engine *e, const predictions *p) {
    const tempr_options *o = ctx->options;
    const tensor *input = graph_input(e->graph);
    const shape given = shape_without_ones(&p->data->shape),
                wanted = shape_without_ones(&input->shape);
    if (p->data->table)
        return FAIL(ctx, TEMPR_BAD_OPTION, "--raw takes an array, and not a table");
    if (!isnan(o->scale) || o->mean.count || o->std.count || o->channels)
        return FAIL(ctx, TEMPR_BAD_OPTION,
                    "--raw feeds the data as it is, so it takes no scaling or --channels");
    if (e->graph->inputs.count != 1)
        return FAIL(ctx, TEMPR_UNSUPPORTED, "the model has %zu inputs, and data can feed only one",
                    e->graph->inputs.count);
    if (p->data->type != port_type(input) || !shape_equal(&given, &wanted))
        return FAIL(ctx, TEMPR_BAD_DATA,
                    "--raw needs the model's only input, %s %s, and the samples are %s %s",
                    shape_text(&input->shape).text, type_name(port_type(input)),
                    shape_text(&p->data->shape).text, type_name(p->data->type));
    return engine_infer(ctx, e, "predicting", p->data->samples, p->outputs, p->data->count);
}

static tempr_status run_fed(tempr_context *ctx, const tempr_model *model, const engine *e,
                            const predictions *p, tempr_result *r) {
    feed f;
    TRY(feed_open(ctx, model, p->data, &f));
    report_assumptions(&f, NULL, r);
    return feed_run(ctx, &f, e, "predicting", take_outputs, p->outputs);
}

tempr_status predict(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                     const char *path, tempr_result *r) {
    const tensor *output = graph_output(&model->graph);
    predictions p = {data, .rule = decision_rule_of(model), .raw = ctx->options->raw};
    tempr_data fitted;
    engine *e;
    p.amounts = model->task == TASK_REGRESSION ? &model->classes : NULL;
    p.is_unsigned = p.raw && output->is_unsigned;
    if (path && !has_suffix(path, ".npy") && !has_suffix(path, ".csv"))
        return FAIL(ctx, TEMPR_BAD_OPTION, "'%s' must end in .npy or .csv", path);
    if (path)
        TRY(check_output_file(ctx, path, (command_inputs){model, data}));
    if (!p.raw) {
        TRY(data_for_model(ctx, model, data, LABELS_IGNORED, &fitted));
        p.data = data = &fitted;
    }
    if (is_classifier(model))
        TRY(map_classes(ctx, model, &(tempr_data){0}, &p.classes));
    ALLOCATE(p.outputs, arena_alloc(&ctx->scratch, data->count, tensor_bytes(output)));
    TRY(engine_create(ctx, &ctx->scratch, &model->graph, ENGINE_INFER, &e));
    TRY(p.raw ? run_raw(ctx, e, &p) : run_fed(ctx, model, e, &p, r));
    if (!is_int8(output))
        report_undefined(data, p.outputs, p.rule.outputs, r);
    result_set(r, r->root, "samples", json_integer((json_int_t)data->count));
    if (!path) {
        report_inline(ctx, &p, r);
        return TEMPR_OK;
    }
    result_finding(r, FINDING_GOOD, "Wrote %s predictions to %s", with_commas(data->count).text,
                   path);
    return has_suffix(path, ".csv") ? file_write(ctx, path, write_csv, &p)
                                    : save_npy(ctx, &p, &output->shape, path);
}
