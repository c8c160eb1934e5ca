/* The train command. */
#ifndef TEMPR_TRAIN_TRAIN_H
#define TEMPR_TRAIN_TRAIN_H

#include "infer/classify.h"

typedef struct {
    const tempr_data *data, *test; /* `test` may be NULL */
    const tempr_model *source;     /* to fine-tune, or NULL for a new network */
    const char *method;            /* unless the options name one */

    tempr_model *model; /* on failure too, the caller frees it */
    tempr_data tested;  /* the rows of the final score, as the model takes them */
} training;

/* It saves the model if the options name an output: when interrupted, the best so far. */
tempr_status train(tempr_context *ctx, training *t, tempr_result *r);

#endif
