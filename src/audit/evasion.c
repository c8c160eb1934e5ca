/* The evasion check: how many answers survive the worst small change that the attacks can find. */
#include "audit/evasion.h"

#include <math.h>

#define TRANSFER_STEPS 40

static tempr_status set_goal(tempr_context *ctx, const audit_run *run, campaign *c) {
    const char *target = ctx->options->target;
    c->goal = run->goal;
    if (target && run->goal.kind != GOAL_CLASS)
        return FAIL(ctx, TEMPR_BAD_OPTION, "--target is for a classifier");
    return target ? subject_find_class(ctx, run, "target", target, &c->goal.target) : TEMPR_OK;
}

/* A row of the target class has nowhere to be pushed, and would flatter the score. */
static tempr_status list_rows(tempr_context *ctx, const audit_run *run, evasion *v) {
    const goal *g = &v->campaign.goal;
    const size_t count = run->clean.feed.data->count;
    NEW(&ctx->scratch, v->rows, count);
    for (size_t row = 0; row < count; row++)
        if (run->chosen[row] && (g->target == NO_TARGET || g->truth[row] != g->target))
            v->rows[v->count++] = row;
    return v->count ? TEMPR_OK
                    : FAIL(ctx, TEMPR_BAD_OPTION, "no row is left to attack by --%s",
                           g->target == NO_TARGET ? "only" : "target");
}

static tempr_status count_levels(tempr_context *ctx, evasion *v) {
    const threat *t = &v->threat;
    bool can_act = t->budget > 0;
    for (; can_act && v->level_count < CURVE_LEVELS; v->level_count += can_act)
        TRY(budget_can_act(ctx, t, ldexpf(1, -(int)v->level_count), &can_act));
    if (v->level_count || t->budget == 0)
        return TEMPR_OK;
    return FAIL(ctx, TEMPR_BAD_OPTION, "a budget of %s is too small to change any input%s",
                budget_text(t, 1).text,
                ctx->options->freeze.count ? " that is not frozen"
                : t->all_whole             ? ": the data moves in steps of 1"
                                           : "");
}

static tempr_status prepare(tempr_context *ctx, const audit_run *run, const void *first,
                            void **state) {
    const tempr_options *o = ctx->options;
    const feed *f = &run->clean.feed;
    evasion *v;
    if (f->model->graph.state_count)
        return FAIL(ctx, TEMPR_NOT_APPLICABLE,
                    "the model streams, keeping state from row to row, and attacks treat each row "
                    "alone; audit its non-streaming form");
    NEW(&ctx->scratch, v, 1);
    *state = v;
    campaign *c = &v->campaign;
    *c = (campaign){&v->threat, .mode = SEEK_SMALLEST, .share = 1,
                    .input_noise = isnan(o->input_noise) ? 0 : (float)o->input_noise};
    TRY(plan_from_options(ctx, &c->plan));
    TRY(first ? threat_for_feed(ctx, &((const evasion *)first)->threat, f, &v->threat)
              : threat_from_options(ctx, f, &v->threat));
    if (!v->threat.has_range && (c->input_noise || plan_has(&c->plan, "negation")))
        return FAIL(ctx, TEMPR_BAD_OPTION, "%s needs the input's range; give --range LOW,HIGH",
                    c->input_noise ? "--input-noise" : "negation");
    TRY(set_goal(ctx, run, c));
    TRY(list_rows(ctx, run, v));
    v->surrogate.codes = run->codes;
    if (run->surrogate)
        TRY_AT(ctx, subject_open(ctx, run->surrogate, f->data, true, &v->surrogate), "--transfer");
    return count_levels(ctx, v);
}

