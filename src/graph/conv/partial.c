#include "graph/conv/partial.h"

#include "graph/conv/conv.h"

struct partial_layer {
    layer layer; /* a copy, planned for one sample */
    bool keeps_sums;
    integer_conv *integer;
    direct_conv direct;
    int8_t *no_input; /* the int8 input whose sums are zero */
};

/* From `first` up to `end`, along one axis. */
typedef struct {
    int32_t first, end;
} extent;

tempr_status partial_plan(const layer *l, partial_layer **made) {
    const node *n = l->node;
    partial_layer *p;
    *made = NULL;
    if ((n->op != &op_conv && n->op != &op_dense) ||
        is_int8(layer_input(l, 1)) != is_int8(layer_input(l, 0)))
        return TEMPR_OK;
    NEW(l->memory, p, 1);
    *made = p;
    p->layer = (layer){l->graph, n, l->kernels, l->memory, .chunk = 1};
    p->keeps_sums = n->op == &op_dense && n->window.in_w == 1 && !layer_input(l, 1)->format.zero;
    if (!is_int8(layer_input(l, 0)))
        return direct_plan(&p->layer, &p->direct);
    NEW(l->memory, p->no_input, n->window.in_c);
    memset(p->no_input, -l->kernels->word_offset, (size_t)n->window.in_c);
    return integer_plan(&p->layer, &p->integer);
}

/* Scratch holds the layer's own room, then a table of rows, then the outputs or amounts. */
static size_t own_bytes(const partial_layer *p) {
    return ROUND_UP(p->layer.scratch_bytes, CACHE_LINE);
}

static size_t table_count(const partial_layer *p) {
    const trt_window *w = &p->layer.node->window;
    return (size_t)(p->keeps_sums ? w->in_c : w->out_h * w->out_w);
}

size_t partial_scratch_bytes(const partial_layer *p) {
    return own_bytes(p) + 4 * table_count(p) +
           MAX(4 * table_count(p), tensor_bytes(layer_output(&p->layer)));
}

size_t partial_sum_bytes(const partial_layer *p) {
    return p->keeps_sums ? 4 * (size_t)p->layer.node->window.out_c : 0;
}

byte_range revision_differences(const revision *r, byte_range within) {
    size_t start = within.start, end = within.end;
    while (start + 16 <= end && memcmp(r->now + start, r->before + start, 16) == 0)
        start += 16;
    while (start < end && r->now[start] == r->before[start])
        start++;
    while (start + 16 <= end && memcmp(r->now + end - 16, r->before + end - 16, 16) == 0)
        end -= 16;
    while (start < end && r->now[end - 1] == r->before[end - 1])
        end--;
    return (byte_range){start, end};
}

static void add_changes(const partial_layer *p, const revision *in, void *sums, void *scratch) {
    const tensor *weights = layer_input(&p->layer, 1);
    const size_t each = type_size(weights->format.type), first = in->changed.start / each;
    const size_t columns = (size_t)p->layer.node->window.out_c;
    int32_t *rows = (int32_t *)((char *)scratch + own_bytes(p));
    p->layer.kernels->update_sums(
        &(input_change){is_int8(weights), DIVIDE_UP(in->changed.end, each) - first, columns,
                        in->before + first * each, in->now + first * each,
                        (const char *)weights->data + first * columns * each, rows,
                        (float *)(rows + table_count(p))},
        sums);
}

void partial_start_sums(const partial_layer *p, const void *in, void *sums, void *scratch) {
    const layer *l = &p->layer;
    if (p->integer) {
        const revision all = {(char *)in, (char *)p->no_input, {0, table_count(p)}};
        memset(sums, 0, partial_sum_bytes(p));
        add_changes(p, &all, sums, scratch);
        return;
    }
    node unclamped = *l->node;
    layer linear = *l;
    unclamped.clamped = false;
    linear.node = &unclamped;
    direct_forward(
        &linear, &p->direct,
        &(layer_io){
            1, {in, layer_input(l, 1)->data, layer_input(l, 2)->data}, sums, .scratch = scratch});
}

static void run_dense(const partial_layer *p, const revision *in, revision *out, revision *sums,
                      void *scratch) {
    const layer *l = &p->layer;
    add_changes(p, in, sums->now, scratch);
    sums->changed = (byte_range){0, partial_sum_bytes(p)};
    out->changed = (byte_range){0, tensor_bytes(layer_output(l))};
    if (p->integer) {
        l->kernels->requantize(integer_requantization(p->integer), sums->now, (int8_t *)out->now,
                               1);
        return;
    }
    const bounds clamp = stored_bounds(l->graph, l->node);
    for (int32_t c = 0, channels = l->node->window.out_c; c < channels; c++)
        ((float *)out->now)[c] =
            trt_clamp_f32(((const float *)sums->now)[c], clamp.low, clamp.high);
}

