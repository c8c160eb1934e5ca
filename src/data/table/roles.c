/* Which column of a table is the label, and which are inputs. */
#include <fnmatch.h>
#include <stdlib.h>
#include <strings.h>

#include "data/table/view.h"

/* A column of more whole numbers than this is not taken for classes unless it is named so. */
#define MOST_GUESSED_NUMBERS 20

static tempr_status no_such_column(tempr_context *ctx, const table *t, const char *option,
                                   const char *name) {
    text_list names = {.count = t->width};
    if (!t->named)
        return FAIL(ctx, TEMPR_BAD_OPTION,
                    "--%s: there is no column '%s'; the table has no header, so give a number from "
                    "1 to %zu",
                    option, name, t->width);
    NEW(&ctx->scratch, names.items, t->width);
    for (size_t c = 0; c < t->width; c++)
        names.items[c] = t->columns[c].name;
    return FAIL(ctx, TEMPR_BAD_OPTION, "--%s: there is no column '%s'; the table has %s", option,
                name, text_list_join(&ctx->scratch, &names, 20));
}

static tempr_status mark_columns(tempr_context *ctx, const table *t, const char *option,
                                 const text_list *names, bool strict, bool **marked) {
    NEW(&ctx->scratch, *marked, t->width);
    for (size_t i = 0; i < names->count; i++) {
        ptrdiff_t found;
        TRY(table_find_named(ctx, t, names->items[i], &found));
        bool any = found >= 0;
        for (size_t c = 0; c < t->width; c++)
            if (found < 0 ? fnmatch(names->items[i], t->columns[c].name, FNM_CASEFOLD) == 0
                          : c == (size_t)found)
                any = (*marked)[c] = true;
        if (!any && strict)
            return no_such_column(ctx, t, option, names->items[i]);
    }
    return TEMPR_OK;
}

void roles_set_targets(column_roles *roles, size_t *columns, size_t count) {
    roles->label = (ptrdiff_t)columns[0];
    roles->left_out[columns[0]] = NULL;
    roles->further_targets = columns + 1;
    roles->further_count = count - 1;
    for (size_t i = 1; i < count; i++)
        roles->left_out[columns[i]] = FURTHER_TARGET;
}

/* One name, which may hold commas, or a list. */
static tempr_status find_labels(tempr_context *ctx, const table *t, const char *given, bool needed,
                                column_roles *roles) {
    text_list names = {0};
    ptrdiff_t found;
    size_t *columns;
    TRY(table_find_named(ctx, t, given, &found));
    TRY((found < 0 ? text_list_split : text_list_add)(&ctx->scratch, &names, given));
    NEW(&ctx->scratch, columns, names.count);
    for (size_t i = 0; i < names.count; i++) {
        TRY(table_find_named(ctx, t, names.items[i], &found));
        if (found < 0)
            return needed ? no_such_column(ctx, t, "label", names.items[i]) : TEMPR_OK;
        columns[i] = (size_t)found;
        for (size_t earlier = 0; earlier < i; earlier++)
            if (columns[earlier] == columns[i])
                return FAIL(ctx, TEMPR_BAD_OPTION, "--label names column %s twice",
                            column_title(ctx, &t->columns[found]));
        if (roles->left_out[found])
            return FAIL(ctx, TEMPR_BAD_OPTION, "--label and %s both name column %s",
                        roles->left_out[found], column_title(ctx, &t->columns[found]));
    }
    roles_set_targets(roles, columns, names.count);
    return TEMPR_OK;
}

tempr_status roles_from_options(tempr_context *ctx, const table *t, bool strict, bool needs_label,
                                column_roles *roles, bool *label_given) {
    const tempr_options *o = ctx->options;
    const char *label = o->label ? o->label : t->label;
    *roles = (column_roles){NO_COLUMN};
    NEW(&ctx->scratch, roles->left_out, t->width);
    TRY(mark_columns(ctx, t, "drop", o->drop.count ? &o->drop : &t->drop, strict, &roles->dropped));
    TRY(mark_columns(ctx, t, "keep", o->keep.count ? &o->keep : &t->keep, strict, &roles->kept));
    if (has_key_column(&t->group))
        roles->left_out[t->group.column] = "--group";
    if (has_key_column(&t->time))
        roles->left_out[t->time.column] = "--time";
    if (label && strcasecmp(label, "none") != 0)
        TRY(find_labels(ctx, t, label, needs_label, roles));
    *label_given = roles->label != NO_COLUMN || (label && strcasecmp(label, "none") == 0);
    return TEMPR_OK;
}

tempr_status check_one_label(tempr_context *ctx, const column_roles *roles) {
    return roles->further_count
               ? FAIL(ctx, TEMPR_BAD_OPTION,
                      "--label names several columns, which only a regression can have; see --task")
               : TEMPR_OK;
}

