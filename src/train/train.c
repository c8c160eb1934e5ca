#include "train/train.h"

#include <math.h>

#include "infer/describe.h"
#include "infer/fit.h"
#include "infer/leaks.h"
#include "train/columns.h"
#include "train/front.h"
#include "train/notation.h"
#include "train/trainer.h"

#define TEST_FRACTION 0.1
#define USUAL_BATCH 128
#define USUAL_EPOCHS 10
/* A small set gets smaller batches and more epochs, so that it still takes enough steps. */
#define LEAST_STEPS 1000
#define MOST_DEFAULT_EPOCHS 100
#define WARM_UP 0.03

typedef struct {
    tempr_model *model; /* the one that trains */
    tempr_data data, validation, test;
    column_roles roles; /* of a table */
    row_list rows;
    class_map classes;
    feed feed;
    trainer *trainer;
    const char *arch;
    size_t epochs, steps; /* steps in each epoch */
    double peak_rate;
} training;

static double or_default(double given, double fallback) {
    return isnan(given) ? fallback : given;
}

/* `done` runs from 0 to 1. */
static double schedule_factor(const char *schedule, double done) {
    if (strcmp(schedule, "cosine") == 0)
        return MIN(done / WARM_UP, 0.5 + 0.5 * cos(M_PI * done));
    return strcmp(schedule, "constant") == 0 || done < 0.5 ? 1 : done < 0.75 ? 0.1 : 0.01;
}

static tempr_status split_rows(tempr_context *ctx, bool has_test, training *t) {
    const tempr_data *data = &t->data;
    NEW(&ctx->scratch, t->rows.items, data->count);
    for (; t->rows.count < data->count; t->rows.count++)
        t->rows.items[t->rows.count] = t->rows.count;
    if (!has_test)
        TRY(hold_out(ctx, data, TEST_FRACTION, &t->rows, &t->test));
    if (!has_test && t->test.count == 0)
        return FAIL(ctx, TEMPR_BAD_DATA,
                    "there are too few %s to hold some out for testing; give more, or --test",
                    data->groups.values ? "groups" : "samples of each class");
    return hold_out(ctx, data, ctx->options->validation, &t->rows, &t->validation);
}

/* The rows that were held out get the same columns, and have no say in them. */
static tempr_status fit_table(tempr_context *ctx, training *t, tempr_result *r) {
    TRY(fit_columns(ctx, &t->data, &t->roles, t->rows, t->model));
    t->validation.encoding = t->test.encoding = t->data.encoding;
    report_columns(t->model, r);
    TRY(report_duplicates(ctx, &t->data, &t->roles, r));
    return report_giveaways(ctx, &t->data, &t->roles, r);
}

static tempr_status build_model(tempr_context *ctx, training *t) {
    const tempr_options *o = ctx->options;
    const tempr_data *data = &t->data;
    const text_list *classes = o->classes.count ? &o->classes : &data->labels.names;
    const shape input =
        data->table ? (shape){1, {(int32_t)t->model->columns.count}} : input_shape_for(ctx, data);
    if (classes->count < 2)
        return FAIL(ctx, TEMPR_BAD_DATA, "the data has only one class, '%s'", classes->items[0]);
    t->arch = o->arch ? o->arch : input.rank == 1 ? "mlp" : "cnn";
    TRY(text_list_copy(&t->model->memory, &t->model->classes, classes));
    TRY(text_list_copy(&t->model->memory, &t->model->label_merges, &data->label_merges));
    TRY(network_build(ctx, t->arch, input, (int32_t)classes->count, &t->model->graph));
    TRY(map_classes(ctx, t->model, data, &t->classes));
    if (!data->table)
        TRY(fit_front(ctx, data, t->rows, t->model));
    TRY(feed_open_scaled(ctx, t->model, data, t->model->scaling, &t->feed));
    t->feed.logs = t->model->columns.items;
    return TEMPR_OK;
}

static tempr_status plan_steps(tempr_context *ctx, training *t) {
    const tempr_options *o = ctx->options;
    const bool adam = strcmp(o->optimizer, "adamw") == 0;
    size_t batch = USUAL_BATCH;
    while (batch > 32 && t->rows.count / batch < 32)
        batch /= 2;
    batch = o->batch ? (size_t)o->batch : batch;
    t->steps = DIVIDE_UP(t->rows.count, batch);
    t->epochs = o->epochs ? (size_t)o->epochs
                          : CLAMP(LEAST_STEPS / t->steps, USUAL_EPOCHS, MOST_DEFAULT_EPOCHS);
    t->peak_rate = or_default(o->learning_rate, adam ? 0.003 : 0.05);
    const trainer_settings settings = {
        adam,  (float)o->momentum, (float)or_default(o->weight_decay, adam ? 0.05 : 0.0005),
        batch, cross_entropy,      t->classes.truth};
    return trainer_create(ctx, &t->feed, settings, &t->trainer);
}

static tempr_status run_epoch(tempr_context *ctx, training *t, size_t epoch, double *loss) {
    const size_t count = t->rows.count, total = t->epochs * t->steps;
    rng random = rng_fork(rng_for(ctx->options->seed, RANDOM_SHUFFLE), epoch);
    rng_shuffle(&random, t->rows.items, count);
    *loss = 0;
    for (size_t i = 0, step = epoch * t->steps; i < t->steps; i++, step++) {
        /* Equal batches: a short last one would take a noisy step. */
        const size_t first = i * count / t->steps, end = (i + 1) * count / t->steps;
        const double factor =
            schedule_factor(ctx->options->schedule, ((double)step + 0.5) / (double)total);
        TRY(report_progress(ctx, "training", step, total));
        *loss += trainer_step(ctx, t->trainer, t->rows.items + first, end - first,
                              (float)(t->peak_rate * factor)) /
                 (double)count;
        if (!(*loss < 1e15))
            return FAIL(ctx, TEMPR_BAD_OPTION,
                        "training diverged in epoch %zu; try a lower --lr than %g", epoch + 1,
                        t->peak_rate);
    }
    return TEMPR_OK;
}

