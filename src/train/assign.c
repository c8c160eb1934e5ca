/* What is to be learned, and how: from the options and the data. */
#include "infer/fit.h"
#include "infer/metrics.h"
#include "train/fit.h"

#define MANY_NUMBERS 20

static tempr_status refuse_unless(tempr_context *ctx, bool is_read, const char *names,
                                  const char *purpose) {
    text_list list = {0};
    TRY(text_list_split(&ctx->scratch, &list, names));
    for (size_t i = 0; !is_read && i < list.count; i++)
        if (tempr_options_get(ctx->options, list.items[i]))
            return FAIL(ctx, TEMPR_BAD_OPTION, "--%s is for %s", list.items[i], purpose);
    return TEMPR_OK;
}

/* A program may give one set of options to training and to the audit, so these are no error. */
static tempr_status warn_unless(tempr_context *ctx, assignment *a, bool is_read, const char *names,
                                const char *purpose) {
    const tempr_status status = refuse_unless(ctx, is_read, names, purpose);
    return status == TEMPR_BAD_OPTION
               ? text_list_addf(&ctx->scratch, &a->data.warnings,
                                "%s, and had no effect on this training.", ctx->message)
               : status;
}

/* An option that this run would not read must not pass without a word. */
static tempr_status check_options(tempr_context *ctx, assignment *a) {
    const tempr_options *o = ctx->options;
    const training_method *m = a->method;
    const bool is_int8_already =
        a->source && (graph_is_quantized(&a->source->graph) || graph_is_hybrid(&a->source->graph));
    const bool classes = a->task == TASK_CLASSES;
    TRY(refuse_unless(ctx, a->source, "scale,mean,std,freeze-layers,new-head",
                      "fine-tuning, with --from"));
    TRY(refuse_unless(ctx, !a->source, "arch,column-scaling",
                      "a new network, and --from keeps the model's own"));
    TRY(warn_unless(ctx, a, m->attack_steps, "eps,eps-raw,norm,budgets,freeze",
                    "--method adversarial, fast, trades or gradient"));
    TRY(warn_unless(ctx, a, m->attack_steps || o->augment.count, "range,integer,bounds,one-hot",
                    "a --method that attacks, or --augment"));
    TRY(warn_unless(ctx, a, m->attack_steps > 1, "steps", "--method adversarial or trades"));
    TRY(refuse_unless(ctx, m->strength != 0, "strength", "--method rednn, trades or gradient"));
    TRY(refuse_unless(ctx, m->eliminates, "weight-scale", "--method rednn"));
    TRY(refuse_unless(ctx, classes, "class-weights,label-smoothing,classes", "a classifier"));
    TRY(refuse_unless(ctx, a->task != TASK_REGRESSION, "normal,false-alarms",
                      "a classifier or a detector"));
    TRY(refuse_unless(ctx, a->task != TASK_ANOMALY, "new-head", "a classifier or a regression"));
    if ((a->task == TASK_ANOMALY && m->attack_steps) || (!classes && m->learn == learn_by_trades))
        return FAIL(ctx, TEMPR_BAD_OPTION, "--method %s is not for --task %s", m->name,
                    task_name(a->task));
    if (is_int8_already && o->weights && strcmp(o->weights, "int8") != 0)
        return FAIL(ctx, TEMPR_BAD_OPTION,
                    "--weights %s: the model's weights are int8, and stay so", o->weights);
    return check_range_option(ctx);
}

static tempr_status find_normal_label(tempr_context *ctx, assignment *a) {
    const text_list *names = &a->data.labels.names;
    if (!a->data.labels.values)
        return ctx->options->normal ? FAIL(ctx, TEMPR_BAD_OPTION,
                                           "--normal names a label, and the data has none; --label "
                                           "names their column")
                                    : TEMPR_OK;
    TRY(find_normal(ctx, a->source ? a->source : &(tempr_model){0}, names, &a->normal_label));
    if (names->count == 1 && !is_alarm_name(names->items[0]) && !(a->source && a->source->normal))
        a->normal_label = 0;
    return a->normal_label != NO_CLASS
               ? TEMPR_OK
               : FAIL(ctx, TEMPR_BAD_OPTION,
                      "a detector learns from normal rows alone; say which with --normal: %s",
                      text_list_join(&ctx->scratch, names, 12));
}

static tempr_status open_for_source(tempr_context *ctx, const tempr_data *data, label_need need,
                                    assignment *a) {
    tempr_model asked = *a->source;
    if (ctx->options->new_head) {
        asked.task = a->task;
        asked.classes = asked.label_merges = (text_list){0};
    }
    TRY(data_for_model(ctx, &asked, data, need, &a->data));
    a->data.inputs = a->data.inputs ? &a->source->columns : NULL;
    if ((ctx->options->group && !a->data.groups.values) || (ctx->options->time && !a->data.times))
        return FAIL(ctx, TEMPR_BAD_OPTION, "--%s names a column of a table, and the data is none",
                    ctx->options->time ? "time" : "group");
    return TEMPR_OK;
}

tempr_status assignment_open(tempr_context *ctx, const tempr_data *data, assignment *a) {
    const tempr_options *o = ctx->options;
    const bool keeps_task = a->source && !o->new_head;
    a->task = keeps_task ? a->source->task : TASK_CLASSES;
    if (o->task)
        task_named(o->task, &a->task);
    if (keeps_task && a->source->task != a->task &&
        (a->source->task != TASK_CLASSES || a->source->classes.count))
        return FAIL(ctx, TEMPR_BAD_OPTION, "--task: the model's is %s; --new-head gives it another",
                    task_name(a->source->task));
    const label_need need = a->task == TASK_ANOMALY ? LABELS_IF_ANY : LABELS_NEEDED;
    TRY(a->source ? open_for_source(ctx, data, need, a)
                  : data_open(ctx, data, need, &a->data, &a->roles));
    if (a->task == TASK_CLASSES && !a->data.labels.values && a->data.targets) {
        a->task = TASK_REGRESSION;
        TRY(text_list_addf(&ctx->scratch, &a->data.notes,
                           "The labels are amounts, so this is a regression, of %s.",
                           text_list_join(&ctx->scratch, &a->data.target_names, MOST_NAMES_SHOWN)));
    }
    if (a->task == TASK_CLASSES && !o->task && !a->source && a->data.labels.numeric &&
        a->data.labels.names.count > MANY_NUMBERS)
        TRY(text_list_addf(&ctx->scratch, &a->data.warnings,
                           "The labels are %zu whole numbers, and were taken as classes. If they "
                           "are amounts, give --task regression.",
                           a->data.labels.names.count));
    if (a->task == TASK_ANOMALY)
        TRY(find_normal_label(ctx, a));
    else if (a->task == TASK_CLASSES ? !a->data.labels.values : !a->data.targets)
        return FAIL(ctx, TEMPR_BAD_DATA, NO_LABELS_MESSAGE "; --task anomaly needs none");
    a->in_halves =
        o->weights ? strcmp(o->weights, "fp16") == 0 : a->source && is_in_halves(a->source);
    TRY(check_options(ctx, a));
    return choose_split(ctx, &a->data, &a->split);
}
