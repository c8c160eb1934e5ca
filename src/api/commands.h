/* Commands that need no layer of their own, and the guard on what any command writes. */
#ifndef TEMPR_API_COMMANDS_H
#define TEMPR_API_COMMANDS_H

#include "infer/classify.h"

tempr_status predict(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                     const char *path, tempr_result *r);
tempr_status bench(tempr_context *ctx, const tempr_model *model, tempr_result *r);

tempr_status export_model(tempr_context *ctx, const tempr_model *model, const char *path,
                          tempr_result *r);
/* Writes ONNX if `path` is not NULL. */
tempr_status save_and_describe(tempr_context *ctx, tempr_model *model, const char *path,
                               tempr_result *r);

/* The files that a command reads. Any may be NULL. */
typedef struct {
    const tempr_model *model;
    const tempr_data *data, *test;
} command_inputs;

/* Before any work: `path` can be written, and is none of the inputs. */
tempr_status check_output_file(tempr_context *ctx, const char *path, command_inputs inputs);
/* The same, for a model. */
tempr_status check_model_output(tempr_context *ctx, const char *path, command_inputs inputs);

#endif
