/* The evasion check's outcomes, as fields and sections. */
#include <math.h>

#include "attack/ranked.h"
#include "audit/evasion.h"
#include "base/statistics.h"

#define GALLERY_SIZE 8
#define CHANGES_SHOWN 4
#define GOOD_SHARE 0.9
#define BAD_SHARE 0.5
#define LEAST_GOOD_STEPS 20

static double rate_of(size_t hits, size_t trials) {
    return trials ? (double)hits / (double)trials : 0;
}

static size_t robust_at(const evasion *v, float share) {
    size_t robust = 0;
    for (size_t i = 0; i < v->count; i++) {
        const attack_outcome *o = outcome_at(v, i);
        robust += o->right && !(o->fooled && o->size <= share * (1 + 2 * BUDGET_TOLERANCE));
    }
    return robust;
}

static void report_curve(const audit_run *run, const evasion *v, json_t *fields) {
    static const char *const axes[2][2] = {
        {"Largest change to each value, as a share of its range",
         "Largest change to each value, in the data's units"},
        {"L2 length of the change, in shares of each value's range",
         "L2 length of the change, in the data's units"}};
    tempr_result *r = run->result;
    json_t *curve = result_set(r, fields, "curve", json_array());
    json_t *points = result_chart(
        r, "Accuracy against budget",
        "The share of answers that are still right under attack, with its 95% interval.",
        axes[v->threat.l2][v->threat.budget_is_raw], "Accuracy");
    for (size_t level = v->level_count + 1; level-- > 0;) {
        const float share = level < v->level_count ? ldexpf(1, -(int)level) : 0;
        const size_t robust = share ? robust_at(v, share) : v->correct;
        const double rate = rate_of(robust, v->count), budget = share * v->threat.budget;
        const interval range = rate_interval(robust, v->count);
        result_append(r, curve,
                      json_pack("{sf sI sf}", "eps", budget, "robust", (json_int_t)robust,
                                "robust_accuracy", rate));
        result_append(r, points,
                      json_pack("{ss sf sf sf sf}", "label", budget_text(&v->threat, share).text,
                                "x", budget, "y", rate, "low", range.low, "high", range.high));
    }
}

static void report_attacks(const audit_run *run, const evasion *v, json_t *fields) {
    const attack_plan *plan = &v->campaign.plan;
    tempr_result *r = run->result;
    json_t *list = result_set(r, fields, "by_attack", json_array());
    json_t *names = result_set(r, fields, "attacks", json_array());
    json_t *rows =
        plan->count ? result_table(r, "Results by attack",
                                   "Each attack meets only the rows that withstood "
                                   "those before it.",
                                   json_pack("[ssss]", "Attack", "Overturned", "Left", "Accuracy"))
                    : NULL;
    for (size_t s = 0, left = v->correct; s < plan->count; s++) {
        const char *name = stage_name(&plan->stages[s]);
        size_t fooled = 0;
        for (size_t i = 0; i < v->count; i++)
            fooled += outcome_at(v, i)->fooled && (size_t)outcome_at(v, i)->stage == s;
        left -= fooled;
        result_append(r, names, json_text(name));
        result_append(r, list,
                      json_pack("{ss sI sI}", "name", name, "fooled", (json_int_t)fooled, "robust",
                                (json_int_t)left));
        result_append(r, rows,
                      json_pack("[sIIo]", name, (json_int_t)fooled, (json_int_t)left,
                                rate_text(left, v->count)));
    }
}

