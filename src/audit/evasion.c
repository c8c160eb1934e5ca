/* The evasion check: how many answers survive the worst small change that the attacks can find. */
#include <math.h>

#include "attack/gradient.h"
#include "audit/audit.h"
#include "base/statistics.h"
#include "data/npy_write.h"

/* The full budget, then halves of it. */
#define LEVELS 4
#define GALLERY_SIZE 8
#define GOOD_SHARE 0.9
#define BAD_SHARE 0.5

typedef struct {
    threat threats[LEVELS];
    size_t robust[LEVELS], level_count;
    gradient_attack attack;
    tempr_data examples; /* the audited rows, with each fooled one replaced */
    uint8_t *depth;      /* at how many levels each row was fooled */
} evasion;

static bool same_radius(const threat *a, const threat *b) {
    return memcmp(a->radius, b->radius, a->feed->size * sizeof *a->radius) == 0;
}

static tempr_status prepare(tempr_context *ctx, const audit_run *run, void **state) {
    evasion *v;
    bool can_act;
    NEW(&ctx->scratch, v, 1);
    *state = v;
    TRY(attack_runs_from_options(ctx, &v->attack));
    TRY(threat_from_options(ctx, &run->clean.feed, &v->threats[0]));
    TRY(threat_can_act(ctx, &v->threats[0], &can_act));
    if (!can_act)
        return FAIL(ctx, TEMPR_BAD_OPTION, "a budget of %s is too small to change any input%s",
                    budget_text(&v->threats[0]).text,
                    v->threats[0].whole ? ": the data moves in steps of 1" : "");
    for (v->level_count = 1; can_act && v->level_count < LEVELS; v->level_count += can_act) {
        const threat *previous = &v->threats[v->level_count - 1];
        TRY(threat_with_budget(ctx, previous, previous->budget / 2, &v->threats[v->level_count]));
        TRY(threat_can_act(ctx, previous + 1, &can_act));
        can_act &= !same_radius(previous, previous + 1);
    }
    return TEMPR_OK;
}

/* A row that withstood a larger budget is not tried at a smaller one. */
static tempr_status attack_levels(tempr_context *ctx, const evaluation *clean, evasion *v) {
    const tempr_data *data = clean->feed.data;
    size_t *rows, count = 0;
    bool *fooled;
    NEW(&ctx->scratch, rows, data->count);
    NEW(&ctx->scratch, fooled, data->count);
    NEW(&ctx->scratch, v->depth, data->count);
    NEW(&ctx->scratch, v->attack.answers, data->count);
    v->examples = *data;
    ALLOCATE(v->examples.samples,
             arena_copy(&ctx->scratch, data->samples, data->count * sample_bytes(data)));
    v->attack.examples = v->examples.samples;
    v->attack.truth = clean->classes.truth;
    TRY(attack_prepare(ctx, &clean->feed, &v->attack));
    for (size_t row = 0; row < data->count; row++)
        if (clean->predicted[row] == clean->classes.truth[row])
            rows[count++] = row;
    for (size_t level = 0; level < v->level_count; level++) {
        const char *stage_name;
        size_t kept = 0;
        ALLOCATE(stage_name, arena_printf(&ctx->scratch, "attacking at %s",
                                          budget_text(&v->threats[level]).text));
        TRY(attack_rows(ctx, &v->attack, &v->threats[level], stage_name, rows, count, fooled));
        for (size_t i = 0; i < count; i++)
            if (fooled[i]) {
                v->depth[rows[i]]++;
                rows[kept++] = rows[i];
            }
        count = kept;
        v->robust[level] = clean->correct - count;
    }
    return TEMPR_OK;
}

