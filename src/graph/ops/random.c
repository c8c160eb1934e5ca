/* Random values in the shape of the input: standard normal, or uniform from 0 to 1. A model that
 * has them is randomised at inference, and device/seeded.c gives its form for a device. */
#include "graph/op.h"

static void forward(const layer *l, const layer_io *io) {
    const size_t count = io->samples * tensor_size(layer_output(l));
    rng random = io->random;
    if (l->node->op == &op_normal)
        rng_normals(&random, io->out, count);
    for (size_t i = 0; l->node->op == &op_uniform && i < count; i++)
        ((float *)io->out)[i] = rng_uniform(&random);
}

static void backward(const layer *l, const layer_io *io) {
    memset(io->in_gradient[0], 0, io->samples * tensor_size(layer_output(l)) * sizeof(float));
}

static tempr_status prepare(layer *l) {
    l->forward = forward;
    return TEMPR_OK;
}

#define RANDOM .inputs = 1, .quantization = QUANTIZE_NEVER, .prepare = prepare, .backward = backward

const op op_normal = {.name = "normal", RANDOM};
const op op_uniform = {.name = "uniform", RANDOM};
