#include "export/export.h"

#include <ctype.h>

#include "base/file.h"
#include "infer/describe.h"

#define LONGEST_NAME 40

void put_banner(FILE *out, const c_export *x) {
    fputs("/* Made by tempr " TEMPR_VERSION ". This code is yours, without conditions.", out);
    if (x->model->path)
        fprintf(out, "\n * The model's SHA-256 is %s.", x->model->sha256);
    fputs(" */\n", out);
}

int put_float(FILE *out, float value) {
    char text[32];
    snprintf(text, sizeof text, "%.9g", value);
    return fprintf(out, "%s%sf", text, strpbrk(text, ".e") ? "" : ".0");
}

static tempr_status check_name(tempr_context *ctx, const char *name) {
    /* NAME.h must not hide a header that the code includes. */
    static const char *const taken[] = {"trt", "stdint", "stddef", "string"};
    bool valid = isalpha((unsigned char)*name) && strlen(name) <= LONGEST_NAME;
    for (const char *c = name; *c; c++)
        valid &= isalnum((unsigned char)*c) || *c == '_';
    for (size_t i = 0; i < COUNT_OF(taken); i++)
        valid &= strcasecmp(name, taken[i]) != 0;
    if (valid)
        return TEMPR_OK;
    return FAIL(ctx, TEMPR_BAD_OPTION,
                "--name: '%s' must be up to %d letters, digits and underscores, start with a "
                "letter, and not be trt or a standard header",
                name, LONGEST_NAME);
}

static tempr_status write_part(tempr_context *ctx, const c_export *x, const char *directory,
                               char suffix, tempr_result *r, json_t *files) {
    const char *path;
    ALLOCATE(path, arena_printf(&ctx->scratch, "%s/%s.%c", directory, x->name, suffix));
    result_append(r, files, json_text(path));
    return file_write(ctx, path, suffix == 'h' ? write_c_header : write_c_source, x);
}

tempr_status export_c(tempr_context *ctx, const tempr_model *model, const char *directory,
                      tempr_result *r) {
    const graph *g = &model->graph;
    c_export x = {model, .name = ctx->options->name};
    char *upper;
    TRY(check_name(ctx, x.name));
    if (g->inputs.count != 1 || g->outputs.count != 1)
        return FAIL(ctx, TEMPR_UNSUPPORTED,
                    "exported C has one input and one output, and the model has %zu and %zu",
                    g->inputs.count, g->outputs.count);
    if (graph_is_random(g))
        return FAIL(ctx, TEMPR_UNSUPPORTED,
                    "the model draws random numbers, and exported C has no source of them; "
                    "export it from your framework in eval mode");
    ALLOCATE(upper, arena_printf(&ctx->scratch, "%s", x.name));
    for (x.upper = upper; *upper; upper++)
        *upper = (char)toupper((unsigned char)*upper);
    TRY(device_plan_make(&ctx->scratch, g, &x.plan));
    TRY(describe_model(ctx, model, r, r->root, NULL));
    json_t *files = result_set(r, r->root, "files", json_array());
    TRY(write_part(ctx, &x, directory, 'c', r, files));
    TRY(write_part(ctx, &x, directory, 'h', r, files));
    result_finding(
        r, FINDING_GOOD,
        "Wrote %s.c and %s.h in %s. They hold %s bytes of weights, and need an arena of %s bytes.",
        x.name, x.name, directory, with_commas(x.plan.weight_bytes).text,
        with_commas(x.plan.arena_bytes).text);
    return TEMPR_OK;
}
