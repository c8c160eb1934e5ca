/* A data set as a given model can take it: a table's columns matched to the model's inputs, and
 * pictures at the model's size. */
#ifndef TEMPR_INFER_FIT_H
#define TEMPR_INFER_FIT_H

#include "data/data.h"

/* `fitted` borrows from `data`, and is the same if that needs nothing. Its notes say what changed.
 */
tempr_status data_for_model(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                            label_need need, tempr_data *fitted);
/* Makes the samples the raw inputs themselves, for a command that changes or saves them. */
tempr_status data_as_array(tempr_context *ctx, tempr_data *fitted);

/* Whether the model is a regression, by its own word or by --task. */
bool gives_amounts(const tempr_context *ctx, const tempr_model *model);

/* match_columns.c */
tempr_status table_for_model(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                             label_need need, tempr_data *view);

#endif