bool partial_unrounded(const partial_layer *p, const void *sums, float *outputs) {
    const layer *l = &p->layer;
    if (!p->keeps_sums || !p->integer || l->node->clamped)
        return false;
    const int32_t *bias = integer_requantization(p->integer)->bias;
    for (int32_t c = 0; c < l->node->window.out_c; c++)
        outputs[c] = (float)trt_add_wrapping(((const int32_t *)sums)[c], bias[c]) *
                     layer_input(l, 0)->format.scale * channel_scale(layer_input(l, 1), c);
    return true;
}

/* The outputs along one axis whose windows reach into `in`. */
static extent reached(extent in, int32_t pad, int32_t window, int32_t stride, int32_t outputs) {
    return (extent){DIVIDE_UP(MAX(in.first + pad - window + 1, 0), stride),
                    MIN((in.end - 1 + pad) / stride + 1, outputs)};
}

static void find_changed_pixels(const layer *l, const revision *in, extent *down, extent *across) {
    const trt_window *w = &l->node->window;
    const size_t line = tensor_bytes(layer_input(l, 0)) / (size_t)w->in_h, pixel = line / w->in_w;
    byte_range widest = {line, 0};
    *down =
        (extent){(int32_t)(in->changed.start / line), (int32_t)DIVIDE_UP(in->changed.end, line)};
    for (size_t start = down->first * line; start < down->end * line; start += line) {
        const byte_range found = revision_differences(in, (byte_range){start, start + line});
        if (found.start < found.end)
            widest = (byte_range){MIN(widest.start, found.start - start),
                                  MAX(widest.end, found.end - start)};
    }
    *across = (extent){(int32_t)(widest.start / pixel), (int32_t)DIVIDE_UP(widest.end, pixel)};
}

/* Runs the layer's own product on a table of just those patches, framing only their lines. */
static void run_windows(const partial_layer *p, const void *in, extent down, extent across,
                        revision *out, void *scratch) {
    const layer *l = &p->layer;
    const trt_window *w = &l->node->window;
    const patches *all = p->integer ? integer_patches(p->integer) : &p->direct.patches;
    const int32_t width = across.end - across.first, skipped = all->framed ? down.first : 0;
    direct_conv part = {*all};
    part.patches.pixels = width * (down.end - down.first);
    part.patches.rows = (int32_t *)((char *)scratch + own_bytes(p));
    part.patches.frame.top -= down.first * w->stride_h;
    part.patches.frame.out_h =
        (down.end - down.first - 1) * w->stride_h + (w->size_h - 1) * w->dilation_h + 1;
    for (int32_t y = down.first, *row = part.patches.rows; y < down.end; y++)
        for (int32_t x = across.first; x < across.end; x++)
            *row++ = all->rows[(y - skipped) * w->out_w + x];
    const layer_io io = {1,
                         {in, layer_input(l, 1)->data, layer_input(l, 2)->data},
                         part.patches.rows + table_count(p),
                         .scratch = scratch};
    if (p->integer)
        integer_forward(l, p->integer, &part.patches, &io);
    else
        direct_forward(l, &part, &io);

    const size_t pixel = (size_t)w->out_c * type_size(layer_output(l)->format.type);
    for (int32_t y = down.first; y < down.end; y++)
        memcpy(out->now + (y * w->out_w + across.first) * pixel,
               (const char *)io.out + (y - down.first) * width * pixel, width * pixel);
    out->changed = (byte_range){(down.first * w->out_w + across.first) * pixel,
                                ((down.end - 1) * w->out_w + across.end) * pixel};
}

bool partial_run(const partial_layer *p, const revision *in, revision *out, revision *sums,
                 void *scratch) {
    const trt_window *w = &p->layer.node->window;
    extent down, across;
    if (p->keeps_sums) {
        run_dense(p, in, out, sums, scratch);
        return true;
    }
    find_changed_pixels(&p->layer, in, &down, &across);
    if (across.first >= across.end)
        return true;
    down = reached(down, w->pad_top, (w->size_h - 1) * w->dilation_h + 1, w->stride_h, w->out_h);
    across =
        reached(across, w->pad_left, (w->size_w - 1) * w->dilation_w + 1, w->stride_w, w->out_w);
    if (down.first >= down.end || across.first >= across.end)
        return true;
    if (3 * (down.end - down.first) * (across.end - across.first) > 2 * w->out_h * w->out_w)
        return false;
    run_windows(p, in->now, down, across, out, scratch);
    return true;
}
