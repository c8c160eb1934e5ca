/* Operators that move values unchanged: reshape (target), transpose (order), pad with zeros
 * (before, after) and concat (axis). */
#include "graph/op.h"
#include "trt_move.h"

static tempr_status check_reshape(tempr_context *ctx, const graph *g, node *n, number_format format,
                                  shape *out) {
    (void)g, (void)format;
    if (!shape_is_valid(&n->target) || shape_count(&n->target) != shape_count(out))
        return FAIL(ctx, TEMPR_BAD_MODEL, "a sample of %s cannot take the shape %s",
                    shape_text(out).text, shape_text(&n->target).text);
    *out = n->target;
    return TEMPR_OK;
}

static tempr_status check_transpose(tempr_context *ctx, const graph *g, node *n,
                                    number_format format, shape *out) {
    (void)g, (void)format;
    if (!is_permutation(n->order, out->rank))
        return FAIL(ctx, TEMPR_BAD_MODEL, "its order does not name each axis once");
    *out = shape_permuted(out, n->order);
    return TEMPR_OK;
}

static tempr_status check_pad(tempr_context *ctx, const graph *g, node *n, number_format format,
                              shape *out) {
    (void)g, (void)format;
    for (int i = 0; i < out->rank; i++) {
        if (MIN(n->before[i], n->after[i]) < 0 || MAX(n->before[i], n->after[i]) > MAX_ELEMENTS)
            return FAIL(ctx, TEMPR_UNSUPPORTED, "its padding is negative or too large");
        out->dims[i] += n->before[i] + n->after[i];
    }
    return TEMPR_OK;
}

static tempr_status check_concat(tempr_context *ctx, const graph *g, node *n, number_format format,
                                 shape *out) {
    if (n->axis < 0 || n->axis >= out->rank)
        return FAIL(ctx, TEMPR_UNSUPPORTED, "it joins along the batch, or an axis out of range");
    out->dims[n->axis] = 0;
    for (int i = 0; i < n->input_count; i++) {
        const tensor *in = input_of(g, n, i);
        shape joined = in->shape;
        out->dims[n->axis] += joined.dims[n->axis];
        joined.dims[n->axis] = out->dims[n->axis];
        if (!shape_equal(&joined, out))
            return FAIL(ctx, TEMPR_BAD_MODEL, "shapes %s and %s cannot be joined",
                        shape_text(&input_of(g, n, 0)->shape).text, shape_text(&in->shape).text);
        if (!format_equal(in->format, format))
            return FAIL(ctx, TEMPR_UNSUPPORTED, "its inputs differ in scale or zero point");
    }
    return TEMPR_OK;
}

#define T trt_move_params
static const step_field fields[] = {FIELD(T, INTEGERS, dims),
                                    FIELD(T, INTEGERS, in_steps),
                                    FIELD(T, INTEGERS, out_steps),
                                    FIELD(T, INTEGERS, in_start),
                                    FIELD(T, INTEGERS, out_start),
                                    FIELD(T, INTEGERS, element_bytes),
                                    FIELD(T, INTEGERS, fill_bytes),
                                    FIELD(T, INTEGERS, fill_value),
                                    {0}};
#undef T

static const device_kernel kernel = DEVICE_KERNEL(trt_move, "trt_move.h", trt_move_params, fields);

/* Copies all of input `position` to the output, at `corner`. */
static trt_move_params move_to(const graph *g, const node *n, int position, const int32_t *corner) {
    const tensor *in = input_of(g, n, position), *out = output_of(g, n);
    const shape from = shape_extended(&in->shape, MAX_RANK);
    const shape to = shape_extended(&out->shape, MAX_RANK);
    trt_move_params p = {.element_bytes = (int32_t)type_size(out->format.type)};
    memcpy(p.dims, from.dims, sizeof p.dims);
    shape_strides(&from, p.in_steps);
    shape_strides(&to, p.out_steps);
    for (int i = 0; corner && i < out->shape.rank; i++)
        p.out_start += corner[i] * p.out_steps[MAX_RANK - out->shape.rank + i];
    return p;
}

