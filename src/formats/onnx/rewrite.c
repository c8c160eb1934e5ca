/* Rewrites of the parsed file, which leave the importer one form of each thing to read. */
#include "formats/onnx/builder.h"
#include "formats/onnx/reader.h"

/* The QOperator form. Each operand is three inputs: its data, scale and zero point. */
static const struct {
    const char *fused, *plain;
    size_t operands, output_scale, bias; /* the last two are positions; a bias of 0 is none */
} fused_forms[] = {
    {"QLinearConv", "Conv", 2, 6, 8},
    {"QGemm", "Gemm", 2, 7, 6},
    {"QLinearMatMul", "MatMul", 2, 6},
    {"QLinearAdd", "Add", 2, 6},
    {"QLinearMul", "Mul", 2, 6},
    {"QLinearAveragePool", "AveragePool", 1, 3},
    {"QLinearGlobalAveragePool", "GlobalAveragePool", 1, 3},
    {"QLinearLeakyRelu", "LeakyRelu", 1, 3},
    {"QLinearSigmoid", "Sigmoid", 1, 3},
    {"QLinearSoftmax", "Softmax", 1, 3},
    {"QLinearConcat", "Concat", MAX_INPUTS, 0}, /* its operands follow the output's two */
};

static Onnx__Node *last_built(const onnx_builder *b) {
    return b->graph.node[b->graph.n_node - 1];
}

static tempr_status expand_fused(onnx_builder *b, const Onnx__Node *n, size_t form) {
    const size_t out = fused_forms[form].output_scale, bias = fused_forms[form].bias;
    const bool is_conv = is_op(n, "QLinearConv");
    const char *inputs[MAX_INPUTS + 1] = {0};
    for (size_t i = 0, at = out ? 0 : 2; i < fused_forms[form].operands && at < n->n_input;
         i++, at += 3) {
        inputs[i] = BUILD(b, "DequantizeLinear", n->input[at], input_name(n, at + 1),
                          input_name(n, at + 2));
        build_integer_attribute(b, "axis", is_conv || integer_attribute(n, "transB", 0) ? 0 : -1);
    }
    if (bias && *input_name(n, bias)) {
        inputs[2] =
            BUILD(b, "DequantizeLinear", n->input[bias], BUILD(b, "Mul", n->input[1], n->input[4]));
        build_integer_attribute(b, "axis", -1);
    }
    const char *result = build_node(b, fused_forms[form].plain, inputs);
    if (b->failed)
        return TEMPR_NO_MEMORY;
    last_built(b)->name = n->name;
    last_built(b)->attribute = n->attribute;
    last_built(b)->n_attribute = n->n_attribute;
    if (*input_name(n, out))
        BUILD(b, "QuantizeLinear", result, n->input[out], input_name(n, out + 1));
    last_built(b)->output[0] = n->output[0];
    return b->failed ? TEMPR_NO_MEMORY : TEMPR_OK;
}

static tempr_status expand_all_fused(onnx_reader *r, Onnx__Graph *g) {
    onnx_builder b = {&r->ctx->scratch, .prefix = "expanded"};
    for (size_t i = 0; i < g->n_node; i++) {
        Onnx__Node *n = g->node[i];
        size_t form = 0;
        while (form < COUNT_OF(fused_forms) && !is_op(n, fused_forms[form].fused))
            form++;
        if (is_op(n, "QuantizeLinear") || is_op(n, "DequantizeLinear"))
            n->domain = NULL; /* ONNX Runtime has copies of these in its own domain */
        if (form < COUNT_OF(fused_forms) && !integer_attribute(n, "channels_last", 0))
            TRY(expand_fused(&b, n, form));
        else
            APPEND(b.memory, b.graph.node, b.graph.n_node, n);
    }
    g->node = b.graph.node;
    g->n_node = b.graph.n_node;
    return TEMPR_OK;
}

static tempr_status add_class(tempr_model *model, const char *name) {
    return name ? text_list_add(&model->memory, &model->classes, name) : TEMPR_NO_MEMORY;
}

