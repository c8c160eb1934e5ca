#include "train/course.h"

#include "attack/levels.h"

#define USUAL_BATCH 128
#define USUAL_EPOCHS 10
/* A small set gets smaller batches and more epochs, so that it still takes enough steps. */
#define LEAST_STEPS 1000
#define MOST_DEFAULT_EPOCHS 100
#define REDNN_EPOCHS_FACTOR 3
#define REDNN_MICRO_BATCHES 4
#define REFINING_SHARE 5
#define WARM_UP 0.03
/* An attack's budget grows over this share of the steps: at full size from the start, it can push a
 * small network into giving one answer for good. */
#define BUDGET_RAMP 0.4
/* Times the first step's loss. */
#define DIVERGED 1e4

static double or_default(double given, double fallback) {
    return isnan(given) ? fallback : given;
}

/* `done` runs from 0 to 1. */
static double schedule_factor(const char *schedule, double done) {
    if (strcmp(schedule, "cosine") == 0)
        return MIN(done / WARM_UP, 0.5 + 0.5 * cos(M_PI * done));
    return strcmp(schedule, "constant") == 0 || done < 0.5 ? 1 : done < 0.75 ? 0.1 : 0.01;
}

static tempr_status plan_threat(tempr_context *ctx, course *c) {
    bool can_act;
    TRY(threat_from_options(ctx, &c->feed, &c->threat));
    TRY(budget_can_act(ctx, &c->threat, 1, &can_act));
    c->trainer.plan.threat = &c->threat;
    return can_act
               ? TEMPR_OK
               : FAIL(ctx, TEMPR_BAD_OPTION, "a budget of %s is too small to change any input%s",
                      budget_text(&c->threat, 1).text,
                      ctx->options->freeze.count ? " that is not frozen" : "");
}

static void plan_steps(const tempr_options *o, course *c) {
    size_t batch = USUAL_BATCH;
    while (batch > 32 && c->rows.count / batch < 32)
        batch /= 2;
    c->trainer.batch = o->batch ? (size_t)o->batch : batch;
    c->trainer.micro_batches = o->micro_batches        ? (size_t)o->micro_batches
                               : c->method->eliminates ? REDNN_MICRO_BATCHES
                                                       : 1;
    c->steps = DIVIDE_UP(c->rows.count, c->trainer.batch);
    c->epochs = CLAMP(LEAST_STEPS / c->steps, USUAL_EPOCHS, MOST_DEFAULT_EPOCHS);
    c->epochs = o->epochs ? (size_t)o->epochs
                          : c->epochs * (c->method->eliminates ? REDNN_EPOCHS_FACTOR : 1);
    c->epochs = DIVIDE_UP(c->epochs, c->refines ? REFINING_SHARE : 1);
}

static tempr_status plan_course(tempr_context *ctx, course *c) {
    const tempr_options *o = ctx->options;
    const bool adam = strcmp(o->optimizer, "adamw") == 0,
               is_tuning = c->origin && !o->new_head && !c->refines;
    teaching *plan = &c->trainer.plan;
    *plan = (teaching){&c->feed, .method = c->method,
                       .strength = (float)or_default(o->strength, c->method->strength),
                       .attack_steps = o->steps && c->method->attack_steps > 1
                                           ? (int)o->steps
                                           : c->method->attack_steps};
    plan_steps(o, c);
    c->peak_rate = or_default(o->learning_rate, (adam ? 0.003 : 0.05) / (is_tuning ? 3 : 1)) /
                   (c->refines ? 10 : 1);
    c->trainer.settings = (optimizer_settings){
        adam, (float)o->momentum, (float)or_default(o->weight_decay, adam ? 0.05 : 0.0005),
        c->method->eliminates, c->origin ? &c->origin->graph : NULL};
    c->at.lambda = c->method->eliminates ? plan->strength : 0;
    TRY(objective_create(ctx, &c->feed, &c->rows, !c->origin, &plan->objective));
    c->trainer.settings.units = c->origin ? plan->objective.spread : NULL;
    TRY(augmenter_create(ctx, &c->feed, &plan->augmenter));
    if (c->method->attack_steps)
        TRY(plan_threat(ctx, c));
    TRY(trainer_prepare(ctx, &c->trainer));
    NEW(&ctx->scratch, c->best_values, optimizer_floats(&c->trainer.optimizer, false));
    return checkpoint_name(ctx, c->name, &c->checkpoint_path);
}

