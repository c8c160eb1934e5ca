#include "train/train.h"

#include <stdio.h>
#include <unistd.h>

#include "formats/model_file.h"
#include "infer/describe.h"
#include "infer/fit.h"
#include "infer/leaks.h"
#include "infer/metrics.h"
#include "train/columns.h"
#include "train/fit.h"

#define TEST_FRACTION 0.1
#define TRIAL_ROWS 64

static tempr_status hold_out_test(tempr_context *ctx, const assignment *a, row_set *rows,
                                  tempr_data *test) {
    TRY(hold_out(ctx, &a->data, (portion){a->split, TEST_FRACTION}, rows, test));
    return test->count
               ? TEMPR_OK
               : FAIL(ctx, TEMPR_BAD_DATA,
                      "there are too few %s to hold some out for testing; give more, or --test%s",
                      a->data.groups.values   ? "groups"
                      : a->data.labels.values ? "samples of each class"
                                              : "samples",
                      a->data.labels.numeric ? "; if the labels are amounts, give --task regression"
                                             : "");
}

static tempr_status try_test(tempr_context *ctx, const tempr_model *model, const tempr_data *test,
                             tempr_result *unused) {
    tempr_data few;
    evaluation e;
    TRY(data_sample(ctx, test, TRIAL_ROWS, &few));
    return score_model(ctx, model, &few, "", unused, unused->root, &e);
}

/* Before training, so that a test set that does not fit costs no time. */
static tempr_status take_test(tempr_context *ctx, const fit *f, training *t) {
    const course *c = f->courses;
    tempr_options options = *ctx->options;
    tempr_model *untrained = NULL;
    tempr_result *unused = NULL;
    const tempr_options *given = ctx->options;
    options.group = options.time = NULL;
    ctx->options = &options;
    tempr_status status = data_for_model(
        ctx, c->learner, t->test, c->learner->task == TASK_ANOMALY ? LABELS_IF_ANY : LABELS_NEEDED,
        &t->tested);
    ctx->options = given;
    status = status == TEMPR_OK ? ship(ctx, c, &untrained) : status;
    status = status == TEMPR_OK ? result_create("trial", &unused) : status;
    status = status == TEMPR_OK ? try_test(ctx, untrained, &t->tested, unused) : status;
    tempr_model_free(untrained);
    tempr_result_free(unused);
    return status;
}

static tempr_status report_start(tempr_context *ctx, const assignment *a, const fit *f,
                                 tempr_result *r) {
    result_merge(r, r->root,
                 json_pack("{ss ss}", "task", task_name(a->task), "split", split_name(a->split)));
    if (a->source) {
        report_assumptions(&f->courses->feed, NULL, r);
        return TEMPR_OK;
    }
    result_set(r, r->root, "arch", json_text(f->arch));
    if (f->data.table) {
        report_columns(f->courses->learner, r);
        TRY(report_duplicates(ctx, &f->data, &a->roles, r));
    }
    if (f->data.table && a->task == TASK_CLASSES)
        TRY(report_giveaways(ctx, &f->data, &a->roles, r));
    report_data_notes(&f->data, r);
    if (!ctx->options->arch)
        result_finding(r, FINDING_NOTE, "The network is '%s'; --arch gives another.", f->arch);
    return TEMPR_OK;
}

static void report_sparsity(const assignment *a, const graph *g, tempr_result *r) {
    size_t all = 0, left = 0;
    for (const node *n = g->nodes; n < g->nodes + g->node_count; n++)
        for (int i = 0; i < n->input_count; i++) {
            const tensor *t = input_of(g, n, i);
            for (size_t k = 0; n->op->roles[i] == ROLE_WEIGHT && k < tensor_size(t); k++, all++)
                left += element_get(t->data, t->format.type, k) != t->format.zero;
        }
    result_merge(
        r, r->root,
        json_pack("{sI sI}", "weights", (json_int_t)all, "nonzero_weights", (json_int_t)left));
    if (a->method->eliminates)
        result_finding(r, FINDING_NOTE, "Pruning left %s of %s weights (%.1f%%).",
                       with_commas(left).text, with_commas(all).text,
                       100 * (double)left / (double)all);
}

/* Nothing in a model says which rows it has learned. */
static tempr_status report_source(tempr_context *ctx, const fit *f, const training *t,
                                  tempr_result *r) {
    const char *figure_name = t->model->task == TASK_REGRESSION ? "rmse" : "accuracy";
    tempr_result *own;
    evaluation e;
    if (!t->test || ctx->options->folds || t->model->false_alarms)
        result_finding(r, FINDING_WARNING,
                       "The original model may have learned the rows that were held out of this "
                       "data. If so, %s",
                       !t->test ? "every figure from them flatters it; --test gives other rows."
                       : ctx->options->folds
                           ? "cross-validation flatters it."
                           : "it will raise more false alarms than it was set for.");
    if (!ctx->options->from || ctx->options->new_head || t->model->task == TASK_ANOMALY)
        return TEMPR_OK;
    TRY(result_create("before", &own));
    const tempr_status status = score_model(ctx, f->origins[0], &t->tested, "", own, own->root, &e);
    json_t *before = json_object_get(own->root, figure_name);
    if (before) {
        result_set(r, r->root, "before", json_pack("{sO}", figure_name, before));
        result_finding(r, FINDING_NOTE, "Before fine-tuning, its %s on the same rows was %.4g.",
                       figure_name, json_real_value(before));
    }
    tempr_result_free(own);
    return status;
}

