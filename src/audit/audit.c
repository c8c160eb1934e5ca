#include "audit/audit.h"

#include <errno.h>
#include <stdlib.h>

#include "base/file.h"
#include "infer/describe.h"
#include "report/require.h"

static const check *const checks[] = {&check_accuracy, &check_evasion};

#define CHECK_COUNT COUNT_OF(checks)

static tempr_status select_checks(tempr_context *ctx, bool *selected) {
    const text_list *asked = &ctx->options->checks;
    text_list names = {0}, fields = {0};
    for (size_t c = 0; c < CHECK_COUNT; c++) {
        TRY(text_list_add(&ctx->scratch, &names, checks[c]->name));
        selected[c] = asked->count == 0;
    }
    for (size_t i = 0; i < asked->count; i++) {
        size_t c = 0;
        while (strcasecmp(checks[c]->name, asked->items[i]) != 0)
            if (++c == CHECK_COUNT)
                return FAIL(ctx, TEMPR_BAD_OPTION, "--checks: '%s' is not one of %s",
                            asked->items[i], text_list_join(&ctx->scratch, &names, names.count));
        selected[c] = true;
    }
    for (size_t c = 0; c < CHECK_COUNT; c++) {
        const size_t first = fields.count;
        if (selected[c])
            TRY(text_list_split(&ctx->scratch, &fields, checks[c]->fields));
        for (size_t i = first; i < fields.count; i++)
            ALLOCATE(fields.items[i],
                     arena_printf(&ctx->scratch, "%s.%s", checks[c]->name, fields.items[i]));
    }
    return requirements_check(ctx, &fields);
}

/* An earlier audit's file would pass for part of this report. */
static tempr_status remove_stale(tempr_context *ctx, const audit_run *run, const check *idle) {
    const char *path;
    if (!idle->file)
        return TEMPR_OK;
    ALLOCATE(path, arena_printf(&ctx->scratch, "%s/%s", run->directory, idle->file));
    return remove(path) == 0 || errno == ENOENT
               ? TEMPR_OK
               : FAIL(ctx, TEMPR_IO, "cannot remove %s: %s", path, strerror(errno));
}

/* A check that does not apply is an error if it was asked for by name, and else is skipped. */
static tempr_status run_checks(tempr_context *ctx, const audit_run *run, const bool *selected,
                               json_t *all) {
    tempr_result *r = run->result;
    const char *skipped[CHECK_COUNT] = {0};
    void *states[CHECK_COUNT] = {0};
    for (size_t c = 0; c < CHECK_COUNT; c++) {
        const tempr_status status =
            selected[c] && checks[c]->prepare ? checks[c]->prepare(ctx, run, &states[c]) : TEMPR_OK;
        const bool asked = ctx->options->checks.count || tempr_options_get(ctx->options, "eps");
        if (status != TEMPR_NOT_APPLICABLE || asked)
            TRY(status);
        else
            ALLOCATE(skipped[c], arena_printf(&ctx->scratch, "%s", ctx->message));
    }
    TRY(make_directories(ctx, run->directory));
    for (size_t c = 0; c < CHECK_COUNT; c++) {
        json_t *fields = selected[c] ? result_set(r, all, checks[c]->name, json_object()) : NULL;
        if (skipped[c] || !selected[c])
            TRY(remove_stale(ctx, run, checks[c]));
        if (skipped[c]) {
            result_set(r, fields, "skipped", json_text(skipped[c]));
            result_finding(r, FINDING_WARNING, "The %s check did not run: %s.", checks[c]->name,
                           skipped[c]);
        } else if (selected[c]) {
            TRY(checks[c]->run(ctx, run, states[c], fields));
        }
    }
    return TEMPR_OK;
}

/* Quoted for a POSIX shell, where that is needed. */
static void put_word(FILE *out, const char *before, const char *word) {
    const bool plain = !word[strspn(
        word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%")];
    fprintf(out, "%s%s", before, plain ? "" : "'");
    for (; *word; word++)
        fprintf(out, *word == '\'' ? "'\\''" : "%c", *word);
    fputs(plain ? "" : "'", out);
}

static tempr_status repeat_command(tempr_context *ctx, const audit_run *run, const char **command) {
    const tempr_options *o = ctx->options;
    const feed *f = &run->clean.feed;
    char *text;
    size_t length;
    FILE *out;
    ALLOCATE(out, open_memstream(&text, &length));
    put_word(out, "tempr audit ", f->model->path ? f->model->path : "MODEL");
    for (size_t i = 0; i < f->data->sources.count; i++)
        put_word(out, " ", f->data->sources.items[i]);
    put_word(out, " -o ", run->directory);
    for (size_t i = 0; i < o->given_names.count; i++) {
        const char *name = o->given_names.items[i], *value = o->given_values.items[i];
        if (strcmp(name, "output") == 0 || strcmp(name, "json") == 0)
            continue;
        put_word(out, " --", name);
        put_word(out, *value ? " " : "", value);
    }
    fclose(out);
    ALLOCATE(*command, arena_adopt(&ctx->scratch, text));
    return TEMPR_OK;
}

static tempr_status describe_run(tempr_context *ctx, const audit_run *run) {
    const feed *f = &run->clean.feed;
    tempr_result *r = run->result;
    const char *command;
    json_t *facts = result_table(r, "What was audited", NULL, NULL);
    TRY(describe_model(ctx, f->model, r, result_set(r, r->root, "model", json_object()), facts));
    TRY(repeat_command(ctx, run, &command));
    result_merge(r, r->root,
                 json_pack("{so so sI ss}", "title",
                           json_format("Audit of %s",
                                       f->model->path ? base_name(f->model->path) : "a model"),
                           "repeat", json_text(command), "seed", (json_int_t)ctx->options->seed,
                           "isa", f->kernels->name));
    result_fact(r, facts, "Data",
                json_format("%s samples of %s %s", with_commas(f->data->count).text,
                            shape_text(&f->data->shape).text, type_name(f->data->type)));
    result_fact(r, facts, "Repeat with", json_text(command));
    report_assumptions(f, &run->clean.classes, r);
    return TEMPR_OK;
}

static tempr_status write_view(tempr_context *ctx, const audit_run *run, const char *name,
                               tempr_view view) {
    const char *text;
    TRY(result_status(run->result));
    ALLOCATE(text, arena_adopt(&ctx->scratch, tempr_result_render(run->result, view)));
    return file_write_in(ctx, run->directory, name, write_bytes,
                         &(byte_span){(const uint8_t *)text, strlen(text)});
}

tempr_status audit(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                   const char *directory, tempr_result *r) {
    audit_run run = {directory, .result = r};
    bool selected[CHECK_COUNT];
    TRY(select_checks(ctx, selected));
    TRY(evaluate(ctx, model, data, &run.clean));
    json_t *all = result_set(r, r->root, "checks", json_object());
    TRY(run_checks(ctx, &run, selected, all));
    TRY(requirements_apply(ctx, r, all));
    TRY(describe_run(ctx, &run));
    TRY(write_view(ctx, &run, "report.json", TEMPR_JSON));
    TRY(write_view(ctx, &run, "report.html", TEMPR_HTML));
    result_finding(r, FINDING_NOTE, "The report is %s/report.html", directory);
    return TEMPR_OK;
}
