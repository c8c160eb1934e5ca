/* REDNN (Zakariyya, Kalutarage and Al-Kadri, 2022): weight elimination whose strength follows the
 * validation loss, then pruning, and a last few epochs on the weights that are left. */
#include "train/course.h"

#define USUAL_WEIGHT_SCALE 0.01
/* Lambda can move by its first value so many times in a run, whatever its length. */
#define LAMBDA_STEPS 300
#define SHARE_BEFORE_PRUNING 0.8
/* A loss within this factor of the least so far, plus this margin, counts as no worse. */
#define LOSS_FACTOR 1.1
#define LOSS_MARGIN 0.005

static size_t pruning_epoch(const course *c) {
    return c->method->eliminates ? MAX((size_t)(SHARE_BEFORE_PRUNING * (double)c->epochs), 1) : 0;
}

static float weight_scale(const tempr_context *ctx) {
    return (float)(isnan(ctx->options->weight_scale) ? USUAL_WEIGHT_SCALE
                                                     : ctx->options->weight_scale);
}

bool awaits_pruning(const course *c) {
    return c->at.epochs_done < pruning_epoch(c);
}

bool rednn_prunes_after(const course *c, size_t epoch) {
    return epoch && epoch == pruning_epoch(c);
}

void rednn_begin_epoch(tempr_context *ctx, course *c) {
    c->trainer.optimizer.elimination = awaits_pruning(c) ? (float)c->at.lambda : 0;
    c->trainer.optimizer.weight_scale = weight_scale(ctx);
}

void rednn_prune_if_due(tempr_context *ctx, course *c, size_t epoch) {
    if (rednn_prunes_after(c, epoch))
        optimizer_prune(&c->trainer.optimizer, weight_scale(ctx));
}

void rednn_adapt(course *c, double loss) {
    const double least = c->trainer.plan.strength, step = least * LAMBDA_STEPS / (double)c->epochs;
    if (awaits_pruning(c))
        c->at.lambda = loss <= LOSS_FACTOR * c->at.least_loss + LOSS_MARGIN
                           ? c->at.lambda + step
                           : fmax(c->at.lambda - step, least);
}
