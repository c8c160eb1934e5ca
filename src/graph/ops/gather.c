/* Takes the positions `indices` along `axis`. Slices, splits and resizing are made of it. */
#include "trt_gather.h"

#include "graph/op.h"

static tempr_status check(tempr_context *ctx, const graph *g, node *n, number_format format,
                          shape *out) {
    (void)format;
    if (n->axis < 0 || n->axis >= out->rank)
        return FAIL(ctx, TEMPR_UNSUPPORTED, "it picks along the batch, or an axis out of range");
    for (int32_t i = 0; i < n->index_count; i++)
        if (n->indices[i] < 0 || n->indices[i] >= out->dims[n->axis])
            return FAIL(ctx, TEMPR_BAD_MODEL, "position %d is outside an axis of %d", n->indices[i],
                        out->dims[n->axis]);
    ALLOCATE(n->indices,
             arena_copy(g->memory, n->indices, (size_t)n->index_count * sizeof(int32_t)));
    out->dims[n->axis] = n->index_count;
    return TEMPR_OK;
}

#define T trt_gather_params
static const step_field fields[] = {FIELD(T, INTEGERS, rows),
                                    FIELD(T, INTEGERS, row_length),
                                    FIELD(T, INTEGERS, count),
                                    FIELD(T, INTEGERS, run),
                                    FIELD(T, INTEGERS, element_bytes),
                                    ARRAY_FIELD(T, starts),
                                    {0}};
#undef T

static const device_kernel kernel =
    DEVICE_KERNEL(trt_gather, "trt_gather.h", trt_gather_params, fields);

static tempr_status lower(arena *memory, const graph *g, const node *n, step_list *steps) {
    const tensor *in = input_of(g, n, 0);
    int32_t strides[MAX_RANK], *starts;
    bool consecutive = true;
    shape_strides(&in->shape, strides);
    for (int32_t i = 1; i < n->index_count; i++)
        consecutive &= n->indices[i] == n->indices[0] + i;
    const int32_t inner = strides[n->axis], length = inner * in->shape.dims[n->axis];
    const int32_t count = consecutive ? 1 : n->index_count;
    NEW(memory, starts, count);
    for (int32_t i = 0; i < count; i++)
        starts[i] = n->indices[i] * inner;
    const trt_gather_params p = {
        (int32_t)tensor_size(in) / length,   length, count, n->index_count / count * inner,
        (int32_t)type_size(in->format.type), starts};
    return step_add(
        memory, steps,
        (device_step){&kernel, n, &p, .arrays = {{starts, ARRAY_INT32, (size_t)count}}});
}

static void backward(const layer *l, const layer_io *io) {
    const trt_gather_params p = *(const trt_gather_params *)l->steps.items->params;
    const float *from = io->out_gradient;
    float *row = io->in_gradient[0];
    memset(row, 0, io->samples * tensor_size(layer_input(l, 0)) * sizeof(float));
    for (int32_t r = 0; r < io->samples * p.rows; r++, row += p.row_length)
        for (int32_t i = 0; i < p.count; i++)
            for (int32_t at = p.starts[i]; at < p.starts[i] + p.run; at++)
                row[at] += *from++;
}

const op op_gather = {.name = "gather",
                      .inputs = 1,
                      .quantization = QUANTIZE_AS_INPUT,
                      .check = check,
                      .lower = lower,
                      .backward = backward};
