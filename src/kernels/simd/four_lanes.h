/* What NEON and the plain fallback share. See simd.h. */

#define WORD_OFFSET 0
typedef uint8_t lane_bits;

INLINE vf vf_load_few(const void *from, size_t count) {
    const int32_t *words = from;
    int32_t lanes[3] = {0};
    UNROLL
    for (size_t i = 0; i < 3; i++)
        if (i < count)
            memcpy(&lanes[i], &words[i], 4);
    return (vf)(vi){lanes[0], lanes[1], lanes[2], 0};
}

INLINE void vf_store_few(void *to, vf value, size_t count) {
    UNROLL
    for (size_t i = 0; i < 3; i++)
        if (i < count)
            memcpy((int32_t *)to + i, &(int32_t){((vi)value)[i]}, 4);
}

INLINE lane_bits vf_inside(vf value, vf low, vf high) {
    vi bits = (value > low) & (value < high) & (vi){1, 2, 4, 8};
    return (lane_bits)(bits[0] + bits[1] + bits[2] + bits[3]);
}

INLINE vf vf_keep(vf value, lane_bits bits) {
    return (vf)((vi)value & (((vi){1, 2, 4, 8} & bits) != 0));
}

#include "kernels/simd/by_copy.h"
