/* Writes NAME.c: the runtime headers that the model needs, its constants, and the calls. */
#include "export/writer.h"
#include "graph/op.h"

/* A layer gets its own copy of a kernel if it has a pixel for every so many of the model's
 * multiplications: the work on each pixel that constant sizes save is then worth the code. */
#define MACS_FOR_A_PIXEL 16000
#define MOST_FITTED 4

static size_t pixels_if_fitting(const device_step *s) {
    return s->kernel->gains_from_constants ? (size_t)s->node->window.out_h * s->node->window.out_w
                                           : 0;
}

static bool is_fitted(const c_export *x, size_t index) {
    const step_list *steps = &x->plan.steps;
    const size_t pixels = pixels_if_fitting(&steps->items[index]);
    size_t ahead = 0;
    if (x->plan.goal != PLAN_SPEED ||
        pixels * MACS_FOR_A_PIXEL <= graph_total_cost(x->plan.graph).macs)
        return false;
    for (size_t i = 0; i < steps->count; i++)
        ahead += pixels_if_fitting(&steps->items[i]) + (i < index) > pixels;
    return ahead < MOST_FITTED;
}

static void put_address(FILE *out, const device_plan *plan, int value) {
    const graph *g = plan->graph;
    if (g->tensors[value].data)
        fputs(array_name(plan, value_array(&g->tensors[value])).text, out);
    else if (graph_storage(g, value) == g->inputs.items[0])
        fputs("input", out);
    else
        fprintf(out, "memory + %zu", plan->offsets[value]);
}

static void put_call(FILE *out, const c_export *x, size_t index) {
    const device_plan *plan = &x->plan;
    const device_step *s = &plan->steps.items[index];
    if (is_fitted(x, index))
        fprintf(out, "    step%zu_fitted(", index);
    else
        fprintf(out, "    %s(&step%zu, ", s->kernel->name, index);
    put_address(out, plan, s->node->inputs[s->input]);
    fputs(", ", out);
    if (s->scratch_bytes)
        fprintf(out, "memory + %zu", s->scratch_offset);
    else if (s->other)
        put_address(out, plan, s->node->inputs[s->other]);
    else
        fputs("NULL", out);
    fprintf(out, ", memory + %zu);\n", plan->offsets[s->node->output]);
    if (index + 1 == plan->steps.count || s[1].node != s->node)
        fprintf(out, "    TRT_TRACE(%d, 0, memory + %zu, %zu);\n",
                layer_number(plan->graph, s->node), plan->offsets[s->node->output],
                tensor_bytes(output_of(plan->graph, s->node)));
}

static void put_init(FILE *out, const c_export *x) {
    const graph *g = x->plan.graph;
    fprintf(out, "\nvoid %s_init(void *arena) {\n%s", x->name,
            g->state_count ? "" : "    (void)arena;\n");
    for (size_t i = 0; i < g->state_count; i++) {
        const size_t at = x->plan.offsets[g->states[i].before],
                     bytes = tensor_bytes(&g->tensors[g->states[i].before]);
        if (initial_state(g, i).data)
            fprintf(out, "    memcpy((uint8_t *)arena + %zu, %s, %zu);\n", at,
                    array_name(&x->plan, initial_state(g, i)).text, bytes);
        else
            fprintf(out, "    memset((uint8_t *)arena + %zu, %d, %zu);\n", at,
                    *(const uint8_t *)g->states[i].initial, bytes);
    }
    fputs("}\n", out);
    if (graph_is_random(&x->model->graph))
        fprintf(out,
                "\nvoid %s_seed(void *arena, uint64_t seed) {\n    memcpy((uint8_t *)arena + %zu, "
                "&seed, sizeof seed);\n}\n",
                x->name, x->plan.offsets[g->states[g->state_count - 1].before]);
}

/* Kernels hold uint8 as int8, less 128, which is one bit turned over. */
static void put_turn(FILE *out, const char *from, size_t to, const tensor *port) {
    fprintf(out,
            "    for (size_t i = 0; i < %zu; i++)\n        memory[%zu + i] = (uint8_t)(%s[i] ^ "
            "0x80);\n",
            tensor_size(port), to, from);
}

static void put_results(FILE *out, const c_export *x) {
    const graph *g = x->plan.graph;
    for (size_t i = 0; i < g->outputs.count; i++) {
        const int value = g->outputs.items[i];
        short_text from;
        snprintf(from.text, sizeof from.text, "(memory + %zu)", x->plan.offsets[value]);
        if (g->tensors[value].is_unsigned)
            put_turn(out, from.text, x->plan.offsets[value], &g->tensors[value]);
    }
    put_template(
        out, x,
        "    if (output != @name@_output(arena))\n        memmove(output, "
        "@name@_output(arena), @NAME@_OUTPUT_COUNT * sizeof *output);\n    return 0;\n}\n");
}

