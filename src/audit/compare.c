/* Two models side by side. Both saw the same rows, so differences are taken row by row, which gives
 * far narrower intervals than comparing two rates would. */
#include <math.h>

#include "audit/audit.h"
#include "base/file.h"
#include "base/statistics.h"

/* Two scores for one row part when they are this far apart. */
#define PARTING 0.5f
#define MOST_PARTINGS_SHOWN 40

typedef struct {
    const audit_run *runs[2];
    const char *names[2];
    tempr_result *result;
    json_t *summary, *partings;
} comparison;

static size_t row_at(const verdict *v, size_t position) {
    return v->rows ? v->rows[position] : position;
}

/* The normal interval of the mean difference, after adding half a row to each of the four ways
 * that a pair can fall (Agresti and Min, 2005). So it has a width even if no row differs. */
static interval paired_interval(double sum, double squares, size_t count) {
    const double n = (double)count + 2, centre = sum / n;
    const double spread = Z_95 * sqrt(squares + 1 - sum * sum / n) / n;
    return (interval){fmax(centre - spread, -1), fmin(centre + spread, 1)};
}

static json_t *fate_text(const audit_run *run, const verdict *v, size_t row) {
    if (!v->answers)
        return json_format("right at %.0f%% of severities", 100 * v->scores[row]);
    json_t *answer = answer_text(run, v->answers[row]);
    json_t *text = answer ? json_format("%s: %s", v->scores[row] ? "right" : "wrong",
                                        json_string_value(answer))
                          : NULL;
    json_decref(answer);
    return text;
}

/* Rows that only one model gets right, and clean rows that both get wrong in different ways. */
static void list_partings(comparison *c, const verdict *const pair[2], json_t *fields) {
    tempr_result *r = c->result;
    const text_list *names[2] = {&c->runs[0]->clean.classes.names,
                                 &c->runs[1]->clean.classes.names};
    const bool by_class = names[0]->count && pair[0]->answers == c->runs[0]->answers;
    json_t *lists[] = {result_set(r, fields, "only_this", json_array()),
                       result_set(r, fields, "only_other", json_array()),
                       by_class ? result_set(r, fields, "both_wrong_differently", json_array())
                                : NULL};
    for (size_t i = 0, shown = 0; i < pair[0]->count; i++) {
        const size_t row = row_at(pair[0], i);
        const float gap = pair[0]->scores[row] - pair[1]->scores[row];
        const bool differ = by_class && !pair[0]->scores[row] &&
                            strcmp(names[0]->items[(size_t)pair[0]->answers[row]],
                                   names[1]->items[(size_t)pair[1]->answers[row]]) != 0 &&
                            pair[0]->answers[row] != pair[1]->answers[row];
        if (fabsf(gap) < PARTING && !differ)
            continue;
        const json_int_t number = (json_int_t)source_row(c->runs[0]->clean.feed.data, row);
        result_append(r, lists[gap > 0 ? 0 : gap < 0 ? 1 : 2], json_integer(number));
        if (c->partings &&
            shown++ < (pair[0]->answers ? MOST_PARTINGS_SHOWN : MOST_PARTINGS_SHOWN / 8))
            result_append(r, c->partings,
                          json_pack("[sIoo]", pair[0]->name, number,
                                    fate_text(c->runs[0], pair[0], row),
                                    fate_text(c->runs[1], pair[1], row)));
    }
}

static void compare_verdicts(comparison *c, const verdict *const pair[2], bool is_headline,
                             json_t *fields) {
    tempr_result *r = c->result;
    const double count = (double)pair[0]->count;
    double sums[2] = {0}, squares = 0;
    for (size_t i = 0; i < pair[0]->count; i++) {
        const size_t row = row_at(pair[0], i);
        sums[0] += pair[0]->scores[row], sums[1] += pair[1]->scores[row];
        squares += pow(pair[0]->scores[row] - pair[1]->scores[row], 2);
    }
    const interval range = paired_interval(sums[0] - sums[1], squares, pair[0]->count);
    const double difference = (sums[0] - sums[1]) / count;
    result_merge(r, fields,
                 json_pack("{sf sf sf sf sf}", "this", sums[0] / count, "other", sums[1] / count,
                           "difference", difference, "low", range.low, "high", range.high));
    result_append(r, c->summary,
                  json_pack("[soooo]", pair[0]->name, json_format("%.2f%%", 100 * sums[0] / count),
                            json_format("%.2f%%", 100 * sums[1] / count),
                            json_format("%+.2f%%", 100 * difference),
                            json_format("%+.2f%% to %+.2f%%", 100 * range.low, 100 * range.high)));
    list_partings(c, pair, fields);
    if (is_headline)
        result_finding(r,
                       range.high < 0  ? FINDING_WARNING
                       : range.low > 0 ? FINDING_GOOD
                                       : FINDING_NOTE,
                       "%s: %s is %s %s, by %+.2f points (paired 95%% interval %+.2f to %+.2f).",
                       pair[0]->name, c->names[0],
                       range.high < 0  ? "worse than"
                       : range.low > 0 ? "better than"
                                       : "not clearly different from",
                       c->names[1], 100 * difference, 100 * range.low, 100 * range.high);
}

void report_comparison(const audit_run *first, const audit_run *second, tempr_result *r,
                       json_t *checks) {
    const char *paths[] = {first->clean.feed.model->path, second->clean.feed.model->path};
    comparison c = {{first, second},
                    {paths[0] ? paths[0] : "this model", paths[1] ? paths[1] : "the other"},
                    r};
    if (strcmp(base_name(c.names[0]), base_name(c.names[1])) != 0)
        c.names[0] = base_name(c.names[0]), c.names[1] = base_name(c.names[1]);
    c.summary = result_table(
        r, "Side by side",
        first->directory ? "Accuracy on the same rows. against/report.html is the second's report."
                         : "Accuracy on the same rows. The audit command gives the whole report.",
        json_pack("[sooss]", "Check", json_text(c.names[0]), json_text(c.names[1]), "Difference",
                  "Paired 95% interval"));
    if (first->directory)
        c.partings = result_table(
            r, "Samples on which the models part",
            "The first of each check. report.json lists them all.",
            json_pack("[ssoo]", "Check", "Row", json_text(c.names[0]), json_text(c.names[1])));
    for (size_t i = 0; i < MIN(first->verdict_count, second->verdict_count); i++) {
        const verdict *const pair[] = {&first->verdicts[i], &second->verdicts[i]};
        json_t *own = json_object_get(checks, pair[0]->check);
        json_t *headline = json_object_get(own, "against");
        compare_verdicts(&c, pair, !headline,
                         result_set(r, headline ? headline : own,
                                    headline ? pair[0]->name : "against", json_object()));
    }
    for (int i = first->result == r; i < 2; i++)
        if (json_is_true(result_field(c.runs[i]->result->root, "checks.evasion.masking.suspected")))
            result_finding(r, FINDING_BAD,
                           "%s shows signs of masked gradients, so its score may flatter it.",
                           c.names[i]);
}
