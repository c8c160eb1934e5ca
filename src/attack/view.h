/* How to walk a sample as rows, columns and channels. */
#ifndef TEMPR_ATTACK_VIEW_H
#define TEMPR_ATTACK_VIEW_H

#include "infer/feed.h"

typedef struct {
    size_t height, width, channels;
    size_t row_step, column_step, channel_step;
} view;

/* Of three axes, the shorter end holds the channels. A list is one row. */
view view_of(const shape *stored);
/* Of the model's input. A flat input keeps the axes of its data. */
view view_of_feed(const feed *f);

static inline size_t view_at(const view *v, size_t y, size_t x, size_t channel) {
    return y * v->row_step + x * v->column_step + channel * v->channel_step;
}

#endif
