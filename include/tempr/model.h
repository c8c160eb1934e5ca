/* Models: loading, saving, and running their tensors directly. */
#ifndef TEMPR_MODEL_H
#define TEMPR_MODEL_H

#include "tempr/options.h"

typedef struct tempr_model tempr_model;

typedef enum {
    TEMPR_FLOAT32,
    TEMPR_INT8,
    TEMPR_UINT8,
    TEMPR_INT16,
    TEMPR_UINT16,
    TEMPR_INT32,
    TEMPR_INT64,
    TEMPR_FLOAT64
} tempr_type;

#define TEMPR_MAX_RANK 4

/* One sample of a tensor. For int8, real = scale * (q - zero_point). */
typedef struct {
    tempr_type type;
    int rank;
    int32_t dims[TEMPR_MAX_RANK];
    size_t count;
    float scale;
    int32_t zero_point;
} tempr_tensor_info;

/* Reads ONNX or TFLite, told apart by content. */
TEMPR_CHECKED tempr_status tempr_model_load(tempr_context *ctx, const char *path,
                                            tempr_model **model);
/* Writes ONNX, in QDQ form for an int8 model. Reloading it changes no output bit. */
TEMPR_CHECKED tempr_status tempr_model_save(tempr_context *ctx, tempr_model *model,
                                            const char *path);
TEMPR_API void tempr_model_free(tempr_model *model);

TEMPR_API tempr_tensor_info tempr_model_input(const tempr_model *model);
TEMPR_API tempr_tensor_info tempr_model_output(const tempr_model *model);

/* A model planned once for repeated calls. It borrows the context and the model. */
typedef struct tempr_runner tempr_runner;

TEMPR_CHECKED tempr_status tempr_runner_create(tempr_context *ctx, const tempr_model *model,
                                               const tempr_options *options, tempr_runner **runner);
/* Both buffers hold `samples` samples in the model's own types. It cannot fail. */
TEMPR_API void tempr_runner_infer(tempr_runner *runner, const void *input, void *output,
                                  size_t samples);
TEMPR_API void tempr_runner_free(tempr_runner *runner);

#endif
