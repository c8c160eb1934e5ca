/* Grades the model that would ship, on rows that it has not learned from. */
#include "attack/campaign.h"
#include "infer/fit.h"
#include "infer/metrics.h"
#include "train/course.h"

#define ATTACKED_ROWS 1000
#define ATTACK_STEPS 20
/* Catastrophic overfitting: of all rows, this share withstands one step and falls to several. */
#define MISLEADING_GAP 0.2

typedef struct {
    double after_one_step, after_all;
} survivors;

static tempr_status count_survivors(tempr_context *ctx, const course *c, const campaign *attack,
                                    survivors *s) {
    const size_t count = attack->threat->feed->data->count;
    double total = 0;
    *s = (survivors){0};
    TRY(campaign_run(ctx, attack, NULL, NULL, count));
    for (size_t row = 0; row < count; row++) {
        const attack_outcome *o = &attack->outcomes[row];
        const double weight = class_weight(&c->trainer.plan.objective, attack->goal.truth[row]);
        total += weight;
        s->after_one_step += weight * (o->right && (!o->fooled || o->stage > 0));
        s->after_all += weight * (o->right && !o->fooled);
    }
    *s = (survivors){s->after_one_step / total, s->after_all / total};
    return TEMPR_OK;
}

/* With the audit's own campaign. */
static tempr_status grade_under_attack(tempr_context *ctx, const course *c,
                                       const tempr_model *model, grade *g) {
    const teaching *plan = &c->trainer.plan;
    tempr_data sample;
    class_map classes;
    feed f;
    threat limits;
    survivors s;
    campaign attack = {&limits, goal_for(GOAL_CLASS, model), .mode = SEEK_ANY, .share = 1};
    TRY(data_sample(ctx, &c->validation, ATTACKED_ROWS, &sample));
    TRY(data_as_array(ctx, &sample));
    TRY(feed_open(ctx, model, &sample, &f));
    TRY(map_classes(ctx, model, &sample, &classes));
    TRY(threat_for_feed(ctx, plan->threat, &f, &limits));
    attack.goal.truth = classes.truth;
    TRY(plan_add(ctx, &attack.plan, "fgsm", (attack_stage){0}));
    TRY(plan_add(ctx, &attack.plan, "pgd", (attack_stage){.steps = ATTACK_STEPS, .restarts = 1}));
    TRY(campaign_prepare(ctx, &attack));
    TRY(count_survivors(ctx, c, &attack, &s));
    g->score = g->robust = s.after_all;
    if (plan->method->learn != learn_adversarially || plan->attack_steps > 1 || plan->share == 0)
        return TEMPR_OK;
    attack.share = plan->share;
    if (attack.share < 1)
        TRY(count_survivors(ctx, c, &attack, &s));
    g->one_step_misleads = s.after_one_step - s.after_all > MISLEADING_GAP;
    return TEMPR_OK;
}

/* Rows count as they do in the loss. */
static tempr_status grade_classes(tempr_context *ctx, const course *c, const tempr_model *model,
                                  grade *g) {
    const size_t count = c->validation.count;
    evaluation e;
    float *odds = NULL;
    double total = 0;
    TRY(evaluate(ctx, model, &c->validation, &e));
    if (e.outputs)
        TRY(class_odds(ctx, &e, &odds));
    for (size_t row = 0; row < count; row++) {
        const int32_t truth = e.classes.truth[row];
        const double weight = class_weight(&c->trainer.plan.objective, truth);
        total += weight;
        g->score += weight * (e.predicted[row] == truth);
        g->loss += odds ? weight * surprise(odds[row * e.classes.names.count + (size_t)truth]) : 0;
    }
    *g = (grade){g->score / total, g->loss / total, (double)e.correct / (double)count};
    return c->trainer.plan.threat ? grade_under_attack(ctx, c, model, g) : TEMPR_OK;
}

/* Training against an attack gives up some clean error, so then the last epoch is kept. */
static tempr_status grade_amounts(tempr_context *ctx, const course *c, const tempr_model *model,
                                  grade *g) {
    const objective *o = &c->trainer.plan.objective;
    const size_t count = c->validation.count * o->outputs;
    evaluation e;
    TRY(evaluate_amounts(ctx, model, &c->validation, &e));
    for (size_t i = 0; i < count; i++)
        g->loss +=
            pow(((double)e.outputs[i] - c->validation.targets[i]) / o->spread[i % o->outputs], 2) /
            (double)count;
    g->score = c->trainer.plan.threat ? 0 : -g->loss;
    return TEMPR_OK;
}

static tempr_status grade_detector(tempr_context *ctx, const course *c, tempr_model *model,
                                   grade *g) {
    const size_t count = c->validation.count;
    evaluation e;
    TRY(evaluate_outputs(ctx, model, &c->validation, &e));
    float *scores = e.outputs;
    /* The logarithm keeps one strange row from choosing the epoch. */
    for (size_t row = 0; row < count; row++) {
        scores[row] = fminf(scores[row], 1e30f);
        g->score -= log1pf(scores[row]) / (double)count;
    }
    g->loss = -g->score;
    model->threshold = threshold_above(scores, count, false_alarm_limit(ctx, model));
    return TEMPR_OK;
}

tempr_status validate(tempr_context *ctx, const course *c, tempr_model *model, grade *g) {
    *g = (grade){0};
    return model->task == TASK_CLASSES      ? grade_classes(ctx, c, model, g)
           : model->task == TASK_REGRESSION ? grade_amounts(ctx, c, model, g)
                                            : grade_detector(ctx, c, model, g);
}
