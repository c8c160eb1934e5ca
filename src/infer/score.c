/* An evaluation, as fields and sections of a result. */
#include "base/statistics.h"
#include "infer/classify.h"
#include "infer/describe.h"

/* More would make a matrix that nobody can read. */
#define MOST_MATRIX_CLASSES 50

typedef struct {
    size_t samples, correct;
} tally;

static tempr_status tally_classes(tempr_context *ctx, const evaluation *e, tally **tallies) {
    NEW(&ctx->scratch, *tallies, e->classes.names.count);
    for (size_t row = 0; row < e->feed.data->count; row++) {
        (*tallies)[e->classes.truth[row]].samples++;
        (*tallies)[e->classes.truth[row]].correct += e->predicted[row] == e->classes.truth[row];
    }
    return TEMPR_OK;
}

static double rate_of(tally t) {
    return (double)t.correct / (double)t.samples;
}

tempr_status report_score(tempr_context *ctx, const evaluation *e, const char *rows,
                          tempr_result *r, json_t *fields) {
    const tally all = {e->feed.data->count, e->correct};
    const interval range = rate_interval(all.correct, all.samples);
    tally *tallies, majority = {all.samples};
    size_t present = 0, weakest = 0;
    double balanced = 0;
    TRY(tally_classes(ctx, e, &tallies));
    for (size_t c = 0; c < e->classes.names.count; c++)
        if (tallies[c].samples) {
            weakest =
                present++ == 0 || rate_of(tallies[c]) < rate_of(tallies[weakest]) ? c : weakest;
            balanced += rate_of(tallies[c]);
            majority.correct = MAX(majority.correct, tallies[c].samples);
        }
    result_merge(r, fields,
                 json_pack("{sI sI sf s[ff] sf sf}", "samples", (json_int_t)all.samples, "correct",
                           (json_int_t)all.correct, "accuracy", rate_of(all), "accuracy_interval",
                           range.low, range.high, "balanced_accuracy", balanced / (double)present,
                           "majority_baseline", rate_of(majority)));
    const bool beats_guessing = range.low > rate_of(majority);
    if (present == 1) {
        result_finding(r, FINDING_NOTE,
                       "The model is right on %.2f%% of %s %s (95%% interval %.1f%% to %.1f%%). "
                       "All are \"%s\", so they say nothing about other classes.",
                       100 * rate_of(all), with_commas(all.samples).text, rows, 100 * range.low,
                       100 * range.high, e->classes.names.items[weakest]);
        return TEMPR_OK;
    }
    result_finding(
        r, beats_guessing ? FINDING_GOOD : FINDING_WARNING,
        "The model is right on %.2f%% of %s %s (95%% interval %.1f%% to %.1f%%). Always giving the "
        "commonest class would score %.1f%%%s.",
        100 * rate_of(all), with_commas(all.samples).text, rows, 100 * range.low, 100 * range.high,
        100 * rate_of(majority), beats_guessing ? "" : ", and the model is not clearly better");
    if (rate_interval(tallies[weakest].correct, tallies[weakest].samples).high <
        rate_of(all) - 0.05)
        result_finding(r, FINDING_WARNING,
                       "It is weakest on class \"%s\", where it gets %.1f%% of %s right.",
                       e->classes.names.items[weakest], 100 * rate_of(tallies[weakest]),
                       with_commas(tallies[weakest].samples).text);
    return TEMPR_OK;
}

static tempr_status report_confusion(tempr_context *ctx, const evaluation *e, tempr_result *r,
                                     json_t *fields) {
    const text_list *names = &e->classes.names;
    json_int_t *pairs;
    NEW(&ctx->scratch, pairs, names->count * names->count);
    for (size_t row = 0; row < e->feed.data->count; row++)
        pairs[e->classes.truth[row] * names->count + e->predicted[row]]++;
    json_t *columns = json_pack("[s]", ""),
           *confusion = result_set(r, fields, "confusion", json_array());
    for (size_t c = 0; c < names->count; c++)
        columns = json_appended(columns, json_text(names->items[c]));
    json_t *rows =
        result_matrix(r, "Confusion matrix",
                      "Each row is a true class, and each column is the model's answer.", columns);
    for (size_t truth = 0; truth < names->count; truth++) {
        json_t *shown = result_append(r, rows, json_pack("[o]", json_text(names->items[truth])));
        json_t *counts = result_append(r, confusion, json_array());
        for (size_t c = 0; c < names->count; c++) {
            result_append(r, shown, json_integer(pairs[truth * names->count + c]));
            result_append(r, counts, json_integer(pairs[truth * names->count + c]));
        }
    }
    return TEMPR_OK;
}

tempr_status report_classes(tempr_context *ctx, const evaluation *e, tempr_result *r,
                            json_t *fields) {
    const text_list *names = &e->classes.names;
    tally *tallies;
    TRY(tally_classes(ctx, e, &tallies));
    result_set(r, fields, "classes", json_text_list(names));
    if (names->count <= MOST_MATRIX_CLASSES)
        TRY(report_confusion(ctx, e, r, fields));
    json_t *rows =
        result_table(r, "Accuracy by class", NULL,
                     json_pack("[ssss]", "Class", "Samples", "Accuracy", "95% interval"));
    for (size_t c = 0; c < names->count; c++) {
        const interval range = rate_interval(tallies[c].correct, tallies[c].samples);
        if (tallies[c].samples)
            result_append(
                r, rows,
                json_pack("[oIoo]", json_text(names->items[c]), (json_int_t)tallies[c].samples,
                          json_format("%.1f%%", 100 * rate_of(tallies[c])),
                          json_format("%.1f%% to %.1f%%", 100 * range.low, 100 * range.high)));
    }
    return TEMPR_OK;
}

void report_undefined(const tempr_data *data, const float *outputs, size_t width, tempr_result *r) {
    size_t count = 0, first = 0;
    for (size_t row = data->count; row-- > 0;) {
        bool undefined = false;
        for (size_t i = 0; i < width; i++)
            undefined |= isnan(outputs[row * width + i]) != 0;
        count += undefined, first = undefined ? row : first;
    }
    if (count)
        result_finding(r, FINDING_BAD,
                       "The model's output is not a number on %s of the rows, first on row %zu, "
                       "counting from 0. Its answers there mean nothing.",
                       with_commas(count).text, source_row(data, first));
}

void report_assumptions(const feed *f, const class_map *classes, tempr_result *r) {
    report_data_notes(f->data, r);
    if (f->model->unfinished)
        result_finding(r, FINDING_WARNING, "This model's training was interrupted before its end.");
    if (f->how)
        result_finding(r, FINDING_NOTE, "%s", f->how);
    for (size_t i = 0; i < f->model->graph.notices.count; i++)
        result_finding(r, FINDING_NOTE, "%s", f->model->graph.notices.items[i]);
    if (f->model->graph.outputs.count > 1)
        result_finding(r, FINDING_NOTE,
                       "The model has %zu outputs; these results are for the first, of shape %s.",
                       f->model->graph.outputs.count,
                       shape_text(&graph_output(&f->model->graph)->shape).text);
    if (classes && classes->by_position && classes->from_model)
        result_finding(r, FINDING_NOTE,
                       "The labels are numbers, and were taken as positions among the model's "
                       "classes, from 0; --classes gives the label of each output.");
    if (classes && classes->assumed)
        result_finding(r, FINDING_NOTE,
                       "The model has no class names, so the labels were taken in sorted "
                       "order; --classes gives another.");
}