static tempr_status diverged(tempr_context *ctx, const course *c) {
    return FAIL(ctx, TEMPR_BAD_OPTION,
                "training diverged in epoch %zu: the loss was %.3g at first, and then grew without "
                "bound. Try a lower --lr than %g%s",
                c->at.epochs_done + 1, c->at.first_loss, c->peak_rate,
                c->method->strength        ? ", or a lower --strength"
                : c->trainer.settings.adam ? ""
                                           : ", or --optimizer adamw");
}

static tempr_status ship_and_grade(tempr_context *ctx, const course *c, tempr_model **model,
                                   grade *g) {
    const outer_scope outer = scope_enter(ctx, true);
    tempr_status status = ship(ctx, c, model);
    if (status == TEMPR_BAD_MODEL)
        status = diverged(ctx, c);
    if (status == TEMPR_OK && c->validation.count)
        status = validate(ctx, c, *model, g);
    return scope_leave(ctx, outer, status);
}

/* Of equal scores the latest is kept. Pruning starts the contest afresh. */
static tempr_status keep_if_best(tempr_context *ctx, course *c, size_t epoch, grade *g) {
    standing *at = &c->at;
    tempr_model *model = NULL;
    const tempr_status status = ship_and_grade(ctx, c, &model, g);
    const bool is_first = !at->has_best || rednn_prunes_after(c, epoch);
    if (status != TEMPR_OK || (!is_first && g->score < at->best_score)) {
        tempr_model_free(model);
        return status;
    }
    at->improved_epoch = is_first || g->score > at->best_score ? epoch : at->improved_epoch;
    at->has_best = true, at->best_epoch = epoch, at->best_score = g->score;
    optimizer_save(&c->trainer.optimizer, false, c->best_values);
    tempr_model_free(c->best);
    c->best = model;
    return TEMPR_OK;
}

static double budget_share(const course *c) {
    return c->refines
               ? 1
               : fmin(((double)c->at.step + 1) / (double)(c->epochs * c->steps) / BUDGET_RAMP, 1);
}

static tempr_status end_epoch(tempr_context *ctx, course *c) {
    standing *at = &c->at;
    const size_t epoch = at->epochs_done + 1, patience = (size_t)ctx->options->patience;
    epoch_record record = {at->epoch_loss / (double)c->rows.count,
                           awaits_pruning(c) ? at->lambda : 0};
    rednn_prune_if_due(ctx, c, epoch);
    TRY(keep_if_best(ctx, c, epoch, &record.grade));
    const double loss = c->validation.count ? record.grade.loss : record.loss;
    if (epoch == 1 || loss < at->least_loss)
        at->least_loss = loss, at->improved_epoch = epoch;
    rednn_adapt(c, loss);
    if (record.grade.one_step_misleads && !at->fallback_epoch)
        at->fallback_epoch = epoch;
    APPEND(&ctx->scratch, at->history, at->epochs_done, record);
    if (awaits_pruning(c) || (c->trainer.plan.threat && budget_share(c) < 1))
        at->improved_epoch = epoch;
    at->stopped = epoch == c->epochs || (patience && epoch - at->improved_epoch >= patience);
    at->epoch_loss = 0;
    return TEMPR_OK;
}

static tempr_status take_step(tempr_context *ctx, course *c, const size_t *rows, size_t count) {
    const double done = ((double)c->at.step + 0.5) / (double)(c->epochs * c->steps);
    c->trainer.plan.share = (float)budget_share(c);
    const double loss =
        trainer_step(ctx, &c->trainer, rows, count,
                     (float)(c->peak_rate * schedule_factor(ctx->options->schedule, done)));
    c->at.first_loss = c->at.step++ ? c->at.first_loss : loss / (double)count;
    c->at.epoch_loss += loss;
    return loss / (double)count < DIVERGED * fmax(c->at.first_loss, 100) ? TEMPR_OK
                                                                         : diverged(ctx, c);
}

