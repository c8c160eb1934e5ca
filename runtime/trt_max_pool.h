/* Int8 max pooling, several channels at a time. */
#ifndef TRT_MAX_POOL_H
#define TRT_MAX_POOL_H

#include "trt_pool.h"
#include "trt_target.h"

#define TRT_MOST_MAX_LANES 8

#if defined(TRT_HELIUM)

#define TRT_MAX_LANES 8
typedef int16x8_t trt_bytes;
#define trt_load_bytes vldrbq_s16
#define trt_store_bytes vstrbq_s16
#define trt_greater_bytes vmaxq_s16
#define trt_lesser_bytes vminq_s16
#define trt_repeat_byte(value) vdupq_n_s16((int16_t)(value))

#elif defined(TRT_DSP)

#define TRT_MAX_LANES 4
typedef int32_t trt_bytes;
#define trt_load_bytes(from) (((const trt_word *)(from))->value)
#define trt_store_bytes(to, bytes) (((trt_word *)(to))->value = (bytes))
#define trt_greater_bytes(a, b) trt_choose_bytes(a, b, 1)
#define trt_lesser_bytes(a, b) trt_choose_bytes(a, b, 0)
#define trt_repeat_byte(value) (int32_t)((uint8_t)(value)*UINT32_C(0x01010101))

TRT_INLINE trt_bytes trt_choose_bytes(trt_bytes a, trt_bytes b, int greater) {
    trt_bytes chosen;
    __asm__("ssub8 %0, %1, %2\n sel %0, %3, %4"
            : "=&r"(chosen)
            : "r"(a), "r"(b), "r"(greater ? a : b), "r"(greater ? b : a)
            : "cc");
    return chosen;
}

#else

#define TRT_MAX_LANES 1
typedef int32_t trt_bytes;
#define trt_load_bytes(from) (*(from))
#define trt_store_bytes(to, bytes) (*(to) = (int8_t)(bytes))
#define trt_greater_bytes(a, b) ((a) > (b) ? (a) : (b))
#define trt_lesser_bytes(a, b) ((a) < (b) ? (a) : (b))
#define trt_repeat_byte(value) (value)

#endif

/* For TRT_MOST_MAX_LANES channels or more. The last lanes may cover some of them again. */
static inline void trt_max_pool_i8(const void *params, const void *input, const void *other,
                                   void *output) {
    const trt_pool_params *p = (const trt_pool_params *)params;
    const trt_window w = p->window;
    const int32_t channels = w.in_c, row = w.in_w * channels;
    const trt_bytes low = trt_repeat_byte(p->stored_low), high = trt_repeat_byte(p->stored_high);
    int8_t *out = (int8_t *)output;
    (void)other;
    for (int32_t oy = 0; oy < w.out_h; oy++)
        for (int32_t ox = 0; ox < w.out_w; ox++, out += channels) {
            const trt_pool_span span = trt_pool_span_at(&w, input, oy, ox);
            for (int32_t done = 0; done < channels; done += TRT_MAX_LANES) {
                const int32_t first =
                    done < channels - TRT_MAX_LANES ? done : channels - TRT_MAX_LANES;
                const int8_t *in = span.corner + first;
                trt_bytes most = low;
                if (span.height == 2 && span.width == 2) {
                    most = trt_greater_bytes(most, trt_load_bytes(in));
                    most = trt_greater_bytes(most, trt_load_bytes(in + channels));
                    most = trt_greater_bytes(most, trt_load_bytes(in + row));
                    most = trt_greater_bytes(most, trt_load_bytes(in + row + channels));
                } else {
                    for (int32_t y = 0; y < span.height; y++)
                        for (int32_t x = 0; x < span.width; x++)
                            most = trt_greater_bytes(most,
                                                     trt_load_bytes(in + y * row + x * channels));
                }
                trt_store_bytes(out + first, trt_lesser_bytes(most, high));
            }
        }
}

TRT_WINDOW_BAND(trt_max_pool_i8, trt_pool_params)

#endif
