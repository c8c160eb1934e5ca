/* Holding rows out of training. */
#ifndef TEMPR_TRAIN_SPLIT_H
#define TEMPR_TRAIN_SPLIT_H

#include "data/data.h"
#include "train/rows.h"

typedef enum {
    SPLIT_STRATIFIED,   /* each class gives its share */
    SPLIT_GROUPED,      /* whole groups move */
    SPLIT_CHRONOLOGICAL /* the latest rows move */
} split_kind;

/* From --split, or else from what the data has. */
tempr_status choose_split(tempr_context *ctx, const tempr_data *data, split_kind *kind);
const char *split_name(split_kind kind);

/* A fraction of the rows, or else one of several folds. */
typedef struct {
    split_kind kind;
    double fraction;
    size_t fold, folds;
} portion;

/* Moves a portion of `rows` into `held`, which borrows the samples. A chronological fold also drops
 * the rows after it. */
tempr_status hold_out(tempr_context *ctx, const tempr_data *data, portion part, row_set *rows,
                      tempr_data *held);

#endif
