#include "audit/audit.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "attack/campaign.h"
#include "base/file.h"
#include "formats/model_file.h"
#include "infer/describe.h"
#include "report/require.h"

static const check *const checks[] = {&check_accuracy, &check_evasion, &check_noise};

#define CHECK_COUNT COUNT_OF(checks)
#define SECOND_FOLDER "against"
#define COMPARISON_FIELDS "against.difference,against.low,against.high"

typedef struct {
    audit_run run;
    void *states[CHECK_COUNT];
    const char *skipped[CHECK_COUNT];
} model_audit;

typedef struct {
    bool selected[CHECK_COUNT];
    bool asked[CHECK_COUNT]; /* by name, or through one of its options */
    model_audit first, second;
    const tempr_model *other;
    tempr_model *against, *surrogate; /* that the options name */
} whole_audit;

/* An option that no running check reads would be ignored without a word. */
static tempr_status note_options(tempr_context *ctx, whole_audit *a) {
    const tempr_options *o = ctx->options;
    text_list read[CHECK_COUNT] = {0};
    for (size_t c = 0; c < CHECK_COUNT; c++)
        if (checks[c]->options)
            TRY(text_list_split(&ctx->scratch, &read[c], checks[c]->options));
    for (size_t i = 0; i < o->given_names.count; i++) {
        const char *name = o->given_names.items[i];
        size_t readers = 0, reader = 0;
        bool is_read = strcmp(name, "only") == 0 && !isnan(o->threshold); /* it marks anomalies */
        for (size_t c = CHECK_COUNT; c-- > 0;)
            if (text_list_find(&read[c], name) >= 0)
                readers++, reader = c, is_read |= a->selected[c];
        if (readers && !is_read)
            return FAIL(ctx, TEMPR_BAD_OPTION,
                        "--%s is for the %s check, which --checks leaves out", name,
                        checks[reader]->name);
        a->asked[reader] |= readers == 1;
    }
    return TEMPR_OK;
}

static tempr_status list_fields(tempr_context *ctx, const check *c, text_list *fields) {
    const size_t first = fields->count;
    TRY(text_list_split(&ctx->scratch, fields, c->fields));
    if (ctx->options->against || ctx->options->remedy)
        TRY(text_list_split(&ctx->scratch, fields, COMPARISON_FIELDS));
    for (size_t i = first; i < fields->count; i++)
        ALLOCATE(fields->items[i], arena_printf(&ctx->scratch, "%s.%s", c->name, fields->items[i]));
    return TEMPR_OK;
}

static tempr_status select_checks(tempr_context *ctx, whole_audit *a) {
    const text_list *asked = &ctx->options->checks;
    text_list names = {0}, fields = {0};
    for (size_t c = 0; c < CHECK_COUNT; c++) {
        TRY(text_list_add(&ctx->scratch, &names, checks[c]->name));
        a->selected[c] = asked->count == 0;
    }
    for (size_t i = 0; i < asked->count; i++) {
        size_t c = 0;
        while (strcasecmp(checks[c]->name, asked->items[i]) != 0)
            if (++c == CHECK_COUNT)
                return FAIL(ctx, TEMPR_BAD_OPTION, "--checks: '%s' is not one of %s",
                            asked->items[i], text_list_join(&ctx->scratch, &names, names.count));
        a->selected[c] = a->asked[c] = true;
    }
    TRY(note_options(ctx, a));
    for (size_t c = 0; c < CHECK_COUNT; c++)
        if (a->selected[c])
            TRY(list_fields(ctx, checks[c], &fields));
    return requirements_check(ctx, &fields);
}

/* An earlier audit's file would pass for part of this report. */
static tempr_status remove_stale(tempr_context *ctx, const char *directory, const char *name) {
    const char *path;
    if (!name || !directory)
        return TEMPR_OK;
    ALLOCATE(path, arena_printf(&ctx->scratch, "%s/%s", directory, name));
    return remove(path) == 0 || errno == ENOENT || errno == ENOTDIR
               ? TEMPR_OK
               : FAIL(ctx, TEMPR_IO, "cannot remove %s: %s", path, strerror(errno));
}

