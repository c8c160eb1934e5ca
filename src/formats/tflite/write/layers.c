/* Operators that have weights or windows. The file has only 2-D windows, and two kinds of padding.
 */
#include "formats/tflite/write/writer.h"
#include "trt_dynamic.h"

enum { PADDING_SAME, PADDING_VALID };

static void *new_room(tflite_writer *w, size_t count, size_t size) {
    void *room = arena_alloc(w->b.memory, count, size);
    w->b.failed |= !room;
    return room;
}

/* With its axes in `order`. The output channel, which was last, ends up at `axis`. */
static file_value put_weights(tflite_writer *w, const tensor *weights, const int *order, int axis) {
    void *moved = new_room(w, tensor_bytes(weights), 1);
    if (weights->format.zero != 0)
        REFUSE(w, "its weights have a zero point, which int8 TFLite lacks; quantise the float "
                  "model with 'tempr compress'");
    if (moved)
        permute_array(moved, weights->data, &weights->shape, order,
                      type_size(weights->format.type));
    return put_tensor(
        w, (file_value){0, shape_permuted(&weights->shape, order), weights->format, true},
        (tensor_extras){moved, .scales = weights->scales, axis});
}

file_value put_matrix(tflite_writer *w, const tensor *weights, int32_t first, int32_t count) {
    const size_t size = type_size(weights->format.type);
    const int32_t rows = weights->shape.dims[0], columns = weights->shape.dims[1];
    tensor part = {{2, {rows, count}}, weights->format, new_room(w, (size_t)rows * count, size)};
    bool alike = true;
    if (!part.data)
        return (file_value){0, {2, {count, rows}}};
    for (int32_t row = 0; row < rows; row++)
        memcpy((char *)part.data + (size_t)row * count * size,
               (const char *)weights->data + ((size_t)row * columns + first) * size, count * size);
    for (int32_t i = 0; i < count; i++)
        alike &= channel_scale(weights, first + i) == channel_scale(weights, first);
    /* A dense layer rounds its multiplier otherwise with one scale, so it keeps them as they are.
     */
    part.format.scale = channel_scale(weights, first);
    part.scales = !weights->scales || (alike && count < columns) ? NULL : weights->scales + first;
    return put_weights(w, &part, (const int[]){1, 0}, 0);
}

static file_value put_bias(tflite_writer *w, const node *n) {
    const tensor *weights = input_of(w->graph, n, 1), *bias = input_of(w->graph, n, 2);
    const int32_t channels = n->window.out_c;
    const float in_scale = input_of(w->graph, n, 0)->format.scale;
    float *scales = weights->scales ? new_room(w, (size_t)channels, sizeof(float)) : NULL;
    for (int32_t c = 0; scales && c < channels; c++)
        scales[c] = in_scale * weights->scales[c];
    return put_tensor(
        w,
        (file_value){
            0, {1, {channels}}, {bias->format.type, in_scale * weights->format.scale}, true},
        (tensor_extras){bias->data, .scales = scales});
}

/* How the layer's input is rounded. In the file, a layer with int8 weights does that itself. */
static int32_t rounding_of_input(const tflite_writer *w, const node *n) {
    const node *before = graph_producer(w->graph, graph_storage(w->graph, n->inputs[0]));
    return before && before->op == &op_dynamic_round ? before->dynamic : TRT_ASYMMETRIC;
}

file_value put_dense(tflite_writer *w, file_value x, file_value weights, file_value bias,
                     file_value as, int fused, int32_t dynamic) {
    const bool keeps_axes = x.shape.rank > 1, stored = weights.format.type == TEMPR_INT8;
    const bool hybrid = stored && x.format.type == TEMPR_FLOAT32;
    const int version = weights.has_scales ? 12 : hybrid ? 9 : keeps_axes ? 5 : stored ? 4 : 1;
    return APPLY(w,
                 OPERATOR("FULLY_CONNECTED", DENSE_OPTIONS,
                          {{flat_number(fused), [2] = flat_number(keeps_axes),
                            flat_number(hybrid && dynamic == TRT_ASYMMETRIC)}},
                          version),
                 as, x, weights, bias);
}

file_value translate_dense(tflite_writer *w, const node *n) {
    const file_value x = put_operand(w, n, 0),
                     weights = put_matrix(w, input_of(w->graph, n, 1), 0, n->window.out_c);
    return finish_clamp(w, n,
                        put_dense(w, x, weights, put_bias(w, n), result_of(w, n),
                                  fused_activation(w, n), rounding_of_input(w, n)));
}

static bool axis_is_padded_as(int kind, int32_t in, int32_t out, int32_t extent, int32_t stride,
                              int32_t before) {
    if (kind == PADDING_VALID)
        return before == 0 && in >= extent && out == (in - extent) / stride + 1;
    return out == DIVIDE_UP(in, stride) && before == MAX((out - 1) * stride + extent - in, 0) / 2;
}

/* -1 if it is neither kind. */
static int padding_kind(const trt_window *v) {
    int kind = PADDING_VALID;
    while (kind >= PADDING_SAME &&
           !(axis_is_padded_as(kind, v->in_h, v->out_h, (v->size_h - 1) * v->dilation_h + 1,
                               v->stride_h, v->pad_top) &&
             axis_is_padded_as(kind, v->in_w, v->out_w, (v->size_w - 1) * v->dilation_w + 1,
                               v->stride_w, v->pad_left)))
        kind--;
    return kind;
}

