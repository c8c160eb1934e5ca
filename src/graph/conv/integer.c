/* Sums run over words of small integers, with the input's zero point folded into the bias.
 * A depthwise layer has no neighbouring values to fill a word, and sums in floats instead. */
#include "graph/conv/conv.h"

/* 255 * 255 times this many still fits the 24 bits of a float. */
#define MOST_FLOAT_TAPS 258
#define SUM_BYTES (16 << 10)
#define ROW_MULTIPLE 24 /* whole tiles, of 6 rows or 8 */

struct integer_conv {
    patches patches;
    void *weights; /* [depth][out channel], as floats or words */
    requantization requantization;
    int32_t block; /* rows summed before each requantisation */
};

tempr_status conv_output_scales(arena *memory, const graph *g, const node *n, output_scales *out) {
    const tensor *weights = input_of(g, n, 1);
    const float in_scale = input_of(g, n, 0)->format.scale;
    const float out_scale = output_of(g, n)->format.scale;
    const int32_t channels = n->window.out_c;
    /* TFLM multiplies the two scales as floats for a dense layer with one weight scale. */
    const bool float_product =
        n->was_unsigned || (n->op == &op_dense && (!weights->scales || channels == 1));
    *out = (output_scales){0};
    if (g->rounding == ROUNDING_ONNX)
        NEW(memory, out->real, channels + MAX_LANES);
    else
        NEW(memory, out->fixed, channels);
    for (int32_t c = 0; c < channels; c++) {
        const float scale = channel_scale(weights, c);
        const double both = float_product ? (double)(in_scale * scale) : (double)in_scale * scale;
        if (out->real)
            out->real[c] = MIN(in_scale * scale / out_scale, FLT_MAX);
        else
            out->fixed[c] = scale_from_real(both / out_scale);
    }
    return TEMPR_OK;
}

static tempr_status plan_requantization(layer *l, requantization *r) {
    const size_t channels = (size_t)l->node->window.out_c;
    const bounds clamp = stored_bounds(l->graph, l->node);
    output_scales scales;
    TRY(conv_output_scales(l->memory, l->graph, l->node, &scales));
    *r = (requantization){(int32_t)channels, layer_output(l)->format.zero, (int32_t)clamp.low,
                          (int32_t)clamp.high, .real_scales = scales.real};
    NEW(l->memory, r->bias, channels + MAX_LANES);
    NEW(l->memory, r->multipliers, channels + MAX_LANES);
    NEW(l->memory, r->shifts, channels + MAX_LANES);
    memcpy(r->bias, layer_input(l, 2)->data, channels * sizeof(int32_t));
    const double largest_sum = 255.0 * (layer_input(l, 1)->format.zero ? 255 : 128) *
                               (double)tensor_size(layer_input(l, 1)) / (double)channels;
    r->modest = true;
    for (size_t c = 0; scales.fixed && c < channels; c++) {
        r->modest &= scales.fixed[c].shift <= 0 &&
                     largest_sum + MAX((double)r->bias[c], -(double)r->bias[c]) < 0x1p30;
        r->multipliers[c] = scales.fixed[c].multiplier;
        r->shifts[c] = scales.fixed[c].shift;
    }
    return TEMPR_OK;
}

/* Weights less their zero point may not fit a byte. The patch is then read again for each further
 * part, and meets what is left of them. */
static size_t count_parts(const layer *l) {
    const int32_t zero = layer_input(l, 1)->format.zero;
    return !zero || l->kernels->word_elements == 2 ? 1 : zero > INT8_MIN ? 2 : 3;
}

static tempr_status repeat_depths(layer *l, patches *p, size_t parts) {
    int32_t *depths;
    NEW(l->memory, depths, parts * p->depth);
    for (size_t part = 0; part < parts; part++)
        memcpy(depths + part * p->depth, p->depths, p->depth * sizeof *depths);
    p->depths = depths;
    p->depth *= (int32_t)parts;
    return TEMPR_OK;
}

