/* How far a step's output may overlap an input that it is the last to read. Kernels write from
 * low addresses to high, so the output must start far enough below never to catch up. */
#include "graph/device/passes.h"

void offer_overlap(const step_order *order, int value, size_t lead, pass_draft *draft) {
    if (!order->graph->tensors[value].data &&
        order->last_reader[value] < draft->first + draft->count &&
        draft->spent_count < COUNT_OF(draft->spent))
        draft->spent[draft->spent_count++] = (spent_input){value, lead};
}

static size_t window_lead(const graph *g, const device_step *s) {
    const trt_window *w = s->params;
    const int64_t in_pixel = w->in_c * (int64_t)type_size(input_of(g, s->node, 0)->format.type);
    const int64_t out_pixel = w->out_c * (int64_t)type_size(output_of(g, s->node)->format.type);
    const int32_t pixels = w->out_h * w->out_w, tile = s->kernel->tile;
    /* Going backwards, `needed` is the first pixel that any output from here on reads. */
    int64_t needed = (int64_t)w->in_h * w->in_w, lead = 0;
    for (int32_t start = (pixels - 1) / tile * tile; start >= 0; start -= tile) {
        const int32_t end = MIN(start + tile, pixels);
        const int64_t needed_later = needed;
        for (int32_t at = start; at < end; at++) {
            const int64_t top = MAX(at / w->out_w * w->stride_h - w->pad_top, 0);
            const int64_t left = MAX(at % w->out_w * w->stride_w - w->pad_left, 0);
            needed = MIN(needed, top * w->in_w + left);
        }
        lead = MAX(lead,
                   end * out_pixel - (s->kernel->reads_first ? needed_later : needed) * in_pixel);
    }
    return (size_t)lead;
}

void draft_single_step(const step_order *order, size_t step, pass_draft *draft) {
    const graph *g = order->graph;
    const device_step *s = &order->steps->items[step];
    const tensor *out = output_of(g, s->node);
    const int positions[] = {s->input, s->other};
    *draft = (pass_draft){step, 1, s->scratch_bytes};
    if (s->kernel->reach == REACH_WINDOW)
        offer_overlap(order, step_input(g, s, s->input), window_lead(g, s), draft);
    for (int i = 0; s->kernel->reach == REACH_ELEMENT && i < 1 + (s->other != 0); i++) {
        const tensor *in = input_of(g, s->node, positions[i]);
        if (tensor_size(in) == tensor_size(out))
            offer_overlap(order, step_input(g, s, positions[i]),
                          tensor_bytes(out) - MIN(tensor_bytes(in), tensor_bytes(out)), draft);
    }
}