/* An option has given the column another use, or none. */
static bool is_spoken_for(const column_roles *roles, size_t c) {
    return roles->dropped[c] || (roles->left_out[c] && *roles->left_out[c] == '-');
}

bool every_file_has_label(const table *t) {
    for (size_t i = 0; i < t->file_count; i++)
        if (!t->files[i].label)
            return false;
    return true;
}

tempr_status note_label(tempr_context *ctx, const table *t, ptrdiff_t label, const char *why,
                        text_list *notes) {
    if (label == NO_COLUMN)
        return TEMPR_OK;
    const char *title = column_title(ctx, &t->columns[label]);
    return every_file_has_label(t)
               ? text_list_addf(
                     &ctx->scratch, notes,
                     "The labels are those given as NAME=PATH, so column %s is left out.", title)
               : text_list_addf(&ctx->scratch, notes,
                                "Column %s was taken as the label, %s; --label names another.",
                                title, why);
}

static bool is_coordinate(const table *t, size_t c) {
    return c > 0 && !strcasecmp(t->columns[c].name, "y") &&
           !strcasecmp(t->columns[c - 1].name, "x");
}

/* A few fractions among classes are more likely slips. */
static bool holds_amounts(const table *t, size_t c) {
    return 2 * t->columns[c].profile.fractions > t->columns[c].profile.numbers;
}

static ptrdiff_t label_by_name(const table *t, const column_roles *roles, bool only_certain) {
    static const struct {
        const char *words;
        bool is_whole_name, is_certain;
    } ranks[] = {{" label labels ", true, true},
                 {" target ", true, true},
                 {" class ", true, true},
                 {" label ", false, false},
                 {" y outcome anomaly attack diagnosis species ", true, false}};
    for (size_t i = 0; i < COUNT_OF(ranks) && (ranks[i].is_certain || !only_certain); i++)
        for (size_t c = t->width; c-- > 0;) {
            const char *name = t->columns[c].name;
            const bool is_one_word = !name[strspn(name, "abcdefghijklmnopqrstuvwxyz"
                                                        "ABCDEFGHIJKLMNOPQRSTUVWXYZ")] &&
                                     strlen(name) <= strlen("diagnosis");
            if (!is_spoken_for(roles, c) && !is_coordinate(t, c) &&
                (is_one_word || !ranks[i].is_whole_name) && name_ends_with(name, ranks[i].words) &&
                (ranks[i].is_certain || could_be_classes(t, c, MOST_GUESSED_NUMBERS)))
                return (ptrdiff_t)c;
        }
    return NO_COLUMN;
}

/* The last column. A score may follow words, as NSL-KDD's difficulty does. */
static ptrdiff_t label_by_place(const table *t, const column_roles *roles, ptrdiff_t *score) {
    ptrdiff_t passed = NO_COLUMN;
    *score = NO_COLUMN;
    for (size_t c = t->width; c-- > 1;) {
        const table_column *column = &t->columns[c];
        const char *unfit = unfit_reason(t, column);
        if (is_spoken_for(roles, c) ||
            (unfit && (!strcmp(unfit, "empty") || !strcmp(unfit, "times"))))
            continue;
        if (!unfit && (passed == NO_COLUMN || is_text_column(column)) &&
            could_be_classes(t, c, MOST_GUESSED_NUMBERS))
            return (ptrdiff_t)c;
        if (passed != NO_COLUMN || column->profile.fractions)
            break;
        passed = (ptrdiff_t)c;
        *score = unfit ? NO_COLUMN : passed;
    }
    return *score = NO_COLUMN;
}

tempr_status choose_label(tempr_context *ctx, const table *t, bool may_guess, column_roles *roles,
                          text_list *notes) {
    const bool needless = every_file_has_label(t);
    ptrdiff_t score;
    roles->label = label_by_name(t, roles, needless);
    if (roles->label != NO_COLUMN || needless || !may_guess)
        return note_label(ctx, t, roles->label, "because of its name", notes);
    roles->label = label_by_place(t, roles, &score);
    /* A score that follows the label was worked out from it. */
    if (!t->named && score != NO_COLUMN && !roles->kept[score])
        roles->left_out[score] = "a score after the label";
    return note_label(ctx, t, roles->label, "as the last that looks like classes", notes);
}

static bool holds_numbers(const table_column *column) {
    return column->profile.numbers > column->profile.words ||
           (column->profile.words && !is_text_column(column));
}

static bool is_named_as_target(const table *t, const column_roles *roles, size_t c) {
    const char *name = t->columns[c].name;
    return !is_spoken_for(roles, c) && holds_numbers(&t->columns[c]) &&
           (!strcasecmp(name, "target") || !strcasecmp(name, "label") ||
            (!strcasecmp(name, "y") && !is_coordinate(t, c)));
}

