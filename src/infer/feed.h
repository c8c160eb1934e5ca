/* From a data set's raw samples to a model's input tensor. Every command goes through here, so an
 * attack's example is encoded exactly as an evaluation will encode it. */
#ifndef TEMPR_INFER_FEED_H
#define TEMPR_INFER_FEED_H

#include "data/data.h"
#include "engine/engine.h"
#include "graph/model.h"

typedef struct {
    const tempr_model *model;
    const tempr_data *data;
    const kernel_set *kernels;
    size_t size; /* values in a sample */

    bool reorders; /* the data has its channels at the other end */
    shape data_axes;
    int order[MAX_RANK];

    input_scaling scaling;
    bool quantized;          /* the data is the int8 input itself */
    float *gain, *offset;    /* for each value; NULL when raw values are the input */
    const table_input *logs; /* for a model in training: which values get the signed log first */
    const char *how;         /* the scaling, in a sentence */
} feed;

/* Settles layout and scaling from the shapes, the options and the model. A table must have been
 * through data_for_model(). */
tempr_status feed_open(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                       feed *f);
/* The same for more data, with whatever scaling `first` has settled. */
tempr_status feed_open_as(tempr_context *ctx, const feed *first, const tempr_data *data, feed *f);
/* The same with a given scaling. */
tempr_status feed_open_scaled(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                              input_scaling scaling, feed *f);

/* Copies the notes of the feed's model with its scaling and any --range, so that later commands
 * need not be told. */
tempr_status model_notes_as_fed(tempr_context *ctx, const feed *f, tempr_model *to);

/* Sets `gain` and `offset` from the scaling. Opening does this. */
tempr_status feed_find_gains(tempr_context *ctx, feed *f);

/* `spare` has room for 2 * size floats. `raw` values are in the model's layout. */
void feed_raw(const feed *f, size_t row, float *raw, float *spare);
void feed_encode(const feed *f, const float *raw, void *input, float *spare);
/* The inverse of feed_raw(), for values that the data's type can hold. */
void feed_store(const feed *f, const float *raw, void *sample, float *spare);
/* Both steps at once. */
void feed_row(const feed *f, size_t row, void *input, float *spare);

/* Spare room for each worker of an engine. */
tempr_status feed_spares(tempr_context *ctx, const feed *f, const engine *e, float ***spares);
/* Runs all rows, and calls `take` while each chunk's results are in its workspace. */
tempr_status feed_run(tempr_context *ctx, const feed *f, const engine *e, const char *stage_name,
                      chunk_task take, void *job);

/* The format of the input, or of a quantiser that reads it before anything else does. */
number_format first_int8_format(const graph *g);

float signed_log(float value);

/* pixel_scaling.c */

typedef struct {
    input_scaling scaling;
    const char *how; /* NULL if nothing was chosen */
} pixel_choice;

/* For a feed that nothing gives a scaling. Fails if the data is pixels and the choice is unclear.
 */
tempr_status settle_pixel_scaling(tempr_context *ctx, const feed *f, pixel_choice *choice);

/* units.c */
tempr_status check_units(tempr_context *ctx, const feed *f);
/* The least and greatest raw values in a few rows. */
tempr_status raw_span(tempr_context *ctx, const feed *f, bounds *seen);

/* layout.c */
tempr_status match_layout(tempr_context *ctx, feed *f);
bool layout_fits(tempr_context *ctx, const tempr_model *model, const tempr_data *data);
/* The height, width and channels of the pictures that a model takes; rank 0 if it takes none. */
shape picture_shape(const tempr_model *model);
/* How many values in a row belong to one channel, of `channels`. 0 if there is no such axis. */
size_t channel_run(const feed *f, size_t channels);

#endif
