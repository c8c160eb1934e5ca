/* The transforms of Winograd's F(4x4, 3x3), at the points 0, 1, -1, 2, -2 and infinity
 * (Lavin and Gray, 2016). A tile of 16 outputs takes 36 multiplications instead of 144. */
#include "kernels/simd.h"

typedef struct {
    vf at[6];
} line;

INLINE vf times_plus(float factor, vf a, vf b) {
    return vf_fma(vf_splat(factor), a, b);
}

INLINE line transform_input(line in) {
    const vf *d = in.at;
    vf even1 = times_plus(-4, d[2], d[4]), odd1 = times_plus(-4, d[1], d[3]);
    vf even2 = d[4] - d[2], odd2 = d[3] - d[1];
    return (line){{times_plus(4, d[0] - d[2], even2), even1 + odd1, even1 - odd1,
                   times_plus(2, odd2, even2), times_plus(-2, odd2, even2),
                   times_plus(-4, odd2, d[5] - d[3])}};
}

INLINE line transform_output(line in) {
    const vf *m = in.at;
    vf even1 = m[1] + m[2], odd1 = m[1] - m[2], even2 = m[3] + m[4], odd2 = m[3] - m[4];
    return (line){{m[0] + even1 + even2, times_plus(2, odd2, odd1), times_plus(4, even2, even1),
                   times_plus(8, odd2, odd1) + m[5]}};
}

INLINE line transform_output_adjoint(line in) {
    const vf *y = in.at;
    vf even1 = y[0] + y[2], odd1 = y[1] + y[3];
    vf even2 = times_plus(4, y[2], y[0]), odd2 = times_plus(4, y[3], y[1]);
    return (line){{y[0], even1 + odd1, even1 - odd1, times_plus(2, odd2, even2),
                   times_plus(-2, odd2, even2), y[3]}};
}

/* Where a tile lies: its corner's element, and a bit for each row and column in the image. */
typedef struct {
    ptrdiff_t corner;
    unsigned rows, columns;
} place;

INLINE unsigned bits_inside(int32_t start, int32_t size, int32_t limit) {
    return ((1u << CLAMP(limit - start, 0, size)) - 1) & ~((1u << CLAMP(-start, 0, size)) - 1);
}

INLINE place place_of(const tiling *t, int tile, int size) {
    int32_t band = tile / t->tiles_w, image = band / t->tiles_h;
    int32_t y = band % t->tiles_h * 4 - t->top, x = tile % t->tiles_w * 4 - t->left;
    return (place){(((ptrdiff_t)image * t->height + y) * t->width + x) * t->channels,
                   bits_inside(y, size, t->height), bits_inside(x, size, t->width)};
}

INLINE void transform_tiles(tiling t, const float *images, int first, int count, float *tiles,
                            int size) {
    const ptrdiff_t channels = t.channels, row_step = t.width * channels;
    for (int tile = first; tile < first + count; tile++, tiles += 36 * channels) {
        const place p = place_of(&t, tile, size);
        for (ptrdiff_t c = 0; c < channels; c += LANES) {
            line rows[6];
            UNROLL
            for (int y = 0; y < size; y++) {
                const ptrdiff_t start = p.corner + y * row_step + c;
                line in = {0};
                UNROLL
                for (int x = 0; x < size; x++)
                    if (p.rows >> y & p.columns >> x & 1)
                        in.at[x] = vf_load(images + (start + x * channels));
                rows[y] = size == 6 ? transform_input(in) : transform_output_adjoint(in);
            }
            UNROLL
            for (int x = 0; x < 6; x++) {
                line in = {0};
                UNROLL
                for (int y = 0; y < size; y++)
                    in.at[y] = rows[y].at[x];
                line out = size == 6 ? transform_input(in) : transform_output_adjoint(in);
                UNROLL
                for (int y = 0; y < 6; y++)
                    vf_store(tiles + (6 * y + x) * channels + c, out.at[y]);
            }
        }
    }
}

void KERNEL(winograd_input)(const tiling *t, const float *images, int first, int count,
                            float *tiles) {
    transform_tiles(*t, images, first, count, tiles, 6);
}

void KERNEL(winograd_output_adjoint)(const tiling *t, const float *images, int first, int count,
                                     float *tiles) {
    transform_tiles(*t, images, first, count, tiles, 4);
}

void KERNEL(winograd_output)(const tiling *t, const float *tiles, int first, int count,
                             const float *bias, bounds clamp, float *images) {
    const ptrdiff_t channels = t->channels, row_step = t->width * channels;
    for (int tile = first; tile < first + count; tile++, tiles += 36 * channels) {
        const place p = place_of(t, tile, 4);
        for (ptrdiff_t c = 0; c < channels; c += LANES) {
            const vf offset = bias ? vf_load(bias + c) : (vf){0};
            line columns[6], in;
            UNROLL
            for (int x = 0; x < 6; x++) {
                UNROLL
                for (int y = 0; y < 6; y++)
                    in.at[y] = vf_load(tiles + (6 * y + x) * channels + c);
                columns[x] = transform_output(in);
            }
            UNROLL
            for (int y = 0; y < 4; y++) {
                UNROLL
                for (int x = 0; x < 6; x++)
                    in.at[x] = columns[x].at[y];
                line out = transform_output(in);
                UNROLL
                for (int x = 0; x < 4; x++)
                    if (p.rows >> y & p.columns >> x & 1)
                        vf_store(images + p.corner + y * row_step + x * channels + c,
                                 vf_clamp(out.at[x] + offset, clamp));
            }
        }
    }
}
