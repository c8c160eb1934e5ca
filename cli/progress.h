/* Progress on stderr, and stopping cleanly on Ctrl-C. */
#ifndef TEMPR_CLI_PROGRESS_H
#define TEMPR_CLI_PROGRESS_H

#include "tempr/context.h"

void progress_start(tempr_context *ctx);
/* Clears the bar. */
void progress_finish(void);

#endif
