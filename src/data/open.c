/* A data set as a command uses it when no model has a say. */
#include "data/merge_labels.h"
#include "data/table/view.h"

static tempr_status open_arrays(tempr_context *ctx, const tempr_data *data, tempr_data *view) {
    const tempr_options *o = ctx->options;
    TRY(data_borrow(ctx, data, view));
    if (o->time)
        return FAIL(ctx, TEMPR_BAD_OPTION,
                    "--time names a column of a table, and the data is none");
    if (o->group && !data->groups.values)
        return FAIL(ctx, TEMPR_BAD_OPTION,
                    "--group: the data is no table, so its groups are an .npz's array 'group', or "
                    "else the sources, with --group file");
    if (data->no_classes && task_is(ctx, "classes"))
        return FAIL(ctx, TEMPR_BAD_DATA, "%s", data->no_classes);
    return task_is(ctx, "regression") ? labels_as_targets(ctx, view) : TEMPR_OK;
}

static tempr_status merge_as_asked(tempr_context *ctx, tempr_data *view) {
    const text_list known = view->labels.names;
    text_list absent = {0};
    if (ctx->options->merge_labels.count)
        view->label_merges = ctx->options->merge_labels;
    if (!view->label_merges.count)
        return TEMPR_OK;
    if (!view->labels.values)
        return FAIL(ctx, TEMPR_BAD_OPTION, "--merge-labels: the data has no classes to merge");
    TRY(merge_labels(ctx, &view->label_merges, view->count, &view->labels, &absent, &view->notes));
    if (absent.count && ctx->options->test.count) /* which may have them */
        return text_list_addf(&ctx->scratch, &view->warnings,
                              "--merge-labels names %s, which no training row has.",
                              text_list_join(&ctx->scratch, &absent, MOST_NAMES_SHOWN));
    return absent.count ? FAIL(ctx, TEMPR_BAD_OPTION,
                               "--merge-labels names %s, but the data's labels are %s",
                               text_list_join(&ctx->scratch, &absent, MOST_NAMES_SHOWN),
                               text_list_join(&ctx->scratch, &known, 30))
                        : TEMPR_OK;
}

tempr_status data_open(tempr_context *ctx, const tempr_data *data, label_need need,
                       tempr_data *view, column_roles *roles) {
    TRY(data->table ? table_open(ctx, data, need, view, roles) : open_arrays(ctx, data, view));
    TRY(merge_as_asked(ctx, view));
    return data->table ? note_lone_classes(ctx, view) : TEMPR_OK;
}
