/* Holding rows out of training. */
#ifndef TEMPR_TRAIN_SPLIT_H
#define TEMPR_TRAIN_SPLIT_H

#include "data/data.h"

typedef struct {
    size_t *items, count;
} row_list;

/* Moves about `fraction` of `rows` into `held`, a copy in scratch memory. Whole groups move when
 * the data has groups; otherwise each class gives its share. `rows` is never left empty. */
tempr_status hold_out(tempr_context *ctx, const tempr_data *data, double fraction, row_list *rows,
                      tempr_data *held);

#endif
