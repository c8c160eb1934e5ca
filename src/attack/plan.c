/* The attacks by name, and the presets that are made of them. */
#include <strings.h>

#include "attack/pursuit.h"

#define STEPS 100
#define QUERIES_PER_STEP 50
#define QUICK_STEPS 20

static const struct {
    const attack_method *method;
    int steps, restarts;
    bool standard, quick;
} attacks[] = {
    {&attack_apgd_ce, STEPS, 1, true, true},
    {&attack_apgd_targeted, STEPS, 1, true, true},
    {&attack_fab, STEPS, 1, true, true},
    {&attack_grid, STEPS, 1, true, true},
    {&attack_square, STEPS, 1, true, true},
    {&attack_fgsm, 1, 1},
    {&attack_pgd, 30, 2},
    {&attack_carlini_wagner, STEPS, 1},
    {&attack_hop_skip_jump, STEPS, 1},
    {&attack_transfer, STEPS, 1},
    {&attack_imperceptible, STEPS, 1},
    {&attack_uniform, STEPS, 1},
    {&attack_negation, 1, 1},
};

const char *stage_name(const attack_stage *s) {
    return s->method->name;
}

bool stage_uses_gradients(const attack_stage *s) {
    return s->method->uses_gradients;
}

bool plan_has(const attack_plan *plan, const char *name) {
    for (size_t i = 0; i < plan->count; i++)
        if (strcmp(stage_name(&plan->stages[i]), name) == 0)
            return true;
    return false;
}

tempr_status plan_add(tempr_context *ctx, attack_plan *plan, const char *name,
                      attack_stage effort) {
    const bool standard = strcasecmp(name, "standard") == 0, quick = strcasecmp(name, "quick") == 0;
    bool known = false;
    for (size_t i = 0; i < COUNT_OF(attacks); i++) {
        if (!(standard && attacks[i].standard) && !(quick && attacks[i].quick) &&
            strcasecmp(name, attacks[i].method->name) != 0)
            continue;
        known = true;
        const int steps = effort.steps ? effort.steps : attacks[i].steps;
        const attack_stage s = {attacks[i].method, quick && !effort.steps ? QUICK_STEPS : steps,
                                effort.restarts ? effort.restarts : attacks[i].restarts,
                                effort.queries ? effort.queries : QUERIES_PER_STEP * steps, quick};
        if (!plan_has(plan, stage_name(&s)))
            APPEND(&ctx->scratch, plan->stages, plan->count, s);
    }
    if (known)
        return TEMPR_OK;
    text_list names = {0};
    for (size_t i = 0; i < COUNT_OF(attacks); i++)
        TRY(text_list_add(&ctx->scratch, &names, attacks[i].method->name));
    return FAIL(ctx, TEMPR_BAD_OPTION, "--attacks: '%s' is not standard, quick, or one of %s", name,
                text_list_join(&ctx->scratch, &names, names.count));
}

tempr_status plan_from_options(tempr_context *ctx, attack_plan *plan) {
    const tempr_options *o = ctx->options;
    const attack_stage effort = {NULL, (int)o->steps, (int)o->restarts, (int)o->queries};
    for (size_t i = 0; i < o->attacks.count; i++)
        TRY(plan_add(ctx, plan, o->attacks.items[i], effort));
    if (!o->transfer && plan_has(plan, "transfer"))
        return FAIL(ctx, TEMPR_BAD_OPTION, "the transfer attack needs --transfer MODEL");
    if (tempr_options_get(o, "visibility") && !plan_has(plan, "imperceptible"))
        return FAIL(ctx, TEMPR_BAD_OPTION, "--visibility needs --attacks imperceptible");
    return o->transfer ? plan_add(ctx, plan, "transfer", effort) : TEMPR_OK;
}