static tempr_status show_progress(tempr_context *ctx, const course *c, size_t rows_done) {
    const standing *at = &c->at;
    const double loss = rows_done         ? at->epoch_loss / (double)rows_done
                        : at->epochs_done ? at->history[at->epochs_done - 1].loss
                                          : NAN;
    char text[128];
    const int length =
        snprintf(text, sizeof text, "%sepoch %zu of %zu", c->name, at->epochs_done + 1, c->epochs);
    if (!isnan(loss))
        snprintf(text + length, sizeof text - (size_t)length, ", loss %.4f", loss);
    return report_progress(ctx, text, at->step, c->epochs * c->steps);
}

/* Batches are equal: a short last one would take a noisy step. */
static size_t rows_before(const course *c, size_t step) {
    return step * c->rows.count / c->steps;
}

static tempr_status run_epoch(tempr_context *ctx, course *c, size_t *rows, double *saved_at) {
    const size_t epoch = c->at.epochs_done, first = c->at.step - epoch * c->steps;
    row_walk walk =
        walk_start(&c->rows, rng_fork(rng_for(ctx->options->seed, RANDOM_SHUFFLE), epoch));
    for (size_t i = 0; i < rows_before(c, first); i++)
        walk_next(&walk);
    rednn_begin_epoch(ctx, c);
    if (c->at.fallback_epoch)
        c->trainer.plan.attack_steps = method_named("adversarial")->attack_steps;
    for (size_t step = first; step < c->steps; step++) {
        const size_t count = rows_before(c, step + 1) - rows_before(c, step);
        TRY(show_progress(ctx, c, rows_before(c, step)));
        if (seconds_now() - *saved_at >= ctx->options->checkpoint_seconds) {
            TRY(checkpoint_save(ctx, c));
            *saved_at = seconds_now();
        }
        for (size_t i = 0; i < count; i++)
            rows[i] = walk_next(&walk);
        TRY(take_step(ctx, c, rows, count));
    }
    return end_epoch(ctx, c);
}

static tempr_status run_epochs(tempr_context *ctx, course *c) {
    double saved_at = seconds_now();
    size_t *rows;
    NEW(&ctx->scratch, rows, c->trainer.batch);
    if (c->refines && c->at.step == 0 && c->validation.count)
        TRY(keep_if_best(ctx, c, 0, &(grade){0}));
    while (!c->at.stopped)
        TRY(run_epoch(ctx, c, rows, &saved_at));
    return TEMPR_OK;
}

/* A checkpoint holds the best epoch's parameters beside the latest. */
static tempr_status restore_best(tempr_context *ctx, course *c) {
    const optimizer *o = &c->trainer.optimizer;
    float *latest;
    NEW(&ctx->scratch, latest, optimizer_floats(o, false));
    optimizer_save(o, false, latest);
    optimizer_load(o, false, c->best_values);
    TRY(ship_and_grade(ctx, c, &c->best, &(grade){0}));
    optimizer_load(o, false, latest);
    return TEMPR_OK;
}

tempr_status course_run(tempr_context *ctx, course *c, tempr_result *r) {
    TRY(plan_course(ctx, c));
    TRY(checkpoint_load(ctx, c, r));
    if (c->at.has_best)
        TRY(restore_best(ctx, c));
    const double start = seconds_now();
    const tempr_status status = run_epochs(ctx, c);
    c->seconds = seconds_now() - start;
    if (status == TEMPR_CANCELLED && c->at.step && !c->best)
        TRY(ship_and_grade(ctx, c, &c->best, &(grade){0}));
    if (status == TEMPR_OK && !c->is_last)
        TRY(checkpoint_save(ctx, c));
    return status;
}