static tempr_status read_classes(onnx_reader *r, const Onnx__Graph *g, const char *name,
                                 tempr_model *model) {
    for (size_t i = 0; i < g->n_initializer; i++) {
        const Onnx__Tensor *t = g->initializer[i];
        const constant *numbers = NULL;
        if (!t->name || strcmp(t->name, name) != 0)
            continue;
        for (size_t c = 0; c < t->n_string_data; c++)
            TRY(add_class(model, arena_printf(&r->ctx->scratch, "%.*s", (int)t->string_data[c].len,
                                              t->string_data[c].data)));
        if (t->n_string_data == 0)
            TRY(decode_tensor(r, t, &numbers));
        for (size_t c = 0; numbers && c < shape_count(&numbers->shape); c++)
            TRY(add_class(model, arena_printf(&r->ctx->scratch, "%.0f",
                                              element_get(numbers->data, numbers->type, c))));
    }
    return TEMPR_OK;
}

/* scikit-learn ends a classifier by looking up the label of the highest probability, and by
 * zipping labels with probabilities. The probabilities become the output, and the labels its names.
 */
static tempr_status drop_label_tail(onnx_reader *r, Onnx__Graph *g, tempr_model *model) {
    for (size_t i = 0; g->n_output && i < g->n_node; i++) {
        const Onnx__Node *n = g->node[i],
                         *lookup = is_op(n, "ArgMax") ? only_reader(r, n->output[0]) : NULL;
        if (!is_op(lookup, "ArrayFeatureExtractor") || n->n_input == 0)
            continue;
        g->output[0]->name = n->input[0];
        g->n_output = 1;
        return read_classes(r, g, input_name(lookup, 0), model);
    }
    return TEMPR_OK;
}

static bool is_stored_one(onnx_reader *r, const Onnx__Graph *g, const char *name) {
    const constant *c;
    for (size_t i = 0; i < g->n_initializer; i++)
        if (g->initializer[i]->name && strcmp(g->initializer[i]->name, name) == 0)
            return decode_tensor(r, g->initializer[i], &c) == TEMPR_OK && c->shape.rank == 0 &&
                   element_get(c->data, c->type, 0) == 1;
    return false;
}

/* Sign, Abs, Add, Log and Mul, in the order that write.c gives them. Taken one by one, they would
 * have no gradient at zero, where many columns sit. */
static void join_signed_logs(onnx_reader *r, Onnx__Graph *g) {
    for (size_t i = 0; i + 4 < g->n_node; i++) {
        Onnx__Node **n = g->node + i;
        if (!is_op(n[0], "Sign") || !is_op(n[1], "Abs") || !is_op(n[2], "Add") ||
            !is_op(n[3], "Log") || !is_op(n[4], "Mul") || n[0]->n_input != 1 ||
            strcmp(n[0]->input[0], input_name(n[1], 0)) != 0 ||
            !is_stored_one(r, g, input_name(n[2], 1)))
            continue;
        bool chained = true;
        for (int link = 0; link < 4; link++)
            chained &= only_reader(r, n[link]->output[0]) == n[link ? link + 1 : 4];
        if (!chained)
            continue;
        n[4]->op_type = SIGNED_LOG;
        n[4]->input = n[0]->input;
        n[4]->n_input = 1;
    }
}

static tempr_status drop_unneeded(onnx_reader *r, Onnx__Graph *g) {
    text_list needed = {0};
    size_t first = g->n_node;
    for (size_t i = 0; i < g->n_output; i++)
        APPEND(&r->ctx->scratch, needed.items, needed.count,
               g->output[i]->name ? g->output[i]->name : "");
    for (size_t i = g->n_node; i-- > 0;) {
        Onnx__Node *n = g->node[i];
        bool wanted = false;
        for (size_t j = 0; j < n->n_output; j++)
            wanted |= text_list_find(&needed, n->output[j]) >= 0;
        for (size_t j = 0; wanted && j < n->n_input; j++)
            APPEND(&r->ctx->scratch, needed.items, needed.count, n->input[j]);
        if (wanted)
            g->node[--first] = n;
    }
    g->node += g->n_node ? first : 0;
    g->n_node -= first;
    return TEMPR_OK;
}

tempr_status rewrite_graph(onnx_reader *r, Onnx__Graph *g, tempr_model *model) {
    TRY(drop_label_tail(r, g, model));
    join_signed_logs(r, g);
    TRY(drop_unneeded(r, g));
    return expand_all_fused(r, g);
}
