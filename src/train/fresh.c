/* A new network for the data: its layers, its front and the names of its outputs. */
#include "train/columns.h"
#include "train/fit.h"
#include "train/front.h"
#include "train/notation.h"

#define FEW_ROWS 2000
#define WIDEST_CODE 32

static const char *usual_arch(tempr_context *ctx, model_task task, shape input, size_t rows) {
    const size_t size = shape_count(&input), wide = CLAMP(ROUND_UP(size, 32), 32, 256);
    if (task == TASK_ANOMALY)
        return arena_printf(&ctx->scratch, "dense(%zu) relu dense(%zu) dense(%zu) relu", wide,
                            CLAMP(size / 4, MIN(size / 2, 2), WIDEST_CODE) + (size == 1), wide);
    return input.rank > 1                            ? "cnn"
           : rows < FEW_ROWS && task == TASK_CLASSES ? "2*[dense(64) relu dropout(0.2)]"
                                                     : "mlp";
}

tempr_status name_outputs(tempr_context *ctx, const assignment *a, tempr_model *model) {
    const tempr_options *o = ctx->options;
    const text_list *labels = &a->data.labels.names;
    const char *normal =
        a->task == TASK_ANOMALY && labels->count ? labels->items[a->normal_label] : o->normal;
    const text_list alarms = {(const char *[]){normal ? normal : "normal", "anomaly"}, 2};
    const text_list *names = a->task == TASK_ANOMALY      ? &alarms
                             : a->task == TASK_REGRESSION ? &a->data.target_names
                             : o->classes.count           ? &o->classes
                                                          : labels;
    if (a->task == TASK_CLASSES && names->count < 2)
        return FAIL(
            ctx, TEMPR_BAD_DATA,
            "the data has only one class, '%s'; --task anomaly learns from normal rows alone",
            names->items[0]);
    model->task = a->task;
    if (normal)
        ALLOCATE(model->normal, arena_printf(&model->memory, "%s", normal));
    TRY(text_list_copy(&model->memory, &model->label_merges, &a->data.label_merges));
    return text_list_copy(&model->memory, &model->classes, names);
}

tempr_status build_fresh(tempr_context *ctx, const assignment *a, fit *f) {
    course *c = f->courses;
    TRY(model_create(&c->learner));
    tempr_model *model = c->learner;
    TRY(name_outputs(ctx, a, model));
    if (f->data.table)
        TRY(fit_columns(ctx, &f->data, &a->roles, &c->rows, model));
    const shape input = f->data.table ? (shape){1, {(int32_t)model->columns.count}}
                                      : input_shape_for(ctx, &f->data);
    ALLOCATE(f->arch, ctx->options->arch ? ctx->options->arch
                                         : usual_arch(ctx, a->task, input, a->data.count));
    TRY(network_build(
        ctx, f->arch, input,
        (int32_t)(a->task == TASK_ANOMALY ? shape_count(&input) : model->classes.count),
        &model->graph));
    if (a->task == TASK_ANOMALY)
        TRY(append_score(ctx, &model->graph));
    if (!f->data.table)
        TRY(fit_front(ctx, &f->data, &c->rows, model));
    TRY(feed_open_scaled(ctx, model, &f->data, model->scaling, &c->feed));
    c->feed.logs = model->columns.items;
    return TEMPR_OK;
}
