/* Writes the self-test. Its answers come from the plain kernels, whatever the export uses. */
#include <math.h>

#include "base/embedded.h"
#include "export/patterns.h"
#include "export/writer.h"

/* Of a float output: how many values are kept, and how far they may be off, as a share of the
 * largest. Compilers that ignore the request not to fuse operations stay well inside that. */
#define MOST_FLOAT_ANSWERS 64
#define FLOAT_TOLERANCE 1e-4f

static void put_input_value(FILE *out, const c_export *x, const float_levels *levels) {
    const tensor *in = graph_input(x->plan.graph);
    if (!is_int8(in)) {
        put_array(out, "lows", (step_array){levels->lows, ARRAY_FLOAT, levels->count});
        put_array(out, "steps", (step_array){levels->steps, ARRAY_FLOAT, levels->count});
    }
    put_template(out, x, "\nstatic @name@_input_t input_value(int32_t i, int32_t level) {\n");
    if (is_int8(in))
        fprintf(out, "    (void)i;\n    return %s;\n}\n\n",
                in->is_unsigned ? "(uint8_t)level" : "(int8_t)(level - 128)");
    else
        fprintf(out, "    return lows[i %% %zu] + (float)level * steps[i %% %zu];\n}\n\n",
                levels->count, levels->count);
}

static void put_checksums(FILE *out, const c_export *x, const char *outputs) {
    const size_t bytes = tensor_bytes(graph_output(x->plan.graph));
    fputs("static const uint32_t checksums[TRT_PATTERNS] = {", out);
    for (size_t i = 0; i < TRT_PATTERNS; i++)
        fprintf(out, "%s0x%08xu", i ? ", " : "", trt_checksum(outputs + i * bytes, bytes));
    put_template(
        out, x,
        "};\n\nstatic int is_as_on_host(int32_t pattern, const @name@_output_t *output) {\n"
        "    return trt_checksum(output, @NAME@_OUTPUT_COUNT) == checksums[pattern];\n}\n");
}

/* An answer that is not finite gets no tolerance that could hold, so it is left out. */
static void put_float_answers(FILE *out, const c_export *x, const float *outputs) {
    const size_t size = tensor_size(graph_output(x->plan.graph)),
                 stride = DIVIDE_UP(size, MOST_FLOAT_ANSWERS);
    const size_t kept = DIVIDE_UP(size, stride);
    float answers[TRT_PATTERNS * MOST_FLOAT_ANSWERS], tolerances[TRT_PATTERNS] = {0};
    for (size_t pattern = 0; pattern < TRT_PATTERNS; pattern++) {
        bool finite = true;
        for (size_t i = 0; i < kept; i++) {
            const float answer = outputs[pattern * size + i * stride];
            finite &= isfinite(answer) != 0;
            answers[pattern * kept + i] = finite ? answer : 0;
            tolerances[pattern] =
                finite ? fmaxf(tolerances[pattern], FLOAT_TOLERANCE * fabsf(answer)) : -1;
        }
    }
    put_array(out, "answers", (step_array){answers, ARRAY_FLOAT, TRT_PATTERNS * kept});
    fputs("/* Negative where the host's answer is not finite. */\n", out);
    put_array(out, "tolerances", (step_array){tolerances, ARRAY_FLOAT, TRT_PATTERNS});
    fprintf(out,
            "\nstatic int is_as_on_host(int32_t pattern, const float *output) {\n"
            "    const float tolerance = tolerances[pattern];\n"
            "    for (int32_t i = 0; i < %zu && tolerance >= 0.0f; i++) {\n"
            "        const float error = output[i * %zu] - answers[pattern * %zu + i];\n"
            "        if (!(error <= tolerance && -error <= tolerance))\n            return 0;\n    "
            "}\n    return 1;\n}\n",
            kept, stride, kept);
}

tempr_status write_selftest(tempr_context *ctx, FILE *out, const void *content) {
    const c_export *x = content;
    float_levels levels;
    char *outputs;
    TRY(choose_levels(ctx, x->model, &levels));
    TRY(run_patterns(ctx, x->plan.graph, &levels, &outputs));
    put_banner(out, x);
    put_template(out, x,
                 "#include \"@name@_selftest.h\"\n\n#ifdef __GNUC__\n#pragma GCC diagnostic "
                 "ignored \"-Wunused-function\"\n#endif\n");
    TRY(paste_header(ctx, out, "trt_pattern.h", &(text_list){0}));
    fputc('\n', out);
    put_input_value(out, x, &levels);
    if (is_int8(graph_output(x->plan.graph)))
        put_checksums(out, x, outputs);
    else
        put_float_answers(out, x, (const float *)outputs);
    put_template(out, x, embedded_text("selftest.c.in"));
    return TEMPR_OK;
}
