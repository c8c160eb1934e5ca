/* Prints the constants of a device plan, byte for byte as the host holds them. */
#include "export/writer.h"
#include "graph/op.h"

/* A member such as weights.real gives its array the name step3_weights_real. */
short_text array_name(const device_plan *plan, step_array array) {
    const device_constant *stored = stored_constant(plan, array);
    short_text name;
    snprintf(name.text, sizeof name.text, "step%zu_%s", stored->step, stored->role);
    for (char *dot; (dot = strchr(name.text, '.'));)
        *dot = '_';
    return name;
}

static const void *member_of(const device_step *s, const step_field *field) {
    return (const char *)s->params + field->offset;
}

static void put_field(FILE *out, const device_plan *plan, const device_step *s,
                      const step_field *field) {
    const size_t count = field->bytes / sizeof(int32_t);
    fprintf(out, "    .%s = ", field->name);
    if (field->kind == FIELD_ARRAY)
        fputs(array_name(plan, field_array(s, field)).text, out);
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

static void put_arrays(FILE *out, const device_plan *plan, size_t step) {
    for (size_t i = 0; i < plan->constant_count; i++)
        if (plan->constants[i].step == step)
            put_array(out, array_name(plan, plan->constants[i].array).text,
                      plan->constants[i].array);
}

static void put_step(FILE *out, const device_plan *plan, size_t index) {
    const graph *g = plan->graph;
    const device_step *s = &plan->steps.items[index];
    fprintf(out, "\n/* Layer %d: %s, giving %s */\n", layer_number(g, s->node), s->node->op->name,
            shape_text(&output_of(g, s->node)->shape).text);
    put_arrays(out, plan, index);
    fprintf(out, "static const %s step%zu = {\n", s->kernel->params_type, index);
    for (const step_field *field = s->kernel->fields; field->name; field++)
        if (field->kind != FIELD_ARRAY || field_array(s, field).data)
            put_field(out, plan, s, field);
    fputs("};\n", out);
}

static void put_stages(FILE *out, const device_plan *plan, const device_pass *pass) {
    size_t step = pass->first;
    fprintf(out, "\nstatic const trt_stage stream%zu[%d] = {\n", step, pass->stage_count);
    for (const trt_stage *s = pass->stages; s < pass->stages + pass->stage_count; s++) {
        const device_step *call = &plan->steps.items[step];
        if (s->run)
            fprintf(out, "    {%s_band, &step%zu, ", call->kernel->name, step);
        else
            fputs("    {NULL, NULL, ", out);
        fprintf(
            out, "%s, %d, %d, %d, %d, %d, %d, %d, %d, %d, %d, %d, %d, %d},\n",
            s->constant
                ? array_name(plan, value_array(input_of(plan->graph, call->node, call->other))).text
                : "NULL",
            s->source, s->other_source, s->offset, s->scratch, s->rows, s->row_bytes, s->kept,
            s->band, s->stride, s->extent, s->pad, s->along_width, s->layer);
        step += s->run != NULL;
    }
    fputs("};\n", out);
}

void put_constants(FILE *out, const device_plan *plan) {
    for (size_t i = 0; i < plan->steps.count; i++)
        put_step(out, plan, i);
    for (size_t i = 0; i < plan->graph->state_count; i++)
        put_arrays(out, plan, plan->steps.count + i);
    for (size_t i = 0; i < plan->pass_count; i++)
        if (plan->passes[i].stages)
            put_stages(out, plan, &plan->passes[i]);
}
