#include <strings.h>

#include "infer/metrics.h"

static const char *const usual_names[] = {"normal", "normal.",  "benign", "ok",   "healthy",
                                          "clean",  "negative", "no",     "false"};

static const char *alarm_names[] = {"attack",  "anomaly",   "anomalous", "abnormal", "malicious",
                                    "malware", "intrusion", "fault",     "faulty",   "failure",
                                    "fraud",   "spam",      "bad"};

static int32_t find_ignoring_case(const text_list *names, const char *wanted) {
    ptrdiff_t found = text_list_find(names, wanted);
    for (size_t i = 0; found < 0 && i < names->count; i++)
        found = strcasecmp(names->items[i], wanted) == 0 ? (ptrdiff_t)i : found;
    return (int32_t)found;
}

bool is_alarm_name(const char *name) {
    return find_ignoring_case(&(text_list){alarm_names, COUNT_OF(alarm_names)}, name) != NO_CLASS;
}

static bool are_bits(const text_list *names) {
    size_t bits = (text_list_find(names, "0") >= 0) + (text_list_find(names, "1") >= 0);
    return bits == names->count;
}

tempr_status find_normal(tempr_context *ctx, const tempr_model *model, const text_list *names,
                         int32_t *normal) {
    const char *given = ctx->options->normal;
    *normal = given           ? find_ignoring_case(names, given)
              : model->normal ? find_ignoring_case(names, model->normal)
                              : NO_CLASS;
    if (given && *normal == NO_CLASS)
        return FAIL(ctx, TEMPR_BAD_OPTION, "--normal: '%s' is not one of the classes: %s", given,
                    text_list_join(&ctx->scratch, names, 12));
    for (size_t i = 0; *normal == NO_CLASS && i < COUNT_OF(usual_names); i++)
        *normal = find_ignoring_case(names, usual_names[i]);
    if (*normal == NO_CLASS && !model->normal && are_bits(names))
        *normal = (int32_t)text_list_find(names, "0");
    if (*normal == NO_CLASS && names->count == 2 &&
        is_alarm_name(names->items[0]) != is_alarm_name(names->items[1]))
        *normal = is_alarm_name(names->items[0]);
    return TEMPR_OK;
}

tempr_status mark_anomalies(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                            int32_t *classes) {
    const text_list *names = &data->labels.names;
    int32_t normal = (int32_t)text_list_find(names, "0");
    if (!data->is_perturbed)
        TRY(find_normal(ctx, model, names, &normal));
    /* Rows that are all anomalies are so named, or lack a label that training knew. */
    const bool known = data->is_perturbed ||
                       (names->count == 1 && is_alarm_name(names->items[0])) ||
                       (model->normal && is_whole_number(model->normal) == data->labels.numeric);
    if (normal == NO_CLASS && !known)
        return FAIL(
            ctx, TEMPR_BAD_OPTION,
            "say which label is normal with --normal: %s; or name a file of anomalies %s=PATH",
            text_list_join(&ctx->scratch, names, 12), model->classes.items[1]);
    for (int32_t label = 0; label < (int32_t)names->count; label++)
        classes[label] = label != normal;
    return TEMPR_OK;
}