static void put_run(FILE *out, const c_export *x) {
    const device_plan *plan = &x->plan;
    const graph *g = plan->graph;
    put_template(
        out, x,
        "\nint @name@_run(const @name@_input_t *input, @name@_output_t *output, void *arena) {\n"
        "    uint8_t *memory = (uint8_t *)arena;\n");
    fprintf(
        out,
        "    if (!input || !output || !arena || (uintptr_t)arena %% %d != 0)\n        return 1;\n",
        DEVICE_ALIGNMENT);
    if (graph_input(g)->is_unsigned) {
        put_turn(out, "input", plan->offsets[g->inputs.items[0]], graph_input(g));
        put_template(out, x, "    input = @name@_input(arena);\n");
    }
    fprintf(out, "    TRT_TRACE(0, 0, input, %zu);\n", tensor_bytes(graph_input(g)));
    for (const device_pass *pass = plan->passes; pass < plan->passes + plan->pass_count; pass++)
        if (pass->stages)
            fprintf(out, "    trt_stream(stream%zu, %d, input, memory);\n", pass->first,
                    pass->stage_count);
        else
            put_call(out, x, pass->first);
    for (size_t i = 0; i < g->state_count; i++) {
        fprintf(out, "    memmove(memory + %zu, ", plan->offsets[g->states[i].before]);
        put_address(out, plan, g->states[i].after);
        fprintf(out, ", %zu);\n", tensor_bytes(&g->tensors[g->states[i].before]));
    }
    put_results(out, x);
}

static void put_accessor(FILE *out, const c_export *x, const char *port, int value) {
    const char *n = x->name;
    fprintf(out,
            "\n%s_%s_t *%s_%s(void *arena) {\n    return (%s_%s_t *)(void *)((uint8_t *)arena "
            "+ %zu);\n}\n",
            n, port, n, port, n, port, x->plan.offsets[value]);
}

static void put_functions(FILE *out, const c_export *x) {
    const device_plan *plan = &x->plan;
    for (size_t i = 0; i < plan->steps.count; i++)
        if (is_fitted(x, i))
            fprintf(out,
                    "\nTRT_FITTED void step%zu_fitted(const void *input, const void *other, void "
                    "*output) {\n    %s(&step%zu, input, other, output);\n}\n",
                    i, plan->steps.items[i].kernel->name, i);
    put_init(out, x);
    put_accessor(out, x, "input", plan->graph->inputs.items[0]);
    for (size_t i = 0; i < plan->graph->outputs.count; i++)
        put_accessor(out, x, port_name("output", i).text, plan->graph->outputs.items[i]);
    put_run(out, x);
}

static bool computes_with_floats(const graph *g) {
    for (const node *n = g->nodes; n < g->nodes + g->node_count; n++)
        if (!is_int8(output_of(g, n)))
            return true;
    return false;
}

static void put_preamble(FILE *out, const c_export *x) {
    const graph *g = x->plan.graph;
    put_banner(out, x);
    fputs("\n/* Kernels come in families, and a model uses only some of each. */\n"
          "#ifdef __GNUC__\n#pragma GCC diagnostic ignored \"-Wunused-function\"\n#endif\n",
          out);
    if (computes_with_floats(g))
        fputs("\n/* A fused multiply and add would round otherwise than on the next processor. */\n"
              "#if defined(__GNUC__) && !defined(__clang__)\n#pragma GCC "
              "optimize(\"fp-contract=off\")\n"
              "#else\n#pragma STDC FP_CONTRACT OFF\n#endif\n",
              out);
    fprintf(out, "\n#include \"%s.h\"\n\n#define TRT_ONNX_ROUNDING %d\n", x->name,
            g->rounding == ROUNDING_ONNX);
}

tempr_status write_c_source(tempr_context *ctx, FILE *out, const void *content) {
    const c_export *x = content;
    const device_plan *plan = &x->plan;
    text_list pasted = {0};
    put_preamble(out, x);
    TRY(paste_header(ctx, out, "trt_prepare.h", &pasted));
    put_template(out, x, "\n#ifdef @NAME@_TRACE");
    TRY(paste_header(ctx, out, "trt_trace.h", &pasted));
    put_template(out, x,
                 "#define TRT_TRACE(...) trt_trace(@name@_trace_write, "
                 "__VA_ARGS__)\n#else\n#define TRT_TRACE(...) ((void)0)\n#endif\n");
    for (size_t i = 0; i < plan->steps.count; i++)
        TRY(paste_header(ctx, out, plan->steps.items[i].kernel->header, &pasted));
    if (plan->pass_count < plan->steps.count)
        TRY(paste_header(ctx, out, "trt_stream.h", &pasted));
    put_constants(out, plan);
    put_functions(out, x);
    put_decision(out, x);
    put_prepare(out, x);
    return TEMPR_OK;
}