static void pack_words(const layer *l, integer_conv *c) {
    const tensor *source = layer_input(l, 1);
    const int8_t *stored = source->data;
    const size_t channels = (size_t)l->node->window.out_c, rows = tensor_size(source) / channels;
    const size_t per_word = (size_t)l->kernels->word_elements, run = (size_t)c->patches.run;
    const size_t part_bytes = c->patches.depth / count_parts(l) * channels * 4;
    const int32_t offset = layer_input(l, 0)->format.zero + l->kernels->word_offset;
    int32_t *bias = c->requantization.bias;
    for (size_t row = 0; row < rows; row++) {
        const size_t word = row / run * DIVIDE_UP(run, per_word) + row % run / per_word;
        size_t at = word * channels * per_word + row % run % per_word;
        for (size_t channel = 0; channel < channels; channel++, at += per_word) {
            int32_t weight = *stored++ - source->format.zero;
            bias[channel] = trt_add_wrapping(bias[channel], -offset * weight);
            if (per_word == 2)
                ((int16_t *)c->weights)[at] = (int16_t)weight;
            for (int8_t *part = (int8_t *)c->weights + at; per_word == 4 && weight;
                 part += part_bytes)
                weight -= *part = trt_clamp_i8(weight, INT8_MIN, INT8_MAX);
        }
    }
}

tempr_status integer_plan(layer *l, integer_conv **made) {
    const trt_window *w = &l->node->window;
    const tensor *weights = layer_input(l, 1);
    const bool in_floats = is_depthwise(l->node) && w->size_h * w->size_w <= MOST_FLOAT_TAPS;
    integer_conv *c;
    NEW(l->memory, c, 1);
    *made = c;
    TRY(plan_requantization(l, &c->requantization));
    c->requantization.float_sums = in_floats;
    TRY(patches_plan(l, in_floats ? FRAME_INT8_TO_FLOAT : FRAME_INT8_TO_WORDS,
                     in_floats ? 1 : l->kernels->word_elements, &c->patches));
    if (!in_floats && count_parts(l) > 1)
        TRY(repeat_depths(l, &c->patches, count_parts(l)));
    ALLOCATE(c->weights, arena_alloc(l->memory, (size_t)c->patches.depth * w->out_c, 4));
    if (in_floats)
        trt_dequantize(
            &(trt_quantize_params){(int32_t)tensor_size(weights), 1, weights->format.zero},
            weights->data, NULL, c->weights);
    else
        pack_words(l, c);
    c->block = MAX(SUM_BYTES / 4 / w->out_c / ROW_MULTIPLE, 1) * ROW_MULTIPLE;
    c->block = MIN(c->block, c->patches.span * c->patches.pixels);
    need_scratch(l, c->patches.frame_bytes + sizeof(int32_t) * c->block * w->out_c);
    return TEMPR_OK;
}

const patches *integer_patches(const integer_conv *c) {
    return &c->patches;
}

const requantization *integer_requantization(const integer_conv *c) {
    return &c->requantization;
}

void integer_forward(const layer *l, const integer_conv *c, const patches *in, const layer_io *io) {
    const int32_t channels = l->node->window.out_c;
    const int32_t groups = l->node->groups;
    const int32_t group_bytes = l->node->window.in_c / groups * in->element_bytes;
    const kernel_set *fitting = kernel_set_fitting(l->kernels, channels);
    int8_t *out = io->out;
    product p = {.columns = channels,
                 .depth = in->depth,
                 .a_depths = in->depths,
                 .b = c->weights,
                 .b_stride = channels,
                 .c = (char *)io->scratch + in->frame_bytes,
                 .c_rows = in->out_rows};
    for (int first = 0; first < io->samples; first += in->span) {
        const int samples = MIN(in->span, io->samples - first);
        p.a = patches_load(l, in, io, first, samples);
        for (int32_t row = 0; row < samples * in->pixels; row += p.rows) {
            p.rows = MIN(c->block, samples * in->pixels - row);
            p.a_rows = in->rows + row;
            if (c->requantization.float_sums)
                fitting->multiply_lanewise(&p);
            else
                multiply_each_group(l->kernels->multiply_words, p, groups, group_bytes);
            fitting->requantize(&c->requantization, p.c, out, (size_t)p.rows);
            out += (size_t)p.rows * channels;
        }
    }
}
