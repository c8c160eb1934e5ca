/* The tuned forms of convolution and dense layers. layer.c chooses among them. */
#ifndef TEMPR_GRAPH_CONV_CONV_H
#define TEMPR_GRAPH_CONV_CONV_H

#include "graph/op.h"
#include "graph/scale.h"

tempr_status conv_prepare(layer *l);
void conv_backward(const layer *l, const layer_io *io);
void conv_finish_gradient(const layer *l, const float *extra, float *gradient);
void conv_repack(const layer *l);

/* From a channel's int32 sum to the output. The graph's rounding decides which is set. */
typedef struct {
    trt_scale *fixed;
    float *real;
} output_scales;

tempr_status conv_output_scales(arena *memory, const graph *g, const node *n, output_scales *out);

/* patches.c: a layer's input as the matrix A of a product. */

typedef struct {
    frame frame;
    bool framed;        /* the input must first be copied into scratch */
    size_t frame_bytes; /* for a whole span */
    int span;           /* samples in one product */
    int32_t pixels;     /* rows for each sample */
    int32_t run, depth; /* neighbouring values in a patch; entries of `depths` */
    int32_t element_bytes, *rows, *depths;
    int32_t *out_rows; /* rows of 4-byte outputs, one after another */
} patches;

/* Each entry of `depths` covers `step` values. */
tempr_status patches_plan(layer *l, frame_kind kind, int32_t step, patches *p);
/* The base of A for up to a span of the layer's input samples, from `first`. */
const void *patches_load(const layer *l, const patches *p, const layer_io *io, int first,
                         int samples);
/* The table 0, step, 2 step... */
int32_t *even_offsets(arena *memory, size_t count, size_t step);
bool is_depthwise(const node *n);
/* Splits the columns into groups, whose parts of A lie `a_bytes` apart. */
void multiply_each_group(product_kernel multiply, product p, int32_t groups, int32_t a_bytes);
/* Runs a float product over all of a layer's groups. Those of A lie `a_channels` apart. */
void multiply_groups(const layer *l, product p, int32_t a_channels);

/* direct.c: float, straight from the definition. */

typedef struct {
    patches patches;
    int32_t *weight_rows;
} direct_conv;

tempr_status direct_plan(layer *l, direct_conv *d);
void direct_forward(const layer *l, const direct_conv *d, const layer_io *io);
void direct_weight_gradient(const layer *l, const direct_conv *d, const layer_io *io);

/* adjoint.c: the input gradient, for any window. `weights` are real values. */

typedef struct adjoint_conv adjoint_conv;

tempr_status adjoint_plan(layer *l, adjoint_conv **made);
void adjoint_repack(const layer *l, const adjoint_conv *a, const float *weights);
void adjoint_run(const layer *l, const adjoint_conv *a, const layer_io *io);

/* winograd.c: float 3x3 at stride one. Mirrored, it gives the input gradient. */

typedef struct winograd_conv winograd_conv;

/* Leaves NULL where Winograd does not apply or pay. */
tempr_status winograd_plan(layer *l, bool mirrored, winograd_conv **made);
void winograd_repack(const winograd_conv *w, const float *weights);
void winograd_run(const winograd_conv *w, const float *in, float *out, const layer_io *io);
/* Adds to a gradient of transformed weights, which winograd_finish() brings back. */
void winograd_weight_gradient(const winograd_conv *w, const layer_io *io, float *transformed);
void winograd_finish(const winograd_conv *w, const float *transformed, float *gradient);

/* integer.c: the exact int8 forward pass. */

typedef struct integer_conv integer_conv;

tempr_status integer_plan(layer *l, integer_conv **made);
const patches *integer_patches(const integer_conv *c);
const requantization *integer_requantization(const integer_conv *c);
/* `in` is integer_patches(), or a part of them. */
void integer_forward(const layer *l, const integer_conv *c, const patches *in, const layer_io *io);

#endif
