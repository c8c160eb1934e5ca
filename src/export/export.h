/* The export command, which prints a device plan as C99, and the commands that check the result. */
#ifndef TEMPR_EXPORT_EXPORT_H
#define TEMPR_EXPORT_EXPORT_H

#include "graph/model.h"
#include "report/result.h"

tempr_status export_c(tempr_context *ctx, const tempr_model *model, const char *directory,
                      tempr_result *r);
/* The model takes the file's path and hash. */
tempr_status export_tflite(tempr_context *ctx, tempr_model *model, const char *path,
                           tempr_result *r);
tempr_status check_export(tempr_context *ctx, const char *directory, tempr_result *r);
tempr_status compare_trace(tempr_context *ctx, const tempr_model *model, const char *log,
                           tempr_result *r);

#endif
