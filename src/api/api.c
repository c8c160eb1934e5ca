/* The public calls. Each wraps one command, and hands over its outputs only on success. */
#include "api/commands.h"
#include "audit/audit.h"
#include "base/file.h"
#include "compress/compress.h"
#include "export/export.h"
#include "formats/model_file.h"
#include "harden/harden.h"
#include "infer/describe.h"
#include "infer/fit.h"
#include "infer/metrics.h"
#include "report/require.h"
#include "tempr/tempr.h"
#include "train/train.h"

#include <math.h>
#include <stdlib.h>

static tempr_status begin(tempr_context *ctx, const tempr_options *options, const char *command,
                          tempr_result **result) {
    call_begin(ctx, options);
    return result_create(command, result);
}

static tempr_status end(tempr_context *ctx, tempr_status status, tempr_result **result) {
    status = status == TEMPR_OK ? result_status(*result) : status;
    if (status != TEMPR_OK) {
        tempr_result_free(*result);
        *result = NULL;
    }
    return call_end(ctx, status);
}

static tempr_status keep_model(tempr_status status, tempr_model **model) {
    if (status != TEMPR_OK) {
        tempr_model_free(*model);
        *model = NULL;
    }
    return status;
}

/* Runs `command` with the new result in `*result`. */
#define COMMAND(name, command) \
    end(ctx, begin(ctx, options, name, result) ? TEMPR_NO_MEMORY : (command), result)

tempr_status tempr_model_load(tempr_context *ctx, const char *path, tempr_model **model) {
    call_begin(ctx, NULL);
    return call_end(
        ctx,
        keep_model(model_create(model) ? TEMPR_NO_MEMORY : model_read(ctx, path, *model), model));
}

tempr_status tempr_model_save(tempr_context *ctx, tempr_model *model, const char *path) {
    call_begin(ctx, NULL);
    return call_end(ctx, model_write(ctx, model, path));
}

tempr_status tempr_data_load_for(tempr_context *ctx, const tempr_model *model,
                                 const char *const *sources, size_t count,
                                 const tempr_options *options, tempr_data **data) {
    call_begin(ctx, options);
    *data = calloc(1, sizeof **data);
    const tempr_status status =
        *data ? data_read_at(ctx, sources, count, model ? picture_shape(model) : (shape){0}, *data)
              : TEMPR_NO_MEMORY;
    if (status != TEMPR_OK) {
        tempr_data_free(*data);
        *data = NULL;
    }
    return call_end(ctx, status);
}

tempr_status tempr_data_load(tempr_context *ctx, const char *const *sources, size_t count,
                             const tempr_options *options, tempr_data **data) {
    return tempr_data_load_for(ctx, NULL, sources, count, options, data);
}

tempr_status tempr_data_load_test(tempr_context *ctx, const tempr_model *model,
                                  const char *const *sources, size_t count,
                                  const tempr_options *options, tempr_data **data) {
    tempr_options unlimited = options ? *options : *ctx->defaults;
    unlimited.limit = 0;
    return tempr_data_load_for(ctx, model, sources, count, &unlimited, data);
}

static tempr_status inspect_model(tempr_context *ctx, const tempr_model *model, tempr_result *r) {
    if (model->columns.count)
        TRY(list_inputs(ctx, model, r));
    TRY(describe_layers(ctx, &model->graph, r));
    return describe_model(ctx, model, r, r->root, result_table(r, "Model", NULL, NULL));
}

tempr_status tempr_inspect_model(tempr_context *ctx, const tempr_model *model,
                                 const tempr_options *options, tempr_result **result) {
    return COMMAND("inspect", inspect_model(ctx, model, *result));
}

tempr_status tempr_inspect_data(tempr_context *ctx, const tempr_data *data,
                                const tempr_options *options, tempr_result **result) {
    return COMMAND("inspect", describe_data(ctx, data, *result));
}

static tempr_status check_if_saving(tempr_context *ctx, command_inputs inputs) {
    return ctx->options->output ? check_model_output(ctx, ctx->options->output, inputs) : TEMPR_OK;
}

tempr_status save_and_describe(tempr_context *ctx, tempr_model *model, const char *path,
                               tempr_result *r) {
    if (path) {
        TRY(model_write(ctx, model, path));
        result_finding(r, FINDING_NOTE, "Wrote %s", path);
    }
    return describe_model(ctx, model, r, result_set(r, r->root, "model", json_object()), NULL);
}

typedef tempr_status (*training_command)(tempr_context *ctx, training *t, tempr_result *r);

static tempr_status run_training(tempr_context *ctx, training_command command, training t,
                                 tempr_model **made, tempr_result *r) {
    const char *output = ctx->options->output;
    TRY(check_if_saving(ctx, (command_inputs){t.source, t.data, t.test}));
    const tempr_status status = command(ctx, &t, r);
    *made = t.model;
    TRY(status);
    if (output)
        result_finding(r, FINDING_NOTE, "Wrote %s", output);
    return save_and_describe(ctx, *made, NULL, r);
}

