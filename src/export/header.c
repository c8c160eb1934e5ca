/* Writes NAME.h. */
#include "base/embedded.h"
#include "export/writer.h"

static void put_port(FILE *out, const c_export *x, const char *lower, const char *upper,
                     const tensor *t) {
    fprintf(out, "\n/* The %s is %s, with the last axis varying fastest.%s */\n", lower,
            shape_text(&t->shape).text,
            is_int8(t) ? "\n * real = SCALE * (value - ZERO_POINT)" : "");
    fprintf(out, "typedef %s %s_%s_t;\n",
            t->is_unsigned ? "uint8_t"
            : is_int8(t)   ? "int8_t"
                           : "float",
            x->name, lower);
    fprintf(out, "#define %s_%s_COUNT %zu\n", x->upper, upper, tensor_size(t));
    if (!is_int8(t))
        return;
    fprintf(out, "#define %s_%s_SCALE ", x->upper, upper);
    put_float(out, t->format.scale);
    fprintf(out, "\n#define %s_%s_ZERO_POINT (%d)\n", x->upper, upper, port_zero(t));
}

static void put_list(FILE *out, const char *before, const number_list *list) {
    for (size_t i = 0; i < list->count; i++)
        fprintf(out, "%s%.9g", i ? ", " : before, list->items[i]);
}

static void put_scaling(FILE *out, const c_export *x) {
    const input_scaling *s = &x->scaling;
    if (x->model->takes_raw)
        fputs("/* The real input is the raw data, in the units that the model was trained on. */\n",
              out);
    if (!s->scale && !s->mean.count && !s->std.count)
        return;
    fprintf(out, "/* The real input is (raw * scale - mean) / std, with scale %.9g",
            s->scale ? s->scale : 1);
    put_list(out, "; mean ", &s->mean);
    put_list(out, "; std ", &s->std);
    fputs(". */\n", out);
}

static tempr_status put_columns(tempr_context *ctx, FILE *out, const c_export *x) {
    const table_inputs *inputs = &x->model->columns;
    if (inputs->count == 0)
        return TEMPR_OK;
    fprintf(out,
            "/* The column of the training table that each input takes, by %s.\n"
            " * \"column=word\" is 1 where the column holds that word, and otherwise 0. */\n"
            "#define %s_INPUT_NAMES {",
            inputs->named ? "name" : "its number from 1", x->upper);
    for (size_t i = 0; i < inputs->count; i++) {
        const char *name;
        ALLOCATE(name, table_input_name(&ctx->scratch, &inputs->items[i]));
        fprintf(out, " \\\n    /* %zu */ ", i);
        put_string(out, name);
        fputs(i + 1 < inputs->count ? "," : "}\n", out);
    }
    fprintf(out,
            "/* What to give for a reading that is missing. No input may be NaN or infinite. */\n"
            "#define %s_INPUT_FILLS {",
            x->upper);
    for (size_t i = 0; i < inputs->count; i++) {
        fputs(i % 4 ? " " : " \\\n    ", out);
        put_float(out, inputs->items[i].fill);
        fputs(i + 1 < inputs->count ? "," : "}\n", out);
    }
    return TEMPR_OK;
}

static void put_further_outputs(FILE *out, const c_export *x) {
    const graph *g = &x->model->graph;
    for (size_t i = 1; i < g->outputs.count; i++) {
        const short_text port = port_name("output", i);
        put_port(out, x, port.text, port_name("OUTPUT", i).text, &g->tensors[g->outputs.items[i]]);
        fprintf(out,
                "/* Where %s_run() leaves it. Read it before you write the next input. */\n"
                "%s_%s_t *%s_%s(void *arena);\n",
                x->name, x->name, port.text, x->name, port.text);
    }
}

tempr_status write_c_header(tempr_context *ctx, FILE *out, const void *content) {
    const c_export *x = content;
    const text_list *classes = &x->model->classes;

    put_banner(out, x);
    fprintf(out, "#ifndef %s_NETWORK_H\n#define %s_NETWORK_H\n\n#include <stdint.h>\n\n", x->upper,
            x->upper);
    fputs("#ifdef __cplusplus\nextern \"C\" {\n#endif\n", out);
    put_port(out, x, "input", "INPUT", graph_input(&x->model->graph));
    put_scaling(out, x);
    TRY(put_columns(ctx, out, x));
    put_port(out, x, "output", "OUTPUT", graph_output(&x->model->graph));
    if (classes->count)
        fprintf(out, "#define %s_%s_NAMES {", x->upper,
                x->model->task == TASK_REGRESSION ? "OUTPUT" : "CLASS");
    for (size_t i = 0; i < classes->count; i++) {
        fputs(" \\\n    ", out);
        put_string(out, classes->items[i]);
        fputs(i + 1 < classes->count ? "," : "}\n", out);
    }
    declare_decision(out, x);
    put_further_outputs(out, x);
    if (graph_is_random(&x->model->graph))
        fprintf(out,
                "\n/* After %s_init, or the random layers draw the same numbers at every start. "
                "*/\nvoid %s_seed(void *arena, uint64_t seed);\n",
                x->name, x->name);
    fprintf(out,
            "\n/* The arena is the caller's, aligned to %d bytes. Nothing else is written to. */\n"
            "#define %s_ARENA_BYTES %zu\n/* Of weights, biases, multipliers and tables. "
            "*/\n#define %s_WEIGHT_BYTES %zu\n\n",
            DEVICE_ALIGNMENT, x->upper, x->plan.arena_bytes, x->upper, x->plan.weight_bytes);
    put_template(out, x, embedded_text("functions.h.in"));
    return TEMPR_OK;
}