/* Joins the last axes where both sides keep them together, and puts the longest loop innermost
 * where they do not. */
static tempr_status add_move(arena *memory, const node *n, int position, trt_move_params p,
                             step_list *steps) {
    for (int i = 2; i >= 0; i--) {
        if (p.in_steps[i] != p.dims[3] * p.in_steps[3] ||
            p.out_steps[i] != p.dims[3] * p.out_steps[3])
            break;
        p.dims[3] *= p.dims[i];
        p.dims[i] = 1;
    }
    for (int i = 0; i < 3; i++)
        if (p.dims[3] < 8 && p.dims[i] > p.dims[3]) {
            int32_t *columns[] = {p.dims, p.in_steps, p.out_steps};
            for (size_t c = 0; c < COUNT_OF(columns); c++) {
                int32_t held = columns[c][i];
                columns[c][i] = columns[c][3];
                columns[c][3] = held;
            }
        }
    return step_add(memory, steps, (device_step){&kernel, n, &p, position});
}

static tempr_status lower_transpose(arena *memory, const graph *g, const node *n,
                                    step_list *steps) {
    const int rank = output_of(g, n)->shape.rank, skipped = MAX_RANK - rank;
    const trt_move_params straight = move_to(g, n, 0, NULL);
    trt_move_params p = straight;
    for (int i = 0; i < rank; i++)
        p.out_steps[skipped + n->order[i]] = straight.out_steps[skipped + i];
    return add_move(memory, n, 0, p, steps);
}

static tempr_status lower_pad(arena *memory, const graph *g, const node *n, step_list *steps) {
    trt_move_params p = move_to(g, n, 0, n->before);
    p.fill_bytes = (int32_t)tensor_bytes(output_of(g, n));
    p.fill_value = output_of(g, n)->format.zero;
    return add_move(memory, n, 0, p, steps);
}

static tempr_status lower_concat(arena *memory, const graph *g, const node *n, step_list *steps) {
    int32_t corner[MAX_RANK] = {0};
    for (int i = 0; i < n->input_count; i++) {
        TRY(add_move(memory, n, i, move_to(g, n, i, corner), steps));
        corner[n->axis] += input_of(g, n, i)->shape.dims[n->axis];
    }
    return TEMPR_OK;
}

/* The same moves, from the output back to the inputs. */
static void backward(const layer *l, const layer_io *io) {
    const size_t out_size = tensor_size(layer_output(l));
    for (const device_step *s = l->steps.items; s < l->steps.items + l->steps.count; s++) {
        const trt_move_params *p = s->params;
        const size_t in_size = tensor_size(layer_input(l, s->input));
        trt_move_params back = {.in_start = p->out_start, .element_bytes = sizeof(float)};
        memcpy(back.dims, p->dims, sizeof back.dims);
        memcpy(back.in_steps, p->out_steps, sizeof back.in_steps);
        memcpy(back.out_steps, p->in_steps, sizeof back.out_steps);
        for (int i = 0; io->in_gradient[s->input] && i < io->samples; i++)
            trt_move(&back, io->out_gradient + i * out_size, NULL,
                     io->in_gradient[s->input] + i * in_size);
    }
}

#define MOVE .quantization = QUANTIZE_AS_INPUT, .backward = backward

const op op_reshape = {
    .name = "reshape", .inputs = 1, .is_view = true, .check = check_reshape, MOVE};
const op op_transpose = {
    .name = "transpose", .inputs = 1, .check = check_transpose, .lower = lower_transpose, MOVE};
const op op_pad = {.name = "pad", .inputs = 1, .check = check_pad, .lower = lower_pad, MOVE};
const op op_concat = {.name = "concat", .check = check_concat, .lower = lower_concat, MOVE};
