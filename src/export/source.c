/* Writes NAME.c: the runtime headers that the model needs, its constants, and the calls. */
#include "base/embedded.h"
#include "export/export.h"
#include "graph/op.h"

#define LINE_WIDTH 86
#define LOCAL_INCLUDE "#include \""

/* Pastes a header after those that it includes, each once. */
static tempr_status paste_header(tempr_context *ctx, FILE *out, const char *name,
                                 text_list *pasted) {
    if (text_list_find(pasted, name) >= 0)
        return TEMPR_OK;
    TRY(text_list_add(&ctx->scratch, pasted, name));
    const char *text = embedded_text(name);
    for (const char *at = text, *inner; (at = strstr(at, LOCAL_INCLUDE));) {
        at += strlen(LOCAL_INCLUDE);
        ALLOCATE(inner, arena_printf(&ctx->scratch, "%.*s", (int)strcspn(at, "\""), at));
        TRY(paste_header(ctx, out, inner, pasted));
    }
    fputc('\n', out);
    for (size_t length; *text; text += length) {
        length = strcspn(text, "\n") + 1;
        if (strncmp(text, LOCAL_INCLUDE, strlen(LOCAL_INCLUDE)) != 0)
            fwrite(text, 1, length, out);
    }
    return TEMPR_OK;
}

static int put_element(FILE *out, step_array array, size_t i) {
    const trt_scale *scales = array.data;
    switch (array.kind) {
    case ARRAY_FLOAT:
        return put_float(out, ((const float *)array.data)[i]);
    case ARRAY_SCALES:
        return fprintf(out, "{%d, %d}", scales[i].multiplier, scales[i].shift);
    case ARRAY_INT8:
        return fprintf(out, "%d", ((const int8_t *)array.data)[i]);
    default:
        return fprintf(out, "%d", ((const int32_t *)array.data)[i]);
    }
}

/* A member such as weights.real gives its array the name weights_real. */
static void put_array_name(FILE *out, size_t index, const char *name) {
    fprintf(out, "step%zu_", index);
    for (; *name; name++)
        fputc(*name == '.' ? '_' : *name, out);
}

static void put_array(FILE *out, size_t index, const char *name, step_array array) {
    static const char *const types[] = {[ARRAY_FLOAT] = "float",
                                        [ARRAY_INT8] = "int8_t",
                                        [ARRAY_INT32] = "int32_t",
                                        [ARRAY_SCALES] = "trt_scale"};
    fprintf(out, "static const %s ", types[array.kind]);
    put_array_name(out, index, name);
    fprintf(out, "[%zu] = {", array.count);
    for (size_t i = 0, column = LINE_WIDTH; i < array.count; i++) {
        fputs(column >= LINE_WIDTH ? "\n    " : " ", out);
        column = (column >= LINE_WIDTH ? 0 : column) + (size_t)put_element(out, array, i) + 2;
        fputc(',', out);
    }
    fputs("\n};\n", out);
}

static const void *member_of(const device_step *s, const step_field *field) {
    return (const char *)s->params + field->offset;
}

/* What an array field points to, or NULL. */
static const step_array *array_of(const device_step *s, const step_field *field) {
    for (size_t i = 0; field->kind == FIELD_ARRAY && i < COUNT_OF(s->arrays); i++)
        if (s->arrays[i].data && s->arrays[i].data == *(const void *const *)member_of(s, field))
            return &s->arrays[i];
    return NULL;
}

static void put_field(FILE *out, size_t index, const device_step *s, const step_field *field) {
    const size_t count = field->bytes / sizeof(int32_t);
    fprintf(out, "    .%s = ", field->name);
    if (field->kind == FIELD_ARRAY)
        put_array_name(out, index, field->name);
    if (field->kind == FIELD_FLOAT)
        put_float(out, *(const float *)member_of(s, field));
    for (size_t i = 0; field->kind == FIELD_INTEGERS && i < count; i++)
        fprintf(out, "%s%d%s",
                i           ? ", "
                : count > 1 ? "{"
                            : "",
                ((const int32_t *)member_of(s, field))[i], i && i + 1 == count ? "}" : "");
    fputs(",\n", out);
}

static void put_constants(FILE *out, const graph *g, size_t index, const device_step *s) {
    const step_array operand =
        step_operand(g, s, s->other && input_of(g, s->node, s->other)->data ? s->other : s->input);
    fprintf(out, "\n/* %s, giving %s */\n", s->node->op->name,
            shape_text(&output_of(g, s->node)->shape).text);
    if (operand.data)
        put_array(out, index, "operand", operand);
    for (const step_field *field = s->kernel->fields; field->name; field++)
        if (array_of(s, field))
            put_array(out, index, field->name, *array_of(s, field));
    fprintf(out, "static const %s step%zu = {\n", s->kernel->params_type, index);
    for (const step_field *field = s->kernel->fields; field->name; field++)
        if (field->kind != FIELD_ARRAY || array_of(s, field))
            put_field(out, index, s, field);
    fputs("};\n", out);
}

