/* Moving data into the form that a product wants, and back. */
#include "kernels/simd.h"

INLINE size_t element_bytes(frame_kind kind) {
    return kind == FRAME_INT8_TO_WORDS ? sizeof(word_element) : sizeof(float);
}

INLINE void fill(frame_kind kind, int32_t zero, void *out, size_t count) {
    if (kind == FRAME_INT8_TO_WORDS)
        for (size_t i = 0; i < count; i++)
            ((word_element *)out)[i] = (word_element)(zero + WORD_OFFSET);
    else
        for (size_t i = 0; i < count; i += LANES)
            vf_store_upto((float *)out + i, (vf){0}, count - i);
}

INLINE void convert(frame_kind kind, int32_t zero, const void *restrict in, void *restrict out,
                    size_t count) {
    if (kind == FRAME_INT8_TO_WORDS)
        for (size_t i = 0; i < count; i++)
            ((word_element *)out)[i] = (word_element)(((const int8_t *)in)[i] + WORD_OFFSET);
    else
        for (size_t i = 0; i < count; i += LANES) {
            vf value = vf_load_typed(in, kind != FRAME_FLOAT, i, count - i);
            vf_store_upto((float *)out + i, kind == FRAME_FLOAT ? value : value - (float)zero,
                          count - i);
        }
}

INLINE void copy_frame(frame f, frame_kind kind, const char *in, char *out, int samples) {
    const size_t in_pixel = (size_t)f.channels * (kind == FRAME_FLOAT ? sizeof(float) : 1);
    const size_t out_pixel = (size_t)f.channels * element_bytes(kind);
    const int32_t first_x = MAX(f.left, 0), first_y = MAX(f.top, 0);
    int32_t width = MIN(f.out_w, f.left + f.in_w) - first_x;
    int32_t height = width > 0 ? MIN(f.out_h, f.top + f.in_h) - first_y : 0;
    if (f.left == 0 && f.in_w == f.out_w && height > 0) { /* the rows join up */
        width *= height;
        height = 1;
    }
    size_t written = 0; /* in pixels: the border between two rows is filled in one go */
    for (size_t sample = 0; sample < (size_t)samples; sample++)
        for (int32_t y = first_y; y < first_y + height; y++) {
            size_t to = (sample * f.out_h + y) * f.out_w + first_x;
            size_t from = (sample * f.in_h + (y - f.top)) * f.in_w + (first_x - f.left);
            fill(kind, f.zero, out + written * out_pixel, (to - written) * f.channels);
            convert(kind, f.zero, in + from * in_pixel, out + to * out_pixel,
                    (size_t)width * f.channels);
            written = to + width;
        }
    fill(kind, f.zero, out + written * out_pixel,
         ((size_t)samples * f.out_h * f.out_w - written) * f.channels);
}

void KERNEL(copy_frame)(const frame *f, const void *in, void *out, int samples) {
    if (f->kind == FRAME_FLOAT)
        copy_frame(*f, FRAME_FLOAT, in, out, samples);
    else if (f->kind == FRAME_INT8_TO_FLOAT)
        copy_frame(*f, FRAME_INT8_TO_FLOAT, in, out, samples);
    else
        copy_frame(*f, FRAME_INT8_TO_WORDS, in, out, samples);
}

/* Neighbouring rows overlap, and would stall on each other's stores. So rows take turns. */
void KERNEL(scatter)(const product *p) {
    enum { APART = 8 };
    const int32_t *a_rows = p->a_rows, *c_rows = p->c_rows, rows = p->rows, run = p->columns;
    for (int32_t k = 0; k < p->depth;) {
        const size_t count = (size_t)MIN(run - k % run, LANES);
        char *a = (char *)p->a + p->a_depths[k];
        const char *c = (const char *)p->c + 4 * k;
        for (int32_t turn = 0; turn < APART; turn++)
            for (int32_t i = turn; i < rows; i += APART) {
                char *to = a + a_rows[i];
                vf_store_upto(to, vf_load_upto(to, count) + vf_load_upto(c + c_rows[i], count),
                              count);
            }
        k += (int32_t)count;
    }
}

INLINE void transpose_four(const float *in, size_t in_stride, float *out, size_t out_stride) {
    typedef float four __attribute__((vector_size(16)));
    four rows[4], mixed[4];
    UNROLL
    for (size_t i = 0; i < 4; i++)
        memcpy(&rows[i], in + i * in_stride, sizeof(four));
    UNROLL
    for (int round = 0; round < 2; round++) {
        UNROLL
        for (size_t i = 0; i < 2; i++) {
            mixed[2 * i] = __builtin_shufflevector(rows[i], rows[i + 2], 0, 4, 1, 5);
            mixed[2 * i + 1] = __builtin_shufflevector(rows[i], rows[i + 2], 2, 6, 3, 7);
        }
        UNROLL
        for (size_t i = 0; i < 4; i++)
            rows[i] = mixed[i];
    }
    UNROLL
    for (size_t i = 0; i < 4; i++)
        memcpy(out + i * out_stride, &rows[i], sizeof(four));
}

void KERNEL(transpose)(const float *in, size_t in_stride, float *out, size_t out_stride,
                       size_t rows, size_t columns) {
    const size_t whole_rows = rows / 4 * 4, whole_columns = columns / 4 * 4;
    for (size_t band = 0; band < whole_rows; band += 16) /* whole cache lines of the output */
        for (size_t j = 0; j < whole_columns; j += 4)
            for (size_t i = band; i < MIN(band + 16, whole_rows); i += 4)
                transpose_four(in + i * in_stride + j, in_stride, out + j * out_stride + i,
                               out_stride);
    for (size_t i = 0; i < rows; i++)
        for (size_t j = i < whole_rows ? whole_columns : 0; j < columns; j++)
            out[j * out_stride + i] = in[i * in_stride + j];
}
