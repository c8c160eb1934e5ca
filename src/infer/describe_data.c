#include <float.h>

#include "data/table/view.h"
#include "infer/describe.h"

#define MOST_CLASSES_LISTED 100

static void report_notes(const tempr_data *data, const char *about, tempr_result *r) {
    for (size_t i = 0; i < data->notes.count; i++)
        result_finding(r, FINDING_NOTE, "%s%s", about, data->notes.items[i]);
    for (size_t i = 0; i < data->warnings.count; i++)
        result_finding(r, FINDING_WARNING, "%s%s", about, data->warnings.items[i]);
}

void report_data_notes(const tempr_data *data, tempr_result *r) {
    report_notes(data, "", r);
}

void report_test_notes(const tempr_data *test, tempr_result *r) {
    report_notes(test, "Test data: ", r);
}

tempr_status describe_labels(tempr_context *ctx, const tempr_data *data, tempr_result *r,
                             json_t *facts) {
    const text_list *names = &data->labels.names;
    size_t *counts;
    result_set(r, r->root, "groups", json_integer((json_int_t)data->groups.names.count));
    if (data->groups.values)
        result_fact(r, facts, "Groups", json_integer((json_int_t)data->groups.names.count));
    if (data->targets) {
        result_set(r, r->root, "targets", json_text_list(&data->target_names));
        result_fact(
            r, facts, "Targets",
            json_text(text_list_join(&ctx->scratch, &data->target_names, MOST_NAMES_SHOWN)));
        return TEMPR_OK;
    }
    result_fact(r, facts, "Classes",
                data->labels.values ? json_integer((json_int_t)names->count)
                                    : json_string("no labels"));
    if (!data->labels.values)
        return TEMPR_OK;
    TRY(count_classes(ctx, data->labels.values, data->count, names->count, &counts));
    json_t *listed = result_set(r, r->root, "class_samples", json_array());
    json_t *rows =
        result_table(r, "Classes", NULL, json_pack("[sss]", "Class", "Samples", "Share"));
    for (size_t c = 0; c < names->count; c++) {
        result_append(r, listed, json_integer((json_int_t)counts[c]));
        if (c < MOST_CLASSES_LISTED)
            result_append(
                r, rows,
                json_pack("[oIo]", json_text(names->items[c]), (json_int_t)counts[c],
                          json_format("%.1f%%", 100.0 * (double)counts[c] / (double)data->count)));
    }
    return TEMPR_OK;
}

static tempr_status describe_arrays(tempr_context *ctx, const tempr_data *data, tempr_result *r) {
    const size_t size = shape_count(&data->shape);
    float *values, least = FLT_MAX, most = -FLT_MAX;
    NEW(&ctx->scratch, values, size);
    for (size_t row = 0; row < data->count; row++) {
        elements_to_float(values, sample_at(data, row), data->type, size);
        for (size_t i = 0; i < size; i++)
            if (values[i] < least || values[i] > most)
                least = MIN(least, values[i]), most = MAX(most, values[i]);
    }
    result_merge(r, r->root,
                 json_pack("{sI so ss so s[ff]}", "samples", (json_int_t)data->count, "shape",
                           json_shape(&data->shape), "type", type_name(data->type), "classes",
                           json_text_list(&data->labels.names), "range", least, most));
    json_t *facts = result_table(r, "Data", NULL, NULL);
    result_fact(r, facts, "Samples", json_integer((json_int_t)data->count));
    result_fact(r, facts, "Each",
                json_format("%s %s, from %g to %g", shape_text(&data->shape).text,
                            type_name(data->type), least, most));
    report_data_notes(data, r);
    return describe_labels(ctx, data, r, facts);
}

tempr_status describe_data(tempr_context *ctx, const tempr_data *data, tempr_result *r) {
    tempr_data view;
    if (data->table)
        return describe_table(ctx, data, r);
    TRY(data_open(ctx, data, LABELS_IF_ANY, &view, NULL));
    return describe_arrays(ctx, &view, r);
}
