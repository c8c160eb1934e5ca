/* Limits on single inputs: those that a table's model stores, and those that the options give. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "attack/threat.h"

typedef struct {
    size_t first, end;
} input_run;

const char *input_label(arena *memory, const feed *f, size_t index) {
    const table_inputs *columns = &f->model->columns;
    return columns->count ? table_input_name(memory, &columns->items[index])
                          : arena_printf(memory, "%zu", index + 1);
}

/* A model that knows no table numbers its inputs from 1. */
static bool find_column(const feed *f, const char *name, input_run *run) {
    const table_inputs *columns = &f->model->columns;
    const size_t number = is_whole_number(name) ? (size_t)strtoll(name, NULL, 10) : 0;
    for (int by_number = 0; by_number < 2; by_number++)
        for (size_t i = 0; i < columns->count; i++)
            if (by_number ? (size_t)columns->items[i].position + 1 == number
                          : strcmp(columns->items[i].column, name) == 0) {
                *run = (input_run){i, i + inputs_of_column(columns, i)};
                return true;
            }
    *run = (input_run){number - 1, number};
    return !columns->count && number >= 1 && number <= f->size;
}

/* A column, or FIRST-LAST. Names may hold dashes themselves, so each dash is tried. */
static tempr_status find_inputs(tempr_context *ctx, const feed *f, const char *option,
                                const char *text, input_run *run) {
    char *name;
    input_run last;
    if (f->reorders)
        return FAIL(ctx, TEMPR_BAD_OPTION, "--%s is for columns, and this data has channels",
                    option);
    if (find_column(f, text, run))
        return TEMPR_OK;
    ALLOCATE(name, arena_printf(&ctx->scratch, "%s", text));
    for (char *dash = name; (dash = strchr(dash, '-')); *dash++ = '-') {
        *dash = '\0';
        if (find_column(f, name, run) && find_column(f, dash + 1, &last) &&
            run->first <= last.first) {
            run->end = last.end;
            return TEMPR_OK;
        }
    }
    const table_inputs *columns = &f->model->columns;
    text_list names = {0};
    for (size_t i = 0; i < columns->count; i += inputs_of_column(columns, i))
        TRY(text_list_add(&ctx->scratch, &names, columns->items[i].column));
    if (!names.count)
        return FAIL(ctx, TEMPR_BAD_OPTION,
                    "--%s: '%s' is not a column; this model has no names for them, so give a "
                    "number from 1 to %zu, or FIRST-LAST",
                    option, text, f->size);
    return FAIL(ctx, TEMPR_BAD_OPTION, "--%s: '%s' is not one of the model's columns: %s", option,
                text, text_list_join(&ctx->scratch, &names, 12));
}

/* COLUMN=VALUE. The value is a copy that the caller may change. */
static tempr_status split_setting(tempr_context *ctx, const feed *f, const char *option,
                                  const char *text, input_run *run, char **value) {
    char *name;
    ALLOCATE(name, arena_printf(&ctx->scratch, "%s", text));
    if (!(*value = strrchr(name, '=')))
        return FAIL(ctx, TEMPR_BAD_OPTION, "--%s: '%s' lacks a column and an '='", option, text);
    *(*value)++ = '\0';
    return find_inputs(ctx, f, option, name, run);
}

typedef struct {
    float low, high;
    size_t fractions;
} run_values;

static run_values joined(run_values a, run_values b) {
    return (run_values){MIN(a.low, b.low), MAX(a.high, b.high), a.fractions + b.fractions};
}

/* One pass over the rows, for each input. */
static tempr_status survey_inputs(tempr_context *ctx, const feed *f, run_values **survey) {
    float *raw;
    NEW(&ctx->scratch, raw, 3 * f->size);
    NEW(&ctx->scratch, *survey, f->size);
    for (size_t row = 0; row < f->data->count; row++) {
        feed_raw(f, row, raw, raw + f->size);
        for (size_t i = 0; i < f->size; i++) {
            const run_values one = {raw[i], raw[i], raw[i] != floorf(raw[i])};
            (*survey)[i] = row ? joined((*survey)[i], one) : one;
        }
    }
    return TEMPR_OK;
}

static run_values values_in(const run_values *survey, input_run run) {
    run_values seen = survey[run.first];
    while (++run.first < run.end)
        seen = joined(seen, survey[run.first]);
    return seen;
}

/* A few fractions may be the fill of missing values. */
static tempr_status set_whole(tempr_context *ctx, threat *t, const run_values *survey,
                              const char *text) {
    input_run run;
    TRY(find_inputs(ctx, t->feed, "integer", text, &run));
    const run_values seen = values_in(survey, run);
    if (2 * seen.fractions > (run.end - run.first) * t->feed->data->count)
        return FAIL(ctx, TEMPR_BAD_OPTION, "--integer: most values of '%s' are fractions", text);
    while (run.first < run.end)
        t->whole[run.first++] = 1;
    return TEMPR_OK;
}

