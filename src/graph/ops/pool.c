/* Max and average pooling (window, padding), and the mean over all but the last axis. */
#include "graph/ops/window.h"
#include "graph/scale.h"
#include "trt_max_pool.h"
#include "trt_mean.h"

/* Past this, a float no longer divides an int8 sum exactly. */
#define MOST_EXACT_TAPS 32768

static tempr_status check_pool(tempr_context *ctx, const graph *g, node *n, number_format format,
                               shape *out) {
    trt_window *w = &n->window;
    (void)g, (void)format;
    TRY(window_fit(ctx, n, shape_last(out), out));
    if (w->dilation_h != 1 || w->dilation_w != 1)
        return FAIL(ctx, TEMPR_UNSUPPORTED, "pooling cannot be dilated");
    if (MAX(w->pad_top, n->pad_bottom) >= w->size_h || MAX(w->pad_left, n->pad_right) >= w->size_w)
        return FAIL(ctx, TEMPR_BAD_MODEL, "its padding is as wide as its window");
    return TEMPR_OK;
}

static tempr_status check_mean(tempr_context *ctx, const graph *g, node *n, number_format format,
                               shape *out) {
    const int32_t channels = shape_last(out), pixels = (int32_t)shape_count(out) / channels;
    (void)g;
    if (format.type == TEMPR_INT8 && pixels >= 1 << 23)
        return FAIL(ctx, TEMPR_UNSUPPORTED, "the sum of %d values would overflow", pixels);
    n->window = (trt_window){1, pixels, channels, 1, 1, channels, 1, pixels, 1, 1, 1, 1};
    *out = (shape){1, {channels}};
    return TEMPR_OK;
}

static trt_pool_params params_of(const graph *g, const node *n) {
    const bounds clamp = stored_bounds(g, n);
    trt_pool_params p = {n->window, n->op != &op_max_pool, n->was_unsigned, clamp.low, clamp.high};
    if (is_int8(output_of(g, n)))
        p.stored_low = (int32_t)clamp.low, p.stored_high = (int32_t)clamp.high;
    return p;
}

#define T trt_pool_params
static const step_field pool_fields[] = {
    FIELD(T, INTEGERS, window),      FIELD(T, INTEGERS, average),
    FIELD(T, INTEGERS, ties_up),     FIELD(T, FLOAT, low),
    FIELD(T, FLOAT, high),           FIELD(T, INTEGERS, stored_low),
    FIELD(T, INTEGERS, stored_high), {0}};
#undef T
#define T trt_mean_params
static const step_field mean_fields[] = {FIELD(T, INTEGERS, pixels),  FIELD(T, INTEGERS, channels),
                                         FIELD(T, INTEGERS, in_zero), FIELD(T, INTEGERS, out_zero),
                                         FIELD(T, INTEGERS, scale),   {0}};
#undef T

static const device_kernel float_kernel =
    WINDOW_KERNEL(trt_pool_f32, "trt_pool.h", trt_pool_params, pool_fields);
static const device_kernel int8_kernel =
    WINDOW_KERNEL(trt_pool_i8, "trt_pool.h", trt_pool_params, pool_fields);
static const device_kernel max_kernel = {
    KERNEL_BASICS(trt_max_pool_i8, "trt_max_pool.h", trt_pool_params, pool_fields), REACH_WINDOW,
    trt_max_pool_i8_band, 1, .gains_from_constants = true};
static const device_kernel mean_kernel =
    DEVICE_KERNEL(trt_mean_i8, "trt_mean.h", trt_mean_params, mean_fields);

static tempr_status lower_pool(arena *memory, const graph *g, const node *n, step_list *steps) {
    const trt_pool_params p = params_of(g, n);
    return step_add(memory, steps,
                    (device_step){is_int8(output_of(g, n)) ? &int8_kernel : &float_kernel, n, &p});
}

static tempr_status lower_tuned_max(arena *memory, const graph *g, const node *n,
                                    step_list *steps) {
    const trt_pool_params p = params_of(g, n);
    return is_int8(output_of(g, n)) && n->window.in_c >= TRT_MOST_MAX_LANES
               ? step_add(memory, steps, (device_step){&max_kernel, n, &p})
               : TEMPR_OK;
}

static tempr_status lower_mean(arena *memory, const graph *g, const node *n, step_list *steps) {
    const number_format in = input_of(g, n, 0)->format, out = output_of(g, n)->format;
    if (out.type != TEMPR_INT8)
        return lower_pool(memory, g, n, steps);
    trt_mean_params p = {n->window.in_w, n->window.in_c, in.zero, out.zero,
                         scale_from_real((double)in.scale / out.scale)};
    /* TFLM divides the multiplier, after lifting it as far as 32 bits allow. */
    const int lift = MIN(31 - __builtin_clz((unsigned)p.pixels), 31 + p.scale.shift);
    p.scale.multiplier = (int32_t)(((int64_t)p.scale.multiplier << lift) / p.pixels);
    p.scale.shift -= lift;
    return step_add(memory, steps, (device_step){&mean_kernel, n, &p});
}

static int32_t *winners_of(const layer *l, const layer_io *io, int sample) {
    return l->saved_bytes ? (int32_t *)io->saved + sample * tensor_size(layer_output(l)) : NULL;
}

static void forward(const layer *l, const layer_io *io) {
    const tensor *in = layer_input(l, 0), *out = layer_output(l);
    for (int i = 0; i < io->samples; i++)
        l->kernels->pool(l->state, is_int8(in), (const char *)io->in[0] + i * tensor_bytes(in),
                         (char *)io->out + i * tensor_bytes(out), winners_of(l, io, i));
}

static void backward(const layer *l, const layer_io *io) {
    for (int i = 0; i < io->samples; i++)
        l->kernels->pool_adjoint(l->state, io->out_gradient + i * tensor_size(layer_output(l)),
                                 winners_of(l, io, i),
                                 io->in_gradient[0] + i * tensor_size(layer_input(l, 0)));
}

static tempr_status prepare(layer *l) {
    const trt_pool_params p = params_of(l->graph, l->node);
    const op *kind = l->node->op;
    ALLOCATE(l->state, arena_copy(l->memory, &p, sizeof p));
    l->kernels = kernel_set_fitting(l->kernels, p.window.in_c);
    if (kind == &op_max_pool && l->passes_gradient)
        l->saved_bytes = l->chunk * tensor_size(layer_output(l)) * sizeof(int32_t);
    if (!is_int8(layer_output(l)) || kind == &op_max_pool ||
        (kind == &op_average_pool && !p.ties_up &&
         p.window.size_h * p.window.size_w < MOST_EXACT_TAPS))
        l->forward = forward;
    return TEMPR_OK;
}

#define POOL                                                                                  \
    .inputs = 1, .takes_clamp = true, .quantization = QUANTIZE_AS_INPUT, .check = check_pool, \
    .lower = lower_pool, .prepare = prepare, .backward = backward

const op op_max_pool = {.name = "max_pool", .lower_tuned = lower_tuned_max, POOL};
const op op_average_pool = {.name = "average_pool", POOL};
const op op_mean = {.name = "mean",
                    .inputs = 1,
                    .check = check_mean,
                    .lower = lower_mean,
                    .prepare = prepare,
                    .backward = backward};
