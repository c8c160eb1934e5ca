/* Writes NAME_prepare() and NAME_decide(), which do what the host does around the graph. */
#include "export/writer.h"
#include "infer/classify.h"

tempr_status choose_export_scaling(tempr_context *ctx, c_export *x) {
    const tempr_options *o = ctx->options;
    const tensor *input = graph_input(&x->model->graph);
    const bool given = !isnan(o->scale) || o->mean.count || o->std.count;
    x->scaling = given ? (input_scaling){isnan(o->scale) ? 0 : o->scale, o->mean, o->std}
                       : x->model->scaling;
    if (given && x->model->takes_raw)
        return FAIL(ctx, TEMPR_BAD_OPTION,
                    "leave out --scale, --mean and --std: this model scales raw data itself");
    feed f = {x->model, &(tempr_data){.shape = input->shape}, .size = tensor_size(input),
              .data_axes = input->shape, .scaling = x->scaling};
    TRY(feed_find_gains(ctx, &f));
    /* The feed has a gain for each value, and a device keeps one for each channel. */
    const size_t means = x->scaling.mean.count, stds = x->scaling.std.count;
    const size_t channels =
        MIN(means, stds) > 1 && means != stds ? f.size : MAX(MAX(means, stds), 1);
    const size_t run = channel_run(&f, channels);
    for (size_t c = 0; f.gain && c < channels; c++) {
        f.gain[c] = f.gain[c * run], f.offset[c] = f.offset[c * run];
        if (!isfinite(f.gain[c]) || !isfinite(f.offset[c]))
            return FAIL(ctx, TEMPR_BAD_OPTION, "the input's scaling overflows a float");
    }
    x->gains = (trt_scaling){NULL, f.gain, f.offset, (int32_t)channels, (int32_t)run};
    return TEMPR_OK;
}

void put_prepare(FILE *out, const c_export *x) {
    const tensor *input = graph_input(&x->model->graph);
    const trt_scaling *s = &x->gains;
    const bool fills = x->model->columns.count > 0;
    fputc('\n', out);
    if (s->gains) {
        put_array(out, "raw_gains", (step_array){s->gains, ARRAY_FLOAT, (size_t)s->channels});
        put_array(out, "raw_offsets", (step_array){s->offsets, ARRAY_FLOAT, (size_t)s->channels});
    }
    if (fills)
        put_template(out, x,
                     "static const float raw_fills[@NAME@_INPUT_COUNT] = @NAME@_INPUT_FILLS;\n");
    fprintf(out, "static const trt_scaling raw_scaling = {%s, %s, %d, %d};\n",
            fills ? "raw_fills" : "NULL", s->gains ? "raw_gains, raw_offsets" : "NULL, NULL",
            s->channels, s->run);
    put_template(
        out, x,
        "\nint @name@_prepare(const float *raw, @name@_input_t *input) {\n"
        "    for (int32_t i = 0; i < @NAME@_INPUT_COUNT; i++) {\n        float real;\n"
        "        if (!trt_prepare(&raw_scaling, i, raw[i], &real))\n            return 1;\n");
    if (is_int8(input))
        put_template(out, x,
                     "        const int32_t steps = trt_round(real / @NAME@_INPUT_SCALE, 1) + "
                     "@NAME@_INPUT_ZERO_POINT;\n");
    fprintf(out, "        input[i] = %s;\n    }\n    return 0;\n}\n",
            input->is_unsigned ? "(uint8_t)(trt_clamp_i8(steps - 128, INT8_MIN, INT8_MAX) + 128)"
            : is_int8(input)   ? "trt_clamp_i8(steps, INT8_MIN, INT8_MAX)"
                               : "real");
}

void declare_decision(FILE *out, const c_export *x) {
    const decision_rule rule = decision_rule_of(x->model);
    if (!is_classifier(x->model))
        return;
    if (rule.outputs == 1) {
        put_template(out, x,
                     "/* The class is 1 where the real output is over this, and otherwise 0. "
                     "*/\n#define @NAME@_THRESHOLD (");
        put_float(out, rule.threshold);
        fputs(")\n", out);
    }
    put_template(out, x,
                 "/* The class, as the host decides it. A tie goes to the lowest. */\nint "
                 "@name@_decide(const @name@_output_t *output);\n");
}

/* The greatest output, as the outside sees it, that is still class 0. */
static int32_t last_of_class_zero(const decision_rule *rule, const tensor *output) {
    int32_t stored = INT8_MIN;
    while (stored <= INT8_MAX && decide(rule, &(int8_t){(int8_t)stored}, 0) == 0)
        stored++;
    return stored - 1 + port_zero(output) - output->format.zero;
}

void put_decision(FILE *out, const c_export *x) {
    const decision_rule rule = decision_rule_of(x->model);
    const tensor *output = graph_output(&x->model->graph);
    if (!is_classifier(x->model))
        return;
    put_template(out, x, "\nint @name@_decide(const @name@_output_t *output) {\n");
    if (rule.outputs > 1)
        put_template(out, x,
                     "    int best = 0;\n    for (int i = 1; i < @NAME@_OUTPUT_COUNT; i++)\n"
                     "        best = output[i] > output[best] ? i : best;\n    return best;\n}\n");
    else if (is_int8(output))
        fprintf(out, "    const int32_t score = *output;\n    return score > %d;\n}\n",
                last_of_class_zero(&rule, output));
    else
        put_template(out, x, "    return *output > @NAME@_THRESHOLD;\n}\n");
}
