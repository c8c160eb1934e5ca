/* The trace command: replays the inputs in a device's log with the plain kernels, and compares
 * every layer. Other text in the log, on its own lines or before ours, is passed over. */
#include "trt_trace.h"

#include <math.h>
#include <sodium.h>

#include "export/writer.h"
#include "graph/op.h"

#define LONGEST_LOG ((size_t)1 << 32)
/* Of a float layer's largest value. */
#define FLOAT_TOLERANCE 1e-4

/* What the log has of one layer, in the present run. Layer 0 is the input. */
typedef struct {
    const tensor *tensor;
    const node *node;
    uint8_t *bytes;
    size_t filled;
} logged_layer;

typedef struct {
    tempr_result *result;
    device_plan plan;
    char *device;
    logged_layer *layers;
    size_t layer_count, runs, line;
    bool differs;
} replay;

static tempr_status start_replay(tempr_context *ctx, const graph *g, replay *p) {
    TRY(device_plan_make(&ctx->scratch, g, &p->plan));
    g = p->plan.graph;
    NEW(&ctx->scratch, p->device, p->plan.arena_bytes);
    NEW(&ctx->scratch, p->layers, g->node_count + 1);
    device_plan_reset(&p->plan, p->device);
    p->layers[p->layer_count++].tensor = graph_input(g);
    for (const node *n = g->nodes; n < g->nodes + g->node_count; n++)
        if (!n->op->is_view)
            p->layers[p->layer_count++] = (logged_layer){output_of(g, n), n};
    for (size_t i = 0; i < p->layer_count; i++)
        NEW(&ctx->scratch, p->layers[i].bytes, tensor_bytes(p->layers[i].tensor));
    return TEMPR_OK;
}

