/* Exports TFLite, and then opens the file again to tell the user whether it is the same model. */
#include <math.h>

#include "export/export.h"
#include "export/patterns.h"
#include "formats/model_file.h"
#include "graph/op.h"
#include "infer/describe.h"

/* Of the largest float output. */
#define FLOAT_TOLERANCE 1e-3

static tempr_status compare_answers(tempr_context *ctx, const tempr_model *model,
                                    const graph *written, tempr_result *r) {
    const tensor *out = graph_output(&model->graph);
    float_levels levels;
    char *ours, *theirs;
    double gap = 0, largest = 0;
    TRY(choose_levels(ctx, model, &levels));
    TRY(run_patterns(ctx, &model->graph, &levels, &ours));
    TRY(run_patterns(ctx, written, &levels, &theirs));
    for (size_t i = 0; i < TRT_PATTERNS * tensor_size(out); i++) {
        const double value = element_get(ours, port_type(out), i);
        gap = fmax(gap, fabs(value - element_get(theirs, port_type(out), i)));
        largest = fmax(largest, fabs(value));
    }
    if (gap > (is_int8(out) ? 0 : FLOAT_TOLERANCE * largest))
        result_finding(r, FINDING_WARNING,
                       "On %d trial inputs, the file's outputs differ from the model's by up to "
                       "%g%s. Evaluate and audit the file itself.",
                       TRT_PATTERNS, gap, is_int8(out) ? " in their stored values" : "");
    return TEMPR_OK;
}

static tempr_status reopen(tempr_context *ctx, const tempr_model *model, const char *path,
                           tempr_model *written, tempr_result *r) {
    const graph *g = &model->graph;
    const tempr_status status = model_read(ctx, path, written);
    if (status == TEMPR_UNSUPPORTED) {
        result_finding(r, FINDING_NOTE,
                       "tempr cannot open this file itself, so keep the model for audits (%s).",
                       ctx->message);
        return TEMPR_OK;
    }
    TRY(status);
    return g->inputs.count == 1 ? compare_answers(ctx, model, &written->graph, r) : TEMPR_OK;
}

static void warn_of_differences(const graph *g, tempr_result *r) {
    bool rounds_otherwise = g->rounding != ROUNDING_TFLM && graph_is_quantized(g),
         keeps_cells = false;
    for (const node *n = g->nodes; n < g->nodes + g->node_count; n++) {
        rounds_otherwise |= n->was_unsigned && (n->op->macs || n->op == &op_average_pool);
        keeps_cells |= n->op == &op_recurrent && is_int8(output_of(g, n));
    }
    if (rounds_otherwise)
        result_finding(r, FINDING_WARNING,
                       "The model rounds otherwise than int8 TFLite does, so the file's outputs "
                       "can differ a little.");
    if (keeps_cells)
        result_finding(r, FINDING_WARNING,
                       "TFLite's int8 LSTM keeps its state between runs: reset the interpreter "
                       "before each sample.");
    if (graph_is_hybrid(g))
        result_finding(r, FINDING_WARNING,
                       "TensorFlow Lite Micro cannot run int8 weights on float data; LiteRT can.");
}

tempr_status export_tflite(tempr_context *ctx, tempr_model *model, const char *path,
                           tempr_result *r) {
    tempr_model *written;
    TRY(model_write_tflite(ctx, model, path));
    result_finding(r, FINDING_NOTE, "Wrote %s", path);
    warn_of_differences(&model->graph, r);
    TRY(model_create(&written));
    const tempr_status status = reopen(ctx, model, path, written, r);
    tempr_model_free(written);
    TRY(status);
    return describe_model(ctx, model, r, result_set(r, r->root, "model", json_object()), NULL);
}
