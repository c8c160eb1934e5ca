#include "infer/describe.h"

#include <float.h>

#include "graph/op.h"
#include "trt_recurrent.h"

static json_t *port_fields(const tensor *t) {
    json_t *port = json_pack("{so so ss}", "name", json_text(t->name), "shape",
                             json_shape(&t->shape), "type", type_name(port_type(t)));
    if (is_int8(t) && json_object_update_new(port, json_pack("{sf si}", "scale", t->format.scale,
                                                             "zero_point", port_zero(t))) != 0) {
        json_decref(port);
        return NULL;
    }
    return port;
}

static json_t *port_text(const tensor *t) {
    if (!is_int8(t))
        return json_format("%s float32", shape_text(&t->shape).text);
    return json_format("%s %s, scale %g, zero point %d", shape_text(&t->shape).text,
                       type_name(port_type(t)), t->format.scale, port_zero(t));
}

typedef struct {
    const char *profile, *text;
} arithmetic;

static const arithmetic *arithmetic_of(const graph *g) {
    static const arithmetic kinds[] = {{"tflm", "int8, rounded as TensorFlow Lite Micro does"},
                                       {"onnx", "int8, rounded as ONNX does"},
                                       {"hybrid", "int8 weights on float32 data"},
                                       {NULL, "float32"}};
    return &kinds[graph_is_quantized(g) ? g->rounding != ROUNDING_TFLM
                  : graph_is_hybrid(g)  ? 2
                                        : 3];
}

static tempr_status plan_as_asked(tempr_context *ctx, const graph *g, device_plan *plan) {
    return device_plan_for(&ctx->scratch, g, plan_goal_named(ctx->options->optimize), plan);
}

tempr_status describe_model(tempr_context *ctx, const tempr_model *model, tempr_result *r,
                            json_t *fields, json_t *facts) {
    device_plan planned;
    TRY(plan_as_asked(ctx, &model->graph, &planned));
    return describe_planned(ctx, model, &planned, r, fields, facts);
}

tempr_status describe_planned(tempr_context *ctx, const tempr_model *model, const device_plan *plan,
                              tempr_result *r, json_t *fields, json_t *facts) {
    const graph *g = &model->graph;
    const graph_cost cost = graph_total_cost(g);
    const arithmetic *kind = arithmetic_of(g);

    result_merge(r, fields,
                 json_pack("{so* ss* sI sI sI sI sb ss* sb so so so}", "path",
                           model->path ? json_text(model->path) : NULL, "sha256",
                           model->path ? model->sha256 : NULL, "parameters",
                           (json_int_t)cost.parameters, "macs", (json_int_t)cost.macs,
                           "weight_bytes", (json_int_t)plan->weight_bytes, "arena_bytes",
                           (json_int_t)plan->arena_bytes, "quantized", kind->profile != NULL,
                           "rounding", kind->profile, "streams", g->state_count > 0, "input",
                           port_fields(graph_input(g)), "output", port_fields(graph_output(g)),
                           "classes", json_text_list(&model->classes)));
    result_set(r, fields, "optimize", json_string(plan_goal_name(plan->goal)));
    if (!facts)
        return TEMPR_OK;
    if (model->path) {
        result_fact(r, facts, "Model", json_text(model->path));
        result_fact(r, facts, "SHA-256", json_string(model->sha256));
    }
    result_fact(r, facts, "Arithmetic", json_string(kind->text));
    for (size_t i = 0; i < g->inputs.count; i++)
        result_fact(r, facts, "Input", port_text(&g->tensors[g->inputs.items[i]]));
    for (size_t i = 0; i < g->outputs.count; i++)
        result_fact(r, facts, "Output", port_text(&g->tensors[g->outputs.items[i]]));
    for (size_t i = 0; i < g->notices.count; i++)
        result_fact(r, facts, "Note", json_string(g->notices.items[i]));
    if (graph_is_random(g))
        result_fact(r, facts, "Random", json_string("each run draws its own noise"));
    if (g->state_count)
        result_fact(r, facts, "State",
                    json_format("%zu tensors, kept from each row to the next", g->state_count));
    if (model->classes.count)
        result_fact(r, facts, "Classes",
                    json_text(text_list_join(&ctx->scratch, &model->classes, 12)));
    result_fact(r, facts, "Size",
                json_format("%s parameters, %s MACs a sample", with_commas(cost.parameters).text,
                            with_commas(cost.macs).text));
    result_fact(r, facts, "On a device",
                json_format("%s bytes of weights, %s bytes of arena",
                            with_commas(plan->weight_bytes).text,
                            with_commas(plan->arena_bytes).text));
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

static const char *layer_name(const node *n) {
    static const char *const cells[] = {
        [TRT_LSTM] = "lstm", [TRT_GRU] = "gru", [TRT_GRU_RESET_FIRST] = "gru", [TRT_RNN] = "rnn"};
    return n->op == &op_recurrent ? cells[n->recurrence.cell] : n->op->name;
}

static const char *layer_type(const graph *g, const node *n) {
    const tempr_type type = output_of(g, n)->format.type;
    return type == TEMPR_FLOAT32 && n->op->macs && is_int8(input_of(g, n, 1)) ? "hybrid"
                                                                              : type_name(type);
}

tempr_status describe_layers(tempr_context *ctx, const graph *g, tempr_result *r) {
    device_plan plan;
    size_t step = 0;
    TRY(plan_as_asked(ctx, g, &plan));
    g = plan.graph;
    json_t *rows = result_table(r, "Layers", NULL,
                                json_pack("[sssssss]", "Operator", "Output", "Type", "Parameters",
                                          "MACs", "Weight bytes", "Output bytes"));
    json_t *listed = result_set(r, r->root, "layers", json_array());

    for (const node *n = g->nodes; n < g->nodes + g->node_count; n++) {
        const graph_cost cost = node_cost(g, n);
        const tensor *out = output_of(g, n);
        const json_int_t parameters = (json_int_t)cost.parameters, macs = (json_int_t)cost.macs;
        json_int_t weight_bytes = 0;

        if (n->op->is_view)
            continue;
        for (; step < plan.steps.count && plan.steps.items[step].node == n; step++)
            weight_bytes += (json_int_t)step_bytes(&plan, step);
        result_append(r, rows,
                      json_pack("[s+ssIIII]", layer_name(n), clamp_name(n),
                                shape_text(&out->shape).text, layer_type(g, n), parameters, macs,
                                weight_bytes, (json_int_t)tensor_bytes(out)));
        result_append(r, listed,
                      json_pack("{ss so ss sI sI sI sI}", "operator", layer_name(n), "shape",
                                json_shape(&out->shape), "type", layer_type(g, n), "parameters",
                                parameters, "macs", macs, "weight_bytes", weight_bytes,
                                "output_bytes", (json_int_t)tensor_bytes(out)));
    }
    return TEMPR_OK;
}
