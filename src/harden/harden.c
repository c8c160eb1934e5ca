#include "harden/harden.h"

#include "audit/audit.h"
#include "infer/fit.h"

static const remedy *const remedies[] = {&remedy_evasion};

static tempr_status audit_both(tempr_context *ctx, const training *t, tempr_result *r) {
    tempr_data sample;
    TRY(data_sample(ctx, &t->tested, (size_t)ctx->options->audit_limit, &sample));
    TRY(data_as_array(ctx, &sample));
    return audit_before_and_after(ctx, t->source, t->model, &sample, r);
}

tempr_status harden(tempr_context *ctx, training *t, tempr_result *r) {
    const tempr_options *given = ctx->options;
    const remedy *const *chosen = remedies;
    if (!given->remedy)
        return FAIL(ctx, TEMPR_BAD_OPTION, "say what to harden the model against: --for evasion");
    while (chosen + 1 < remedies + COUNT_OF(remedies) &&
           strcmp((*chosen)->name, given->remedy) != 0)
        chosen++;
    tempr_options auditing = *given;
    auditing.steps = 0; /* those are the training attack's; the audit is at full strength */
    TRY(text_list_split(&ctx->scratch, &auditing.checks, (*chosen)->checks));
    ctx->options = &auditing;
    tempr_status status = audit_check_options(ctx);
    ctx->options = given;
    TRY(status);
    TRY((*chosen)->apply(ctx, t, r));
    ctx->options = &auditing;
    status = audit_both(ctx, t, r);
    ctx->options = given;
    if (status != TEMPR_OK && given->output)
        status == TEMPR_CANCELLED
            ? set_message(ctx,
                          INTERRUPTED_MESSAGE " in the audit. The hardened model is whole, in %s",
                          given->output)
            : prefix_message(ctx, "%s is saved, but its audit failed", given->output);
    return status;
}
