/* From a float model to its int8 form. */
#ifndef TEMPR_QUANTIZE_QUANTIZE_H
#define TEMPR_QUANTIZE_QUANTIZE_H

#include "infer/feed.h"

#define CALIBRATION_ROWS 1000

/* The least and greatest value of each tensor over the feed's rows. */
tempr_status calibrate(tempr_context *ctx, const feed *f, bounds **ranges);

/* Calibrates on the feed's rows, and builds the int8 form of its model, with TFLM's rounding and a
 * scale for each channel. */
tempr_status quantize_model(tempr_context *ctx, feed f, graph *to);

#endif