static tempr_status set_bounds(tempr_context *ctx, threat *t, const run_values *survey,
                               const char *text) {
    input_run run;
    double low, high;
    char *value, *colon;
    TRY(split_setting(ctx, t->feed, "bounds", text, &run, &value));
    if ((colon = strchr(value, ':')))
        *colon = '\0';
    if (!colon || !parse_number(value, &low) || !parse_number(colon + 1, &high) || low > high ||
        MAX(-low, high) > 1e38)
        return FAIL(ctx, TEMPR_BAD_OPTION, "--bounds: '%s' is not COLUMN=LOW:HIGH, rising", text);
    const run_values seen = values_in(survey, run);
    if (seen.low < (float)low || seen.high > (float)high)
        return FAIL(ctx, TEMPR_BAD_OPTION,
                    "--bounds: '%s' leaves out data, which spans %g to %g there", text, seen.low,
                    seen.high);
    for (size_t i = run.first; i < run.end; i++)
        t->low[i] = (float)low, t->high[i] = (float)high;
    return TEMPR_OK;
}

static tempr_status add_group(tempr_context *ctx, threat *t, input_run run) {
    for (size_t g = 0; g < t->group_count; g++)
        if (run.first < t->groups[g].first + t->groups[g].count && t->groups[g].first < run.end)
            return FAIL(ctx, TEMPR_BAD_OPTION, "--one-hot: input %zu is in a group already",
                        MAX(run.first, t->groups[g].first) + 1);
    for (size_t i = run.first; i < run.end; i++)
        t->low[i] = t->logged[i] = 0, t->high[i] = t->whole[i] = 1;
    APPEND(&ctx->scratch, t->groups, t->group_count,
           ((one_hot_group){run.first, run.end - run.first}));
    return TEMPR_OK;
}

static tempr_status add_stated_group(tempr_context *ctx, threat *t, const char *text) {
    const tempr_data *data = t->feed->data;
    input_run run;
    float *raw;
    TRY(find_inputs(ctx, t->feed, "one-hot", text, &run));
    NEW(&ctx->scratch, raw, 3 * t->feed->size);
    for (size_t row = 0; row < data->count; row++) {
        size_t faults = run.end - run.first < 2, ones = 0;
        feed_raw(t->feed, row, raw, raw + t->feed->size);
        for (size_t i = run.first; i < run.end; i++) {
            ones += raw[i] == 1;
            faults += raw[i] != 0 && raw[i] != 1;
        }
        if (faults || ones > 1)
            return FAIL(ctx, TEMPR_BAD_OPTION,
                        "--one-hot: in row %lld, '%s' is not several zeros with at most one 1",
                        (long long)source_row(data, row), text);
    }
    return add_group(ctx, t, run);
}

tempr_status constrain_columns(tempr_context *ctx, threat *t) {
    const tempr_options *o = ctx->options;
    const table_inputs *columns = &t->feed->model->columns;
    run_values *survey = NULL;
    if (o->bounds.count || o->integer.count)
        TRY(survey_inputs(ctx, t->feed, &survey));
    for (size_t i = 0; i < o->bounds.count; i++)
        TRY(set_bounds(ctx, t, survey, o->bounds.items[i]));
    for (size_t i = 0; i < o->integer.count; i++)
        TRY(set_whole(ctx, t, survey, o->integer.items[i]));
    for (size_t i = 0; i < columns->count; i += inputs_of_column(columns, i)) {
        t->whole[i] = t->whole[i] || columns->items[i].kind != INPUT_CONTINUOUS;
        t->logged[i] = columns->items[i].logged;
        if (columns->items[i].kind == INPUT_ONE_HOT)
            TRY(add_group(ctx, t, (input_run){i, i + inputs_of_column(columns, i)}));
    }
    for (size_t i = 0; i < o->one_hot.count; i++)
        TRY(add_stated_group(ctx, t, o->one_hot.items[i]));
    return TEMPR_OK;
}

tempr_status budget_columns(tempr_context *ctx, const threat *t, double *budgets) {
    const tempr_options *o = ctx->options;
    input_run run;
    for (size_t i = 0; i < t->feed->size; i++)
        budgets[i] = t->budget;
    for (size_t i = 0; i < o->budgets.count; i++) {
        char *value;
        double budget;
        TRY(split_setting(ctx, t->feed, "budgets", o->budgets.items[i], &run, &value));
        if (!parse_number(value, &budget) || budget < 0 || budget > 1e38)
            return FAIL(ctx, TEMPR_BAD_OPTION, "--budgets: '%s' is not a number from 0 up", value);
        while (run.first < run.end)
            budgets[run.first++] = budget;
    }
    for (size_t i = 0; i < o->freeze.count; i++) {
        TRY(find_inputs(ctx, t->feed, "freeze", o->freeze.items[i], &run));
        while (run.first < run.end)
            budgets[run.first++] = 0;
    }
    for (size_t g = 0; g < t->group_count; g++)
        for (size_t i = t->groups[g].first + 1; i < t->groups[g].first + t->groups[g].count; i++)
            if (budgets[i] != budgets[i - 1])
                return FAIL(ctx, TEMPR_BAD_OPTION,
                            "inputs %zu and %zu are in one one-hot group, so give them one "
                            "budget, or freeze them together",
                            i, i + 1);
    return TEMPR_OK;
}
