/* The int8 LSTM, with 16-bit gates and cell, as TensorFlow Lite Micro computes it. It starts from
 * zero. The output has room after it for the cell. */
#ifndef TRT_LSTM_H
#define TRT_LSTM_H

#include "trt_core.h"

typedef struct {
    int32_t steps, in_c, units, in_zero, out_zero;
    int32_t cell_bits, cell_clip; /* the cell's fraction bits, and its greatest size */
    const int8_t *weights, *loop; /* [gate][unit][input], and [gate][unit][unit] */
    const int32_t *bias;
    const trt_scale *scales; /* from each gate's input sum to Q3.12; then from its loop sum */
    trt_scale keep_scale, add_scale, out_scale;
} trt_lstm_params;

/* 2^16 sigmoid(x / 24), for x >= 0 with `bits` fraction bits, which the result has too. TFLM's
 * knots are not all the nearest whole numbers. */
static inline int32_t trt_sigmoid_knots(int32_t x, int32_t bits) {
    static const uint16_t knots[256] = {
        32768, 33451, 34133, 34813, 35493, 36169, 36843, 37513, 38180, 38841, 39498, 40149, 40794,
        41432, 42064, 42688, 43304, 43912, 44511, 45102, 45683, 46255, 46817, 47369, 47911, 48443,
        48964, 49475, 49975, 50464, 50942, 51409, 51865, 52311, 52745, 53169, 53581, 53983, 54374,
        54755, 55125, 55485, 55834, 56174, 56503, 56823, 57133, 57433, 57724, 58007, 58280, 58544,
        58800, 59048, 59288, 59519, 59743, 59959, 60168, 60370, 60565, 60753, 60935, 61110, 61279,
        61441, 61599, 61750, 61896, 62036, 62172, 62302, 62428, 62549, 62666, 62778, 62886, 62990,
        63090, 63186, 63279, 63368, 63454, 63536, 63615, 63691, 63765, 63835, 63903, 63968, 64030,
        64090, 64148, 64204, 64257, 64308, 64357, 64405, 64450, 64494, 64536, 64576, 64614, 64652,
        64687, 64721, 64754, 64786, 64816, 64845, 64873, 64900, 64926, 64950, 64974, 64997, 65019,
        65039, 65060, 65079, 65097, 65115, 65132, 65149, 65164, 65179, 65194, 65208, 65221, 65234,
        65246, 65258, 65269, 65280, 65291, 65301, 65310, 65319, 65328, 65337, 65345, 65352, 65360,
        65367, 65374, 65381, 65387, 65393, 65399, 65404, 65410, 65415, 65420, 65425, 65429, 65433,
        65438, 65442, 65445, 65449, 65453, 65456, 65459, 65462, 65465, 65468, 65471, 65474, 65476,
        65479, 65481, 65483, 65485, 65488, 65489, 65491, 65493, 65495, 65497, 65498, 65500, 65501,
        65503, 65504, 65505, 65507, 65508, 65509, 65510, 65511, 65512, 65513, 65514, 65515, 65516,
        65517, 65517, 65518, 65519, 65520, 65520, 65521, 65522, 65522, 65523, 65523, 65524, 65524,
        65525, 65525, 65526, 65526, 65526, 65527, 65527, 65528, 65528, 65528, 65529, 65529, 65529,
        65529, 65530, 65530, 65530, 65530, 65531, 65531, 65531, 65531, 65531, 65532, 65532, 65532,
        65532, 65532, 65532, 65533, 65533, 65533, 65533, 65533, 65533, 65533, 65533, 65534, 65534,
        65534, 65534, 65534, 65534, 65534, 65534, 65534, 65534, 65535};
    const int32_t at = x >> bits;
    return (knots[at] << bits) + (x - (at << bits)) * (knots[at + 1] - knots[at]);
}

/* From Q3.12 to Q0.15. */
static inline int32_t trt_sigmoid_q15(int32_t x) {
    const int32_t upper = trt_sigmoid_knots(3 * (x < 0 ? -x : x), 9);
    return (x < 0 ? (1 << 25) - upper + 511 : upper + 512) >> 10;
}

/* From `bits` fraction bits to Q0.15, as 2 sigmoid(2x) - 1. */
static inline int32_t trt_tanh_q15(int32_t x, int32_t bits) {
    x = bits > 12 ? (3 * x + (1 << (bits - 13))) >> (bits - 12) : x * (3 << (12 - bits));
    const int32_t size = x < 0 ? -x : x;
    const int32_t upper = (size >> 8 < 255 ? trt_sigmoid_knots(size, 8) : 0xffff << 8) - (1 << 23);
    return (x < 0 ? 127 - upper : upper + 128) >> 8;
}

static inline int32_t trt_clamp_i16(int32_t x) {
    return x < INT16_MIN ? INT16_MIN : x > INT16_MAX ? INT16_MAX : x;
}

/* A gate's opening in Q0.15, from the sums over its input and over the hidden state. */
static inline int32_t trt_lstm_gate(const trt_lstm_params *p, int32_t gate, int32_t in_sum,
                                    int32_t loop_sum) {
    const int32_t x = trt_clamp_i16(trt_clamp_i16(trt_rescale(in_sum, p->scales[gate])) +
                                    trt_clamp_i16(trt_rescale(loop_sum, p->scales[4 + gate])));
    return gate == 2 ? trt_tanh_q15(x, 12) : trt_sigmoid_q15(x);
}

/* Updates one cell from its gates (input, forget, candidate, output), and gives its output. */
static inline int8_t trt_lstm_update(const trt_lstm_params *p, const int32_t *gates,
                                     int16_t *cell) {
    int32_t c = trt_clamp_i16(trt_clamp_i16(trt_rescale(gates[1] * *cell, p->keep_scale)) +
                              trt_clamp_i16(trt_rescale(gates[0] * gates[2], p->add_scale)));
    c = c < -p->cell_clip ? -p->cell_clip : c > p->cell_clip ? p->cell_clip : c;
    *cell = (int16_t)c;
    return trt_clamp_i8(
        trt_add_wrapping(trt_rescale(trt_tanh_q15(c, p->cell_bits) * gates[3], p->out_scale),
                         p->out_zero),
        INT8_MIN, INT8_MAX);
}

static inline int32_t trt_dot_i8(int32_t sum, const int8_t *in, int32_t zero, const int8_t *weights,
                                 int32_t count) {
    for (int32_t k = 0; k < count; k++)
        sum = trt_add_wrapping(sum, (in[k] - zero) * weights[k]);
    return sum;
}

static inline void trt_lstm_i8(const void *params, const void *input, const void *other,
                               void *output) {
    const trt_lstm_params *p = (const trt_lstm_params *)params;
    const int32_t n = p->units;
    const int8_t *x = (const int8_t *)input;
    int8_t *row = (int8_t *)output;
    int16_t *cell = (int16_t *)output + (p->steps * n + 1) / 2;
    (void)other;
    memset(cell, 0, (size_t)n * sizeof *cell);
    for (int32_t t = 0; t < p->steps; t++, x += p->in_c, row += n)
        for (int32_t j = 0; j < n; j++) {
            int32_t gates[4];
            for (int32_t gate = 0, at = j; gate < 4; gate++, at += n)
                gates[gate] = trt_lstm_gate(
                    p, gate,
                    trt_dot_i8(p->bias[at], x, p->in_zero, p->weights + at * p->in_c, p->in_c),
                    t ? trt_dot_i8(0, row - n, p->out_zero, p->loop + at * n, n) : 0);
            row[j] = trt_lstm_update(p, gates, &cell[j]);
        }
}

#endif