/* A check that does not apply is an error if it was asked for, and else is skipped. */
static tempr_status prepare_checks(tempr_context *ctx, const whole_audit *a, model_audit *m) {
    for (size_t c = 0; c < CHECK_COUNT; c++) {
        m->skipped[c] = a->first.skipped[c];
        if (!a->selected[c] || !checks[c]->prepare || m->skipped[c])
            continue;
        const tempr_status status =
            checks[c]->prepare(ctx, &m->run, a->first.states[c], &m->states[c]);
        if (status != TEMPR_NOT_APPLICABLE || a->asked[c])
            TRY(status);
        else
            ALLOCATE(m->skipped[c], arena_printf(&ctx->scratch, "%s", ctx->message));
    }
    return TEMPR_OK;
}

static tempr_status run_checks(tempr_context *ctx, const whole_audit *a, model_audit *m) {
    tempr_result *r = m->run.result;
    json_t *all = result_set(r, r->root, "checks", json_object());
    if (m->run.directory)
        TRY(make_directories(ctx, m->run.directory));
    for (size_t c = 0; c < CHECK_COUNT; c++) {
        json_t *fields = a->selected[c] ? result_set(r, all, checks[c]->name, json_object()) : NULL;
        if (m->skipped[c] || !a->selected[c])
            TRY(remove_stale(ctx, m->run.directory, checks[c]->file));
        if (m->skipped[c]) {
            result_set(r, fields, "skipped", json_text(m->skipped[c]));
            result_finding(r, FINDING_WARNING, "The %s check did not run: %s.", checks[c]->name,
                           m->skipped[c]);
        } else if (a->selected[c]) {
            TRY(checks[c]->run(ctx, &m->run, m->states[c], fields));
        }
    }
    return result_status(r);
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

static tempr_status describe_run(tempr_context *ctx, const audit_run *run, const char *command) {
    const feed *f = &run->clean.feed;
    tempr_result *r = run->result;
    json_t *facts = result_table(r, "What was audited", NULL, NULL);
    TRY(describe_model(ctx, f->model, r, result_set(r, r->root, "model", json_object()), facts));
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
                               tempr_view as) {
    const char *text;
    TRY(result_status(run->result));
    ALLOCATE(text, arena_adopt(&ctx->scratch, tempr_result_render(run->result, as)));
    return file_write_in(ctx, run->directory, name, write_bytes,
                         &(byte_span){(const uint8_t *)text, strlen(text)});
}

static tempr_status write_report(tempr_context *ctx, const audit_run *run, const char *command) {
    TRY(describe_run(ctx, run, command));
    TRY(write_view(ctx, run, "report.json", TEMPR_JSON));
    return write_view(ctx, run, "report.html", TEMPR_HTML);
}

static tempr_status load_model(tempr_context *ctx, const char *path, tempr_model **model) {
    if (!path)
        return TEMPR_OK;
    TRY(model_create(model));
    return model_read(ctx, path, *model);
}

/* The second model's folder is rewritten or removed, so it must not hold the data. */
static tempr_status name_second_folder(tempr_context *ctx, const tempr_data *data, whole_audit *a) {
    const char *folder, *examples;
    ALLOCATE(folder, arena_printf(&ctx->scratch, "%s/" SECOND_FOLDER, a->first.run.directory));
    ALLOCATE(examples, arena_printf(&ctx->scratch, "%s/%s", folder, check_evasion.file));
    a->second.run.directory = folder;
    for (size_t i = 0; i < data->sources.count; i++)
        if (same_file(examples, data->sources.items[i]))
            return FAIL(ctx, TEMPR_BAD_OPTION, "%s is an input; choose another folder", examples);
    return TEMPR_OK;
}

static tempr_status remove_second_report(tempr_context *ctx, const char *folder) {
    TRY(remove_stale(ctx, folder, "report.json"));
    TRY(remove_stale(ctx, folder, "report.html"));
    for (size_t c = 0; c < CHECK_COUNT; c++)
        TRY(remove_stale(ctx, folder, checks[c]->file));
    rmdir(folder); /* which fails, as it should, if the user keeps anything else there */
    return TEMPR_OK;
}

static tempr_status open_models(tempr_context *ctx, const tempr_model *model,
                                const tempr_data *data, whole_audit *a) {
    TRY_AT(ctx, load_model(ctx, ctx->options->against, &a->against), "--against");
    a->other = a->against ? a->against : a->other;
    TRY_AT(ctx, load_model(ctx, ctx->options->transfer, &a->surrogate), "--transfer");
    const bool shared = !model->takes_raw || (a->other && !a->other->takes_raw) ||
                        (a->surrogate && !a->surrogate->takes_raw);
    const tempr_model *all[] = {a->surrogate, a->other, model};
    for (size_t i = 0; data->type == TEMPR_INT8 && i < COUNT_OF(all); i++)
        if (all[i] && is_int8(graph_input(&all[i]->graph)))
            a->first.run.codes = a->second.run.codes = graph_input(&all[i]->graph)->format;
    a->first.run.surrogate = a->second.run.surrogate = a->surrogate;
    TRY(subject_open(ctx, model, data, shared, &a->first.run));
    TRY(prepare_checks(ctx, a, &a->first));
    if (!a->other)
        return TEMPR_OK;
    TRY(result_create("audit", &a->second.run.result));
    TRY_AT(ctx, subject_open(ctx, a->other, data, shared, &a->second.run), "--against");
    TRY_AT(ctx, prepare_checks(ctx, a, &a->second), "--against");
    return TEMPR_OK;
}

static tempr_status run_audit(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                              whole_audit *a) {
    const audit_run *run = &a->first.run;
    tempr_result *r = run->result;
    const char *command;
    TRY(select_checks(ctx, a));
    TRY(name_second_folder(ctx, data, a));
    TRY(open_models(ctx, model, data, a));
    TRY(repeat_command(ctx, run, &command));
    TRY(run_checks(ctx, a, &a->first));
    json_t *all = json_object_get(r->root, "checks");
    if (a->other) {
        TRY(run_checks(ctx, a, &a->second));
        TRY(write_report(ctx, &a->second.run, command));
        result_set(r, r->root, "against",
                   json_pack("{sO sO}", "model",
                             json_object_get(a->second.run.result->root, "model"), "checks",
                             json_object_get(a->second.run.result->root, "checks")));
        report_comparison(run, &a->second.run, r, all);
    } else {
        TRY(remove_second_report(ctx, a->second.run.directory));
    }
    TRY(requirements_apply(ctx, r, all));
    TRY(write_report(ctx, run, command));
    result_finding(r, FINDING_NOTE, "The report is %s/report.html", run->directory);
    return TEMPR_OK;
}

tempr_status audit(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                   const char *directory, tempr_result *r) {
    whole_audit a = {.first = {{directory, r}}};
    const tempr_status status = run_audit(ctx, model, data, &a);
    tempr_result_free(a.second.run.result);
    tempr_model_free(a.against);
    tempr_model_free(a.surrogate);
    return status;
}

tempr_status audit_check_options(tempr_context *ctx) {
    TRY(select_checks(ctx, &(whole_audit){0}));
    return plan_from_options(ctx, &(attack_plan){0});
}

static tempr_status run_pair(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                             whole_audit *a, tempr_result *r) {
    TRY(select_checks(ctx, a));
    TRY(result_create("audit", &a->first.run.result));
    TRY(open_models(ctx, model, data, a));
    TRY(run_checks(ctx, a, &a->first));
    TRY(run_checks(ctx, a, &a->second));
    json_t *after = json_object_get(a->first.run.result->root, "checks");
    result_merge(r, r->root,
                 json_pack("{sO sO}", "before",
                           json_object_get(a->second.run.result->root, "checks"), "after", after));
    report_comparison(&a->first.run, &a->second.run, r, after);
    return requirements_apply(ctx, r, after);
}

tempr_status audit_before_and_after(tempr_context *ctx, const tempr_model *before,
                                    const tempr_model *after, const tempr_data *data,
                                    tempr_result *r) {
    whole_audit a = {.other = before};
    const tempr_status status = run_pair(ctx, after, data, &a, r);
    tempr_result_free(a.first.run.result);
    tempr_result_free(a.second.run.result);
    return status;
}
