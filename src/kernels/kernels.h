/* Vector kernels over plain buffers. Each is written once and compiled for every instruction set.
 * Images are channels last, and no kernel reads or writes past its buffers. */
#ifndef TEMPR_KERNELS_KERNELS_H
#define TEMPR_KERNELS_KERNELS_H

#include "base/context.h"
#include "trt_binary.h"
#include "trt_curve.h"
#include "trt_dynamic.h"
#include "trt_function.h"
#include "trt_pool.h"
#include "trt_quantize.h"

#define MAX_LANES 16

typedef struct {
    float low, high;
} bounds;

/* C = A B, with A gathered through two tables. Tables make one kernel serve any window, and
 * swapping them turns a convolution into its weight gradient. Every element is 4 bytes. */
typedef struct {
    int32_t rows, columns, depth;
    const void *a; /* A[i][k] is at byte a_rows[i] + a_depths[k] */
    const int32_t *a_rows, *a_depths;
    const void *b; /* B[k][j] is element k * b_stride + j */
    int32_t b_stride;
    void *c; /* row i starts at byte c_rows[i] */
    const int32_t *c_rows;
    const void *bias;    /* optional */
    bool accumulate;     /* start from C instead of the bias */
    const bounds *clamp; /* optional */
} product;

typedef void (*product_kernel)(const product *p);

typedef enum {
    FRAME_FLOAT,
    FRAME_INT8_TO_FLOAT, /* less the zero point */
    FRAME_INT8_TO_WORDS  /* the elements that multiply_words() takes */
} frame_kind;

/* Copies images into a border of real zeros. A negative offset crops. */
typedef struct {
    frame_kind kind;
    int32_t in_h, in_w, channels, out_h, out_w, top, left, zero;
} frame;

/* From sums to int8. The arrays hold one value for each column, padded to MAX_LANES. */
typedef struct {
    int32_t columns, zero, low, high;
    bool float_sums;
    bool modest; /* every sum is under 2^30 in size, and no shift is to the left */
    int32_t *bias, *multipliers, *shifts;
    float *real_scales; /* when set, rounds as ONNX does */
} requantization;

/* Images cut into tiles that start every 4 pixels, for Winograd's F(4x4, 3x3). A transformed
 * tile is [36][channels]. Channels fill whole vectors. */
typedef struct {
    int32_t height, width, channels, top, left, tiles_h, tiles_w;
} tiling;

/* Two matrices of one shape, taken column by column. `b` is optional. */
typedef struct {
    size_t rows, columns;
    const float *a, *b;
} column_pair;

typedef struct {
    size_t count;
    const float *low, *high;
} box;

/* Values are origin + point * unit, inside a box. The move is rounded where the
 * optional `whole` is not 0. */
typedef struct {
    box inside;
    const float *origin, *unit, *per_unit, *whole;
} placement;

/* Raw values, and the same as an attack measures them: as signed logarithms where `logged` is not
 * 0. They are rounded where the optional `whole` is not 0. */
typedef struct {
    box raw, warped;
    const float *origin, *base, *logged, *whole;
} warping;

/* A sum in two parts: from the values that a box stops, and from the others. */
typedef struct {
    float stopped, free;
} split_sum;

/* A change to some inputs of a dense layer. With `int8`, inputs and weights are int8 and sums are
 * int32. `rows` and `amounts` are scratch, with room for `count`. */
typedef struct {
    bool int8;
    size_t count, columns;
    const void *before, *after, *weights;
    int32_t *rows;
    float *amounts;
} input_change;

#define ADAM_BETA2 0.999f
#define ADAM_EPSILON 1e-8f

/* A step of AdamW, or without `energy` of SGD with momentum. */
typedef struct {
    size_t count;
    float *values, *velocity, *energy;
    const float *gradient; /* a sum, of which `share` is the mean */
    const float *pace;     /* optional: the scale of each value's steps */
    float share, rate, momentum, decay, first_unbias, second_unbias;
    float elimination, weight_scale; /* the loss gains elimination * w^2 / (weight_scale^2 + w^2) */
} descent;

/* Upper bound on the bytes of a mask over `count` values. */
#define MASK_BYTES(count) ((count) / 4 + 2)

