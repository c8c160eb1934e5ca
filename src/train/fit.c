#include "train/fit.h"

#include "infer/metrics.h"
#include "quantize/quantize.h"

const char *course_name(arena *memory, size_t fold, bool in_int8) {
    const char *format = in_int8 ? "int8, " : "";
    return fold ? arena_printf(memory, "fold %zu, %s", fold, format) : format;
}

void fit_encode(const fit *f, tempr_data *held) {
    held->encoding = f->data.encoding;
    held->inputs = f->data.inputs;
}

/* A detector learns from normal rows, and its threshold comes from them. */
static tempr_status keep_normal_rows(tempr_context *ctx, const assignment *a, course *c) {
    EACH_ROW (row, &c->rows)
        if (a->data.labels.values[row] != a->normal_label)
            row_set_remove(&c->rows, row);
    return data_pick_where(&ctx->scratch, &c->validation, c->validation.labels.values,
                           a->normal_label, &c->validation);
}

/* A split by group or time can leave a class wholly on the other side. */
static tempr_status check_classes_left(tempr_context *ctx, const assignment *a, fit *f) {
    const category *labels = &f->data.labels;
    text_list lost = {0};
    bool *seen;
    NEW(&ctx->scratch, seen, labels->names.count);
    EACH_ROW (row, &f->courses->rows)
        seen[labels->values[row]] = true;
    for (size_t c = 0; c < labels->names.count; c++)
        if (!seen[c])
            TRY(text_list_add(&ctx->scratch, &lost, labels->names.items[c]));
    if (!lost.count)
        return TEMPR_OK;
    const char *names = text_list_join(&ctx->scratch, &lost, MOST_NAMES_SHOWN);
    if (labels->names.count - lost.count < 2)
        return FAIL(ctx, TEMPR_BAD_DATA,
                    "the %s split leaves one class to learn from, and no row of %s; give more "
                    "data, or choose another --split",
                    split_name(a->split), names);
    return text_list_addf(
        &ctx->scratch, &f->data.warnings,
        "The %s split leaves no training row of %s, which the model will never answer.",
        split_name(a->split), names);
}

static tempr_status check_threshold_can_be_set(tempr_context *ctx, const course *c) {
    class_map classes;
    int32_t normal;
    const tempr_model *model = c->learner;
    const bool shifts = !isnan(false_alarm_limit(ctx, model));
    if (shifts && !c->validation.count)
        return FAIL(ctx, TEMPR_BAD_DATA,
                    "a threshold is set on validation rows, and there are none; give more data, or "
                    "a greater --validation");
    if (model->task != TASK_CLASSES)
        return TEMPR_OK;
    const node *last = last_weighted_layer(&model->graph);
    const size_t biases = last ? tensor_size(input_of(&model->graph, last, 2)) : 0;
    if (shifts && biases != tensor_size(graph_output(&model->graph)) && biases != 1)
        return FAIL(ctx, TEMPR_UNSUPPORTED,
                    "--false-alarms needs a last layer with a bias for each class");
    TRY(map_classes(ctx, model, &(tempr_data){0}, &classes));
    TRY(find_normal(ctx, model, &classes.names, &normal));
    return !shifts || normal != NO_CLASS
               ? TEMPR_OK
               : FAIL(ctx, TEMPR_BAD_OPTION,
                      "--false-alarms needs --normal, to say which of %s is no alarm",
                      text_list_join(&ctx->scratch, &classes.names, 12));
}

tempr_status fit_prepare(tempr_context *ctx, const assignment *a, fit *f) {
    course *c = f->courses;
    *c = (course){.method = a->method, .in_halves = a->in_halves};
    ALLOCATE(c->name, course_name(&ctx->scratch, f->fold, false));
    TRY(data_borrow(ctx, &a->data, &f->data));
    TRY(row_set_copy(&ctx->scratch, &c->rows, &f->rows));
    TRY(hold_out(ctx, &a->data, (portion){a->split, ctx->options->validation}, &c->rows,
                 &c->validation));
    if (a->task == TASK_ANOMALY && a->data.labels.values)
        TRY(keep_normal_rows(ctx, a, c));
    if (!c->rows.count)
        return FAIL(
            ctx, TEMPR_BAD_DATA,
            "the %s split leaves no row to train on; give more data, or choose another --split",
            split_name(a->split));
    if (a->task == TASK_CLASSES)
        TRY(check_classes_left(ctx, a, f));
    TRY(a->source ? adapt_source(ctx, a, f) : build_fresh(ctx, a, f));
    fit_encode(f, &c->validation);
    return check_threshold_can_be_set(ctx, c);
}

tempr_status sample_training_rows(tempr_context *ctx, const tempr_data *data, const row_set *from,
                                  tempr_data *sample) {
    const size_t count = MIN(from->count, CALIBRATION_ROWS);
    row_walk walk = walk_start(from, rng_for(ctx->options->seed, RANDOM_SAMPLE));
    size_t *rows;
    NEW(&ctx->scratch, rows, count);
    for (size_t i = 0; i < count; i++)
        rows[i] = walk_next(&walk);
    return data_subset(&ctx->scratch, data, rows, count, sample);
}

/* The best float model is quantised, and then trains on with that rounding. */
static tempr_status prepare_int8(tempr_context *ctx, fit *f) {
    const course *first = f->courses;
    course *c = &f->courses[1];
    tempr_data sample;
    *c = (course){.rows = first->rows,
                  .validation = first->validation,
                  .refines = true,
                  .method = first->method->eliminates ? method_named(NULL) : first->method};
    ALLOCATE(c->name, course_name(&ctx->scratch, f->fold, true));
    TRY(sample_training_rows(ctx, &f->data, &first->rows, &sample));
    TRY(feed_open(ctx, first->best, &sample, &c->feed));
    TRY(model_create(&f->origins[1]));
    TRY(model_copy_notes(f->origins[1], first->best));
    TRY(quantize_model(ctx, c->feed, &f->origins[1]->graph));
    TRY(feed_open(ctx, f->origins[1], &f->data, &c->feed));
    return learn_as_twin(ctx, f->origins[1], c);
}

static tempr_status run_courses(tempr_context *ctx, fit *f, bool is_last, tempr_result *r) {
    const char *format = ctx->options->weights;
    const bool quantizes =
        format && strcmp(format, "int8") == 0 && !graph_is_quantized(&f->courses->learner->graph);
    f->courses[0].is_last = is_last && !quantizes;
    TRY(course_run(ctx, &f->courses[0], r));
    if (!quantizes)
        return TEMPR_OK;
    TRY(prepare_int8(ctx, f));
    f->courses[1].is_last = is_last;
    return course_run(ctx, &f->courses[1], r);
}

tempr_status fit_run(tempr_context *ctx, fit *f, bool is_last, tempr_result *r) {
    const tempr_status status = run_courses(ctx, f, is_last, r);
    f->model = fit_last_course(f)->best;
    if (f->model && (status == TEMPR_OK || status == TEMPR_CANCELLED)) {
        f->model->unfinished = status == TEMPR_CANCELLED;
        TRY(settle_threshold(ctx, &f->courses->validation, f->model, r));
        if (status == TEMPR_CANCELLED)
            TRY(checkpoint_save(ctx, fit_last_course(f)));
    }
    return status;
}

void fit_free(fit *f, const tempr_model *kept) {
    for (int i = 0; i < 2; i++) {
        tempr_model_free(f->origins[i]);
        tempr_model_free(f->courses[i].learner);
        if (f->courses[i].best != kept)
            tempr_model_free(f->courses[i].best);
    }
}
