/* The compress command, and its parts. */
#ifndef TEMPR_COMPRESS_COMPRESS_H
#define TEMPR_COMPRESS_COMPRESS_H

#include "infer/classify.h"

tempr_status compress_model(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                            const tempr_data *test, tempr_model *compressed, tempr_result *r);

/* The least and greatest value of each tensor over the feed's rows. */
tempr_status calibrate(tempr_context *ctx, const feed *f, bounds **ranges);

/* Builds the int8 form of the feed's model, with TFLM's rounding and a scale for each channel. */
tempr_status quantize_graph(tempr_context *ctx, const feed *f, bounds *ranges, graph *to);

#endif
