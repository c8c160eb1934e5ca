/* Model files, whatever their format. These calls record the file's path and hash in the model. */
#ifndef TEMPR_FORMATS_MODEL_FILE_H
#define TEMPR_FORMATS_MODEL_FILE_H

#include "graph/model.h"

tempr_status model_read(tempr_context *ctx, const char *path, tempr_model *model);
tempr_status model_write(tempr_context *ctx, tempr_model *model, const char *path);

tempr_status model_write_tflite(tempr_context *ctx, tempr_model *model, const char *path);

#endif