/* Examples that only just fool a model seldom carry over, so these go as far as they can. */
static tempr_status attack_surrogate(tempr_context *ctx, evasion *v) {
    threat same;
    campaign c = {&same, .mode = SEEK_STRONGEST, .share = 1};
    TRY(threat_for_feed(ctx, &v->threat, &v->surrogate.clean.feed, &same));
    TRY(set_goal(ctx, &v->surrogate, &c));
    TRY(plan_add(ctx, &c.plan, "apgd-ce", (attack_stage){.steps = TRANSFER_STEPS}));
    TRY(campaign_prepare(ctx, &c));
    v->campaign.borrowed = c.examples;
    return campaign_run(ctx, &c, "attacking the other model", v->rows, v->count);
}

static void judge_chunk(void *job, chunk c) {
    const campaign *again = job;
    for (int i = 0; i < c.samples; i++) {
        const response r = response_in(c.space, i, c.first + i);
        again->outcomes[r.row].right = !goal_answer_is_wrong(&again->goal, &r);
    }
}

/* The saved rows are judged afresh, as data and through the same path as eval. Only a randomised
 * model needs the campaign's vote. */
static tempr_status replay(tempr_context *ctx, const audit_run *run, evasion *v) {
    feed f = *v->threat.feed;
    threat t = v->threat;
    campaign again = v->campaign;
    f.data = &v->examples;
    t.feed = &f;
    again.threat = &t;
    again.plan.count = 0;
    NEW(&ctx->scratch, again.outcomes, f.data->count);
    TRY(again.randomized ? campaign_run(ctx, &again, NULL, v->rows, v->count)
                         : feed_run(ctx, &f, run->clean.engine, NULL, judge_chunk, &again));
    for (size_t i = 0; i < v->count; i++) {
        const attack_outcome *o = outcome_at(v, i);
        if (again.outcomes[v->rows[i]].right != (o->right && !o->fooled))
            return FAIL(ctx, TEMPR_UNSUPPORTED,
                        "an adversarial example did not replay; this is a fault in tempr");
        v->correct += o->right;
        v->robust += o->right && !o->fooled;
    }
    return TEMPR_OK;
}

static tempr_status add_evasion_verdict(tempr_context *ctx, audit_run *run, const evasion *v) {
    const size_t count = v->examples.count;
    float *scores;
    NEW(&ctx->scratch, scores, 2 * count);
    for (size_t row = 0; row < count; row++) {
        const attack_outcome *o = &v->campaign.outcomes[row];
        scores[row] = o->right && !o->fooled;
        scores[count + row] = o->fooled ? o->answer : run->answers[row];
    }
    return add_verdict(
        ctx, run,
        (verdict){check_evasion.name, "Under attack", v->rows, v->count, scores, scores + count});
}

static tempr_status run_evasion(tempr_context *ctx, audit_run *run, void *state, json_t *fields) {
    evasion *v = state;
    campaign *c = &v->campaign;
    bool masked = false;
    if (v->level_count == 0)
        c->plan.count = 0;
    if (plan_has(&c->plan, "transfer"))
        TRY(attack_surrogate(ctx, v));
    TRY(campaign_prepare(ctx, c));
    TRY(campaign_run(ctx, c, "attacking", v->rows, v->count));
    TRY(campaign_recheck(ctx, c, v->rows, v->count, &v->rechecked));
    v->examples = *run->clean.feed.data;
    v->examples.samples = c->examples;
    TRY(replay(ctx, run, v));
    if (run->directory)
        TRY(save_examples(ctx, run, v));
    if (v->level_count)
        TRY(check_masking(ctx, run, v, fields, &masked));
    TRY(add_evasion_verdict(ctx, run, v));
    return report_evasion(ctx, run, v, masked, fields);
}

const check check_evasion = {
    "evasion",
    "samples,correct,robust,robust_accuracy,balanced_robust_accuracy,masking.signs",
    "eps,eps-raw,norm,attacks,steps,restarts,queries,target,transfer,visibility,input-noise,"
    "only,budgets,freeze,integer,bounds,one-hot",
    prepare,
    run_evasion,
    "adversarial.npz"};
