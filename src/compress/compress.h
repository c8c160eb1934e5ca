/* The compress command. */
#ifndef TEMPR_COMPRESS_COMPRESS_H
#define TEMPR_COMPRESS_COMPRESS_H

#include "infer/classify.h"

tempr_status compress_model(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                            const tempr_data *test, tempr_model *compressed, tempr_result *r);

#endif
