/* Against evasion: fine-tuning on what an attacker would make of each sample. */
#include "harden/harden.h"
#include "infer/fit.h"
#include "train/lesson.h"

static tempr_status apply(tempr_context *ctx, training *t, tempr_result *r) {
    const tempr_options *o = ctx->options;
    if (o->method && !method_named(o->method)->attack_steps)
        return FAIL(ctx, TEMPR_BAD_OPTION,
                    "--for evasion takes --method adversarial, fast, trades or gradient");
    if (t->source->task == TASK_ANOMALY || task_is(ctx, "anomaly"))
        return FAIL(ctx, TEMPR_UNSUPPORTED,
                    "an anomaly detector learns from no anomalies, so it cannot be trained on "
                    "their evasions; train a classifier on both kinds of row");
    if (gives_amounts(ctx, t->source) == isnan(o->tolerance))
        return FAIL(ctx, TEMPR_BAD_OPTION,
                    isnan(o->tolerance)
                        ? "a regression needs --tolerance, to say what error counts as wrong"
                        : "--tolerance is for --task regression");
    t->method = "adversarial";
    return train(ctx, t, r);
}

const remedy remedy_evasion = {"evasion", "accuracy,evasion", apply};
