/* Which column of a table is which input of a model: by name where both have names, and else by
 * position. */
#include "data/table/view.h"
#include "infer/feed.h"
#include "infer/fit.h"

#define LEAST_PICTURE_PIXELS 64

typedef struct {
    tempr_context *ctx;
    const tempr_model *model;
    const table *table;
    tempr_data *view;
    column_roles roles;
    bool label_given;
    uint32_t *columns; /* the table's, for each input */
    size_t count;
} matching;

static tempr_status match_by_name(matching *m) {
    tempr_context *ctx = m->ctx;
    const table_inputs *inputs = &m->model->columns;
    text_list lacking = {0};
    for (size_t i = 0; i < inputs->count; i++) {
        const table_input *input = &inputs->items[i];
        ptrdiff_t found;
        TRY(table_find_column(ctx, m->table, input->column, &found));
        /* A column with an empty name goes by its number. */
        if (found < 0 && (size_t)input->position < m->table->width &&
            strcmp(m->table->columns[input->position].name, input->column) == 0)
            found = input->position;
        if (found < 0 && (i == 0 || input[-1].position != input->position))
            TRY(text_list_addf(&ctx->scratch, &lacking, "'%s'", input->column));
        m->columns[i] = (uint32_t)found;
    }
    if (lacking.count)
        return FAIL(ctx, TEMPR_BAD_DATA, "%s lacks the column%s %s, which the model needs",
                    m->table->files->path, lacking.count > 1 ? "s" : "",
                    text_list_join(&ctx->scratch, &lacking, MOST_NAMES_SHOWN));
    if (!m->label_given && inputs->label)
        TRY(table_find_column(ctx, m->table, inputs->label, &m->roles.label));
    return TEMPR_OK;
}

static bool is_empty(const table_column *column) {
    return column->profile.numbers + column->profile.words + column->profile.infinite == 0;
}

/* As the training table was, perhaps without its label; or only the columns that the model uses. */
static tempr_status match_by_position(matching *m) {
    const table_inputs *inputs = &m->model->columns;
    const size_t trained = (size_t)inputs->width;
    size_t width = m->table->width, used = 0, offered = 0, *rest;
    while (width > trained && is_empty(&m->table->columns[width - 1]))
        width--;
    NEW(&m->ctx->scratch, rest, width);
    for (size_t c = 0; c < width; c++)
        if (!m->roles.dropped[c] && !is_label_column(&m->roles, c))
            rest[offered++] = c;
    for (size_t i = 0; i < inputs->count; i += inputs_of_column(inputs, i))
        used++;
    const bool has_one_label =
        inputs->label && (m->model->task != TASK_REGRESSION || m->model->classes.count == 1);
    const bool lacks_label = has_one_label && width + 1 == trained && m->roles.label == NO_COLUMN;
    const bool gains_label = !inputs->label && width == trained + 1 && !m->label_given &&
                             could_be_classes(m->table, trained, MOST_WORDS);
    const bool as_trained = (width == trained && (!m->label_given || m->roles.label == NO_COLUMN ||
                                                  m->roles.label == inputs->label_position)) ||
                            lacks_label || gains_label;
    if (!as_trained && offered != used)
        return FAIL(
            m->ctx, TEMPR_BAD_DATA,
            "%s has %zu columns, but the model was trained on a table of %zu, and uses %zu; "
            "without a header in both, only positions can match them",
            m->table->files->path, width, trained, used);
    for (size_t i = 0, nth = 0; i < inputs->count; i++) {
        const int32_t position = inputs->items[i].position;
        nth += i > 0 && position != inputs->items[i - 1].position;
        m->columns[i] = as_trained ? position - (lacks_label && position > inputs->label_position)
                                   : (int32_t)rest[nth];
    }
    if (!m->label_given && (gains_label || (inputs->label && width == trained)))
        m->roles.label = gains_label ? (ptrdiff_t)trained : inputs->label_position;
    return inputs->named == m->table->named
               ? TEMPR_OK
               : text_list_addf(&m->ctx->scratch, &m->view->notes,
                                "Columns were matched by position, since %s no header.",
                                inputs->named ? "the table has" : "the model's training table had");
}