static json_t *json_finite(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

static void compare_layer(replay *p, size_t number) {
    const logged_layer *l = &p->layers[number];
    const tempr_type type = l->tensor->format.type;
    const void *host = p->device + p->plan.offsets[l->node->output];
    const size_t count = l->filled / type_size(type);
    size_t differing = 0, first = 0;
    double tolerance = 0;
    for (size_t i = 0; type == TEMPR_FLOAT32 && i < count; i++)
        if (isfinite(element_get(host, type, i)))
            tolerance = fmax(tolerance, FLOAT_TOLERANCE * fabs(element_get(host, type, i)));
    for (size_t i = count; i-- > 0;) {
        const double ours = element_get(host, type, i), theirs = element_get(l->bytes, type, i);
        if (!(ours == theirs || fabs(ours - theirs) <= tolerance || (isnan(ours) && isnan(theirs))))
            differing++, first = i;
    }
    if (differing == 0)
        return;
    const double ours = element_get(host, type, first), theirs = element_get(l->bytes, type, first);
    p->differs = true;
    result_set(p->result, p->result->root, "difference",
               json_pack("{sI sI ss sI sI so so}", "run", (json_int_t)p->runs, "layer",
                         (json_int_t)number, "operator", l->node->op->name, "values",
                         (json_int_t)differing, "index", (json_int_t)first, "host",
                         json_finite(ours), "device", json_finite(theirs)));
    result_finding(p->result, FINDING_BAD,
                   "In run %zu, the first layer that differs is layer %zu (%s, giving %s), in %zu "
                   "of %zu values. Value %zu is %g on the device and %g on the host.",
                   p->runs, number, l->node->op->name, shape_text(&l->tensor->shape).text,
                   differing, count, first, theirs, ours);
}

/* A stream never computes the last rows of a layer if nothing reads them, so only the input and
 * the output must be whole. */
static tempr_status check_complete(tempr_context *ctx, const replay *p, size_t number) {
    const logged_layer *l = &p->layers[number];
    const graph *g = p->plan.graph;
    const bool is_port = !l->node || l->node->output == graph_storage(g, g->outputs.items[0]);
    if (l->filled >= (is_port ? tensor_bytes(l->tensor) : 1))
        return TEMPR_OK;
    return FAIL(ctx, TEMPR_BAD_DATA,
                "run %zu stops short at layer %zu, with no difference before it: the device "
                "stopped there, or the log is cut off or of another model",
                p->runs, number);
}

static tempr_status finish_run(tempr_context *ctx, replay *p) {
    const device_plan *plan = &p->plan;
    size_t pass = 0;
    p->runs++;
    TRY(check_complete(ctx, p, 0));
    memcpy(p->device + plan->offsets[plan->graph->inputs.items[0]], p->layers->bytes,
           p->layers->filled);
    for (size_t number = 1; number < p->layer_count && !p->differs; number++) {
        for (; pass < plan->pass_count && plan->steps.items[pass].node == p->layers[number].node;
             pass++)
            device_pass_run(plan, &plan->passes[pass], p->device);
        compare_layer(p, number);
        TRY(p->differs ? TEMPR_OK : check_complete(ctx, p, number));
    }
    device_plan_keep_states(plan, p->device);
    for (size_t number = 0; number < p->layer_count; number++)
        p->layers[number].filled = 0;
    return TEMPR_OK;
}

/* The layer's 2 bytes and the offset's 4, high byte first, and then the values. */
static tempr_status take_line(tempr_context *ctx, replay *p, const char *text, size_t length) {
    uint8_t bytes[6 + TRT_TRACE_BYTES];
    size_t count;
    if (sodium_hex2bin(bytes, sizeof bytes, text, length, " \r", &count, NULL) != 0 || count <= 6)
        return FAIL(ctx, TEMPR_BAD_DATA, "line %zu is garbled", p->line);
    const size_t number = (size_t)bytes[0] << 8 | bytes[1];
    const size_t offset =
        (size_t)bytes[2] << 24 | (size_t)bytes[3] << 16 | (size_t)bytes[4] << 8 | bytes[5];
    count -= 6;
    if (number == 0 && offset == 0 && p->layers->filled)
        TRY(finish_run(ctx, p));
    if (number >= p->layer_count || offset + count > tensor_bytes(p->layers[number].tensor))
        return FAIL(ctx, TEMPR_BAD_DATA,
                    "line %zu does not suit this model's layer %zu; is the log of another model?",
                    p->line, number);
    logged_layer *l = &p->layers[number];
    if (offset != l->filled)
        return FAIL(ctx, TEMPR_BAD_DATA,
                    "text was lost or repeated before line %zu; log the run again", p->line);
    memcpy(l->bytes + offset, bytes + 6, count);
    l->filled += count;
    return TEMPR_OK;
}

static tempr_status replay_log(tempr_context *ctx, const char *path, replay *p) {
    const size_t mark_length = strlen(TRT_TRACE_MARK);
    byte_span log;
    TRY(file_read(ctx, &ctx->scratch, path, LONGEST_LOG, &log));
    for (size_t at = 0, length; at < log.size && !p->differs; at += length + 1) {
        const char *line = (const char *)log.data + at, *end = memchr(line, '\n', log.size - at);
        length = end ? (size_t)(end - line) : log.size - at;
        const char *mark = memmem(line, length, TRT_TRACE_MARK, mark_length);
        p->line++;
        if (mark)
            TRY(take_line(ctx, p, mark + mark_length,
                          length - (size_t)(mark - line) - mark_length));
    }
    if (!p->layers->filled)
        return FAIL(ctx, TEMPR_BAD_DATA,
                    "it holds no trace; build the exported code with NET_TRACE defined");
    return p->differs ? TEMPR_OK : finish_run(ctx, p);
}

tempr_status compare_trace(tempr_context *ctx, const tempr_model *model, const char *log,
                           tempr_result *r) {
    replay p = {r};
    TRY(check_exportable(ctx, &model->graph));
    TRY(start_replay(ctx, &model->graph, &p));
    TRY_AT(ctx, replay_log(ctx, log, &p), "%s", log);
    result_merge(r, r->root,
                 json_pack("{sI sb}", "runs", (json_int_t)p.runs, "passed", !p.differs));
    if (!p.differs)
        result_finding(r, FINDING_GOOD,
                       "The device agrees with the host in all %zu layers of %zu run%s.",
                       p.layer_count - 1, p.runs, p.runs == 1 ? "" : "s");
    return TEMPR_OK;
}
