/* The train command. */
#ifndef TEMPR_TRAIN_TRAIN_H
#define TEMPR_TRAIN_TRAIN_H

#include "infer/classify.h"

/* On failure too, the caller frees `*trained`. */
tempr_status train(tempr_context *ctx, const tempr_data *data, const tempr_data *test,
                   tempr_model **trained, tempr_result *r);

#endif
