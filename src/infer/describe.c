#include "infer/describe.h"

#include <float.h>

#include "graph/op.h"

static json_t *port_fields(const tensor *t) {
    json_t *port = json_pack("{so so ss}", "name", json_text(t->name), "shape",
                             json_shape(&t->shape), "type", type_name(t->format.type));
    if (is_int8(t) && json_object_update_new(port, json_pack("{sf si}", "scale", t->format.scale,
                                                             "zero_point", t->format.zero)) != 0) {
        json_decref(port);
        return NULL;
    }
    return port;
}

static json_t *port_text(const tensor *t) {
    if (!is_int8(t))
        return json_format("%s float32", shape_text(&t->shape).text);
    return json_format("%s int8, scale %g, zero point %d", shape_text(&t->shape).text,
                       t->format.scale, t->format.zero);
}

tempr_status describe_model(tempr_context *ctx, const tempr_model *model, tempr_result *r,
                            json_t *fields, json_t *facts) {
    const graph *g = &model->graph;
    const graph_cost cost = graph_total_cost(g);
    const bool quantized = graph_is_quantized(g), tflm = g->rounding == ROUNDING_TFLM;
    device_plan plan;
    TRY(device_plan_make(&ctx->scratch, g, &plan));
    result_merge(
        r, fields,
        json_pack("{so* ss* sI sI sI sI sb ss* so so so}", "path",
                  model->path ? json_text(model->path) : NULL, "sha256",
                  model->path ? model->sha256 : NULL, "parameters", (json_int_t)cost.parameters,
                  "macs", (json_int_t)cost.macs, "weight_bytes", (json_int_t)plan.weight_bytes,
                  "arena_bytes", (json_int_t)plan.arena_bytes, "quantized", quantized, "rounding",
                  !quantized ? NULL
                  : tflm     ? "tflm"
                             : "onnx",
                  "input", port_fields(graph_input(g)), "output", port_fields(graph_output(g)),
                  "classes", json_text_list(&model->classes)));
    if (!facts)
        return TEMPR_OK;
    if (model->path) {
        result_fact(r, facts, "Model", json_text(model->path));
        result_fact(r, facts, "SHA-256", json_string(model->sha256));
    }
    result_fact(r, facts, "Arithmetic",
                json_string(!quantized ? "float32"
                            : tflm     ? "int8, rounded as TensorFlow Lite Micro does"
                                       : "int8, rounded as ONNX does"));
    for (size_t i = 0; i < g->inputs.count; i++)
        result_fact(r, facts, "Input", port_text(&g->tensors[g->inputs.items[i]]));
    for (size_t i = 0; i < g->outputs.count; i++)
        result_fact(r, facts, "Output", port_text(&g->tensors[g->outputs.items[i]]));
    if (model->classes.count)
        result_fact(r, facts, "Classes",
                    json_text(text_list_join(&ctx->scratch, &model->classes, 12)));
    result_fact(r, facts, "Size",
                json_format("%s parameters, %s MACs a sample", with_commas(cost.parameters).text,
                            with_commas(cost.macs).text));
    result_fact(r, facts, "On a device",
                json_format("%s bytes of weights, %s bytes of arena",
                            with_commas(plan.weight_bytes).text,
                            with_commas(plan.arena_bytes).text));
    return TEMPR_OK;
}

static const char *clamp_name(const node *n) {
    if (!n->clamped)
        return "";
    return n->clamp.low != 0          ? " + clip"
           : n->clamp.high == FLT_MAX ? " + relu"
           : n->clamp.high == 6       ? " + relu6"
                                      : " + clip";
}

void describe_layers(const graph *g, tempr_result *r) {
    json_t *rows =
        result_table(r, "Layers", NULL,
                     json_pack("[sssss]", "Operator", "Output", "Type", "Parameters", "MACs"));
    for (const node *n = g->nodes; n < g->nodes + g->node_count; n++) {
        const graph_cost cost = node_cost(g, n);
        const tensor *out = output_of(g, n);
        if (!n->op->is_view)
            result_append(r, rows,
                          json_pack("[s+ssII]", n->op->name, clamp_name(n),
                                    shape_text(&out->shape).text, type_name(out->format.type),
                                    (json_int_t)cost.parameters, (json_int_t)cost.macs));
    }
}