static tempr_status report_by_class(tempr_context *ctx, const audit_run *run, const evasion *v,
                                    json_t *fields) {
    const text_list *names = &run->clean.classes.names;
    tempr_result *r = run->result;
    struct {
        size_t samples, correct, robust;
    } * tallies;
    double balanced = 0;
    NEW(&ctx->scratch, tallies, names->count);
    for (size_t i = 0; i < v->count; i++) {
        const attack_outcome *o = outcome_at(v, i);
        const int32_t c = run->goal.truth[v->rows[i]];
        tallies[c].samples++;
        tallies[c].correct += o->right;
        tallies[c].robust += o->right && !o->fooled;
    }
    json_t *list = result_set(r, fields, "by_class", json_array());
    json_t *rows = result_table(
        r, "Accuracy under attack, by class", NULL,
        json_pack("[sssss]", "Class", "Samples", "Clean", "Under attack", "95% interval"));
    for (size_t c = 0; c < names->count; c++) {
        const size_t samples = tallies[c].samples, robust = tallies[c].robust;
        if (!samples)
            continue;
        balanced += rate_of(robust, samples);
        result_append(r, list,
                      json_pack("{so sI sI sI sf}", "name", json_text(names->items[c]), "samples",
                                (json_int_t)samples, "correct", (json_int_t)tallies[c].correct,
                                "robust", (json_int_t)robust, "robust_accuracy",
                                rate_of(robust, samples)));
        result_append(r, rows,
                      json_pack("[oIooo]", json_text(names->items[c]), (json_int_t)samples,
                                rate_text(tallies[c].correct, samples), rate_text(robust, samples),
                                interval_text(robust, samples)));
    }
    result_set(r, fields, "balanced_robust_accuracy",
               json_real(balanced / (double)MAX(json_array_size(list), 1)));
    return TEMPR_OK;
}

static void report_smallest(const audit_run *run, const evasion *v, const ranked *fooled,
                            size_t count, json_t *fields) {
    tempr_result *r = run->result;
    json_t *list = result_set(r, fields, "smallest", json_array());
    json_t *rows = count ? result_table(r, "The most fragile rows",
                                        "The smallest change found for each. report.json and "
                                        "adversarial.npz have it for every row.",
                                        json_pack("[ssss]", "Row", "Change", "Answer", "Attack"))
                         : NULL;
    for (size_t i = 0; i < count; i++) {
        const attack_outcome *o = &v->campaign.outcomes[fooled[i].index];
        const json_int_t row = (json_int_t)source_row(&v->examples, fooled[i].index);
        const char *attack = stage_name(&v->campaign.plan.stages[o->stage]);
        result_append(r, list,
                      json_pack("{sI sf ss}", "row", row, "eps", o->size * v->threat.budget,
                                "attack", attack));
        if (i < GALLERY_SIZE)
            result_append(r, rows,
                          json_pack("[Isos]", row, budget_text(&v->threat, o->size).text,
                                    answer_text(run, o->answer), attack));
    }
    if (2 * count > v->correct)
        result_set(r, fields, "median_eps",
                   json_real(fooled[v->correct / 2].key * v->threat.budget));
}

/* Such as "rate: 10 to 12.5; size: 3 to 4", with the largest changes first. */
static tempr_status describe_changes(tempr_context *ctx, const evasion *v, size_t row,
                                     const char **text) {
    feed f = *v->threat.feed;
    float *before;
    ranked *changes;
    size_t count = 0;
    NEW(&ctx->scratch, before, 4 * f.size);
    NEW(&ctx->scratch, changes, f.size);
    float *after = before + f.size;
    feed_raw(&f, row, before, after + f.size);
    f.data = &v->examples;
    feed_raw(&f, row, after, after + f.size);
    for (size_t i = 0; i < f.size; i++) {
        const float moved = v->threat.logged[i]
                                ? exact_signed_log(after[i]) - exact_signed_log(before[i])
                                : after[i] - before[i];
        if (after[i] != before[i])
            changes[count++] = (ranked){-fabsf(moved) * v->threat.per_radius[i], i};
    }
    sort_ranked(changes, count);
    *text = "";
    for (size_t k = 0; k < MIN(count, CHANGES_SHOWN); k++) {
        const size_t i = changes[k].index;
        const char *name;
        ALLOCATE(name, input_label(&ctx->scratch, &f, i));
        ALLOCATE(*text, arena_printf(&ctx->scratch, "%s%s%s: %.6g to %.6g", *text, k ? "; " : "",
                                     name, before[i], after[i]));
    }
    if (count > CHANGES_SHOWN)
        ALLOCATE(*text,
                 arena_printf(&ctx->scratch, "%s; and %zu more", *text, count - CHANGES_SHOWN));
    return TEMPR_OK;
}

