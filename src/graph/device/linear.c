/* Chooses a tuned kernel for an int8 convolution or dense layer, and lays out its constants. */
#include "graph/device/linear.h"

#include <stdlib.h>

#include "trt_depthwise.h"
#include "trt_product.h"

/* The arena has one size for every processor, so an address takes the room of the widest. */
#define ADDRESS_BYTES 8
#define TILE_SUM_BYTES (sizeof(int32_t) * TRT_PIXELS * TRT_CHUNK)

#define T trt_product_params
static const step_field product_fields[] = {FIELD(T, INTEGERS, window),  FIELD(T, INTEGERS, depth),
                                            FIELD(T, INTEGERS, in_zero), ARRAY_FIELD(T, weights),
                                            OUTPUTS_FIELDS(T),           {0}};
#undef T
#define T trt_depthwise_params
static const step_field depthwise_fields[] = {FIELD(T, INTEGERS, window),
                                              FIELD(T, INTEGERS, in_zero),
                                              ARRAY_FIELD(T, weights),
                                              OUTPUTS_FIELDS(T),
                                              {0}};
#undef T

static const device_kernel tiles_kernel = {
    KERNEL_BASICS(trt_conv_tiles, "trt_product.h", trt_product_params, product_fields),
    REACH_WINDOW,
    trt_conv_tiles_band,
    TRT_PIXELS,
    .reads_first = true,
    .gains_from_constants = true};
static const device_kernel row_kernel = {
    KERNEL_BASICS(trt_dense_row, "trt_product.h", trt_product_params, product_fields), REACH_WINDOW,
    NULL, 1, .reads_first = true};
static const device_kernel depthwise_kernel = {
    KERNEL_BASICS(trt_depthwise, "trt_depthwise.h", trt_depthwise_params, depthwise_fields),
    REACH_WINDOW, trt_depthwise_band, TRT_PIXELS, .gains_from_constants = true};

/* A layer's own copy of its constants, to rework. */
typedef struct {
    const node *node;
    int32_t channels, depth, in_zero; /* each channel has `depth` weights */
    int8_t *weights;                  /* [depth][channels] */
    int32_t *bias, *multipliers;
    int8_t *shifts;
    trt_outputs outputs;
} linear;

static int8_t *weight_at(const linear *l, int32_t channel, int32_t k) {
    return &l->weights[(size_t)k * l->channels + channel];
}

static tempr_status copy_layer(arena *memory, const graph *g, const node *n, linear *l) {
    const tensor *weights = input_of(g, n, 1);
    const size_t channels = (size_t)n->window.out_c;
    trt_outputs *o = &l->outputs;
    *l = (linear){n, (int32_t)channels, (int32_t)(tensor_size(weights) / channels),
                  input_of(g, n, 0)->format.zero};
    TRY(device_outputs(memory, g, n, o));
    ALLOCATE(l->weights, arena_copy(memory, weights->data, tensor_size(weights)));
    ALLOCATE(l->bias, arena_copy(memory, o->bias, channels * sizeof(int32_t)));
    o->bias = l->bias;
    l->multipliers = (int32_t *)o->multipliers;
    l->shifts = (int8_t *)o->shifts;
    return TEMPR_OK;
}

/* Whether the short rescaling is exact for a channel. Pruning and batch norm leave channels with
 * a tiny scale and a huge bias; as their output never changes, they are rewritten so that it is. */
static bool make_modest(linear *l, int32_t channel) {
    int64_t least = 0, most = 0, weight_sizes = 0;
    for (int32_t k = 0; k < l->depth; k++) {
        const int32_t weight = *weight_at(l, channel, k);
        const int32_t low = weight * (INT8_MIN - l->in_zero),
                      high = weight * (INT8_MAX - l->in_zero);
        least += MIN(low, high);
        most += MAX(low, high);
        weight_sizes += abs(weight);
    }
    /* This bounds the sum, the folded bias and the two together. */
    const int64_t size = 256 * weight_sizes + llabs(l->bias[channel]);
    if (size < 1 << 30 && trt_is_modest_shift(l->shifts[channel]))
        return true;
    /* With no overflow the output rises with the sum, so equal ends mean that it is constant. */
    if (size > INT32_MAX - 256 || l->shifts[channel] < 0)
        return false;
    const int8_t output = trt_output(&l->outputs, channel, (int32_t)least);
    if (output != trt_output(&l->outputs, channel, (int32_t)most))
        return false;
    for (int32_t k = 0; k < l->depth; k++)
        *weight_at(l, channel, k) = 0;
    l->bias[channel] = 4 * (output - l->outputs.zero);
    l->multipliers[channel] = 1 << 30;
    l->shifts[channel] = 1;
    return true;
}

static trt_proof prove(linear *l) {
    const trt_outputs *o = &l->outputs;
    for (int32_t channel = 0; channel < l->channels; channel++)
        if (o->real_scales || !make_modest(l, channel))
            return TRT_ANY_SUMS;
    return o->low > INT8_MIN || o->high < INT8_MAX ? TRT_MODEST_SUMS
           : o->zero > INT8_MIN                    ? TRT_FULL_RANGE
                                                   : TRT_RECTIFIED;
}

