/* Gathers a classifier's figures into fields, a table and findings. */
#include "infer/metrics.h"

#include "infer/fit.h"

typedef struct {
    const evaluation *e;
    tempr_result *r;
    json_t *table;
    int32_t normal;
} sheet;

static void set_figure(const sheet *s, json_t *fields, const char *key, const char *title,
                       figure f) {
    char name[64];
    snprintf(name, sizeof name, "%s_interval", key);
    result_set(s->r, fields, key, json_real(f.value));
    result_set(s->r, fields, name, json_pack("[ff]", f.range.low, f.range.high));
    result_append(s->r, s->table,
                  json_pack("[soo]", title, json_format("%.4f", f.value),
                            json_format("%.4f to %.4f", f.range.low, f.range.high)));
}

static void compare_with_constant(const sheet *s, const confusion_figures *c, json_t *fields) {
    const evaluation *e = s->e;
    const figure balanced = c->balanced_accuracy;
    const double chance = 1 / (double)c->present;
    bool constant = true;
    if (c->present < 2)
        return;
    for (size_t row = 1; row < e->feed.data->count; row++)
        constant &= e->predicted[row] == e->predicted[0];
    const bool better = !constant && balanced.range.low > chance;
    result_set(s->r, fields, "beats_constant", json_boolean(better));
    if (constant)
        result_finding(
            s->r, FINDING_BAD,
            "The model is no better than a constant answer: it says \"%s\" for every row.",
            e->classes.names.items[e->predicted[0]]);
    else
        result_finding(
            s->r, better ? FINDING_NOTE : FINDING_BAD,
            "%s balanced accuracy is %.2f%% (%.1f%% to %.1f%%), where a constant answer scores "
            "%.1f%%.",
            better
                ? "Its"
                : "The model is no better than a constant answer, as far as these rows show: its",
            100 * balanced.value, 100 * balanced.range.low, 100 * balanced.range.high,
            100 * chance);
}

static figure rate_figure(size_t hits, size_t trials) {
    return (figure){(double)hits / (double)trials, rate_interval(hits, trials)};
}

static void report_alarms(const sheet *s, json_t *fields) {
    const evaluation *e = s->e;
    size_t rows[2] = {0}, alarms[2] = {0}; /* normal rows, then the others */
    for (size_t row = 0; row < e->feed.data->count; row++) {
        rows[e->classes.truth[row] != s->normal]++;
        alarms[e->classes.truth[row] != s->normal] += e->predicted[row] != s->normal;
    }
    if (rows[1])
        set_figure(s, fields, "detection_rate", "Detection rate", rate_figure(alarms[1], rows[1]));
    if (rows[0])
        set_figure(s, fields, "false_alarm_rate", "False-alarm rate",
                   rate_figure(alarms[0], rows[0]));
    result_set(s->r, fields, "normal", json_text(e->classes.names.items[s->normal]));
}

static void report_detection(tempr_context *ctx, const sheet *s, const ranking *k, json_t *fields) {
    const double limit =
        isnan(ctx->options->false_alarms) ? USUAL_FALSE_ALARMS : ctx->options->false_alarms;
    char title[64];
    snprintf(title, sizeof title, "Detection at %g%% false alarms", 100 * limit);
    set_figure(s, result_set(s->r, fields, "at_false_alarms", json_pack("{sf}", "limit", limit)),
               "detection_rate", title, detection_at(k, limit));
    if (limit * (double)k->negative_count < 1 && !isnan(ctx->options->false_alarms))
        result_finding(s->r, FINDING_WARNING,
                       "%s normal rows are too few to measure %g%% false alarms.",
                       with_commas(k->negative_count).text, 100 * limit);
}

static void add_figure(figure *sum, figure f, double share) {
    *sum = (figure){sum->value + share * f.value,
                    {sum->range.low + share * f.range.low, sum->range.high + share * f.range.high}};
}

static tempr_status report_ranking(tempr_context *ctx, const sheet *s, const float *odds,
                                   size_t present, json_t *fields) {
    const int32_t classes = (int32_t)s->e->classes.names.count;
    figure roc = {0}, pr = {0};
    ranking k = {0};
    float *room;
    NEW(&ctx->scratch, room, s->e->feed.data->count);
    for (int32_t c = 0; c < classes; c++) {
        if (classes == 2 && c == s->normal)
            continue;
        k = rank_class(s->e, odds, c, false, room);
        if (!k.positive_count)
            continue;
        add_figure(&roc, roc_area(&k), classes == 2 ? 1 : 1 / (double)present);
        add_figure(&pr, precision_recall_area(&k), classes == 2 ? 1 : 1 / (double)present);
    }
    set_figure(s, fields, "roc_auc", "Area under the ROC curve", roc);
    set_figure(s, fields, "pr_auc", "Area under the PR curve", pr);
    if (classes > 2 && s->normal != NO_CLASS)
        k = rank_class(s->e, odds, s->normal, true, room);
    if (s->normal != NO_CLASS && k.negative_count)
        report_detection(ctx, s, &k, fields);
    return TEMPR_OK;
}