static tempr_status check_numeric(const matching *m, const table_column *column, const char *why) {
    if (!is_text_column(column))
        return TEMPR_OK;
    return FAIL(m->ctx, TEMPR_BAD_DATA, "%s: '%.40s', in column %s, is not a number, %s",
                row_place(m->ctx, m->table, column->sample->row), column->sample->text,
                column_title(m->ctx, column), why);
}

/* Whole thousands, such as 1.815 for 1815, read with the wrong decimal mark. */
static bool seems_grouped(const matching *m, size_t input, const column_profile *p) {
    const number_list *low = &m->model->low;
    return m->model->columns.items[input].kind == INPUT_INTEGER && 2 * p->fractions > p->numbers &&
           input < low->count && p->high < low->items[input] && 1000 * p->high >= low->items[input];
}

static tempr_status check_inputs(const matching *m) {
    const table_inputs *inputs = &m->model->columns;
    for (size_t i = 0; i < inputs->count; i += inputs_of_column(inputs, i)) {
        const size_t c = m->columns[i];
        const table_column *column = &m->table->columns[c];
        const table_file *lacking = m->roles.kept[c] ? NULL : file_without(m->view, c);
        if (m->roles.dropped[c] || is_label_column(&m->roles, c))
            return FAIL(m->ctx, TEMPR_BAD_OPTION,
                        "--%s names column %s, which is an input of the model",
                        m->roles.dropped[c] ? "drop" : "label", column_title(m->ctx, column));
        if (lacking)
            return FAIL(m->ctx, TEMPR_BAD_DATA,
                        "%s lacks the column %s, which the model needs; --keep fills it in",
                        lacking->path, column_title(m->ctx, column));
        if (inputs->items[i].category && has_too_many_spellings(column))
            return FAIL(m->ctx, TEMPR_BAD_DATA,
                        "column %s has over %d different words, so it does not "
                        "hold the model's categories",
                        column_title(m->ctx, column), MOST_WORDS);
        if (seems_grouped(m, i, &column->profile))
            return FAIL(m->ctx, TEMPR_BAD_DATA,
                        "column %s has small fractions, where training had whole numbers from %g "
                        "up; if its mark groups thousands, give --decimal",
                        column_title(m->ctx, column), m->model->low.items[i]);
        if (!inputs->items[i].category)
            TRY(check_numeric(m, column, "as the training rows were"));
    }
    return TEMPR_OK;
}

/* Among the columns that are no inputs. */
static tempr_status find_other_label(matching *m) {
    column_roles others = m->roles;
    ALLOCATE(others.dropped, arena_copy(&m->ctx->scratch, m->roles.dropped, m->table->width));
    for (size_t i = 0; i < m->model->columns.count; i++)
        others.dropped[m->columns[i]] = true;
    TRY(choose_label(m->ctx, m->table, false, &others, &m->view->notes));
    m->roles.label = others.label;
    return TEMPR_OK;
}

/* A regression's targets by their names, in the order of its outputs. --label may name others. */
static tempr_status find_targets(matching *m, label_need need) {
    tempr_context *ctx = m->ctx;
    const text_list *names = &m->model->classes;
    const table_inputs *inputs = &m->model->columns;
    const bool by_number = inputs->count && !inputs->named;
    size_t *columns;
    if (m->model->task != TASK_REGRESSION || !names->count ||
        (by_number && m->table->width < (size_t)inputs->width))
        return TEMPR_OK;
    NEW(&ctx->scratch, columns, names->count);
    for (size_t i = 0; i < names->count; i++) {
        ptrdiff_t found;
        TRY((by_number ? table_find_named : table_find_column)(ctx, m->table, names->items[i],
                                                               &found));
        if (found < 0 && need == LABELS_NEEDED && !m->label_given && inputs->count &&
            names->count > 1)
            return FAIL(ctx, TEMPR_BAD_DATA,
                        "%s lacks the column '%s', a target of the model; --label names others",
                        m->table->files->path, names->items[i]);
        if (found < 0 || (m->label_given && !is_label_column(&m->roles, (size_t)found)))
            return TEMPR_OK;
        columns[i] = (size_t)found;
    }
    roles_set_targets(&m->roles, columns, names->count);
    m->label_given = true;
    return TEMPR_OK;
}