static tempr_status run_train(tempr_context *ctx, training t, tempr_model **trained,
                              tempr_result *r) {
    tempr_model *source = NULL;
    tempr_status status = ctx->options->from ? model_create(&source) : TEMPR_OK;
    if (source)
        status = model_read(ctx, ctx->options->from, source);
    t.source = source;
    status = status == TEMPR_OK ? run_training(ctx, train, t, trained, r) : status;
    tempr_model_free(source);
    return status;
}

tempr_status tempr_train(tempr_context *ctx, const tempr_data *data, const tempr_data *test,
                         const tempr_options *options, tempr_model **trained,
                         tempr_result **result) {
    *trained = NULL;
    return keep_model(COMMAND("train", run_train(ctx, (training){data, test}, trained, *result)),
                      trained);
}

tempr_status tempr_harden(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                          const tempr_data *test, const tempr_options *options,
                          tempr_model **hardened, tempr_result **result) {
    *hardened = NULL;
    return keep_model(COMMAND("harden", run_training(ctx, harden, (training){data, test, model},
                                                     hardened, *result)),
                      hardened);
}

static tempr_status run_compress(tempr_context *ctx, command_inputs in, tempr_model **compressed,
                                 tempr_result *r) {
    TRY(check_if_saving(ctx, in));
    TRY(model_create(compressed));
    TRY(compress_model(ctx, in.model, in.data, in.test, *compressed, r));
    return save_and_describe(ctx, *compressed, ctx->options->output, r);
}

tempr_status tempr_compress(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                            const tempr_data *test, const tempr_options *options,
                            tempr_model **compressed, tempr_result **result) {
    *compressed = NULL;
    return keep_model(COMMAND("compress", run_compress(ctx, (command_inputs){model, data, test},
                                                       compressed, *result)),
                      compressed);
}

static tempr_status run_eval(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                             tempr_result *r) {
    text_list fields = {0};
    tempr_data fitted;
    evaluation e;
    const bool amounts = gives_amounts(ctx, model);
    const char *task = task_name(amounts && !model->classes.count ? TASK_REGRESSION : model->task);
    if (ctx->options->task && !task_is(ctx, task))
        return FAIL(ctx, TEMPR_BAD_OPTION,
                    "--task: the model's is %s; audit --threshold takes a detector made elsewhere",
                    task);
    if (amounts && (ctx->options->normal || !isnan(ctx->options->false_alarms)))
        return FAIL(ctx, TEMPR_BAD_OPTION, "--normal and --false-alarms are not for a regression");
    TRY(text_list_split(&ctx->scratch, &fields,
                        amounts ? REGRESSION_FIELDS : SCORE_FIELDS "," METRIC_FIELDS));
    TRY(requirements_check(ctx, &fields));
    TRY(data_for_model(ctx, model, data,
                       model->task == TASK_ANOMALY       ? LABELS_IF_ANY
                       : amounts || is_classifier(model) ? LABELS_NEEDED
                                                         : LABELS_IGNORED,
                       &fitted));
    TRY(score_model(ctx, model, &fitted, "samples", r, r->root, &e));
    if (e.classes.truth)
        TRY(report_classes(ctx, &e, r, r->root));
    report_assumptions(&e.feed, &e.classes, r);
    return requirements_apply(ctx, r, r->root);
}

tempr_status tempr_eval(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                        const tempr_options *options, tempr_result **result) {
    return COMMAND("eval", run_eval(ctx, model, data, *result));
}

tempr_status tempr_predict(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                           const char *path, const tempr_options *options, tempr_result **result) {
    return COMMAND("predict", predict(ctx, model, data, path, *result));
}

static tempr_status run_audit(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                              const char *directory, tempr_result *r) {
    const char *examples;
    tempr_data fitted;
    ALLOCATE(examples, arena_printf(&ctx->scratch, "%s/%s", directory, check_evasion.file));
    TRY(check_output_file(ctx, examples, (command_inputs){model, data}));
    const bool scores_classes = is_classifier(model) && model->task == TASK_CLASSES &&
                                isnan(ctx->options->tolerance) && isnan(ctx->options->threshold);
    TRY(data_for_model(ctx, model, data, scores_classes ? LABELS_NEEDED : LABELS_IF_ANY, &fitted));
    TRY(data_as_array(ctx, &fitted));
    return audit(ctx, model, &fitted, directory, r);
}

tempr_status tempr_audit(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                         const char *directory, const tempr_options *options,
                         tempr_result **result) {
    return COMMAND("audit", run_audit(ctx, model, data, directory, *result));
}

tempr_status tempr_export(tempr_context *ctx, const tempr_model *model, const char *path,
                          const tempr_options *options, tempr_result **result) {
    return COMMAND("export", export_model(ctx, model, path, *result));
}

tempr_status tempr_check(tempr_context *ctx, const char *directory, const tempr_options *options,
                         tempr_result **result) {
    return COMMAND("check", check_export(ctx, directory, *result));
}

tempr_status tempr_trace(tempr_context *ctx, const tempr_model *model, const char *log,
                         const tempr_options *options, tempr_result **result) {
    return COMMAND("trace", compare_trace(ctx, model, log, *result));
}

tempr_status tempr_bench(tempr_context *ctx, const tempr_model *model, const tempr_options *options,
                         tempr_result **result) {
    return COMMAND("bench", bench(ctx, model, *result));
}