/* One named target or y, whatever its values look like; or else the last that can be learned, if it
 * holds numbers. A stray word must not move the choice: it gets its message later. */
static tempr_status choose_target(tempr_context *ctx, const table *t, column_roles *roles,
                                  text_list *notes) {
    ptrdiff_t named = NO_COLUMN, last = NO_COLUMN;
    for (size_t c = 0; c < t->width; c++) {
        named = is_named_as_target(t, roles, c) ? (ptrdiff_t)c : named;
        if (!is_spoken_for(roles, c) && !unfit_reason(t, &t->columns[c]))
            last = holds_numbers(&t->columns[c]) ? (ptrdiff_t)c : NO_COLUMN;
    }
    roles->label = named != NO_COLUMN || every_file_has_label(t) ? named : last;
    return note_label(
        ctx, t, roles->label,
        named != NO_COLUMN ? "because of its name" : "as the last, which holds numbers", notes);
}

/* Such as SKAB's changepoint beside its anomaly. Whoever wrote it knew the answer. A column named
 * class is as often a ticket's or a product's. Classes are numbered from 0 or 1, unlike a
 * thermostat's target. */
static bool is_another_label(const table *t, size_t c) {
    const char *name = t->columns[c].name;
    return (name_ends_with(name, " label labels ") ||
            fnmatch("?(is[-_ ])@(target|anomaly|change?([-_ ])point|attack?([-_ "
                    "]@(cat|category|type|name)))",
                    name, FNM_CASEFOLD | FNM_EXTMATCH) == 0) &&
           (is_text_column(&t->columns[c]) || !t->columns[c].profile.numbers ||
            t->columns[c].profile.low <= 1) &&
           could_be_classes(t, c, MOST_GUESSED_NUMBERS);
}

const table_file *file_without(const tempr_data *view, size_t column) {
    for (size_t row = 0; view->table->columns[column].profile.absent && row < view->count; row++)
        if (cells_of(view, row)[column] == CELL_ABSENT)
            return file_of_row(view->table, source_row(view, row));
    return NULL;
}

tempr_status choose_inputs(tempr_context *ctx, const tempr_data *view, column_roles *roles) {
    const table *t = view->table;
    for (size_t c = 0; c < t->width; c++) {
        const table_column *column = &t->columns[c];
        if ((ptrdiff_t)c == roles->label || (roles->kept[c] && !roles->dropped[c]))
            continue;
        /* A column that one class's file lacks would give that class away. */
        roles->left_out[c] = roles->left_out[c]       ? roles->left_out[c]
                             : roles->dropped[c]      ? "--drop"
                             : file_without(view, c)  ? "not in every file"
                             : is_another_label(t, c) ? "another label"
                                                      : unfit_reason(t, column);
        if (!roles->left_out[c])
            TRY(check_clean(ctx, t, column));
    }
    return TEMPR_OK;
}

tempr_status note_left_out(tempr_context *ctx, const column_roles *roles, tempr_data *view) {
    const table *t = view->table;
    text_list reasons = {0};
    for (size_t c = 0; c < t->width; c++)
        if (roles->left_out[c] && !is_spoken_for(roles, c))
            TRY(text_list_add_once(&ctx->scratch, &reasons, roles->left_out[c]));
    for (size_t i = 0; i < reasons.count; i++) {
        text_list titles = {0};
        for (size_t c = 0; c < t->width; c++)
            if (roles->left_out[c] && strcmp(roles->left_out[c], reasons.items[i]) == 0)
                TRY(text_list_add(&ctx->scratch, &titles, column_title(ctx, &t->columns[c])));
        TRY(text_list_addf(&ctx->scratch, &view->notes, "Left out as %s: column%s %s.%s",
                           reasons.items[i], titles.count > 1 ? "s" : "",
                           text_list_join(&ctx->scratch, &titles, MOST_NAMES_SHOWN),
                           strcmp(reasons.items[i], "empty") ? " --keep overrules this." : ""));
    }
    return TEMPR_OK;
}

tempr_status note_lone_classes(tempr_context *ctx, tempr_data *view) {
    enum { LEAST_ROWS_FOR_EACH = 10 };
    const category *labels = &view->labels;
    text_list lone = {0};
    size_t *counts, first = 0;
    if (!labels->values || view->table->sampled ||
        view->count < LEAST_ROWS_FOR_EACH * labels->names.count)
        return TEMPR_OK;
    TRY(count_classes(ctx, labels->values, view->count, labels->names.count, &counts));
    for (size_t c = 0; c < labels->names.count; c++)
        if (counts[c] == 1)
            TRY(text_list_addf(&ctx->scratch, &lone, "'%.40s'", labels->names.items[c]));
    if (lone.count == 0)
        return TEMPR_OK;
    while (counts[labels->values[first]] != 1)
        first++;
    return text_list_addf(&ctx->scratch, &view->warnings,
                          "%s %s only one row, as a misspelling would. See %s.",
                          text_list_join(&ctx->scratch, &lone, MOST_NAMES_SHOWN),
                          lone.count > 1 ? "each label" : "labels",
                          row_place(ctx, view->table, source_row(view, first)));
}