static tempr_status report_end(tempr_context *ctx, const assignment *a, const fit *f, training *t,
                               tempr_result *r) {
    static const char *const held_out[] = {
        [SPLIT_STRATIFIED] = "samples held out for testing",
        [SPLIT_GROUPED] = "samples of groups held out for testing",
        [SPLIT_CHRONOLOGICAL] = "latest samples, held out for testing"};
    evaluation e;
    report_course(&f->courses[0], r, r->root);
    if (f->courses[1].best)
        report_course(&f->courses[1], r, result_set(r, r->root, "int8", json_object()));
    report_sparsity(a, &t->model->graph, r);
    json_t *test = result_set(r, r->root, "test", json_object());
    TRY(score_model(ctx, t->model, &t->tested, t->test ? "test samples" : held_out[a->split], r,
                    test, &e));
    if (json_is_false(json_object_get(test, "beats_constant")) && a->task != TASK_ANOMALY)
        result_finding(r, FINDING_WARNING,
                       "If the inputs do say something about the labels, try %sa lower --lr, more "
                       "--epochs or more data.",
                       a->method->attack_steps ? "a smaller --eps, "
                       : a->method->eliminates ? "a lower --strength, "
                                               : "");
    return a->source ? report_source(ctx, f, t, r) : TEMPR_OK;
}

/* The model that is saved comes before the folds, so that an interruption still leaves it. */
static tempr_status run_training(tempr_context *ctx, training *t, fit *f, tempr_result *r) {
    const tempr_options *o = ctx->options;
    assignment a = {t->source, .method = method_named(o->method ? o->method : t->method)};
    TRY(assignment_open(ctx, t->data, &a));
    TRY(row_set_of_all(&ctx->scratch, a.data.count, &f->rows));
    if (!t->test)
        TRY(hold_out_test(ctx, &a, &f->rows, &t->tested));
    TRY(fit_prepare(ctx, &a, f));
    TRY(check_folds(ctx, &a, &f->rows));
    TRY(report_start(ctx, &a, f, r));
    if (t->test) {
        TRY_AT(ctx, take_test(ctx, f, t), "--test");
        report_test_notes(&t->tested, r);
        TRY(report_overlap(ctx, f, &t->tested, r));
    } else {
        fit_encode(f, &t->tested);
    }
    const tempr_status status = fit_run(ctx, f, !o->folds, r);
    t->model = f->model;
    TRY(status);
    t->tested.inputs = t->tested.inputs ? &t->model->columns : NULL;
    TRY(report_end(ctx, &a, f, t, r));
    return o->folds ? run_folds(ctx, &a, &f->rows, r) : TEMPR_OK;
}

static tempr_status remove_checkpoints(tempr_context *ctx) {
    for (size_t i = 0; i < 2 * ((size_t)ctx->options->folds + 1); i++) {
        const char *name, *path;
        ALLOCATE(name, course_name(&ctx->scratch, i / 2, i % 2));
        TRY(checkpoint_name(ctx, name, &path));
        remove(path);
    }
    return TEMPR_OK;
}

static bool holds_finished_work(tempr_context *ctx, const char *path) {
    tempr_model *model = NULL;
    const bool finished =
        access(path, F_OK) == 0 && (model_create(&model) != TEMPR_OK ||
                                    model_read(ctx, path, model) != TEMPR_OK || !model->unfinished);
    tempr_model_free(model);
    return finished;
}

/* A half-trained model never replaces a file that may be better. */
static tempr_status keep_interrupted(tempr_context *ctx, fit *f) {
    const char *output = ctx->options->output;
    const course *c = fit_last_course(f);
    const bool is_taken = holds_finished_work(ctx, output);
    if (!is_taken)
        TRY(model_write(ctx, f->model, output));
    return FAIL(ctx, TEMPR_CANCELLED,
                INTERRUPTED_MESSAGE
                ". The best model so far is %s%s; the same command goes on from here",
                is_taken ? c->checkpoint_path : output,
                is_taken ? ", and the earlier output is as it was" : "");
}

tempr_status train(tempr_context *ctx, training *t, tempr_result *r) {
    const char *output = ctx->options->output;
    fit f = {0};
    tempr_status status = run_training(ctx, t, &f, r);
    if (output && status == TEMPR_CANCELLED && t->model)
        status = keep_interrupted(ctx, &f);
    if (output && status == TEMPR_OK && (status = model_write(ctx, t->model, output)) == TEMPR_OK)
        status = remove_checkpoints(ctx);
    fit_free(&f, t->model);
    return status;
}
