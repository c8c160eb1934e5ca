/* Batch norm over the last axis, with epsilon `amount`. It exists only in graphs that train.
 * The inputs are the data, gain, offset, running mean and running variance.
 *
 * Statistics come from the samples of one call (a "ghost batch"), so threads never wait for each
 * other. They reach the running averages in place of those two inputs' gradients. */
#include <math.h>

#include "graph/op.h"
#include "graph/scale.h"

enum { GAIN = 1, OFFSET, MEAN, VARIANCE };

static column_pair columns_of(const layer *l, const layer_io *io, const float *a, const float *b) {
    const size_t channels = tensor_size(layer_input(l, GAIN));
    return (column_pair){io->samples * tensor_size(layer_output(l)) / channels, channels, a, b};
}

static void forward(const layer *l, const layer_io *io) {
    const float *x = io->in[0], *gain = io->in[GAIN], *offset = io->in[OFFSET];
    const column_pair m = columns_of(l, io, x, x);
    float *mean = io->saved, *variance = mean + m.columns;
    float *slope = io->scratch, *intercept = slope + m.columns;
    /* Measuring from the first row keeps the sum of squares from cancelling. */
    memset(mean, 0, 2 * m.columns * sizeof(float));
    l->kernels->column_sums(m, x, x, mean, variance);
    for (size_t c = 0; c < m.columns; c++) {
        const float shift = mean[c] / (float)m.rows;
        variance[c] = fmaxf(variance[c] / (float)m.rows - shift * shift, 0);
        mean[c] = x[c] + shift;
        slope[c] = gain[c] / sqrtf(variance[c] + l->node->amount);
        intercept[c] = offset[c] - mean[c] * slope[c];
    }
    l->kernels->column_affine(columns_of(l, io, x, NULL), slope, NULL, intercept,
                              stored_bounds(l->graph, l->node), io->out);
}

static void backward(const layer *l, const layer_io *io) {
    const column_pair m = columns_of(l, io, io->out_gradient, io->in[0]);
    const size_t channels = m.columns;
    const float *gain = io->in[GAIN], *mean = io->saved, *variance = mean + channels;
    const float rows = (float)m.rows, unbiased = rows / MAX(rows - 1, 1);
    float *sum = io->scratch, *dot = sum + channels;
    float *from_gradient = dot + channels, *from_x = from_gradient + channels;
    memset(sum, 0, 2 * channels * sizeof(float));
    l->kernels->column_sums(m, NULL, mean, sum, dot);
    for (size_t c = 0; c < channels; c++) {
        const float inverse = 1 / sqrtf(variance[c] + l->node->amount);
        if (io->weight_gradient) {
            io->weight_gradient[(GAIN - 1) * channels + c] += dot[c] * inverse;
            io->weight_gradient[(OFFSET - 1) * channels + c] += sum[c];
            io->weight_gradient[(MEAN - 1) * channels + c] += (float)io->samples * mean[c];
            io->weight_gradient[(VARIANCE - 1) * channels + c] +=
                (float)io->samples * variance[c] * unbiased;
        }
        from_gradient[c] = gain[c] * inverse;
        from_x[c] = -from_gradient[c] * inverse * inverse * dot[c] / rows;
        sum[c] = -from_gradient[c] * sum[c] / rows - from_x[c] * mean[c];
    }
    if (io->in_gradient[0])
        l->kernels->column_affine(m, from_gradient, from_x, sum, NO_BOUNDS, io->in_gradient[0]);
}

static tempr_status prepare(layer *l) {
    const tensor *gain = layer_input(l, GAIN);
    l->kernels = kernel_set_fitting(l->kernels, (int32_t)tensor_size(gain));
    l->saved_bytes = 2 * tensor_bytes(gain);
    need_scratch(l, 4 * tensor_bytes(gain));
    l->forward = forward;
    return TEMPR_OK;
}

const op op_batch_norm = {
    .name = "batch_norm",
    .inputs = 5,
    .roles = {ROLE_OPERAND, ROLE_BIAS, ROLE_BIAS, ROLE_STATISTIC, ROLE_STATISTIC},
    .takes_clamp = true,
    .backward_reads_inputs = true,
    .prepare = prepare,
    .backward = backward};
