/* The front of a new model: its input's shape, scaling and range, from the training rows alone. */
#ifndef TEMPR_TRAIN_FRONT_H
#define TEMPR_TRAIN_FRONT_H

#include "infer/feed.h"
#include "train/split.h"

/* Channels last, with one channel for a grey picture. */
shape input_shape_for(const tempr_context *ctx, const tempr_data *data);

/* Sets the scaling and range of a model whose graph has its input. */
tempr_status fit_front(tempr_context *ctx, const tempr_data *data, row_list rows,
                       tempr_model *model);

/* Makes the model that ships: frozen, with the scaling inside its graph, taking raw data. */
tempr_status freeze_model(tempr_context *ctx, const tempr_model *training, tempr_model *frozen);

#endif
