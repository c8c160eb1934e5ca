#include "audit/audit.h"
#include "infer/metrics.h"

static void report_detector(const audit_run *run, json_t *fields) {
    size_t rows[2] = {0}, right[2] = {0}; /* normal rows, then anomalies */
    for (size_t row = 0; row < run->clean.feed.data->count; row++) {
        rows[run->chosen[row]]++;
        right[run->chosen[row]] += run->right[row] != 0;
    }
    const double detected = (double)right[1] / (double)MAX(rows[1], 1);
    const double false_alarms = 1 - (double)right[0] / (double)MAX(rows[0], 1);
    result_set(run->result, fields, "detection_rate", json_real(detected));
    result_finding(run->result, FINDING_NOTE, "At a threshold of %g, %.2f%% of %s anomalies alarm.",
                   run->goal.limit, 100 * detected, with_commas(rows[1]).text);
    if (!rows[0]) {
        result_finding(run->result, FINDING_WARNING,
                       "Every row was taken as an anomaly, so false alarms were not measured. Add "
                       "normal rows, and name the anomalies' label with --only.");
        return;
    }
    result_set(run->result, fields, "false_alarm_rate", json_real(false_alarms));
    result_finding(run->result, FINDING_NOTE, "%.2f%% of %s normal rows raise a false alarm.",
                   100 * false_alarms, with_commas(rows[0]).text);
}

static void report_unclassified(const audit_run *run, json_t *fields) {
    const size_t samples = run->clean.feed.data->count;
    size_t correct = 0;
    for (size_t row = 0; row < samples; row++)
        correct += run->right[row] != 0;
    const interval range = rate_interval(correct, samples);
    const double rate = (double)correct / (double)samples;
    result_merge(run->result, fields,
                 json_pack("{sI sI sf s[ff]}", "samples", (json_int_t)samples, "correct",
                           (json_int_t)correct, "accuracy", rate, "accuracy_interval", range.low,
                           range.high));
    if (run->goal.kind == GOAL_ANOMALY)
        report_detector(run, fields);
    else
        result_finding(run->result, FINDING_NOTE,
                       "Every output is within %g of the truth on %.2f%% of %s samples (95%% "
                       "interval %.1f%% to %.1f%%).",
                       run->goal.limit, 100 * rate, with_commas(samples).text, 100 * range.low,
                       100 * range.high);
}

static tempr_status prepare(tempr_context *ctx, const audit_run *run, const void *first,
                            void **state) {
    (void)first, (void)state;
    return run->own_truth ? FAIL(ctx, TEMPR_NOT_APPLICABLE,
                                 "there are no true values, so errors count from the model's own "
                                 "clean output; --truth gives them")
                          : TEMPR_OK;
}

static tempr_status run_accuracy(tempr_context *ctx, audit_run *run, void *state, json_t *fields) {
    (void)state;
    TRY(add_verdict(ctx, run,
                    (verdict){check_accuracy.name, "Clean", NULL, run->clean.feed.data->count,
                              run->right, run->answers}));
    if (run->goal.kind != GOAL_CLASS) {
        report_unclassified(run, fields);
        return TEMPR_OK;
    }
    TRY(report_metrics(ctx, &run->clean, "samples", run->result, fields));
    return report_classes(ctx, &run->clean, run->result, fields);
}

const check check_accuracy = {"accuracy", SCORE_FIELDS "," METRIC_FIELDS, NULL, prepare,
                              run_accuracy};
