/* Data sets: samples in their stored type, with labels when the source has them. */
#ifndef TEMPR_DATA_H
#define TEMPR_DATA_H

#include "tempr/model.h"

typedef struct tempr_data tempr_data;

/* Joins files, folders and archives. "NAME=PATH" gives a whole source one label. */
TEMPR_CHECKED tempr_status tempr_data_load(tempr_context *ctx, const char *const *sources,
                                           size_t count, const tempr_options *options,
                                           tempr_data **data);
TEMPR_API void tempr_data_free(tempr_data *data);

#endif