static tempr_status report_odds(tempr_context *ctx, const sheet *s, size_t present,
                                json_t *fields) {
    float *odds;
    if (!s->e->outputs) {
        result_finding(s->r, FINDING_NOTE,
                       "There are too many rows and classes for the areas and calibration; --limit "
                       "takes fewer rows.");
        return TEMPR_OK;
    }
    report_undefined(s->e->feed.data, s->e->outputs,
                     tensor_size(graph_output(&s->e->feed.model->graph)), s->r);
    TRY(class_odds(ctx, s->e, &odds));
    if (present > 1)
        TRY(report_ranking(ctx, s, odds, present, fields));
    if (s->e->feed.model->task == TASK_ANOMALY)
        return TEMPR_OK;
    const calibration c = measure_calibration(s->e, odds);
    set_figure(s, fields, "calibration_error", "Calibration error", c.error);
    set_figure(s, fields, "brier", "Brier score", c.brier);
    set_figure(s, fields, "log_loss", "Log loss", c.log_loss);
    return TEMPR_OK;
}

static void say_what_counts(const sheet *s) {
    const text_list *names = &s->e->classes.names;
    if (names->count == 2)
        result_finding(s->r, FINDING_NOTE,
                       "\"%s\" counts as the alarm, and \"%s\" as normal; --normal changes that.",
                       names->items[!s->normal], names->items[s->normal]);
    else if (s->normal != NO_CLASS)
        result_finding(s->r, FINDING_NOTE,
                       "Any answer but \"%s\" counts as an alarm; --normal changes that.",
                       names->items[s->normal]);
}

tempr_status report_metrics(tempr_context *ctx, const evaluation *e, const char *rows,
                            tempr_result *r, json_t *fields) {
    const tempr_model *model = e->feed.model;
    const text_list *names = &e->classes.names;
    const bool binary = names->count == 2;
    sheet s = {e, r};
    confusion_figures c;

    if (model->task != TASK_ANOMALY)
        TRY(find_normal(ctx, model, names, &s.normal));
    s.normal = binary ? MAX(s.normal, 0) : s.normal;
    if (s.normal == NO_CLASS && !isnan(ctx->options->false_alarms))
        return FAIL(ctx, TEMPR_BAD_OPTION,
                    "--false-alarms needs --normal, to say which class is no alarm");
    TRY(measure_confusion(ctx, e, binary ? !s.normal : NO_CLASS, &c));
    TRY(report_score(ctx, e, rows, r, fields));
    compare_with_constant(&s, &c, fields);
    say_what_counts(&s);
    s.table = result_table(r, binary ? "Figures" : "Figures, as means over the classes", NULL,
                           json_pack("[sss]", "Figure", "Value", "95% interval"));
    set_figure(&s, fields, "balanced_accuracy", "Balanced accuracy", c.balanced_accuracy);
    if (c.present > 1) {
        set_figure(&s, fields, "precision", "Precision", c.precision);
        set_figure(&s, fields, "recall", "Recall", c.recall);
        set_figure(&s, fields, "f1", "F1", c.f1);
        set_figure(&s, fields, "mcc", "Matthews correlation", c.mcc);
    }
    if (s.normal != NO_CLASS)
        report_alarms(&s, fields);
    return report_odds(ctx, &s, c.present, fields);
}

/* Without labels, a detector can only say how often it alarms. */
static tempr_status count_alarms(tempr_context *ctx, const tempr_model *model,
                                 const tempr_data *data, const char *rows, tempr_result *r,
                                 json_t *fields, evaluation *e) {
    size_t alarms = 0;
    TRY(evaluate_outputs(ctx, model, data, e));
    for (size_t row = 0; row < data->count; row++)
        alarms += (size_t)e->predicted[row];
    const figure rate = rate_figure(alarms, data->count);
    result_merge(r, fields,
                 json_pack("{sI sf s[ff]}", "samples", (json_int_t)data->count, "alarm_rate",
                           rate.value, "alarm_rate_interval", rate.range.low, rate.range.high));
    result_finding(r, FINDING_NOTE,
                   "%.2f%% of %s %s alarm (95%% interval %.1f%% to %.1f%%). They have no labels, "
                   "so what it detects was not measured.",
                   100 * rate.value, with_commas(data->count).text, rows, 100 * rate.range.low,
                   100 * rate.range.high);
    return TEMPR_OK;
}

tempr_status score_model(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                         const char *rows, tempr_result *r, json_t *fields, evaluation *e) {
    if (model->task == TASK_ANOMALY && !data->labels.values)
        return count_alarms(ctx, model, data, rows, r, fields, e);
    if (!gives_amounts(ctx, model)) {
        TRY(evaluate(ctx, model, data, e));
        return report_metrics(ctx, e, rows, r, fields);
    }
    TRY(evaluate_amounts(ctx, model, data, e));
    report_regression(e, rows, r, fields);
    return TEMPR_OK;
}