static tempr_status show_example(tempr_context *ctx, const audit_run *run, const evasion *v,
                                 size_t row, json_t *items) {
    const attack_outcome *o = &v->campaign.outcomes[row];
    tempr_result *r = run->result;
    const char *changes = "";
    if (v->campaign.view.height == 1)
        TRY(describe_changes(ctx, v, row, &changes));
    json_t *before = answer_text(run, run->goal.kind == GOAL_CLASS ? (float)run->goal.truth[row]
                                                                   : run->answers[row]);
    json_t *after = answer_text(run, o->answer);
    const char *quote = run->goal.kind == GOAL_CLASS ? "\"" : "";
    json_t *caption =
        before && after
            ? json_format("Row %lld: %s%s%s becomes %s%s%s, within %s. %s",
                          (long long)source_row(&v->examples, row), quote,
                          json_string_value(before), quote, quote, json_string_value(after), quote,
                          budget_text(&v->threat, o->size).text, changes)
            : NULL;
    json_decref(before);
    json_decref(after);
    json_t *item = result_append(r, items, json_pack("{so}", "caption", caption));
    return example_pictures(ctx, v->threat.feed->data, &v->examples, row, r,
                            result_set(r, item, "pictures", json_array()));
}

/* One row from each class first, for variety. */
static tempr_status report_gallery(tempr_context *ctx, const audit_run *run, const evasion *v) {
    const bool by_class = run->goal.kind == GOAL_CLASS && !ctx->options->only;
    const size_t classes = by_class ? run->clean.classes.names.count : 1;
    size_t *shown_of_class, shown = 0;
    NEW(&ctx->scratch, shown_of_class, classes);
    json_t *items = result_gallery(run->result, "Original and perturbed samples",
                                   "The model is right on each original and wrong on its perturbed "
                                   "twin. The change is stretched to full contrast. "
                                   "adversarial.npz holds every example.");
    for (size_t i = 0; i < v->count && shown < GALLERY_SIZE; i++) {
        const size_t row = v->rows[i];
        if (outcome_at(v, i)->fooled && shown_of_class[by_class ? run->goal.truth[row] : 0]++ <
                                            DIVIDE_UP(GALLERY_SIZE, classes)) {
            TRY(show_example(ctx, run, v, row, items));
            shown++;
        }
    }
    return TEMPR_OK;
}

static const char *budget_in_words(tempr_context *ctx, const threat *t) {
    const short_text budget = budget_text(t, 1);
    const char *own = ctx->options->budgets.count ? " (or by a column's own budget)" : "";
    bool uniform = !t->any_logged;
    for (size_t i = 1; i < t->feed->size; i++)
        uniform &= t->radius[i] == t->radius[0];
    if (t->l2)
        return arena_printf(&ctx->scratch, "the input by an L2 length of up to %s%s%s", budget.text,
                            t->budget_is_raw ? "" : " (each value's range counting as 1)", own);
    if (t->budget_is_raw || !uniform)
        return arena_printf(&ctx->scratch, "each input value by up to %s%s%s", budget.text,
                            t->budget_is_raw ? "" : " of its range", own);
    return arena_printf(
        &ctx->scratch, "each input value by up to %s of its range (%.4g in %.4g to %.4g)",
        budget.text, t->all_whole ? floorf(t->radius[0] * (1 + BUDGET_TOLERANCE)) : t->radius[0],
        t->low[0], t->high[0]);
}

