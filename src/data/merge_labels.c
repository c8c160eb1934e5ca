#include "data/merge_labels.h"

#include <string.h>

#include "base/text_map.h"
#include "data/names.h"

#define MOST_LABELS_SHOWN 6

/* A label that some rule mentions. */
typedef struct {
    const char *spelling;
    const char *joins; /* the class that takes it, or NULL */
    bool is_class;     /* it stands before a rule's = */
    bool is_expected, is_met;
} mention;

typedef struct {
    mention *items;
    size_t count;
    text_map by_key;
    const char *rest; /* the class that takes all others, or NULL */
} merge_plan;

static mention *mention_of(const merge_plan *plan, const char *key) {
    const uint32_t *known = text_map_find(&plan->by_key, 0, key, strlen(key));
    return known ? &plan->items[*known] : NULL;
}

/* `found` is valid until the next call. */
static tempr_status add_mention(arena *memory, merge_plan *plan, const char *label,
                                mention **found) {
    const char *key;
    ALLOCATE(key, label_key(memory, label));
    if ((*found = mention_of(plan, key)))
        return TEMPR_OK;
    TRY(text_map_add(memory, &plan->by_key, 0, key, strlen(key), (uint32_t)plan->count));
    APPEND(memory, plan->items, plan->count, (mention){label});
    *found = &plan->items[plan->count - 1];
    return TEMPR_OK;
}

static tempr_status add_members(tempr_context *ctx, merge_plan *plan, const char *list,
                                const char *joins) {
    text_list members = {0};
    TRY(text_list_split(&ctx->scratch, &members, list));
    for (size_t i = 0; i < members.count; i++) {
        mention *m;
        if (!*members.items[i])
            return FAIL(ctx, TEMPR_BAD_OPTION, "a label is missing");
        TRY(add_mention(&ctx->scratch, plan, members.items[i], &m));
        if (joins && m->joins && m->joins != joins)
            return FAIL(ctx, TEMPR_BAD_OPTION, "'%s' is in class '%s' already", members.items[i],
                        m->joins);
        m->joins = joins ? joins : m->joins;
        m->is_expected = true;
    }
    return TEMPR_OK;
}

static tempr_status add_rule(tempr_context *ctx, merge_plan *plan, const char *rule) {
    const char *members = strchr(rule, '='), *before;
    text_list names = {0};
    mention *joined;
    ALLOCATE(before, arena_printf(&ctx->scratch, "%.*s", (int)strcspn(rule, "="), rule));
    TRY(text_list_split(&ctx->scratch, &names, before));
    if (!members || names.count != 1 || !*names.items[0])
        return FAIL(ctx, TEMPR_BAD_OPTION, "a rule is NEW=A,B or NEW=* or NEW=!A,B");
    TRY(add_mention(&ctx->scratch, plan, names.items[0], &joined));
    if (!joined->is_class)
        joined->spelling = names.items[0];
    joined->is_class = true;
    const char *name = joined->spelling;
    members += 1 + strspn(members + 1, " ");
    if (*members != '!' && strcmp(members, "*") != 0)
        return add_members(ctx, plan, members, name);
    if (plan->rest)
        return FAIL(ctx, TEMPR_BAD_OPTION, "class '%s' takes the other labels already", plan->rest);
    plan->rest = name;
    return *members == '!' ? add_members(ctx, plan, members + 1, NULL) : TEMPR_OK;
}

static tempr_status plan_merges(tempr_context *ctx, const text_list *rules, merge_plan *plan) {
    for (size_t i = 0; i < rules->count; i++)
        TRY_AT(ctx, add_rule(ctx, plan, rules->items[i]), "--merge-labels '%s'", rules->items[i]);
    return TEMPR_OK;
}

tempr_status merges_name_numbers(tempr_context *ctx, const text_list *rules, bool *any) {
    merge_plan plan = {0};
    TRY(plan_merges(ctx, rules, &plan));
    *any = false;
    for (size_t i = 0; i < plan.count; i++)
        *any |= is_whole_number(without_leading_zeros(plan.items[i].spelling));
    return TEMPR_OK;
}

static tempr_status note_merges(tempr_context *ctx, const merge_plan *plan, const text_list *old,
                                const char *const *renamed, text_list *notes) {
    for (const mention *m = plan->items; m < plan->items + plan->count; m++) {
        text_list members = {0};
        for (size_t i = 0; m->is_class && i < old->count; i++)
            if (renamed[i] == m->spelling)
                TRY(text_list_add(&ctx->scratch, &members, old->items[i]));
        if (members.count > 1 || (members.count && strcmp(members.items[0], m->spelling) != 0))
            TRY(text_list_addf(&ctx->scratch, notes, "Class '%s' takes the label%s %s.",
                               m->spelling, members.count > 1 ? "s" : "",
                               text_list_join(&ctx->scratch, &members, MOST_LABELS_SHOWN)));
    }
    return TEMPR_OK;
}

tempr_status merge_labels(tempr_context *ctx, const text_list *rules, size_t rows, category *labels,
                          text_list *absent, text_list *notes) {
    arena *scratch = &ctx->scratch;
    merge_plan plan = {0};
    const char **renamed;
    TRY(plan_merges(ctx, rules, &plan));
    NEW(scratch, renamed, labels->names.count);
    for (size_t i = 0; i < labels->names.count; i++) {
        const char *label = labels->names.items[i];
        const char *key;
        ALLOCATE(key, label_key(scratch, label));
        mention *m = mention_of(&plan, key);
        renamed[i] = !m            ? (plan.rest ? plan.rest : label)
                     : m->joins    ? m->joins
                     : m->is_class ? m->spelling
                                   : label;
        if (m)
            m->is_met = true;
    }
    for (size_t i = 0; plan.items && i < plan.count; i++)
        if (plan.items[i].is_expected && !plan.items[i].is_met)
            TRY(text_list_addf(scratch, absent, "'%s'", plan.items[i].spelling));
    TRY(note_merges(ctx, &plan, &labels->names, renamed, notes));
    ALLOCATE(labels->values, arena_copy(scratch, labels->values, rows * sizeof *labels->values));
    labels->numeric = true;
    return category_rename(ctx, scratch, renamed, rows, labels);
}
