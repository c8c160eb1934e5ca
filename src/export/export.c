#include <ctype.h>

#include "export/manifest.h"
#include "infer/describe.h"

#define LONGEST_NAME 40

static tempr_status check_name(tempr_context *ctx, const char *name) {
    /* NAME.h must not hide a header that the code includes. */
    static const char *const taken[] = {"trt", "stdint", "stddef", "string", "stdio", "arm_mve"};
    bool valid = isalpha((unsigned char)*name) && strlen(name) <= LONGEST_NAME;
    for (const char *c = name; *c; c++)
        valid &= isalnum((unsigned char)*c) || *c == '_';
    for (size_t i = 0; i < COUNT_OF(taken); i++)
        valid &= strcasecmp(name, taken[i]) != 0;
    valid &= strncasecmp(name, "trt_", 4) != 0;
    if (valid)
        return TEMPR_OK;
    return FAIL(ctx, TEMPR_BAD_OPTION,
                "--name: '%s' must be up to %d letters, digits and underscores, start with a "
                "letter, and not be trt, trt_... or a standard header",
                name, LONGEST_NAME);
}

tempr_status check_exportable(tempr_context *ctx, const graph *g) {
    if (g->inputs.count != 1)
        return FAIL(ctx, TEMPR_UNSUPPORTED, "exported C has one input, and the model has %zu",
                    g->inputs.count);
    for (size_t i = 0; i < g->outputs.count; i++)
        for (size_t k = 0; g->tensors[g->outputs.items[i]].is_unsigned && k < g->outputs.count; k++)
            if (k != i &&
                graph_storage(g, g->outputs.items[k]) == graph_storage(g, g->outputs.items[i]))
                return FAIL(ctx, TEMPR_UNSUPPORTED,
                            "the uint8 output %zu is output %zu in another shape; leave one out",
                            i + 1, k + 1);
    return TEMPR_OK;
}

static bool fits(const tempr_options *o, const device_plan *plan) {
    return (!o->ram || plan->arena_bytes <= (size_t)o->ram) &&
           (!o->flash || plan->weight_bytes <= (size_t)o->flash);
}

static tempr_status refuse_size(tempr_context *ctx, const device_plan *plans) {
    const tempr_options *o = ctx->options;
    text_list limits = {0}, needs = {0};
    if (o->ram)
        TRY(text_list_addf(&ctx->scratch, &limits, "--ram %s", with_commas((size_t)o->ram).text));
    if (o->flash)
        TRY(text_list_addf(&ctx->scratch, &limits, "--flash %s",
                           with_commas((size_t)o->flash).text));
    for (plan_goal goal = 0; goal < PLAN_REFERENCE; goal++)
        TRY(text_list_addf(&ctx->scratch, &needs, "%s and %s with --optimize %s%s",
                           with_commas(plans[goal].arena_bytes).text,
                           with_commas(plans[goal].weight_bytes).text, plan_goal_name(goal),
                           fits(o, &plans[goal]) ? " (which fits)" : ""));
    return FAIL(ctx, TEMPR_BAD_OPTION,
                "the model does not fit %s: its arena and constants take, in bytes, %s%s",
                text_list_join(&ctx->scratch, &limits, 2), text_list_join(&ctx->scratch, &needs, 3),
                graph_is_quantized(plans->graph) ? "" : "; 'tempr compress' would shrink both");
}

/* With limits and no stated goal, the fastest plan that fits. */
static tempr_status choose_plan(tempr_context *ctx, c_export *x) {
    const tempr_options *o = ctx->options;
    device_plan plans[PLAN_REFERENCE];
    TRY(device_plan_for(&ctx->scratch, &x->model->graph, plan_goal_named(o->optimize), &x->plan));
    if (fits(o, &x->plan))
        return TEMPR_OK;
    for (plan_goal goal = 0; goal < PLAN_REFERENCE; goal++) {
        TRY(device_plan_for(&ctx->scratch, &x->model->graph, goal, &x->plan));
        if (fits(o, &x->plan) && !tempr_options_get(o, "optimize"))
            return TEMPR_OK;
        plans[goal] = x->plan;
    }
    return refuse_size(ctx, plans);
}

tempr_status export_c(tempr_context *ctx, const tempr_model *model, const char *directory,
                      tempr_result *r) {
    c_export x = {model, .name = ctx->options->name};
    manifest_inputs inputs;
    text_list written = {0};
    char *upper;
    TRY(check_name(ctx, x.name));
    TRY(check_exportable(ctx, &model->graph));
    ALLOCATE(upper, arena_printf(&ctx->scratch, "%s", x.name));
    for (x.upper = upper; *upper; upper++)
        *upper = (char)toupper((unsigned char)*upper);
    TRY(choose_export_scaling(ctx, &x));
    TRY(choose_plan(ctx, &x));
    TRY(read_manifest_inputs(ctx, model, &inputs));
    TRY(write_layout(ctx, &x, directory, &written));
    TRY(write_manifest(ctx, &x, &inputs, directory, &written));

    TRY(describe_planned(ctx, model, &x.plan, r, r->root, NULL));
    json_t *files = result_set(r, r->root, "files", json_array());
    for (size_t i = 0; i < written.count; i++)
        result_append(r, files, json_format("%s/%s", directory, written.items[i]));
    if (x.plan.goal != plan_goal_named(ctx->options->optimize))
        result_finding(r, FINDING_NOTE, "It fits only with --optimize %s, which is slower.",
                       plan_goal_name(x.plan.goal));
    if (ctx->options->flash)
        result_finding(r, FINDING_NOTE,
                       "--flash counts only the weights. It leaves %s bytes for the code.",
                       with_commas((size_t)ctx->options->flash - x.plan.weight_bytes).text);
    result_finding(r, FINDING_GOOD,
                   "Wrote %s.c and %s.h in %s, with a self-test and a%s manifest. They hold %s "
                   "bytes of weights, and need an arena of %s bytes.",
                   x.name, x.name, directory, ctx->options->sign ? " signed" : "",
                   with_commas(x.plan.weight_bytes).text, with_commas(x.plan.arena_bytes).text);
    return TEMPR_OK;
}