/* The verdict comes from the saved rows, through the same path as eval. */
static tempr_status replay(tempr_context *ctx, const evaluation *clean, evasion *v) {
    feed f = clean->feed;
    int32_t *predicted;
    f.data = &v->examples;
    TRY(predict_classes(ctx, &f, clean->engine, &predicted));
    if (count_equal(predicted, clean->classes.truth, f.data->count) != v->robust[0])
        return FAIL(ctx, TEMPR_UNSUPPORTED,
                    "an adversarial example did not replay; this is a fault in tempr");
    return TEMPR_OK;
}

static tempr_status label_array(tempr_context *ctx, const class_map *classes, named_array *y) {
    const bool as_text = classes_need_text(classes);
    char *labels;
    for (size_t c = 0; as_text && c < classes->names.count; c++)
        y->text_bytes = MAX(y->text_bytes, strlen(classes->names.items[c]));
    ALLOCATE(labels, arena_alloc(&ctx->scratch, y->count, MAX(y->text_bytes, sizeof(int64_t))));
    y->data = labels;
    for (size_t row = 0; row < y->count; row++) {
        const char *name = classes->names.items[classes->truth[row]];
        if (as_text)
            memcpy(labels + row * y->text_bytes, name, strnlen(name, y->text_bytes));
        else
            ((int64_t *)labels)[row] = class_as_number(classes, classes->truth[row]);
    }
    return TEMPR_OK;
}

static tempr_status save_examples(tempr_context *ctx, const audit_run *run, const evasion *v) {
    const tempr_data *data = &v->examples;
    named_array labels = {"y.npy", data->count, {0}, TEMPR_INT64};
    float *budgets;
    TRY(label_array(ctx, &run->clean.classes, &labels));
    NEW(&ctx->scratch, budgets, data->count);
    for (size_t row = 0; row < data->count; row++)
        budgets[row] = v->depth[row] ? (float)v->threats[v->depth[row] - 1].budget : 0;
    const named_array arrays[] = {{"x.npy", data->count, data->shape, data->type, data->samples},
                                  labels,
                                  {"row.npy", data->count, {0}, TEMPR_INT64, data->rows},
                                  {"eps.npy", data->count, {0}, TEMPR_FLOAT32, budgets},
                                  {0}};
    return file_write_in(ctx, run->directory, check_evasion.file, write_npz, arrays);
}

static void report_curve(const audit_run *run, const evasion *v, json_t *fields) {
    tempr_result *r = run->result;
    const size_t samples = v->examples.count;
    json_t *curve = result_set(r, fields, "curve", json_array());
    json_t *points = result_chart(
        r, "Accuracy against budget",
        "The share of answers that are still right under attack, with its 95% interval.",
        v->threats[0].budget_is_raw ? "Largest change to each value, in the data's units"
                                    : "Largest change to each value, as a share of its range",
        "Accuracy");
    for (size_t level = v->level_count + 1; level-- > 0;) {
        const threat *t = level < v->level_count ? &v->threats[level] : NULL;
        const size_t robust = t ? v->robust[level] : run->clean.correct;
        const double rate = (double)robust / (double)samples, budget = t ? t->budget : 0;
        const interval range = rate_interval(robust, samples);
        result_append(r, curve,
                      json_pack("{sf sI sf}", "eps", budget, "robust", (json_int_t)robust,
                                "robust_accuracy", rate));
        result_append(r, points,
                      json_pack("{ss sf sf sf sf}", "label", t ? budget_text(t).text : "0", "x",
                                budget, "y", rate, "low", range.low, "high", range.high));
    }
}