static void fold_zero_point(linear *l) {
    for (int32_t k = 0; k < l->depth; k++)
        for (int32_t channel = 0; channel < l->channels; channel++)
            l->bias[channel] =
                trt_add_wrapping(l->bias[channel], -l->in_zero * *weight_at(l, channel, k));
}

static bool reads_all_at_once(const trt_window *w) {
    return w->out_h * w->out_w == 1 && w->size_h == w->in_h && w->size_w == w->in_w &&
           (w->pad_top | w->pad_left) == 0 && trt_meets_no_padding(w, 0, 0);
}

/* Groups become one product, with zeros where a channel is of another group. */
static tempr_status lower_product(arena *memory, linear *l, step_list *steps) {
    const trt_window *w = &l->node->window;
    const int32_t groups = l->node->groups, inputs = w->in_c / groups, full = l->depth * groups;
    const bool is_row = reads_all_at_once(w);
    const int32_t depth = ROUND_UP(full, is_row ? 8 : 4);
    const size_t bytes = (size_t)ROUND_UP(l->channels, 2) * depth + TRT_WEIGHT_SLACK;
    int8_t *weights;
    NEW(memory, weights, bytes);
    for (int32_t channel = 0; channel < l->channels; channel++)
        for (int32_t k = 0; k < l->depth; k++) {
            const int32_t at =
                k / inputs * w->in_c + channel / (l->channels / groups) * inputs + k % inputs;
            weights[(size_t)(channel / 2) * 2 * depth + at / 4 * 8 + channel % 2 * 4 + at % 4] =
                *weight_at(l, channel, k);
        }
    trt_product_params p = {*w, depth, l->in_zero, weights, l->outputs};
    device_step step = {is_row ? &row_kernel : &tiles_kernel, l->node, &p,
                        .arrays = {{weights, ARRAY_INT8, bytes}}};
    const size_t packed = (size_t)trt_packed_bytes(depth);
    if (is_row) {
        p.window = (trt_window){1, 1, full, 1, 1, l->channels, 1, 1, 1, 1, 1, 1};
        share_equal_scales(&p.outputs, (size_t)l->channels);
    }
    step.scratch_bytes =
        is_row ? TRT_CHUNK * sizeof(int32_t) + packed
               : TILE_SUM_BYTES + TRT_PIXELS * (packed + (trt_has_whole_patches(&p) ? 0 : depth));
    list_output_arrays(&p.outputs, (size_t)l->channels, &step.arrays[1]);
    return step_add(memory, steps, step);
}

static bool pairs_fit_16_bits(const linear *l) {
    for (int32_t k = 1; k < l->depth; k += 2)
        for (int32_t channel = 0; channel < l->channels; channel++)
            if (*weight_at(l, channel, k - 1) + *weight_at(l, channel, k) == 2 * INT8_MIN)
                return false;
    return true;
}

static tempr_status lower_depthwise(arena *memory, const linear *l, step_list *steps) {
    const int32_t taps = trt_paired(l->depth);
    const size_t count = (size_t)ROUND_UP(l->channels, TRT_GROUP) * taps;
    int16_t *weights;
    NEW(memory, weights, count);
    for (int32_t done = 0; done < l->channels; done += TRT_GROUP)
        for (int32_t i = 0; i < TRT_GROUP; i++)
            for (int32_t k = 0; k < l->depth; k++)
                weights[done * taps + k / 2 * 2 * TRT_GROUP + 2 * i + k % 2] =
                    *weight_at(l, MIN(done, l->channels - TRT_GROUP) + i, k);
    const trt_depthwise_params p = {l->node->window, l->in_zero, weights, l->outputs};
    device_step step = {&depthwise_kernel, l->node, &p, .arrays = {{weights, ARRAY_INT16, count}},
                        TILE_SUM_BYTES + (size_t)taps * TRT_PIXELS * ADDRESS_BYTES + l->channels};
    list_output_arrays(&p.outputs, (size_t)l->channels, &step.arrays[1]);
    return step_add(memory, steps, step);
}

tempr_status lower_tuned_linear(arena *memory, const graph *g, const node *n, step_list *steps) {
    const trt_window *w = &n->window;
    const tensor *weights = input_of(g, n, 1);
    const bool is_depthwise =
        n->groups == w->in_c && n->groups == w->out_c && n->groups >= TRT_GROUP;
    const bool is_product = n->groups == 1 || w->in_c <= TRT_GROUP;
    /* Any more, and a sum of products could overflow before its bias is added. */
    const bool is_short = tensor_size(weights) / w->out_c <= INT32_MAX / (128 * 128);
    linear l;
    if (!is_int8(output_of(g, n)) || weights->format.zero != 0 || !is_short ||
        !(is_depthwise || is_product))
        return TEMPR_OK;
    TRY(copy_layer(memory, g, n, &l));
    l.outputs.proof = prove(&l);
    fold_zero_point(&l);
    if (!is_depthwise)
        return lower_product(memory, &l, steps);
    return pairs_fit_16_bits(&l) ? lower_depthwise(memory, &l, steps) : TEMPR_OK;
}
