/* Turns a run of steps into the stages of trt_stream(), and finds how many rows each must keep by
 * going through that function's own schedule. */
#include "graph/device/passes.h"

/* Calls cost time, so a band is never a tiny share of its tensor, nor less than two tiles. */
#define MOST_BANDS 128
#define LEAST_POSITIONS 6

typedef struct {
    int32_t count;
    bool along_width;
} row_axis;

static row_axis rows_of(const tensor *t) {
    if (t->shape.rank > 3)
        return (row_axis){1};
    const shape image = shape_extended(&t->shape, 3);
    return image.dims[0] > 1 ? (row_axis){image.dims[0]} : (row_axis){image.dims[1], true};
}

/* The stage that holds `value` as that many rows, or -1. */
static int32_t source_stage(const graph *g, int value, int32_t rows, pass_draft *draft) {
    for (int32_t i = 0; i < draft->stage_count; i++)
        if (draft->values[i] == value)
            return draft->stages[i].rows == rows ? i : -1;
    if (g->tensors[value].data || draft->stage_count == TRT_MOST_STAGES)
        return -1;
    draft->values[draft->stage_count] = value;
    draft->stages[draft->stage_count] =
        (trt_stage){.other_source = -1,
                    .rows = rows,
                    .row_bytes = (int32_t)tensor_bytes(&g->tensors[value]) / rows,
                    .kept = rows};
    return draft->stage_count++;
}

/* Returns the input's rows, or 0 if the window does not slide along the output's. */
static int32_t follow_window(const trt_window *w, trt_stage *stage) {
    const bool across = stage->along_width;
    if (across ? w->out_w != stage->rows || w->out_h != 1 || w->in_h != 1 : w->out_h != stage->rows)
        return 0;
    stage->stride = across ? w->stride_w : w->stride_h;
    stage->extent =
        1 + (across ? (w->size_w - 1) * w->dilation_w : (w->size_h - 1) * w->dilation_h);
    stage->pad = across ? w->pad_left : w->pad_top;
    return across ? w->in_w : w->in_h;
}

/* It is either computed row by row too, or a constant that is the same for every row. */
static bool add_other_operand(const graph *g, const device_step *s, trt_stage *stage,
                              pass_draft *draft) {
    const tensor *other = input_of(g, s->node, s->other);
    stage->constant = other->data;
    if (other->data)
        return shape_extended(&other->shape, 3).dims[stage->along_width] == 1;
    if (tensor_size(other) == tensor_size(output_of(g, s->node)))
        stage->other_source = source_stage(g, step_input(g, s, s->other), stage->rows, draft);
    return stage->other_source >= 0;
}

static bool add_stage(const graph *g, const device_step *s, pass_draft *draft) {
    const tensor *out = output_of(g, s->node);
    const row_axis rows = rows_of(out);
    trt_stage stage = {
        s->kernel->run_band,
        s->params,
        .other_source = -1,
        .rows = rows.count,
        .row_bytes = (int32_t)tensor_bytes(out) / rows.count,
        .band = MAX(DIVIDE_UP(rows.count, MOST_BANDS), rows.along_width ? LEAST_POSITIONS : 1),
        .stride = 1,
        .extent = 1,
        .along_width = rows.along_width};
    if (!stage.run || rows.count < 2)
        return false;
    const int32_t in_rows = s->kernel->reach == REACH_WINDOW ? follow_window(s->params, &stage)
                            : tensor_size(input_of(g, s->node, s->input)) == tensor_size(out)
                                ? rows.count
                                : 0;
    stage.source = in_rows ? source_stage(g, step_input(g, s, s->input), in_rows, draft) : -1;
    if (stage.source < 0 || (s->other && !add_other_operand(g, s, &stage, draft)) ||
        draft->stage_count == TRT_MOST_STAGES)
        return false;
    draft->scratch_bytes = MAX(draft->scratch_bytes, s->scratch_bytes);
    draft->values[draft->stage_count] = s->node->output;
    draft->stages[draft->stage_count++] = stage;
    return true;
}

/* Called as the last stage is about to have `written` bytes: no reader may be overtaken. */
static void widen_leads(const pass_draft *draft, const int32_t *made, int64_t written,
                        int64_t *leads) {
    for (int32_t at = 0, first; at < draft->stage_count; at++) {
        const trt_stage *s = &draft->stages[at];
        const int32_t sources[] = {s->source, s->other_source};
        if (!s->run || made[at] == s->rows)
            continue;
        trt_next_band(draft->stages, at, made[at], &first);
        for (int i = 0; i < 2 && sources[i] >= 0; i++)
            leads[sources[i]] = MAX(leads[sources[i]],
                                    written - (int64_t)first * draft->stages[sources[i]].row_bytes);
    }
}

static void rehearse(const step_order *order, pass_draft *draft) {
    trt_stage *stages = draft->stages;
    const int32_t last = draft->stage_count - 1;
    int32_t made[TRT_MOST_STAGES] = {0}, first;
    int64_t leads[TRT_MOST_STAGES] = {0};
    stages[last].kept = stages[last].rows;
    for (int32_t i = 0; i < last; i++)
        made[i] = stages[i].run ? 0 : stages[i].rows;
    while (made[last] < stages[last].rows) {
        const int32_t at = trt_next_stage(stages, last, made);
        const int32_t rows = trt_next_band(stages, at, made[at], &first).rows;
        const int32_t sources[] = {stages[at].source, stages[at].other_source};
        for (int i = 0; i < 2 && sources[i] >= 0; i++)
            stages[sources[i]].kept = MAX(stages[sources[i]].kept, made[sources[i]] - first);
        stages[at].kept = MAX(stages[at].kept, rows);
        if (at == last)
            widen_leads(draft, made, (int64_t)(made[at] + rows) * stages[at].row_bytes, leads);
        made[at] += rows;
    }
    for (int32_t i = 0; i < last; i++)
        if (!stages[i].run)
            offer_overlap(order, draft->values[i], (size_t)leads[i], draft);
}

bool draft_stream(const step_order *order, size_t first, size_t count, pass_draft *draft) {
    *draft = (pass_draft){first, count};
    for (size_t i = first; i < first + count; i++) {
        const device_step *s = &order->steps->items[i];
        const bool needed_later =
            i + 1 < first + count && order->last_reader[s->node->output] >= first + count;
        if (needed_later || !add_stage(order->graph, s, draft))
            return false;
    }
    rehearse(order, draft);
    return true;
}
