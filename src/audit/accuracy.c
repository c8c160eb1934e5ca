#include "audit/audit.h"

static tempr_status run_accuracy(tempr_context *ctx, const audit_run *run, void *state,
                                 json_t *fields) {
    (void)state;
    TRY(report_score(ctx, &run->clean, "samples", run->result, fields));
    return report_classes(ctx, &run->clean, run->result, fields);
}

const check check_accuracy = {"accuracy", SCORE_FIELDS, NULL, run_accuracy};