static void put_address(FILE *out, const device_plan *plan, size_t index, int value) {
    const graph *g = plan->graph;
    if (g->tensors[value].data)
        fprintf(out, ", step%zu_operand", index);
    else if (graph_storage(g, value) == g->inputs.items[0] && !graph_input(g)->is_unsigned)
        fputs(", input", out);
    else
        fprintf(out, ", memory + %zu", plan->offsets[value]);
}

static void put_init(FILE *out, const c_export *x) {
    const graph *g = x->plan.graph;
    for (size_t i = 0; i < g->state_count; i++)
        if (initial_state(g, i).data)
            put_array(out, i, "state", initial_state(g, i));
    fprintf(out, "\nvoid %s_init(void *arena) {\n%s", x->name,
            g->state_count ? "" : "    (void)arena;\n");
    for (size_t i = 0; i < g->state_count; i++) {
        const size_t at = x->plan.offsets[g->states[i].before],
                     bytes = tensor_bytes(&g->tensors[g->states[i].before]);
        if (initial_state(g, i).data)
            fprintf(out, "    memcpy((uint8_t *)arena + %zu, step%zu_state, %zu);\n", at, i, bytes);
        else
            fprintf(out, "    memset((uint8_t *)arena + %zu, %d, %zu);\n", at,
                    *(const uint8_t *)g->states[i].initial, bytes);
    }
    fputs("}\n", out);
}

/* Kernels hold uint8 as int8, less 128, which is one bit turned over. */
static void put_turn(FILE *out, const char *to, const char *from, const tensor *port) {
    fprintf(out, "    for (size_t i = 0; i < %zu; i++)\n        %s[i] = (uint8_t)(%s[i] ^ 0x80);\n",
            tensor_size(port), to, from);
}

static void put_functions(FILE *out, const c_export *x) {
    const device_plan *plan = &x->plan;
    const char *n = x->name;
    const graph *g = plan->graph;
    put_init(out, x);
    for (int is_output = 0; is_output < 2; is_output++) {
        const char *port = is_output ? "output" : "input";
        const tensor_list *ports = is_output ? &plan->graph->outputs : &plan->graph->inputs;
        fprintf(out,
                "\n%s_%s_t *%s_%s(void *arena) {\n    return (%s_%s_t *)(void *)((uint8_t *)arena "
                "+ %zu);\n}\n",
                n, port, n, port, n, port, plan->offsets[ports->items[0]]);
    }
    fprintf(
        out,
        "\nint %s_run(const %s_input_t *input, %s_output_t *output, void *arena) {\n"
        "    uint8_t *memory = (uint8_t *)arena;\n"
        "    if (!input || !output || !arena || (uintptr_t)arena %% %d != 0)\n        return 1;\n",
        n, n, n, DEVICE_ALIGNMENT);
    if (graph_input(g)->is_unsigned) {
        fprintf(out, "    uint8_t *stored = %s_input(arena);\n", n);
        put_turn(out, "stored", "input", graph_input(g));
    }
    for (size_t i = 0; i < plan->steps.count; i++) {
        const device_step *s = &plan->steps.items[i];
        fprintf(out, "    %s(&step%zu", s->kernel->name, i);
        put_address(out, plan, i, s->node->inputs[s->input]);
        if (s->other)
            put_address(out, plan, i, s->node->inputs[s->other]);
        else
            fputs(", NULL", out);
        put_address(out, plan, i, s->node->output);
        fputs(");\n", out);
    }
    for (size_t i = 0; i < g->state_count; i++)
        fprintf(out, "    memmove(memory + %zu, memory + %zu, %zu);\n",
                plan->offsets[g->states[i].before], plan->offsets[g->states[i].after],
                tensor_bytes(&g->tensors[g->states[i].before]));
    fprintf(out, "    memmove(output, %s_output(arena), %s_OUTPUT_COUNT * sizeof *output);\n", n,
            x->upper);
    if (graph_output(g)->is_unsigned)
        put_turn(out, "output", "output", graph_output(g));
    fputs("    return 0;\n}\n", out);
}

tempr_status write_c_source(tempr_context *ctx, FILE *out, const void *content) {
    const c_export *x = content;
    const step_list *steps = &x->plan.steps;
    text_list pasted = {0};
    put_banner(out, x);
    fprintf(out, "#include \"%s.h\"\n\n", x->name);
    fputs("/* Kernels come in families, and a model uses only some of each. */\n"
          "#ifdef __GNUC__\n#pragma GCC diagnostic ignored \"-Wunused-function\"\n#endif\n",
          out);
    for (size_t i = 0; i < steps->count; i++)
        TRY(paste_header(ctx, out, steps->items[i].kernel->header, &pasted));
    for (size_t i = 0; i < steps->count; i++)
        put_constants(out, x->plan.graph, i, &steps->items[i]);
    put_functions(out, x);
    return TEMPR_OK;
}
