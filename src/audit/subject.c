/* A model as the audit sees it: a classifier, a regression with a tolerance, or a detector. */
#include <math.h>
#include <strings.h>

#include "audit/audit.h"
#include "base/statistics.h"

json_t *rate_text(size_t hits, size_t trials) {
    return json_format("%.1f%%", 100 * (double)hits / (double)MAX(trials, 1));
}

json_t *interval_text(size_t hits, size_t trials) {
    const interval range = rate_interval(hits, trials);
    return json_format("%.1f%% to %.1f%%", 100 * range.low, 100 * range.high);
}

json_t *answer_text(const audit_run *run, float answer) {
    if (run->goal.kind == GOAL_CLASS)
        return json_text(run->clean.classes.names.items[(size_t)answer]);
    return json_format("%s of %.4g", run->goal.kind == GOAL_VALUE ? "an error" : "a score", answer);
}

tempr_status add_verdict(tempr_context *ctx, audit_run *run, verdict v) {
    APPEND(&ctx->scratch, run->verdicts, run->verdict_count, v);
    return TEMPR_OK;
}

bool subject_is_right(const audit_run *run, const response *r) {
    const bool is_normal = run->goal.kind == GOAL_ANOMALY && !run->chosen[r->row];
    return goal_answer_is_wrong(&run->goal, r) == is_normal;
}

tempr_status subject_find_class(tempr_context *ctx, const audit_run *run, const char *option,
                                const char *name, int32_t *index) {
    const text_list *names = run->goal.kind == GOAL_CLASS ? &run->clean.classes.names
                                                          : &run->clean.feed.data->labels.names;
    *index = (int32_t)text_list_find(names, name);
    if (*index >= 0)
        return TEMPR_OK;
    return FAIL(ctx, TEMPR_BAD_OPTION, "--%s: '%s' is not one of the classes: %s", option, name,
                names->count ? text_list_join(&ctx->scratch, names, 12) : "the data has none");
}

static tempr_status choose_rows(tempr_context *ctx, audit_run *run) {
    const tempr_data *data = run->clean.feed.data;
    const int32_t *labels = run->goal.kind == GOAL_CLASS ? run->goal.truth : data->labels.values;
    const char *only = ctx->options->only;
    int32_t wanted = 0;
    if (only)
        TRY(subject_find_class(ctx, run, "only", only, &wanted));
    else if (run->goal.kind == GOAL_ANOMALY && data->labels.names.count > 1)
        return FAIL(ctx, TEMPR_BAD_OPTION, "say which label marks an anomaly with --only: %s",
                    text_list_join(&ctx->scratch, &data->labels.names, 12));
    NEW(&ctx->scratch, run->chosen, data->count);
    for (size_t row = 0; row < data->count; row++)
        run->chosen[row] = !only || labels[row] == wanted;
    return TEMPR_OK;
}

static tempr_status copy_truth(tempr_context *ctx, const audit_run *run, const tempr_data *file,
                               float *values) {
    const tempr_data *data = run->clean.feed.data;
    const size_t outputs = run->goal.rule.outputs, needed = source_row(data, data->count - 1) + 1;
    if (shape_count(&file->shape) != outputs || file->count < needed ||
        (!ctx->options->limit && file->count != needed))
        return FAIL(ctx, TEMPR_BAD_DATA,
                    "--truth has %zu rows of %zu, but needs a row for each sample and a value for "
                    "each of the model's %zu outputs",
                    file->count, shape_count(&file->shape), outputs);
    for (size_t row = 0; row < data->count; row++)
        elements_to_float(values + row * outputs, sample_at(file, source_row(data, row)),
                          file->type, outputs);
    return TEMPR_OK;
}

/* Read whole: the data's rows say which of them were sampled. */
static tempr_status read_truth(tempr_context *ctx, const audit_run *run, float *values) {
    const tempr_options *options = ctx->options;
    tempr_data file = {0};
    ctx->options = ctx->defaults;
    tempr_status status = data_read(ctx, &options->truth, 1, &file);
    ctx->options = options;
    status = status == TEMPR_OK ? copy_truth(ctx, run, &file, values) : status;
    arena_free(&file.memory);
    return status;
}

static tempr_status find_true_values(tempr_context *ctx, audit_run *run) {
    const tempr_options *o = ctx->options;
    tempr_data data = *run->clean.feed.data;
    const size_t outputs = run->goal.rule.outputs;
    if (o->truth) {
        NEW(&ctx->scratch, data.targets, data.count * outputs);
        run->goal.values = data.targets;
        return read_truth(ctx, run, data.targets);
    }
    if (data.labels.numeric && outputs == 1)
        TRY(labels_as_targets(ctx, &data));
    run->own_truth = data.target_names.count != outputs;
    if (run->own_truth && o->label && strcasecmp(o->label, "none") != 0 && !o->only)
        return FAIL(ctx, TEMPR_BAD_OPTION,
                    "--label gives true values only as numbers, for a model with one output; give "
                    "them with --truth");
    if (run->own_truth)
        TRY(predict_values(ctx, &run->clean.feed, run->clean.engine, &data.targets));
    run->goal.values = data.targets;
    return TEMPR_OK;
}