/* One row from each class first, for variety. */
static tempr_status report_gallery(tempr_context *ctx, const audit_run *run, const evasion *v) {
    const class_map *classes = &run->clean.classes;
    tempr_result *r = run->result;
    json_t *items = NULL;
    size_t *shown_of_class, shown = 0;
    NEW(&ctx->scratch, shown_of_class, classes->names.count);
    const size_t each = DIVIDE_UP(GALLERY_SIZE, classes->names.count);
    for (size_t row = 0; row < v->examples.count && shown < GALLERY_SIZE; row++) {
        if (!v->depth[row] || shown_of_class[classes->truth[row]]++ >= each)
            continue;
        if (shown++ == 0)
            items =
                result_gallery(r, "Original and perturbed samples",
                               "The model is right on each original and wrong on its perturbed "
                               "twin. The change is "
                               "stretched to full contrast. adversarial.npz holds every example.");
        json_t *item =
            result_append(r, items,
                          json_pack("{so}", "caption",
                                    json_format("Row %lld: \"%s\" is taken for \"%s\", within %s.",
                                                (long long)v->examples.rows[row],
                                                classes->names.items[classes->truth[row]],
                                                classes->names.items[v->attack.answers[row]],
                                                budget_text(&v->threats[v->depth[row] - 1]).text)));
        TRY(example_pictures(ctx, &v->threats[0], &v->examples, row, r,
                             result_set(r, item, "pictures", json_array())));
    }
    return TEMPR_OK;
}

static const char *budget_in_words(tempr_context *ctx, const threat *t) {
    bool uniform = true;
    for (size_t i = 1; i < t->feed->size; i++)
        uniform &= t->radius[i] == t->radius[0];
    if (t->budget_is_raw)
        return arena_printf(&ctx->scratch, "%g", t->radius[0]);
    if (!uniform)
        return arena_printf(&ctx->scratch, "%s of its range", budget_text(t).text);
    return arena_printf(&ctx->scratch, "%s of its range (%.4g in %.4g to %.4g)",
                        budget_text(t).text, t->radius[0], t->low[0], t->high[0]);
}

static tempr_status report_verdict(tempr_context *ctx, const audit_run *run, const evasion *v,
                                   json_t *fields) {
    const threat *t = &v->threats[0];
    const size_t samples = v->examples.count, robust = v->robust[0], correct = run->clean.correct;
    const double rate = (double)robust / (double)samples,
                 share = correct ? (double)robust / (double)correct : 0;
    const interval range = rate_interval(robust, samples);
    const char *budget;
    ALLOCATE(budget, budget_in_words(ctx, t));
    result_merge(run->result, fields,
                 json_pack("{sI sI sI sf s[ff] ss sf so sI sI}", "samples", (json_int_t)samples,
                           "correct", (json_int_t)correct, "robust", (json_int_t)robust,
                           "robust_accuracy", rate, "robust_accuracy_interval", range.low,
                           range.high, "norm", "linf", t->budget_is_raw ? "eps_raw" : "eps",
                           t->budget, "attacks", json_text_list(&ctx->options->attacks), "steps",
                           (json_int_t)ctx->options->steps, "restarts",
                           (json_int_t)ctx->options->restarts));
    result_finding(
        run->result,
        share >= GOOD_SHARE  ? FINDING_GOOD
        : share >= BAD_SHARE ? FINDING_WARNING
                             : FINDING_BAD,
        "An attacker who knows the model, and may change each input value by up to %s, overturned "
        "%s of its %s "
        "right answers. Accuracy under this attack is %.2f%% (95%% interval %.1f%% to %.1f%%).",
        budget, with_commas(correct - robust).text, with_commas(correct).text, 100 * rate,
        100 * range.low, 100 * range.high);
    result_finding(
        run->result, FINDING_NOTE,
        "Accuracy under attack is an upper bound: a stronger attack may overturn "
        "more. Each example that counts was replayed through the model's exact arithmetic.");
    return TEMPR_OK;
}

static tempr_status run_evasion(tempr_context *ctx, const audit_run *run, void *state,
                                json_t *fields) {
    evasion *v = state;
    TRY(attack_levels(ctx, &run->clean, v));
    TRY(replay(ctx, &run->clean, v));
    TRY(save_examples(ctx, run, v));
    TRY(report_verdict(ctx, run, v, fields));
    report_curve(run, v, fields);
    return report_gallery(ctx, run, v);
}

const check check_evasion = {"evasion", "samples,correct,robust,robust_accuracy", prepare,
                             run_evasion, "adversarial.npz"};