// clang-format off
#define EACH_KERNEL(X) \
    X(multiply, (const product *p)) \
    /* The same, faster where A has many zeros. A is one matrix, or the transpose of one. */ \
    X(multiply_sparse, (const product *p)) \
    /* A[i][k] is a row of values, and column j uses the j-th: depthwise convolution. */ \
    X(multiply_lanewise, (const product *p)) \
    /* Each element of A and B is a word of small integers, and C is int32. */ \
    X(multiply_words, (const product *p)) \
    /* The adjoint of gathering: adds C into A, in runs of `columns` neighbours in depth. */ \
    X(scatter, (const product *p)) \
    X(copy_frame, (const frame *f, const void *in, void *out, int samples)) \
    X(transpose, (const float *in, size_t in_stride, float *out, size_t out_stride, \
                  size_t rows, size_t columns)) \
    X(requantize, (const requantization *r, const void *sums, int8_t *out, size_t rows)) \
    X(quantize, (const trt_quantize_params *p, const float *in, int8_t *out, size_t count)) \
    X(add_int8, (const trt_binary_params *p, const int8_t *a, const int8_t *b, int8_t *out, \
                 size_t count)) \
    X(winograd_input, (const tiling *t, const float *images, int first, int count, float *tiles)) \
    X(winograd_output, (const tiling *t, const float *tiles, int first, int count, \
                        const float *bias, bounds clamp, float *images)) \
    X(winograd_output_adjoint, (const tiling *t, const float *images, int first, int count, \
                                float *tiles)) \
    /* `winners`, if given, receives the pixel that each maximum came from. */ \
    X(pool, (const trt_pool_params *p, bool int8, const void *in, void *out, int32_t *winners)) \
    X(pool_adjoint, (const trt_pool_params *p, const float *out, const int32_t *winners, \
                     float *in)) \
    X(add, (const float *a, const float *b, bounds clamp, float *out, size_t count)) \
    /* Adds up a - a_centre, and (a - a_centre)(b - b_centre). A centre is optional. */ \
    X(column_sums, (column_pair m, const float *a_centre, const float *b_centre, float *sums, \
                    float *products)) \
    X(column_affine, (column_pair m, const float *a_gain, const float *b_gain, \
                      const float *offset, bounds clamp, float *out)) \
    X(dynamic_round, (trt_dynamic_params p, const float *in, float *out)) \
    X(squash, (bool sigmoid, const float *in, float *out, size_t count)) \
    /* With the output's `gradient`, these two give the input's instead of the output. */ \
    X(curve, (trt_curve_params p, const float *in, const float *gradient, float *out)) \
    X(function, (trt_function_params p, const float *in, const float *gradient, float *out)) \
    /* Moves by `length` the way the gradient's sign points, staying inside the box. */ \
    X(signed_step, (float *point, const float *gradient, float length, box inside)) \
    /* Places scale * point, and adds up the squares of the moves made, in units. */ \
    X(place, (const placement *p, const float *point, float scale, float *values, float *squares)) \
    /* In place. The origin and the corners come back exactly. */ \
    X(unwarp, (const warping *w, float *values)) \
    X(dot, (const float *a, const float *b, size_t count, float *sum)) \
    X(largest_size, (const float *values, size_t count, float *largest)) \
    /* The squares of scale * point, clamped to the box. */ \
    X(clamped_squares, (const float *point, float scale, box inside, split_sum *sum)) \
    /* Moves by amount * slope, or by amount * its sign, inside the box; sums slope * move. */ \
    X(move_along, (const float *from, const float *slope, float amount, bool by_sign, box inside, \
                   float *move, split_sum *rise)) \
    X(descend, (const descent *d)) \
    X(update_sums, (const input_change *c, void *sums)) \
    /* One bit for each value: whether it lies strictly inside the bounds. */ \
    X(record_mask, (const void *values, bool int8, bounds clamp, void *mask, size_t count)) \
    X(apply_mask, (const void *mask, float *values, size_t count))
// clang-format on

typedef struct kernel_set {
    const char *name;
    int lanes;
    int word_elements;                 /* integers in a word: 4 bytes or 2 halves */
    int word_offset;                   /* added to each activation in a word */
    const struct kernel_set *narrower; /* the same results with fewer lanes, or NULL */
#define X(kernel, parameters) void(*kernel) parameters; // NOLINT(bugprone-macro-parentheses)
    EACH_KERNEL(X)
#undef X
} kernel_set;

/* The instruction sets that this processor runs, best first. NULL past the last. */
const kernel_set *kernel_set_at(size_t index);
/* The set that the "isa" option names, or the best. */
tempr_status kernel_set_choose(tempr_context *ctx, const kernel_set **kernels);
/* A narrower set where `channels` would leave half of a vector idle. */
const kernel_set *kernel_set_fitting(const kernel_set *kernels, int32_t channels);

#endif