static tempr_status report_verdict(tempr_context *ctx, const audit_run *run, const evasion *v,
                                   bool masked, json_t *fields) {
    const threat *t = &v->threat;
    const attack_plan *plan = &v->campaign.plan;
    const double rate = rate_of(v->robust, v->count), share = rate_of(v->robust, v->correct);
    const interval range = rate_interval(v->robust, v->count);
    const char *budget, *only = ctx->options->only, *target = ctx->options->target;
    json_int_t gradients = 0, queries = 0, steps = 0, restarts = 0;
    for (size_t i = 0; i < v->count; i++)
        gradients += outcome_at(v, i)->gradients, queries += outcome_at(v, i)->queries;
    for (const attack_stage *s = plan->stages; s < plan->stages + plan->count; s++)
        steps = MAX(steps, s->steps), restarts = MAX(restarts, s->restarts);
    ALLOCATE(budget, budget_in_words(ctx, t));
    result_merge(
        run->result, fields,
        json_pack(
            "{sI sI sI sf s[ff] ss sf sI sI sI sI sb so* so*}", "samples", (json_int_t)v->count,
            "correct", (json_int_t)v->correct, "robust", (json_int_t)v->robust, "robust_accuracy",
            rate, "robust_accuracy_interval", range.low, range.high, "norm", t->l2 ? "l2" : "linf",
            t->budget_is_raw ? "eps_raw" : "eps", t->budget, "steps", steps, "restarts", restarts,
            "gradient_passes", gradients, "queries", queries, "randomized", v->campaign.randomized,
            "only", only ? json_text(only) : NULL, "target", target ? json_text(target) : NULL));
    result_set(run->result, fields, "rechecked", json_integer((json_int_t)v->rechecked));
    const bool thorough = plan_has(plan, "apgd-t") && plan_has(plan, "square") &&
                          steps >= LEAST_GOOD_STEPS && !masked;
    result_finding(
        run->result,
        share < BAD_SHARE                 ? FINDING_BAD
        : share >= GOOD_SHARE && thorough ? FINDING_GOOD
                                          : FINDING_WARNING,
        "An attacker who may change %s overturned %s of the model's %s right "
        "answers%s%s%s%s%s%s. Accuracy under this attack is %.2f%% (95%% interval %.1f%% "
        "to %.1f%%).",
        budget, with_commas(v->correct - v->robust).text, with_commas(v->correct).text,
        only ? " on \"" : "", only ? only : "", only ? "\"" : "",
        target ? ", turning them into \"" : "", target ? target : "", target ? "\"" : "",
        100 * rate, 100 * range.low, 100 * range.high);
    return TEMPR_OK;
}

static void report_caveats(const audit_run *run, const evasion *v, bool masked) {
    result_finding(
        run->result, FINDING_NOTE,
        "Accuracy under attack is an upper bound: a stronger attack may overturn more%s. "
        "Each example that counts was replayed through the model's exact arithmetic.",
        masked ? ", and with masked gradients that is likely" : "");
    if (v->campaign.randomized)
        result_finding(
            run->result, FINDING_NOTE,
            "The model is randomised, so gradients were averaged, and its answer is that "
            "of a majority of draws. A single draw is wrong more often.");
    if (run->own_truth)
        result_finding(
            run->result, FINDING_NOTE,
            "With no true values, an error is a change from the model's own clean output.");
}

/* A category or a count that the budget cannot move is as good as frozen, so the reader is told. */
static tempr_status report_unmoved(tempr_context *ctx, const audit_run *run, const evasion *v,
                                   json_t *fields) {
    const threat *t = &v->threat;
    const table_inputs *columns = &t->feed->model->columns;
    text_list names = {0};
    for (size_t i = 0; v->campaign.view.height == 1 && i < t->feed->size; i++) {
        const char *name;
        if (!t->whole[i] || t->logged[i] || t->radius[i] == 0 ||
            t->radius[i] * (1 + BUDGET_TOLERANCE) >= 1)
            continue;
        ALLOCATE(name, columns->count ? columns->items[i].column
                                      : input_label(&ctx->scratch, t->feed, i));
        TRY(text_list_add_once(&ctx->scratch, &names, name));
    }
    if (!names.count)
        return TEMPR_OK;
    result_set(run->result, fields, "unmoved_columns", json_text_list(&names));
    result_finding(run->result, FINDING_NOTE,
                   "The budget is under one step of these columns, so they did not change: %s. "
                   "--budgets COLUMN=1 lets a category or flag take any value.",
                   text_list_join(&ctx->scratch, &names, 12));
    return TEMPR_OK;
}

tempr_status report_evasion(tempr_context *ctx, const audit_run *run, const evasion *v, bool masked,
                            json_t *fields) {
    ranked *fooled;
    size_t count = 0;
    NEW(&ctx->scratch, fooled, v->count);
    for (size_t i = 0; i < v->count; i++)
        if (outcome_at(v, i)->fooled)
            fooled[count++] = (ranked){outcome_at(v, i)->size, v->rows[i]};
    sort_ranked(fooled, count);
    TRY(report_verdict(ctx, run, v, masked, fields));
    report_caveats(run, v, masked);
    TRY(report_unmoved(ctx, run, v, fields));
    report_curve(run, v, fields);
    report_attacks(run, v, fields);
    if (run->goal.kind == GOAL_CLASS)
        TRY(report_by_class(ctx, run, v, fields));
    report_smallest(run, v, fooled, count, fields);
    return count ? report_gallery(ctx, run, v) : TEMPR_OK;
}