static tempr_status open_classifier(tempr_context *ctx, const tempr_model *model,
                                    const tempr_data *data, audit_run *run) {
    if (!is_classifier(model))
        return FAIL(ctx, TEMPR_NOT_APPLICABLE,
                    "the model's output, %s, is not one score for each class; audit a regression "
                    "with --tolerance, or an anomaly detector with --threshold",
                    shape_text(&graph_output(&model->graph)->shape).text);
    TRY(evaluate(ctx, model, data, &run->clean));
    run->goal = goal_for(GOAL_CLASS, model);
    run->goal.truth = run->clean.classes.truth;
    return TEMPR_OK;
}

static tempr_status open_model(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                               audit_run *run) {
    const tempr_options *o = ctx->options;
    const graph *g = &model->graph;
    const bool detects = !isnan(o->threshold), regresses = !isnan(o->tolerance);
    const size_t outputs = tensor_size(graph_output(g));
    if (detects && regresses)
        return FAIL(ctx, TEMPR_BAD_OPTION, "give --tolerance or --threshold, not both");
    if (o->truth && !regresses)
        return FAIL(ctx, TEMPR_BAD_OPTION, "--truth needs --tolerance");
    if (!detects && !regresses)
        return open_classifier(ctx, model, data, run);
    if (graph_final_squash(g) && graph_final_squash(g)->op != &op_sigmoid)
        return FAIL(ctx, TEMPR_BAD_OPTION, "--%s is not for a classifier, which ends in a softmax",
                    detects ? "threshold" : "tolerance");
    if (detects && outputs > 1 && outputs != tensor_size(graph_input(g)))
        return FAIL(ctx, TEMPR_BAD_OPTION,
                    "--threshold needs a model that gives one score, or that reconstructs its "
                    "input; this one gives %zu values",
                    outputs);
    TRY(feed_open(ctx, model, data, &run->clean.feed));
    TRY(engine_create(ctx, &ctx->scratch, g, ENGINE_INFER, &run->clean.engine));
    run->goal = goal_for(detects ? GOAL_ANOMALY : GOAL_VALUE, model);
    run->goal.limit = detects ? o->threshold : o->tolerance;
    return detects ? TEMPR_OK : find_true_values(ctx, run);
}

static void judge_chunk(void *job, chunk c) {
    const audit_run *run = job;
    for (int i = 0; i < c.samples; i++) {
        const response r = response_in(c.space, i, c.first + i);
        run->right[r.row] = subject_is_right(run, &r);
        run->answers[r.row] = goal_answer(&run->goal, &r);
    }
}

/* Data that is one model's int8 input stands for the same real values to the others. */
static tempr_status decode_for(tempr_context *ctx, const tempr_model *model, number_format codes,
                               tempr_options *options) {
    const number_format own = graph_input(&model->graph)->format;
    if (own.type == TEMPR_INT8)
        return own.scale == codes.scale && own.zero == codes.zero
                   ? TEMPR_OK
                   : FAIL(ctx, TEMPR_BAD_DATA,
                          "the data is int8, but the models quantise their inputs differently; "
                          "give it as floats");
    options->scale = codes.scale;
    options->mean.count = 1;
    NEW(&ctx->scratch, options->mean.items, 1);
    *options->mean.items = (double)codes.scale * codes.zero;
    return TEMPR_OK;
}

tempr_status subject_open(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                          bool scaling_is_shared, audit_run *run) {
    const tempr_options *options = ctx->options;
    tempr_options unscaled = *options;
    unscaled.scale = NAN;
    unscaled.mean = unscaled.std = (number_list){0};
    const bool decodes = run->codes.type == TEMPR_INT8 && !model->takes_raw &&
                         isnan(options->scale) && !options->mean.count && !options->std.count;
    if (decodes)
        TRY(decode_for(ctx, model, run->codes, &unscaled));
    ctx->options = decodes || (scaling_is_shared && model->takes_raw) ? &unscaled : options;
    const tempr_status status = open_model(ctx, model, data, run);
    ctx->options = options;
    TRY(status);
    TRY(choose_rows(ctx, run));
    NEW(&ctx->scratch, run->right, 2 * data->count);
    run->answers = run->right + data->count;
    if (run->goal.kind != GOAL_CLASS)
        return feed_run(ctx, &run->clean.feed, run->clean.engine, "evaluating", judge_chunk, run);
    for (size_t row = 0; row < data->count; row++) {
        run->right[row] = run->clean.predicted[row] == run->goal.truth[row];
        run->answers[row] = (float)run->clean.predicted[row];
    }
    return TEMPR_OK;
}