static tempr_status take_rows(matching *m, label_need need) {
    if (gives_amounts(m->ctx, m->model))
        return view_take_targets(m->ctx, &m->roles, need, m->view);
    if (need != LABELS_IGNORED)
        TRY(check_one_label(m->ctx, &m->roles));
    return view_take_rows(m->ctx, m->roles.label, need, m->view);
}

static tempr_status match_own(matching *m, label_need need) {
    tempr_context *ctx = m->ctx;
    const table_inputs *inputs = &m->model->columns;
    TRY(inputs->named && m->table->named ? match_by_name(m) : match_by_position(m));
    TRY(find_targets(m, need));
    if (need != LABELS_IGNORED && !m->label_given)
        TRY(m->roles.label == NO_COLUMN
                ? find_other_label(m)
                : note_label(ctx, m->table, m->roles.label,
                             inputs->label ? "as in training" : "since the model does not use it",
                             &m->view->notes));
    TRY(take_rows(m, need));
    TRY(check_inputs(m));
    TRY(view_encode_for(ctx, m->model, m->columns, m->view));
    return note_substitutions(ctx, m->view);
}

static size_t count_inputs(const matching *m, bool with_unfit) {
    size_t count = 0;
    for (size_t c = 0; c < m->table->width; c++)
        count += !is_label_column(&m->roles, c) &&
                 (!m->roles.left_out[c] || (with_unfit && !m->roles.dropped[c]));
    return count;
}

/* One column too many is the label: the last, or as in MNIST's tables the first. */
static tempr_status take_spare_as_label(matching *m) {
    ptrdiff_t first = 0, last = (ptrdiff_t)m->table->width - 1;
    while (m->roles.left_out[first])
        first++;
    while (m->roles.left_out[last])
        last--;
    const size_t classes = MAX(tensor_size(graph_output(&m->model->graph)), 2);
    const bool first_fits = could_be_classes(m->table, (size_t)first, classes);
    const bool last_fits = could_be_classes(m->table, (size_t)last, classes);
    if (first_fits == last_fits && !is_text_column(&m->table->columns[last]))
        return FAIL(m->ctx, TEMPR_BAD_DATA,
                    "%s has one column more than the model has inputs, and it is not clear which; "
                    "name it with --label or --drop",
                    m->table->files->path);
    m->roles.label = last_fits || !first_fits ? last : first;
    return note_label(m->ctx, m->table, m->roles.label, "since the model has one input fewer",
                      &m->view->notes);
}

static tempr_status choose_foreign_columns(matching *m) {
    tempr_context *ctx = m->ctx;
    const size_t width = m->table->width;
    size_t offered = 0;
    for (size_t c = 0; c < width; c++)
        offered += !m->roles.dropped[c];
    offered -= m->roles.further_count;
    if (!m->label_given)
        TRY(choose_label(ctx, m->table, false, &m->roles, &m->view->notes));
    TRY(choose_inputs(ctx, m->view, &m->roles));
    if (!m->label_given && m->roles.label == NO_COLUMN && count_inputs(m, false) == m->count + 1)
        TRY(take_spare_as_label(m));
    /* Whoever made the model may have learned from a column that tempr would not. */
    for (size_t c = 0; offered - (m->roles.label != NO_COLUMN) == m->count && c < width; c++)
        m->roles.left_out[c] =
            m->roles.dropped[c] || is_label_column(&m->roles, c) ? m->roles.left_out[c] : NULL;
    if (count_inputs(m, false) != m->count)
        return FAIL(
            ctx, TEMPR_BAD_DATA,
            "the model takes %zu values, but %s has %zu columns%s%s; choose among them with "
            "--label, --drop and --keep",
            m->count, m->table->files->path, count_inputs(m, false),
            m->roles.label != NO_COLUMN ? " besides the label" : "",
            count_inputs(m, true) > count_inputs(m, false)
                ? ", not counting ids, times and the like"
                : "");
    return note_left_out(ctx, &m->roles, m->view);
}

