#include "base/options.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/context.h"

static void *field_of(tempr_options *options, const option_row *row) {
    return (char *)options + row->offset;
}

static tempr_status parse_bounded(tempr_context *ctx, const option_row *row, const char *text,
                                  double *value) {
    bool whole = row->kind == OPTION_INTEGER;
    if (!parse_number(text, value) || (whole && *value != floor(*value)))
        return FAIL(ctx, TEMPR_BAD_OPTION, "'%s' is not %s", text,
                    whole ? "a whole number" : "a number such as 0.5 or 8/255");
    if (*value < row->least)
        return FAIL(ctx, TEMPR_BAD_OPTION, "%s is below the least value, %g", text, row->least);
    if (*value > row->most)
        return FAIL(ctx, TEMPR_BAD_OPTION, "%s is above the greatest value, %g", text, row->most);
    return TEMPR_OK;
}

static tempr_status parse_numbers(tempr_context *ctx, arena *memory, const option_row *row,
                                  const char *text, number_list *numbers) {
    text_list parts = {0};
    TRY(text_list_split(memory, &parts, text));
    number_list parsed = {.count = parts.count};
    NEW(memory, parsed.items, parts.count);
    for (size_t i = 0; i < parts.count; i++)
        TRY(parse_bounded(ctx, row, parts.items[i], &parsed.items[i]));
    *numbers = parsed;
    return TEMPR_OK;
}

static tempr_status parse_choice(tempr_context *ctx, arena *memory, const char *choices,
                                 const char *text, const char **chosen) {
    for (const char *choice = choices; *choice; choice += *choice == '|') {
        size_t length = strcspn(choice, "|");
        if (length == strlen(text) && strncasecmp(choice, text, length) == 0) {
            ALLOCATE(*chosen, arena_printf(memory, "%.*s", (int)length, choice));
            return TEMPR_OK;
        }
        choice += length;
    }
    return FAIL(ctx, TEMPR_BAD_OPTION, "'%s' is not one of %s", text, choices);
}

static tempr_status parse_names(tempr_context *ctx, arena *memory, const char *text,
                                text_list *names) {
    text_list parsed = {0};
    TRY(text_list_split(memory, &parsed, text));
    for (size_t i = 0; i < parsed.count; i++) {
        if (!*parsed.items[i])
            return FAIL(ctx, TEMPR_BAD_OPTION, "'%s' has an empty name", text);
        if (text_list_find(&parsed, parsed.items[i]) != (ptrdiff_t)i)
            return FAIL(ctx, TEMPR_BAD_OPTION, "'%s' is listed twice", parsed.items[i]);
    }
    *names = parsed;
    return TEMPR_OK;
}

static tempr_status parse(tempr_context *ctx, tempr_options *options, const option_row *row,
                          const char *text) {
    arena *memory = &options->memory;
    void *field = field_of(options, row);
    double number;
    switch (row->kind) {
    case OPTION_SWITCH:
        *(bool *)field = true;
        break;
    case OPTION_INTEGER:
        TRY(parse_bounded(ctx, row, text, &number));
        *(int64_t *)field = (int64_t)number;
        break;
    case OPTION_NUMBER:
        TRY(parse_bounded(ctx, row, text, &number));
        *(double *)field = number;
        break;
    case OPTION_NUMBERS:
        return parse_numbers(ctx, memory, row, text, field);
    case OPTION_TEXT:
        ALLOCATE(*(const char **)field, arena_printf(memory, "%s", text));
        break;
    case OPTION_CHOICE:
        return parse_choice(ctx, memory, row->info.placeholder, text, field);
    case OPTION_NAMES:
        return parse_names(ctx, memory, text, field);
    case OPTION_REPEATED:
        return text_list_add(memory, field, text);
    }
    return TEMPR_OK;
}

tempr_options *tempr_options_create(void) {
    tempr_options *options = calloc(1, sizeof *options);
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    bool ready = options && plain;
    locale_t before = uselocale(plain);
    tempr_context unused;
    for (const option_row *row = option_table; ready && row < option_table + option_count; row++) {
        if (row->info.fallback)
            ready = parse(&unused, options, row, row->info.fallback) == TEMPR_OK;
        else if (row->kind == OPTION_NUMBER)
            *(double *)field_of(options, row) = NAN;
    }
    uselocale(before);
    if (plain)
        freelocale(plain);
    if (ready)
        return options;
    tempr_options_free(options);
    return NULL;
}

void tempr_options_free(tempr_options *options) {
    if (options)
        arena_free(&options->memory);
    free(options);
}

static tempr_status set(tempr_context *ctx, tempr_options *options, const char *name,
                        const char *value) {
    const option_row *row = option_table;
    while (strcmp(row->info.name, name) != 0)
        if (++row == option_table + option_count)
            return FAIL(ctx, TEMPR_BAD_OPTION, "there is no option --%s", name);
    if (row->kind == OPTION_SWITCH && value)
        return FAIL(ctx, TEMPR_BAD_OPTION, "--%s takes no value", name);
    if (row->kind != OPTION_SWITCH && (!value || !*value))
        return FAIL(ctx, TEMPR_BAD_OPTION, "--%s needs a value: %s", name, row->info.placeholder);
    value = value ? value : "";
    TRY_AT(ctx, parse(ctx, options, row, value), "--%s", name);
    TRY(text_list_add(&options->memory, &options->given_names, name));
    tempr_status status = text_list_add(&options->memory, &options->given_values, value);
    options->given_names.count = options->given_values.count;
    return status;
}

tempr_status tempr_options_set(tempr_context *ctx, tempr_options *options, const char *name,
                               const char *value) {
    call_begin(ctx, NULL);
    return call_end(ctx, set(ctx, options, name, value));
}

const char *tempr_options_get(const tempr_options *options, const char *name) {
    for (size_t i = options ? options->given_names.count : 0; i-- > 0;)
        if (strcmp(options->given_names.items[i], name) == 0)
            return options->given_values.items[i];
    return NULL;
}

const tempr_option_info *tempr_option_at(size_t index) {
    return index < option_count ? &option_table[index].info : NULL;
}

tempr_status check_range_option(tempr_context *ctx) {
    const number_list *range = &ctx->options->range;
    if (range->count == 0 || (range->count == 2 && range->items[0] < range->items[1]))
        return TEMPR_OK;
    return FAIL(ctx, TEMPR_BAD_OPTION, "--range takes two rising numbers, such as 0,255");
}
