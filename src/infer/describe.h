/* Models and data sets, as fields and sections of a result. */
#ifndef TEMPR_INFER_DESCRIBE_H
#define TEMPR_INFER_DESCRIBE_H

#include "data/data.h"
#include "graph/device_plan.h"
#include "graph/model.h"
#include "report/result.h"

/* Sets sha256, parameters, macs, weight_bytes, arena_bytes and more in `fields`.
 * With a `facts` table, adds rows to it too. */
tempr_status describe_model(tempr_context *ctx, const tempr_model *model, tempr_result *r,
                            json_t *fields, json_t *facts);
/* The same, for a plan that is already made. */
tempr_status describe_planned(tempr_context *ctx, const tempr_model *model, const device_plan *plan,
                              tempr_result *r, json_t *fields, json_t *facts);
tempr_status describe_layers(tempr_context *ctx, const graph *g, tempr_result *r);

/* describe_data.c and describe_table.c */

tempr_status describe_data(tempr_context *ctx, const tempr_data *data, tempr_result *r);
tempr_status describe_table(tempr_context *ctx, const tempr_data *data, tempr_result *r);
/* Sets "label" and "inputs", and returns that list. */
json_t *describe_inputs(const tempr_model *model, tempr_result *r);
/* The same, with a table to read. */
tempr_status list_inputs(tempr_context *ctx, const tempr_model *model, tempr_result *r);
/* The class balance, with a row in `facts`. */
tempr_status describe_labels(tempr_context *ctx, const tempr_data *data, tempr_result *r,
                             json_t *facts);
/* What was chosen, changed or left out in reading the data. */
void report_data_notes(const tempr_data *data, tempr_result *r);
void report_test_notes(const tempr_data *test, tempr_result *r);

#endif
