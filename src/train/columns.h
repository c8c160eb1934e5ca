/* The inputs of a model for a table: categories, stand-ins, bounds and scaling, all from the
 * training rows alone. */
#ifndef TEMPR_TRAIN_COLUMNS_H
#define TEMPR_TRAIN_COLUMNS_H

#include "data/table/view.h"
#include "report/result.h"
#include "train/rows.h"

/* Sets the model's columns, range and scaling, and makes `view` yield its inputs. */
tempr_status fit_columns(tempr_context *ctx, tempr_data *view, const column_roles *roles,
                         const row_set *rows, tempr_model *model);
void report_columns(const tempr_model *model, tempr_result *r);

#endif