static file_value as_image(tflite_writer *w, const node *n) {
    const file_value x = put_operand(w, n, 0);
    return put_reshape(w, x, shape_extended(&x.shape, 3));
}

static file_value image_result(const tflite_writer *w, const node *n) {
    return (file_value){
        0, {3, {n->window.out_h, n->window.out_w, n->window.out_c}}, result_of(w, n).format};
}

file_value translate_conv(tflite_writer *w, const node *n) {
    const trt_window *v = &n->window;
    const tensor *weights = input_of(w->graph, n, 1);
    const bool depthwise = n->groups == v->in_c && n->groups > 1;
    const bool hybrid = is_int8(weights) && !is_int8(output_of(w->graph, n));
    const flat_field fused = flat_number(fused_activation(w, n)),
                     across = flat_number(v->dilation_w), down = flat_number(v->dilation_h);
    const flat_field kind =
        flat_number(padding_kind(v) == PADDING_SAME ? PADDING_SAME : PADDING_VALID);
    const flat_field stride_w = flat_number(v->stride_w), stride_h = flat_number(v->stride_h);
    file_value x = as_image(w, n);
    if (padding_kind(v) < 0)
        x = put_padding(w, x, (const int32_t[]){v->pad_top, v->pad_left, 0},
                        (const int32_t[]){n->pad_bottom, n->pad_right, 0});
    const file_operator call =
        depthwise
            ? OPERATOR("DEPTHWISE_CONV_2D", DEPTHWISE_OPTIONS,
                       {{kind, stride_w, stride_h, flat_number(v->out_c / v->in_c), fused, across,
                         down}},
                       hybrid             ? 6
                       : is_int8(weights) ? 3
                                          : 1 + (v->dilation_h * v->dilation_w > 1))
            : OPERATOR("CONV_2D", CONV_OPTIONS, {{kind, stride_w, stride_h, fused, across, down}},
                       n->groups > 1      ? 6
                       : hybrid           ? 5
                       : is_int8(weights) ? 3
                                          : 1);
    const file_value filter = depthwise ? put_weights(w, weights, (const int[]){2, 0, 1, 3}, 3)
                                        : put_weights(w, weights, (const int[]){3, 0, 1, 2}, 0);
    x = APPLY(w, call, image_result(w, n), x, filter, put_bias(w, n));
    return put_reshape(w, finish_clamp(w, n, x), result_of(w, n).shape);
}

/* Of all the windows that SAME padding and a stride of 1 give, those that this axis wants. */
static file_value pick_windows(tflite_writer *w, file_value x, int axis, int32_t count,
                               int32_t size, int32_t stride, int32_t before) {
    const int32_t first = (size - 1) / 2 - before;
    int32_t *indices = new_room(w, (size_t)count, sizeof *indices);
    if (first < 0 || first + (count - 1) * stride >= x.shape.dims[axis])
        REFUSE(w, "TFLite cannot pad an average pool so widely");
    for (int32_t i = 0; indices && i < count; i++)
        indices[i] = first + i * stride;
    return indices ? put_gather(w, x, axis, indices, count) : x;
}

/* Repeating the edge changes no maximum. */
static file_value repeat_edges(tflite_writer *w, file_value x, int axis, int32_t before,
                               int32_t after) {
    const int32_t length = x.shape.dims[axis], count = before + length + after;
    int32_t *indices = new_room(w, (size_t)count, sizeof *indices);
    for (int32_t i = 0; indices && i < count; i++)
        indices[i] = CLAMP(i - before, 0, length - 1);
    return indices ? put_gather(w, x, axis, indices, count) : x;
}

file_value translate_pool(tflite_writer *w, const node *n) {
    const trt_window *v = &n->window;
    const bool average = n->op == &op_average_pool, picks = average && padding_kind(v) < 0;
    file_value x = as_image(w, n);
    if (!average && padding_kind(v) < 0)
        x = repeat_edges(w, repeat_edges(w, x, 0, v->pad_top, n->pad_bottom), 1, v->pad_left,
                         n->pad_right);
    x = APPLY(w,
              OPERATOR(average ? "AVERAGE_POOL_2D" : "MAX_POOL_2D", POOL_OPTIONS,
                       {{flat_number(picks || padding_kind(v) == PADDING_SAME ? PADDING_SAME
                                                                              : PADDING_VALID),
                         flat_number(picks ? 1 : v->stride_w), flat_number(picks ? 1 : v->stride_h),
                         flat_number(v->size_w), flat_number(v->size_h),
                         flat_number(fused_activation(w, n))}}),
              picks ? x : image_result(w, n), x);
    if (picks) {
        x = pick_windows(w, x, 0, v->out_h, v->size_h, v->stride_h, v->pad_top);
        x = pick_windows(w, x, 1, v->out_w, v->size_w, v->stride_w, v->pad_left);
    }
    return put_reshape(w, finish_clamp(w, n, x), result_of(w, n).shape);
}
