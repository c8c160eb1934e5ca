/* Pooling over one image. Int8 values pass through floats, which hold their sums exactly. */
#include "kernels/simd.h"

/* The taps of a window, along one axis, that fall inside the image. */
typedef struct {
    int32_t first, count;
} reach;

INLINE reach reach_of(int32_t at, int32_t stride, int32_t pad, int32_t size, int32_t limit) {
    int32_t start = at * stride - pad, first = MAX(start, 0);
    return (reach){first, MIN(start + size, limit) - first};
}

INLINE vf average_of(vf sum, int32_t count, bool int8) {
    if (!int8)
        return sum / (float)count;
    int32_t half = count / 2;
    vf nudge = (vf)vi_select(sum > 0, (vi)vf_splat((float)half), (vi)vf_splat((float)-half));
    return vf_from(vi_from((sum + nudge) / (float)count));
}

/* `tiles` says that windows are 2x2 and tile the image, so that their loops can unroll. */
INLINE void pool(trt_pool_params p, bool average, bool int8, bool tiles, const void *in, void *out,
                 int32_t *winners) {
    const trt_window w = p.window;
    const size_t channels = (size_t)w.in_c;
    for (int32_t oy = 0, at = 0; oy < w.out_h; oy++)
        for (int32_t ox = 0; ox < w.out_w; ox++, at += w.in_c) {
            const reach ys =
                tiles ? (reach){2 * oy, 2} : reach_of(oy, w.stride_h, w.pad_top, w.size_h, w.in_h);
            const reach xs =
                tiles ? (reach){2 * ox, 2} : reach_of(ox, w.stride_w, w.pad_left, w.size_w, w.in_w);
            const int32_t corner = ys.first * w.in_w + xs.first;
            for (size_t c = 0; c < channels; c += LANES) {
                const size_t left = tiles ? LANES : channels - c;
                vf result =
                    average ? (vf){0} : vf_load_typed(in, int8, corner * channels + c, left);
                vi winner = vi_splat(corner);
                for (int32_t y = 0; y < ys.count; y++)
                    for (int32_t x = !average && y == 0; x < xs.count; x++) {
                        int32_t pixel = corner + y * w.in_w + x;
                        vf value = vf_load_typed(in, int8, pixel * channels + c, left);
                        winner = vi_select(value > result, vi_splat(pixel), winner);
                        result = average ? result + value : vf_max(value, result);
                    }
                if (average)
                    result = average_of(result, ys.count * xs.count, int8);
                else if (winners)
                    vf_store_upto(winners + at + c, (vf)winner, left);
                result = vf_clamp(result, (bounds){p.low, p.high});
                if (int8)
                    vi_store_int8_upto((int8_t *)out + at + c, vi_from(result), left);
                else
                    vf_store_upto((float *)out + at + c, result, left);
            }
        }
}

static bool is_two_by_two(const trt_window *w) {
    return w->size_h == 2 && w->size_w == 2 && w->stride_h == 2 && w->stride_w == 2 &&
           w->pad_top == 0 && w->pad_left == 0 && 2 * w->out_h <= w->in_h &&
           2 * w->out_w <= w->in_w && w->in_c % LANES == 0;
}

INLINE void pool_typed(const trt_pool_params *p, bool int8, const void *in, void *out,
                       int32_t *winners) {
    if (p->average)
        pool(*p, true, int8, false, in, out, NULL);
    else if (is_two_by_two(&p->window))
        pool(*p, false, int8, true, in, out, winners);
    else
        pool(*p, false, int8, false, in, out, winners);
}

void KERNEL(pool)(const trt_pool_params *p, bool int8, const void *in, void *out,
                  int32_t *winners) {
    if (int8)
        pool_typed(p, true, in, out, winners);
    else
        pool_typed(p, false, in, out, winners);
}

INLINE void pool_adjoint(trt_window w, bool average, bool tiles, const float *out,
                         const int32_t *winners, float *in) {
    const size_t channels = (size_t)w.in_c;
    if (!tiles || (w.in_h > 2 * w.out_h) || (w.in_w > 2 * w.out_w))
        memset(in, 0, sizeof(float) * w.in_h * w.in_w * channels);
    for (int32_t oy = 0, at = 0; oy < w.out_h; oy++)
        for (int32_t ox = 0; ox < w.out_w; ox++, at += w.in_c) {
            const reach ys =
                tiles ? (reach){2 * oy, 2} : reach_of(oy, w.stride_h, w.pad_top, w.size_h, w.in_h);
            const reach xs =
                tiles ? (reach){2 * ox, 2} : reach_of(ox, w.stride_w, w.pad_left, w.size_w, w.in_w);
            for (size_t c = 0; c < channels; c += LANES) {
                const size_t left = tiles ? LANES : channels - c;
                vf share = vf_load_upto(out + at + c, left);
                vi winner = average ? (vi){0} : (vi)vf_load_upto(winners + at + c, left);
                if (average)
                    share /= (float)(ys.count * xs.count);
                for (int32_t y = 0; y < ys.count; y++)
                    for (int32_t x = 0; x < xs.count; x++) {
                        int32_t pixel = (ys.first + y) * w.in_w + xs.first + x;
                        float *to = in + pixel * channels + c;
                        vf part = average ? share : (vf)((vi)share & (winner == pixel));
                        vf_store_upto(to, tiles ? part : vf_load_upto(to, left) + part, left);
                    }
            }
        }
}

void KERNEL(pool_adjoint)(const trt_pool_params *p, const float *out, const int32_t *winners,
                          float *in) {
    if (p->average)
        pool_adjoint(p->window, true, false, out, NULL, in);
    else if (is_two_by_two(&p->window))
        pool_adjoint(p->window, false, true, out, winners, in);
    else
        pool_adjoint(p->window, false, false, out, winners, in);
}
