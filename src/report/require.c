#include "report/require.h"

#include <string.h>

typedef struct {
    const char *field;
    bool below, equal, above; /* the outcomes that pass */
    double bound;
} rule;

static tempr_status parse(tempr_context *ctx, const char *text, rule *parsed) {
    const char *name = text + strspn(text, " ");
    name += strncmp(name, "checks.", 7) == 0 ? 7 : 0;
    const size_t length = strcspn(name, "<>= ");
    const char *sign = name + length + strspn(name + length, " ");
    const size_t sign_length = strspn(sign, "<>=");
    char *number;
    ALLOCATE(number, arena_printf(&ctx->scratch, "%s", sign + sign_length));
    char *percent = strchr(number, '%');
    if (percent && !percent[1])
        *percent = '\0';
    *parsed = (rule){.below = *sign == '<',
                     .above = *sign == '>',
                     .equal = sign_length > 0 && sign[sign_length - 1] == '='};
    if (length == 0 || sign_length == 0 || sign_length > 1u + parsed->equal ||
        !parse_number(number, &parsed->bound))
        return FAIL(ctx, TEMPR_BAD_OPTION,
                    "--require: '%s' is not a rule such as 'evasion.robust_accuracy>=0.4'; "
                    "quote it, or the shell takes the > away",
                    text);
    parsed->bound /= percent ? 100 : 1;
    ALLOCATE(parsed->field, arena_printf(&ctx->scratch, "%.*s", (int)length, name));
    return TEMPR_OK;
}

tempr_status requirements_check(tempr_context *ctx, const text_list *fields) {
    for (size_t i = 0; i < ctx->options->require.count; i++) {
        rule parsed;
        TRY(parse(ctx, ctx->options->require.items[i], &parsed));
        if (text_list_find(fields, parsed.field) < 0)
            return FAIL(ctx, TEMPR_BAD_OPTION, "--require: this run has no field '%s', only %s",
                        parsed.field, text_list_join(&ctx->scratch, fields, fields->count));
    }
    return TEMPR_OK;
}

tempr_status requirements_apply(tempr_context *ctx, tempr_result *r, const json_t *fields) {
    const text_list *rules = &ctx->options->require;
    if (rules->count == 0)
        return TEMPR_OK;
    json_t *outcomes = result_set(r, r->root, "requirements", json_array());
    bool all = true;
    for (size_t i = 0; i < rules->count; i++) {
        rule parsed;
        TRY(parse(ctx, rules->items[i], &parsed));
        const json_t *field = result_field(fields, parsed.field);
        const double value = json_number_value(field);
        const bool holds = json_is_number(field) && (value < parsed.bound   ? parsed.below
                                                     : value > parsed.bound ? parsed.above
                                                                            : parsed.equal);
        all &= holds;
        result_append(r, outcomes,
                      json_pack("{so sO? sb}", "rule", json_text(rules->items[i]), "value", field,
                                "passed", holds));
        if (json_is_number(field))
            result_finding(r, holds ? FINDING_GOOD : FINDING_BAD,
                           "The requirement %s is %s: the value is %g.", rules->items[i],
                           holds ? "met" : "not met", value);
        else
            result_finding(r, FINDING_BAD,
                           "The requirement %s is not met: that figure could not be measured.",
                           rules->items[i]);
    }
    result_set(r, r->root, "passed", json_boolean(all));
    return TEMPR_OK;
}
