/* The audit command. To add a check, write a file for it and list it in audit.c. */
#ifndef TEMPR_AUDIT_AUDIT_H
#define TEMPR_AUDIT_AUDIT_H

#include "attack/threat.h"
#include "infer/classify.h"

tempr_status audit(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                   const char *directory, tempr_result *r);

typedef struct {
    const char *directory;
    evaluation clean;
    tempr_result *result;
} audit_run;

typedef struct {
    const char *name;
    const char *fields; /* those that --require can name, separated by commas */
    /* Optional. Runs before any check does, so that a bad option costs no time. A check that
     * lacks something returns TEMPR_NOT_APPLICABLE. */
    tempr_status (*prepare)(tempr_context *ctx, const audit_run *run, void **state);
    tempr_status (*run)(tempr_context *ctx, const audit_run *run, void *state, json_t *fields);
    const char *file; /* that it writes beside the report, if any */
} check;

extern const check check_accuracy, check_evasion;

/* gallery.c: pictures of `row` as it is, as `examples` has it, and of the change. */
tempr_status example_pictures(tempr_context *ctx, const threat *t, const tempr_data *examples,
                              size_t row, tempr_result *r, json_t *pictures);

#endif
