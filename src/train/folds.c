/* Cross-validation: the whole fit again for each fold, scaling and thresholds included. */
#include "infer/metrics.h"
#include "train/fit.h"

static const char *const measures[] = {
    "accuracy",         "balanced_accuracy", "f1",   "roc_auc", "detection_rate",
    "false_alarm_rate", "alarm_rate",        "rmse", "mae",     "r2"};

static tempr_status prepare_fold(tempr_context *ctx, const assignment *a, const row_set *rows,
                                 fit *f, tempr_data *held) {
    const size_t folds = (size_t)ctx->options->folds;
    TRY(row_set_copy(&ctx->scratch, &f->rows, rows));
    TRY(hold_out(ctx, &a->data, (portion){a->split, .fold = f->fold - 1, folds}, &f->rows, held));
    if (!held->count)
        return FAIL(ctx, TEMPR_BAD_OPTION, "it is empty: there are too few %s for --folds %zu",
                    a->data.groups.values ? "groups" : "rows", folds);
    return fit_prepare(ctx, a, f);
}

tempr_status check_folds(tempr_context *ctx, const assignment *a, const row_set *rows) {
    for (size_t fold = 1; fold <= (size_t)ctx->options->folds; fold++) {
        fit f = {fold};
        const outer_scope outer = scope_enter(ctx, false);
        const tempr_status status = prepare_fold(ctx, a, rows, &f, &(tempr_data){0});
        fit_free(&f, NULL);
        TRY_AT(ctx, scope_leave(ctx, outer, status), "fold %zu", fold);
    }
    return TEMPR_OK;
}

static tempr_status run_fold(tempr_context *ctx, const assignment *a, const row_set *rows, fit *f,
                             tempr_result *own) {
    tempr_data held;
    evaluation e;
    TRY(prepare_fold(ctx, a, rows, f, &held));
    TRY(fit_run(ctx, f, f->fold == (size_t)ctx->options->folds, own));
    fit_encode(f, &held);
    return score_model(ctx, f->model, &held, "samples", own, own->root, &e);
}

static tempr_status score_fold(tempr_context *ctx, const assignment *a, const row_set *rows,
                               size_t fold, tempr_result *r, json_t *scores) {
    fit f = {fold};
    tempr_result *own;
    TRY(result_create("fold", &own));
    const outer_scope outer = scope_enter(ctx, false);
    const tempr_status status = scope_leave(ctx, outer, run_fold(ctx, a, rows, &f, own));
    json_t *kept = result_append(
        r, scores, json_pack("{sO?}", "samples", json_object_get(own->root, "samples")));
    for (size_t i = 0; i < COUNT_OF(measures); i++)
        if (json_object_get(own->root, measures[i]))
            result_set(r, kept, measures[i], json_incref(json_object_get(own->root, measures[i])));
    r->out_of_memory |= own->out_of_memory;
    tempr_result_free(own);
    fit_free(&f, NULL);
    return status;
}

/* Folds share training rows, so their variance is widened as Nadeau and Bengio (2003) do. */
static void report_measure(const char *name, const json_t *scores, tempr_result *r, json_t *fields,
                           json_t *summary) {
    moments m = {0};
    double least = INFINITY, most = -INFINITY;
    for (size_t i = 0; i < json_array_size(scores); i++) {
        const json_t *value = json_object_get(json_array_get(scores, i), name);
        if (!value)
            continue;
        moments_add(&m, json_real_value(value));
        least = fmin(least, json_real_value(value)), most = fmax(most, json_real_value(value));
    }
    if (m.count < 2)
        return;
    m.squares *= 1 + m.count / (m.count - 1);
    interval range = mean_interval(m);
    const bool is_error = strcmp(name, "rmse") == 0 || strcmp(name, "mae") == 0;
    range = (interval){strcmp(name, "r2") == 0 ? range.low : fmax(range.low, 0),
                       is_error ? range.high : fmin(range.high, 1)};
    result_set(r, fields, name,
               json_pack("{sf s[ff]}", "mean", m.mean, "interval", range.low, range.high));
    result_append(r, summary,
                  json_pack("[sooo]", name, json_format("%.4g", m.mean),
                            json_format("%.4g to %.4g", range.low, range.high),
                            json_format("%.4g to %.4g", least, most)));
}

tempr_status run_folds(tempr_context *ctx, const assignment *a, const row_set *rows,
                       tempr_result *r) {
    json_t *fields = result_set(r, r->root, "cross_validation", json_object());
    json_t *scores = result_set(r, fields, "folds", json_array());
    for (size_t fold = 1; fold <= (size_t)ctx->options->folds; fold++)
        TRY_AT(ctx, score_fold(ctx, a, rows, fold, r, scores), "fold %zu", fold);
    json_t *summary = result_table(
        r, "Cross-validation", "Each fold has a model of its own. The test rows are in none.",
        json_pack("[ssss]", "Figure", "Mean", "95% interval", "Over the folds"));
    for (size_t i = 0; i < COUNT_OF(measures); i++)
        report_measure(measures[i], scores, r, fields, summary);
    return TEMPR_OK;
}