static tempr_status check_complete(const matching *m) {
    const float *values = m->view->samples;
    for (size_t i = 0; i < m->view->count * m->count; i++)
        if (!isfinite(values[i]))
            return FAIL(
                m->ctx, TEMPR_BAD_DATA,
                "%s: column %s is missing or infinite, and the model has no value to put in "
                "its place",
                row_place(m->ctx, m->table, source_row(m->view, i / m->count)),
                column_title(m->ctx, &m->table->columns[m->columns[i % m->count]]));
    return TEMPR_OK;
}

/* A picture on each line. As bytes, it is scaled and attacked as any other. */
static tempr_status narrow_to_pixels(const matching *m) {
    const size_t total = m->view->count * m->count, side = (size_t)sqrt((double)m->count);
    const float *values = m->view->samples;
    uint8_t *pixels, brightest = 0;
    if (m->count < LEAST_PICTURE_PIXELS ||
        !(picture_shape(m->model).rank || side * side == m->count))
        return TEMPR_OK;
    NEW(&m->ctx->scratch, pixels, total);
    for (size_t i = 0; i < total; i++) {
        pixels[i] = (uint8_t)CLAMP(values[i], 0, UINT8_MAX);
        brightest = MAX(brightest, pixels[i]);
        if (pixels[i] != values[i])
            return TEMPR_OK;
    }
    if (brightest > INT8_MAX) {
        m->view->samples = pixels;
        m->view->type = TEMPR_UINT8;
    }
    return TEMPR_OK;
}

static tempr_status match_foreign(matching *m, label_need need) {
    tempr_context *ctx = m->ctx;
    table_encoding plain = {0};
    TRY(find_targets(m, need));
    TRY(choose_foreign_columns(m));
    TRY(take_rows(m, need));
    NEW(&ctx->scratch, plain.items, m->count);
    for (uint32_t c = 0; c < m->table->width; c++) {
        if ((ptrdiff_t)c == m->roles.label || m->roles.left_out[c])
            continue;
        TRY(check_numeric(m, &m->table->columns[c],
                          "and the model does not say how to encode words"));
        m->columns[plain.count] = c;
        plain.items[plain.count++] = (input_source){c, .fill = NAN, .low = NAN, .high = NAN};
    }
    m->view->encoding = &plain;
    const tempr_status status = view_to_array(ctx, m->view);
    m->view->encoding = NULL;
    TRY(status);
    TRY(check_complete(m));
    TRY(narrow_to_pixels(m));
    return text_list_add(
        &ctx->scratch, &m->view->notes,
        "The model has no names for its inputs, so it takes the columns in order.");
}

tempr_status table_for_model(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                             label_need need, tempr_data *view) {
    const bool own = model->columns.count > 0;
    matching m = {ctx, model, data->table, view, .count = tensor_size(graph_input(&model->graph))};
    if (own && model->columns.count != m.count)
        return FAIL(ctx, TEMPR_BAD_MODEL, "the model's metadata does not match its input");
    NEW(&ctx->scratch, m.columns, m.count);
    TRY(view_start(ctx, data, view));
    /* Options that were meant for the training table may name columns that this one lacks. */
    TRY(roles_from_options(ctx, m.table, !own, need == LABELS_NEEDED, &m.roles, &m.label_given));
    return own ? match_own(&m, need) : match_foreign(&m, need);
}
