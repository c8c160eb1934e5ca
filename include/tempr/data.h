/* Data sets: samples in their stored type, with labels when the source has them. */
#ifndef TEMPR_DATA_H
#define TEMPR_DATA_H

#include "tempr/model.h"

typedef struct tempr_data tempr_data;

/* Joins files, folders and archives. "NAME=PATH" gives a whole source one label. A table is
 * held with all its columns: each call that uses it matches them to its model. */
TEMPR_CHECKED tempr_status tempr_data_load(tempr_context *ctx, const char *const *sources,
                                           size_t count, const tempr_options *options,
                                           tempr_data **data);
/* The same, but pictures are decoded straight to the size that `model` takes, so that those of
 * mixed sizes are resized only once. `model` may be NULL. */
TEMPR_CHECKED tempr_status tempr_data_load_for(tempr_context *ctx, const tempr_model *model,
                                               const char *const *sources, size_t count,
                                               const tempr_options *options, tempr_data **data);
/* As tempr_data_load_for(), but in full, whatever the "limit" option says. */
TEMPR_CHECKED tempr_status tempr_data_load_test(tempr_context *ctx, const tempr_model *model,
                                                const char *const *sources, size_t count,
                                                const tempr_options *options, tempr_data **data);
TEMPR_API void tempr_data_free(tempr_data *data);

#endif
