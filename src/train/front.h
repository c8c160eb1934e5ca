/* The front of a new model: its input's shape, scaling and range, from the training rows alone. */
#ifndef TEMPR_TRAIN_FRONT_H
#define TEMPR_TRAIN_FRONT_H

#include "infer/feed.h"
#include "train/rows.h"

/* Channels last, with one channel for a grey picture. */
shape input_shape_for(const tempr_context *ctx, const tempr_data *data);

/* Sets the scaling and range of a model whose graph has its input. */
tempr_status fit_front(tempr_context *ctx, const tempr_data *data, const row_set *rows,
                       tempr_model *model);

/* A deviation, widened if the range would pass so many of them that int8 would lose the rest. */
double limited_spread(double deviation, double mean, double low, double high);
/* Whether float32 has only a few values between the two. */
bool too_fine_for_float(double low, double high);

/* Makes the model that ships: frozen, with the scaling inside its graph, taking raw data. The
 * optional `gains` and `offsets` bring its outputs into their own units. */
tempr_status freeze_model(tempr_context *ctx, const tempr_model *training, const float *gains,
                          const float *offsets, tempr_model *frozen);

#endif