/* A cell of only digits is a number, even among words. */
static tempr_status warn_of_long_codes(tempr_context *ctx, const column_roles *roles,
                                       tempr_data *view) {
    const table *t = view->table;
    text_list titles = {0};
    for (size_t c = 0; c < t->width; c++)
        if (!roles->left_out[c] && is_text_column(&t->columns[c]) &&
            t->columns[c].profile.high > 0x1p24f)
            TRY(text_list_add(&ctx->scratch, &titles, column_title(ctx, &t->columns[c])));
    return titles.count ? text_list_addf(&ctx->scratch, &view->warnings,
                                         "In %s, categories of only digits are told apart by their "
                                         "first seven. If more matter, put a letter before each.",
                                         text_list_join(&ctx->scratch, &titles, MOST_NAMES_SHOWN))
                        : TEMPR_OK;
}

/* The options were applied when the rows were read. */
static tempr_status check_key(tempr_context *ctx, const table *t, const char *option,
                              const char *given, const table_key *key, bool found) {
    if (given && (!key->name || strcmp(given, key->name) != 0))
        return FAIL(ctx, TEMPR_BAD_OPTION, "--%s must be given when the table is loaded", option);
    return key->name && !found ? no_such_column(ctx, t, option, key->name) : TEMPR_OK;
}

/* An anomaly detector needs no label, so none is guessed; but it should not learn one either. */
static tempr_status warn_of_label(tempr_context *ctx, const column_roles *roles, tempr_data *view) {
    const table *t = view->table;
    const ptrdiff_t likely = label_by_place(t, roles, &(ptrdiff_t){0});
    return likely == NO_COLUMN || roles->kept[likely] || !is_text_column(&t->columns[likely])
               ? TEMPR_OK
               : text_list_addf(&ctx->scratch, &view->warnings,
                                "Column %s is an input, but it looks like classes. If it is the "
                                "label, name it with --label.",
                                column_title(ctx, &t->columns[likely]));
}

static tempr_status open_classes(tempr_context *ctx, bool label_given, label_need need,
                                 column_roles *roles, tempr_data *view) {
    const table *t = view->table;
    const bool optional = task_is(ctx, "anomaly");
    const bool may_regress = !ctx->options->task && need == LABELS_NEEDED;
    const size_t last = t->width - 1;
    if (may_regress && !label_given && !every_file_has_label(t) &&
        is_named_as_target(t, roles, last) && holds_amounts(t, last) &&
        label_by_name(t, roles, false) == NO_COLUMN)
        TRY(choose_target(ctx, t, roles, &view->notes));
    else if (!label_given)
        TRY(choose_label(ctx, t, !optional, roles, &view->notes));
    if (may_regress && roles->label != NO_COLUMN && holds_amounts(t, (size_t)roles->label))
        return view_take_targets(ctx, roles, need, view);
    TRY(check_one_label(ctx, roles));
    if (optional && !label_given && roles->label == NO_COLUMN && !every_file_has_label(t))
        TRY(warn_of_label(ctx, roles, view));
    if (roles->label != NO_COLUMN && !roles->kept[roles->label])
        TRY(check_clean(ctx, t, &t->columns[roles->label]));
    return view_take_rows(ctx, roles->label, optional ? MIN(need, LABELS_IF_ANY) : need, view);
}

tempr_status table_open(tempr_context *ctx, const tempr_data *data, label_need need,
                        tempr_data *view, column_roles *roles) {
    const table *t = data->table;
    bool label_given;
    TRY(view_start(ctx, data, view));
    TRY(check_key(ctx, t, "group", ctx->options->group, &t->group, t->groups.values));
    TRY(check_key(ctx, t, "time", ctx->options->time, &t->time, t->times));
    TRY(roles_from_options(ctx, t, true, true, roles, &label_given));
    if (task_is(ctx, "regression")) {
        if (!label_given)
            TRY(choose_target(ctx, t, roles, &view->notes));
        TRY(view_take_targets(ctx, roles, need, view));
    } else {
        TRY(open_classes(ctx, label_given, need, roles, view));
    }
    TRY(choose_inputs(ctx, view, roles));
    TRY(warn_of_long_codes(ctx, roles, view));
    return note_left_out(ctx, roles, view);
}
