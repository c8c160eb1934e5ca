/* The parts of the evasion check. */
#ifndef TEMPR_AUDIT_EVASION_H
#define TEMPR_AUDIT_EVASION_H

#include "attack/campaign.h"
#include "audit/audit.h"

/* The full budget, then halves of it. */
#define CURVE_LEVELS 4

typedef struct {
    threat threat;
    campaign campaign;
    size_t *rows, count; /* those under attack */
    size_t level_count;  /* halves of the budget that can change an input; 0 for no budget */
    size_t correct, robust, rechecked;
    tempr_data examples; /* the data, with each fooled row replaced */
    audit_run surrogate; /* for transfer */
} evasion;

static inline const attack_outcome *outcome_at(const evasion *v, size_t position) {
    return &v->campaign.outcomes[v->rows[position]];
}

/* masking.c: looks for signs that gradients mislead, and reports them. */
tempr_status check_masking(tempr_context *ctx, const audit_run *run, const evasion *v,
                           json_t *fields, bool *suspected);

/* evasion_report.c */
tempr_status report_evasion(tempr_context *ctx, const audit_run *run, const evasion *v, bool masked,
                            json_t *fields);

/* examples.c: writes the check's file. */
tempr_status save_examples(tempr_context *ctx, const audit_run *run, const evasion *v);

#endif
