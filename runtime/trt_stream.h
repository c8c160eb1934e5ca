/* Runs a chain of layers a few rows at a time, so that the tensors between them are never whole.
 * The rows of a 1-D signal are its positions. */
#ifndef TRT_STREAM_H
#define TRT_STREAM_H

#include "trt_core.h"

#define TRT_MOST_STAGES 24

/* Export defines this for a trace. */
#ifndef TRT_TRACE
#define TRT_TRACE(layer, offset, values, bytes) ((void)0)
#endif

/* A layer, after those that it reads. One with no kernel is a tensor that is whole at the start. */
typedef struct {
    trt_band_kernel run;
    const void *params, *constant; /* the second is its other operand, if that is in flash */
    int32_t source, other_source;  /* stages; the second is -1 if there is none */
    int32_t offset;                /* of its rows in the arena, or -1 for the model's input */
    int32_t scratch;               /* likewise, or -1 if it needs none */
    int32_t rows, row_bytes, kept; /* the arena holds only the latest `kept` */
    int32_t band;                  /* rows made at a time */
    int32_t stride, extent, pad, along_width;
    int32_t layer;
} trt_stage;

/* The next band of a stage that has made `made` rows. Its source's rows start at `*first`. */
static inline trt_band trt_next_band(const trt_stage *stages, int32_t at, int32_t made,
                                     int32_t *first) {
    const trt_stage *s = &stages[at];
    const int32_t rows = s->rows - made < s->band ? s->rows - made : s->band;
    const int32_t top = made * s->stride - s->pad,
                  bottom = top + (rows - 1) * s->stride + s->extent;
    const int32_t limit = stages[s->source].rows, low = top < 0 ? 0 : top > limit ? limit : top;
    const int32_t high = bottom < low ? low : bottom > limit ? limit : bottom;
    const trt_band band = {rows, s->rows, high - low, low - top, s->along_width};
    *first = low;
    return band;
}

/* The stage that the last one is waiting for. So no row is made before it is needed. */
static inline int32_t trt_next_stage(const trt_stage *stages, int32_t last, const int32_t *made) {
    for (int32_t at = last, first;;) {
        const trt_stage *s = &stages[at];
        const trt_band band = trt_next_band(stages, at, made[at], &first);
        if (made[s->source] < first + band.in_rows)
            at = s->source;
        else if (s->other_source >= 0 && made[s->other_source] < first + band.in_rows)
            at = s->other_source;
        else
            return at;
    }
}

static inline int32_t trt_oldest_row(const trt_stage *s, int32_t made) {
    return made > s->kept ? made - s->kept : 0;
}

static inline const uint8_t *trt_row(const trt_stage *s, int32_t made, int32_t row,
                                     const void *input, const uint8_t *memory) {
    return (s->offset < 0 ? (const uint8_t *)input : memory + s->offset) +
           (row - trt_oldest_row(s, made)) * s->row_bytes;
}

static inline void trt_stream(const trt_stage *stages, int32_t count, const void *input,
                              uint8_t *memory) {
    int32_t made[TRT_MOST_STAGES], first;
    for (int32_t i = 0; i < TRT_MOST_STAGES; i++)
        made[i] = i >= count || stages[i].run ? 0 : stages[i].rows;
    while (made[count - 1] < stages[count - 1].rows) {
        const int32_t at = trt_next_stage(stages, count - 1, made);
        const trt_stage *s = &stages[at];
        const trt_band band = trt_next_band(stages, at, made[at], &first);
        const int32_t oldest = trt_oldest_row(s, made[at] + band.rows);
        const int32_t dropped = (oldest - trt_oldest_row(s, made[at])) * s->row_bytes;
        const int32_t staying = (made[at] - oldest) * s->row_bytes;
        const void *other = s->scratch >= 0 ? memory + s->scratch : s->constant;
        uint8_t *rows = memory + s->offset;
        if (s->other_source >= 0)
            other = trt_row(&stages[s->other_source], made[s->other_source], first, input, memory);
        if (dropped > 0)
            memmove(rows, rows + dropped, (size_t)staying);
        s->run(s->params, &band, trt_row(&stages[s->source], made[s->source], first, input, memory),
               other, rows + staying);
        TRT_TRACE(s->layer, made[at] * s->row_bytes, rows + staying, band.rows * s->row_bytes);
        made[at] += band.rows;
    }
}

#endif