static tempr_status freeze_and_validate(tempr_context *ctx, const training *t, tempr_model *frozen,
                                        size_t *correct) {
    evaluation e = {0};
    TRY_AT(ctx, freeze_model(ctx, t->model, frozen), "training diverged; try a lower --lr");
    if (t->validation.count)
        TRY(evaluate(ctx, frozen, &t->validation, &e));
    *correct = e.correct;
    return TEMPR_OK;
}

/* Keeps the latest of the best epochs. Each epoch's scratch memory goes when it ends. */
static tempr_status keep_if_best(tempr_context *ctx, const training *t, size_t best_correct,
                                 tempr_model **best, size_t *correct) {
    tempr_model *frozen;
    TRY(model_create(&frozen));
    const arena outer = ctx->scratch;
    const tempr_progress progress = ctx->progress;
    ctx->scratch = (arena){0};
    ctx->progress = NULL;
    const tempr_status status = freeze_and_validate(ctx, t, frozen, correct);
    arena_free(&ctx->scratch);
    ctx->scratch = outer;
    ctx->progress = progress;
    const bool better = status == TEMPR_OK && *correct >= best_correct;
    tempr_model_free(better ? *best : frozen);
    *best = better ? frozen : *best;
    return status;
}

static tempr_status run_epochs(tempr_context *ctx, training *t, tempr_model **best,
                               tempr_result *r) {
    const size_t held = t->validation.count;
    json_t *history = result_set(r, r->root, "history", json_array());
    json_t *rows =
        result_table(r, "Epochs", NULL, json_pack("[sss]", "Epoch", "Loss", "Validation"));
    size_t best_correct = 0, best_epoch = 0;
    for (size_t epoch = 1, correct; epoch <= t->epochs; epoch++) {
        double loss;
        TRY(run_epoch(ctx, t, epoch - 1, &loss));
        TRY(keep_if_best(ctx, t, best_correct, best, &correct));
        best_epoch = correct >= best_correct ? epoch : best_epoch;
        best_correct = MAX(correct, best_correct);
        const double accuracy = held ? (double)correct / (double)held : 0;
        result_append(r, history,
                      json_pack("{sf so}", "loss", loss, "validation_accuracy",
                                held ? json_real(accuracy) : json_null()));
        if ((t->epochs - epoch) % DIVIDE_UP(t->epochs, 20) == 0)
            result_append(
                r, rows,
                json_pack("[Ioo]", (json_int_t)epoch, json_format("%.4f", loss),
                          held ? json_format("%.2f%%", 100 * accuracy) : json_string("none")));
    }
    result_merge(r, r->root,
                 json_pack("{so sI sI sI sI}", "arch", json_text(t->arch), "epochs",
                           (json_int_t)t->epochs, "best_epoch", (json_int_t)best_epoch,
                           "train_samples", (json_int_t)t->rows.count, "validation_samples",
                           (json_int_t)held));
    result_finding(r, FINDING_NOTE, "Trained on %s samples, and kept epoch %zu of %zu%s.",
                   with_commas(t->rows.count).text, best_epoch, t->epochs,
                   held ? ", the best on the validation rows" : "");
    return TEMPR_OK;
}

/* Before training, so that a test set that does not fit costs no time. */
static tempr_status take_test(tempr_context *ctx, const tempr_data *test, training *t,
                              tempr_model **untrained) {
    evaluation e;
    tempr_data few;
    TRY_AT(ctx, data_for_model(ctx, t->model, test, LABELS_NEEDED, &t->test), "--test");
    TRY(model_create(untrained));
    TRY(freeze_model(ctx, t->model, *untrained));
    TRY(data_sample(ctx, &t->test, 64, &few));
    TRY_AT(ctx, evaluate(ctx, *untrained, &few, &e), "--test");
    return TEMPR_OK;
}

static tempr_status train_model(tempr_context *ctx, const tempr_data *data, const tempr_data *test,
                                training *t, tempr_model **trained, tempr_result *r) {
    evaluation e;
    TRY(data_open(ctx, data, LABELS_NEEDED, &t->data, &t->roles));
    if (!t->data.labels.values)
        return FAIL(ctx, TEMPR_BAD_DATA, "%s",
                    data->no_classes ? data->no_classes : NO_LABELS_MESSAGE);
    TRY(split_rows(ctx, test, t));
    if (data->table)
        TRY(fit_table(ctx, t, r));
    TRY(build_model(ctx, t));
    report_data_notes(&t->data, r);
    if (test) {
        TRY(take_test(ctx, test, t, trained));
        report_test_notes(&t->test, r);
    }
    TRY(plan_steps(ctx, t));
    TRY(run_epochs(ctx, t, trained, r));
    TRY(evaluate(ctx, *trained, &t->test, &e));
    return report_score(ctx, &e, test ? "test samples" : "samples held out for testing", r,
                        result_set(r, r->root, "test", json_object()));
}

tempr_status train(tempr_context *ctx, const tempr_data *data, const tempr_data *test,
                   tempr_model **trained, tempr_result *r) {
    training t = {0};
    TRY(model_create(&t.model));
    const tempr_status status = train_model(ctx, data, test, &t, trained, r);
    tempr_model_free(t.model);
    return status;
}
