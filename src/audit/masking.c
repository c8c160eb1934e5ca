/* Signs that a model hides its gradients and is not really robust (Athalye, Carlini and Wagner,
 * 2018): gradients that are zero, a search that beats them, and budgets that grow to no effect. */
#include <math.h>

#include "audit/evasion.h"

/* Of the right answers: fewer than this can be luck. */
#define LEAST_SHARE 0.02
#define LEAST_ROWS 2
#define MOST_PROBED 48
/* Of the probed rows: an unlimited attacker should leave none. */
#define MOST_UNMOVED_SHARE 0.1
#define SHARE_WITHOUT_RANGE 256

static bool is_many(size_t rows, double share, size_t of) {
    return rows >= LEAST_ROWS && (double)rows >= share * (double)of;
}

/* The share of the budget at which every input that can move spans its range. */
static float unlimited_share(const threat *t) {
    double most = 0, squares = 0;
    for (size_t i = 0; t->has_range && i < t->feed->size; i++) {
        const double span = t->logged[i]
                                ? exact_signed_log(t->high[i]) - exact_signed_log(t->low[i])
                                : (double)t->high[i] - t->low[i];
        most = MAX(most, span * t->per_radius[i]);
        squares += pow(span * t->per_radius[i], 2);
    }
    return t->has_range ? (float)CLAMP(t->l2 ? sqrt(squares) : most, 1, 1e9) : SHARE_WITHOUT_RANGE;
}

/* Frozen columns may settle an answer, and a value or score may have no way out of its bounds. */
static bool may_withstand_any_budget(const evasion *v) {
    const threat *t = &v->threat;
    bool frozen = false;
    for (size_t i = 0; i < t->feed->size; i++)
        frozen |= t->radius[i] == 0 && t->low[i] < t->high[i];
    return frozen || v->campaign.goal.kind != GOAL_CLASS;
}

/* Attacks the rows, and keeps those that were fooled or else those that were not. */
static tempr_status sift(tempr_context *ctx, const campaign *c, bool fooled, size_t *rows,
                         size_t *count) {
    const size_t tried = *count;
    TRY(campaign_run(ctx, c, "looking for masked gradients", rows, tried));
    *count = 0;
    for (size_t i = 0; i < tried; i++)
        if (c->outcomes[rows[i]].fooled == fooled)
            rows[(*count)++] = rows[i];
    return TEMPR_OK;
}

/* Follows gradients alone on some of the survivors, at budgets that grow fourfold. */
static tempr_status grow_budget(tempr_context *ctx, const evasion *v, tempr_result *r, json_t *list,
                                size_t *probed, size_t *left) {
    const float unlimited = unlimited_share(&v->threat);
    campaign c = v->campaign;
    size_t rows[MOST_PROBED];
    c.plan = (attack_plan){0};
    c.mode = SEEK_ANY;
    c.examples = NULL;
    TRY(plan_add(ctx, &c.plan, "pgd", (attack_stage){0}));
    TRY(plan_add(ctx, &c.plan, "apgd-t", (attack_stage){.steps = 20}));
    NEW(&ctx->scratch, c.outcomes, v->examples.count);
    *left = 0;
    for (size_t i = 0, seen = 0; i < v->count; i++)
        if (outcome_at(v, i)->right && !outcome_at(v, i)->fooled &&
            seen++ * MOST_PROBED >= *left * v->robust && *left < MOST_PROBED)
            rows[(*left)++] = v->rows[i];
    *probed = *left;
    for (bool first = true; *left && (first || c.share < unlimited); first = false) {
        c.share = MIN(4 * c.share, unlimited);
        TRY(sift(ctx, &c, false, rows, left));
        result_append(r, list,
                      json_pack("{sf sI sI}", "eps", v->threat.budget * c.share, "samples",
                                (json_int_t)*probed, "robust", (json_int_t)*left));
    }
    if (!may_withstand_any_budget(v))
        return TEMPR_OK;
    /* Then only a row that a search does overturn counts against the gradients. */
    c.plan = (attack_plan){0};
    TRY(plan_add(ctx, &c.plan, "square", (attack_stage){.steps = 20}));
    return sift(ctx, &c, true, rows, left);
}

/* Rows that a search fooled after a thorough gradient attack had failed. */
static size_t count_search_wins(const evasion *v) {
    const attack_plan *plan = &v->campaign.plan;
    size_t wins = 0, first_gradient = 0;
    while (first_gradient < plan->count && (!stage_uses_gradients(&plan->stages[first_gradient]) ||
                                            plan->stages[first_gradient].steps == 1))
        first_gradient++;
    for (size_t i = 0; i < v->count; i++) {
        const attack_outcome *o = outcome_at(v, i);
        wins += o->fooled && (size_t)o->stage > first_gradient &&
                !stage_uses_gradients(&plan->stages[o->stage]);
    }
    return wins;
}

tempr_status check_masking(tempr_context *ctx, const audit_run *run, const evasion *v,
                           json_t *fields, bool *suspected) {
    tempr_result *r = run->result;
    json_t *masking = result_set(r, fields, "masking", json_object());
    size_t flat = 0, probed, unmoved;
    const size_t wins = count_search_wins(v);
    for (size_t i = 0; i < v->count; i++)
        flat += outcome_at(v, i)->right && outcome_at(v, i)->flat;
    TRY(grow_budget(ctx, v, r, result_set(r, masking, "larger_budgets", json_array()), &probed,
                    &unmoved));
    const bool signs[] = {is_many(flat, LEAST_SHARE, v->correct),
                          is_many(wins, LEAST_SHARE, v->correct),
                          is_many(unmoved, MOST_UNMOVED_SHARE, probed)};
    *suspected = signs[0] || signs[1] || signs[2];
    result_merge(r, masking,
                 json_pack("{sb si sI sI sI}", "suspected", *suspected, "signs",
                           signs[0] + signs[1] + signs[2], "zero_gradients", (json_int_t)flat,
                           "black_box_wins", (json_int_t)wins, "unmoved", (json_int_t)unmoved));
    if (signs[0])
        result_finding(r, FINDING_BAD,
                       "Gradients are masked: they are zero at %s of %s right answers. That stops "
                       "gradient attacks, and not an attacker.",
                       with_commas(flat).text, with_commas(v->correct).text);
    if (signs[1])
        result_finding(r, FINDING_BAD,
                       "Gradients are masked: attacks that use none overturned %s answers that had "
                       "withstood those that do.",
                       with_commas(wins).text);
    if (signs[2])
        result_finding(
            r, FINDING_BAD,
            "Gradients may be masked: accuracy does not fall as the budget grows. Of %zu "
            "surviving rows, %zu withstood gradient attacks with a budget of %s.",
            probed, unmoved,
            v->threat.has_range ? "the whole range" : "hundreds of times the size");
    return TEMPR_OK;
}
