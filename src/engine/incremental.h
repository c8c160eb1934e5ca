/* Runs one sample again and again with small changes, and recomputes only what each one touches.
 * Integer results are exact. Floats can differ from a full pass in their last bits. It is not for
 * graphs with random layers. */
#ifndef TEMPR_ENGINE_INCREMENTAL_H
#define TEMPR_ENGINE_INCREMENTAL_H

#include "engine/engine.h"

typedef struct incremental incremental;

/* Makes one for each worker. */
tempr_status incremental_create(tempr_context *ctx, arena *memory, const graph *g,
                                incremental ***made);

/* The next input is taken whole, so that its results owe nothing to earlier ones. */
void incremental_forget(incremental *run);
/* Drops the last trial unless it was kept, and returns where to write the next whole input. */
void *incremental_input(incremental *run);
/* Returns the workspace, whose first sample has the results. */
const workspace *incremental_forward(incremental *run);
/* Whether the last trial's input differed from the one kept. */
bool incremental_changed(const incremental *run);
/* Later trials are compared with this one. */
void incremental_keep(incremental *run);
/* As workspace_real_logits(), but before the last rounding where the layer allows. */
void incremental_logits(const incremental *run, float *logits);

#endif
