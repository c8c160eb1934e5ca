/* Prints the constants of a device plan, byte for byte as the host holds them. */
#include "export/writer.h"
#include "graph/op.h"

/* A member such as weights.real gives its array the name step3_weights_real. */
static short_text array_name(size_t index, const char *member) {
    short_text name;
    snprintf(name.text, sizeof name.text, "step%zu_%s", index, member);
    for (char *dot; (dot = strchr(name.text, '.'));)
        *dot = '_';
    return name;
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
        fputs(array_name(index, field->name).text, out);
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

static void put_step(FILE *out, const graph *g, size_t index, const device_step *s) {
    const step_array operand =
        step_operand(g, s, s->other && input_of(g, s->node, s->other)->data ? s->other : s->input);
    fprintf(out, "\n/* Layer %d: %s, giving %s */\n", layer_number(g, s->node), s->node->op->name,
            shape_text(&output_of(g, s->node)->shape).text);
    if (operand.data)
        put_array(out, array_name(index, "operand").text, operand);
    for (const step_field *field = s->kernel->fields; field->name; field++)
        if (array_of(s, field))
            put_array(out, array_name(index, field->name).text, *array_of(s, field));
    fprintf(out, "static const %s step%zu = {\n", s->kernel->params_type, index);
    for (const step_field *field = s->kernel->fields; field->name; field++)
        if (field->kind != FIELD_ARRAY || array_of(s, field))
            put_field(out, index, s, field);
    fputs("};\n", out);
}

static void put_stages(FILE *out, const device_plan *plan, const device_pass *pass) {
    size_t step = pass->first;
    fprintf(out, "\nstatic const trt_stage stream%zu[%d] = {\n", step, pass->stage_count);
    for (const trt_stage *s = pass->stages; s < pass->stages + pass->stage_count; s++) {
        if (s->run)
            fprintf(out, "    {%s_band, &step%zu, ", plan->steps.items[step].kernel->name, step);
        else
            fputs("    {NULL, NULL, ", out);
        fprintf(out, "%s, %d, %d, %d, %d, %d, %d, %d, %d, %d, %d, %d, %d, %d},\n",
                s->constant ? array_name(step, "operand").text : "NULL", s->source, s->other_source,
                s->offset, s->scratch, s->rows, s->row_bytes, s->kept, s->band, s->stride,
                s->extent, s->pad, s->along_width, s->layer);
        step += s->run != NULL;
    }
    fputs("};\n", out);
}

void put_constants(FILE *out, const device_plan *plan) {
    const graph *g = plan->graph;
    for (size_t i = 0; i < plan->steps.count; i++)
        put_step(out, g, i, &plan->steps.items[i]);
    for (size_t i = 0; i < g->state_count; i++)
        if (initial_state(g, i).data)
            put_array(out, array_name(i, "state").text, initial_state(g, i));
    for (size_t i = 0; i < plan->pass_count; i++)
        if (plan->passes[i].stages)
            put_stages(out, plan, &plan->passes[i]);
}
