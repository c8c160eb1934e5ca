/* inspect, for a table and for the inputs of a model that was trained on one. */
#include "infer/describe.h"
#include "infer/leaks.h"

/* The result's fields list them all. */
#define MOST_COLUMNS_SHOWN 60

static bool is_hidden(size_t position, size_t count) {
    return position >= MOST_COLUMNS_SHOWN / 2 && position + MOST_COLUMNS_SHOWN / 2 < count;
}

static void note_hidden(size_t count, const char *what, tempr_result *r) {
    if (count > MOST_COLUMNS_SHOWN)
        result_finding(r, FINDING_NOTE, "Only --json lists all %s %s.", with_commas(count).text,
                       what);
}

static const char *type_of(const table_column *column) {
    const column_profile *p = &column->profile;
    return is_text_column(column)        ? "text"
           : !p->numbers && !p->words    ? "empty"
           : p->fractions                ? input_kind_name(INPUT_CONTINUOUS)
           : p->low >= 0 && p->high <= 1 ? input_kind_name(INPUT_BINARY)
                                         : input_kind_name(INPUT_INTEGER);
}

static json_t *values_in(const table_column *column) {
    const column_profile *p = &column->profile;
    if (is_text_column(column) || (column->sample && !p->numbers))
        return json_format("%s%s word%s, such as %.24s",
                           has_too_many_spellings(column) ? "over " : "",
                           with_commas(column->distinct_words).text,
                           column->distinct_words > 1 ? "s" : "", column->sample->text);
    return p->numbers ? json_format("%g to %g", p->low, p->high) : json_string("");
}

static json_t *column_fields(const table_column *column, const char *role, const char *reason) {
    const column_profile *p = &column->profile;
    const bool is_text = is_text_column(column);
    return json_pack("{so ss ss ss* sI sI so* so*}", "name", json_text(column->name), "type",
                     type_of(column), "role", role, "reason", reason, "missing",
                     (json_int_t)p->missing, "infinite", (json_int_t)p->infinite, "words",
                     is_text ? json_integer((json_int_t)column->distinct_words) : NULL, "range",
                     !is_text && p->numbers ? json_pack("[ff]", p->low, p->high) : NULL);
}

static void describe_columns(const table *t, const column_roles *roles, tempr_result *r) {
    json_t *all = result_set(r, r->root, "columns", json_array());
    json_t *rows = result_table(r, "Columns", NULL,
                                json_pack("[sssss]", "Column", "Type", "Values", "Missing", "Use"));
    for (size_t c = 0; c < t->width; c++) {
        const table_column *column = &t->columns[c];
        const bool is_label = is_label_column(roles, c);
        const char *reason = is_label ? NULL : roles->left_out[c], *role = is_label ? "label"
                                                                           : reason ? "left out"
                                                                                    : "input";
        result_append(r, all, column_fields(column, role, reason));
        if (is_label || !is_hidden(c, t->width))
            result_append(
                r, rows,
                json_pack("[osoIo]", json_text(column->name), type_of(column), values_in(column),
                          (json_int_t)column->profile.missing,
                          reason ? json_format("%s: %s", role, reason) : json_string(role)));
    }
    note_hidden(t->width, "columns", r);
}

json_t *describe_inputs(const tempr_model *model, tempr_result *r) {
    const table_inputs *inputs = &model->columns;
    json_t *listed = result_set(r, r->root, "inputs", json_array());
    for (size_t i = 0; i < inputs->count; i++) {
        const table_input *in = &inputs->items[i];
        result_append(r, listed,
                      json_pack("{ss ss* ss sb s[ff] sf}", "column", in->column, "category",
                                in->category, "kind", input_kind_name(in->kind), "log", in->logged,
                                "range", model->low.items[i], model->high.items[i], "fill",
                                in->fill));
    }
    result_set(r, r->root, "label", inputs->label ? json_text(inputs->label) : json_null());
    return listed;
}

tempr_status list_inputs(tempr_context *ctx, const tempr_model *model, tempr_result *r) {
    const table_inputs *inputs = &model->columns;
    json_t *rows =
        result_table(r, "Inputs", NULL, json_pack("[ssss]", "Input", "Column", "Kind", "Range"));
    for (size_t i = 0; i < inputs->count; i++) {
        const table_input *in = &inputs->items[i];
        const char *name;
        ALLOCATE(name, table_input_name(&ctx->scratch, in));
        if (!is_hidden(i, inputs->count))
            result_append(
                r, rows,
                json_pack("[Isso]", (json_int_t)i, name, input_kind_name(in->kind),
                          json_format("%g to %g", model->low.items[i], model->high.items[i])));
    }
    note_hidden(inputs->count, "inputs", r);
    describe_inputs(model, r);
    return TEMPR_OK;
}

tempr_status describe_table(tempr_context *ctx, const tempr_data *data, tempr_result *r) {
    const table *t = data->table;
    tempr_data view;
    column_roles roles;
    int32_t inputs = 0;
    TRY(data_open(ctx, data, LABELS_IF_ANY, &view, &roles));
    for (size_t c = 0; c < t->width; c++)
        inputs += !roles.left_out[c] && (ptrdiff_t)c != roles.label;
    const size_t rows = view.count + view.unlabelled;
    describe_columns(t, &roles, r);
    result_merge(
        r, r->root,
        json_pack("{sI s[i] ss so so sI}", "samples", (json_int_t)rows, "shape", inputs, "type",
                  "table", "classes", json_text_list(&view.labels.names), "label",
                  roles.label == NO_COLUMN ? json_null() : json_text(t->columns[roles.label].name),
                  "unlabelled",
                  (json_int_t)(view.labels.values || view.targets ? view.unlabelled : rows)));
    json_t *facts = result_table(r, "Table", NULL, NULL);
    result_fact(r, facts, "Rows",
                json_format("%s, from %s file%s", with_commas(rows).text,
                            with_commas(t->file_count).text, t->file_count > 1 ? "s" : ""));
    result_fact(r, facts, "Columns",
                json_format("%s%s; %d to learn from", with_commas(t->width).text,
                            t->named ? "" : ", with no header", inputs));
    TRY(describe_labels(ctx, &view, r, facts));
    report_data_notes(&view, r);
    if (inputs)
        TRY(report_duplicates(ctx, &view, &roles, r));
    return report_giveaways(ctx, &view, &roles, r);
}
