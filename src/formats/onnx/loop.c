/* Loop, which is how tf2onnx writes the recurrent layers that it does not know. The body is
 * imported for one step, with its counters as constants, and compose_loop() finds the layer that it
 * equals. */
#include "formats/onnx/reader.h"

/* Before the carried values, a Loop has its count and condition; its body, a counter and that
 * condition; and the body's outputs, the condition. */
#define CARRIED 2

typedef struct {
    onnx_reader *outer, inner;
    Onnx__Graph *body;
    graph cell;
    size_t carried;
    int32_t steps, step;
    onnx_value sequence;
    int states[2];
    size_t state_count, state_outputs[2];
} loop;

tempr_status loop_body(tempr_context *ctx, const Onnx__Node *n, Onnx__Graph **body) {
    const Onnx__Attribute *given = attribute(n, "body");
    *body = NULL;
    if (given)
        TRY(onnx_unpack(ctx, &onnx__graph__descriptor, (byte_span){given->g.data, given->g.len},
                        (void **)body));
    if (!*body)
        return FAIL(ctx, TEMPR_BAD_MODEL, "a loop's body is missing or damaged");
    return check_names(ctx, *body);
}

static bool passes_through(const loop *s, size_t i) {
    const char *in = s->body->input[CARRIED + i]->name, *out = s->body->output[1 + i]->name;
    for (size_t at = 0; at < s->body->n_node; at++)
        if (is_op(s->body->node[at], "Identity") && strcmp(s->body->node[at]->output[0], out) == 0)
            out = input_name(s->body->node[at], 0);
    return strcmp(in, out) == 0;
}

static tempr_status define_number(loop *s, const char *name, double value) {
    constant *c;
    int32_t *data;
    NEW(&s->outer->ctx->scratch, c, 1);
    NEW(&s->outer->ctx->scratch, data, 1);
    *data = (int32_t)value;
    *c = (constant){{0}, TEMPR_INT32, data};
    return define_value(&s->inner, name, (onnx_value){.constant = c});
}

/* The name by which the body knows input `i` of the node, if it never changes. */
static const char *fixed_name(const loop *s, size_t i) {
    return i >= CARRIED + s->carried        ? s->outer->at->input[i]
           : passes_through(s, i - CARRIED) ? s->body->input[i]->name
                                            : NULL;
}

/* Of the inputs that never change, all are constants but the sequence. */
static tempr_status define_fixed(loop *s) {
    onnx_reader *r = s->outer;
    for (size_t i = CARRIED; i < r->at->n_input; i++) {
        onnx_value in;
        TRY(onnx_find(r, r->at->input[i], &in));
        if (!fixed_name(s, i))
            continue;
        if (!in.constant) {
            if (s->cell.inputs.count || full_shape_of(r, &in).rank != 3)
                return refuse_loop(r->ctx);
            TRY(dequantize_now(r, &in));
            TRY(put_batch_at(r, &in, 1));
            TRY(arrange(r, &in, SAME_LAYOUT));
            s->sequence = in;
            TRY(graph_add_input(r->ctx, &s->cell, "", onnx_shape(r, &in), FLOAT_FORMAT,
                                &in.tensor));
        }
        TRY(define_value(&s->inner, fixed_name(s, i), in));
    }
    return s->cell.inputs.count ? TEMPR_OK : refuse_loop(r->ctx);
}

static tempr_status define_state(loop *s, size_t i, onnx_value in) {
    onnx_reader *r = s->outer;
    shape of;
    if (s->state_count == COUNT_OF(s->states) || full_shape_of(r, &in).rank != 2)
        return refuse_loop(r->ctx);
    if (in.constant) {
        TRY(constant_sample(r, &in.constant, full_shape_of(r, &in), 0, &of));
        TRY(add_onnx_constant(r, in.constant, of, SAME_LAYOUT.axes, &in.tensor));
    } else {
        TRY(dequantize_now(r, &in));
        TRY(put_batch_at(r, &in, 0));
    }
    onnx_value own = {.layout = SAME_LAYOUT};
    s->state_outputs[s->state_count] = i;
    s->states[s->state_count++] = in.tensor;
    TRY(graph_add_input(r->ctx, &s->cell, "", r->graph->tensors[in.tensor].shape, FLOAT_FORMAT,
                        &own.tensor));
    return define_value(&s->inner, s->body->input[CARRIED + i]->name, own);
}

static tempr_status define_changing(loop *s) {
    TRY(define_number(s, s->body->input[0]->name, s->step));
    TRY(define_number(s, s->body->input[1]->name, 1));
    for (size_t i = 0; i < s->carried; i++) {
        onnx_value in;
        TRY(onnx_find(s->outer, s->outer->at->input[CARRIED + i], &in));
        if (fixed_name(s, CARRIED + i))
            continue;
        if (!in.constant || !type_is_integer(in.constant->type))
            TRY(define_state(s, i, in));
        else if (holds_number(in.constant, 0))
            TRY(define_number(s, s->body->input[CARRIED + i]->name, s->step));
        else
            return refuse_loop(s->outer->ctx);
    }
    return TEMPR_OK;
}

static tempr_status import_body(loop *s) {
    const Onnx__Graph *body = s->body;
    onnx_value goes_on;
    TRY(import_nodes(&s->inner));
    TRY(onnx_find(&s->inner, body->output[0]->name, &goes_on));
    if (!goes_on.constant || (s->steps > 1 && !holds_number(goes_on.constant, 1)))
        return refuse_loop(s->outer->ctx);
    for (size_t i = 0; i < s->state_count; i++)
        TRY(import_output(&s->inner, body->output[1 + s->state_outputs[i]]->name));
    for (size_t i = 1 + s->carried; i < body->n_output; i++)
        TRY(import_output(&s->inner, body->output[i]->name));
    return TEMPR_OK;
}

tempr_status import_loop(onnx_reader *r) {
    loop s = {r, .cell = {.memory = &r->ctx->scratch}};
    const constant *count, *starts;
    TRY(loop_body(r->ctx, r->at, &s.body));
    s.carried = s.body->n_input - CARRIED;
    if (r->is_in_loop || s.body->n_input < CARRIED || r->at->n_input < s.body->n_input ||
        s.body->n_output <= s.carried || r->at->n_output >= s.body->n_output)
        return refuse_loop(r->ctx);
    s.inner = (onnx_reader){r->ctx, &s.cell, s.body, r->opset, r->batch, .is_in_loop = true};
    TRY(define_fixed(&s));
    s.steps = onnx_shape(r, &s.sequence).dims[0];
    s.step = MAX(s.steps - 2, 0); /* the last that must ask for another */
    TRY(onnx_constant(r, input_name(r->at, 0), &count));
    TRY(onnx_constant(r, input_name(r->at, 1), &starts));
    if (!holds_number(count, s.steps) || (starts && !holds_number(starts, 1)))
        return refuse_loop(r->ctx);
    TRY(define_changing(&s));
    TRY_AT(r->ctx, import_body(&s), "its body");
    TRY(compose_loop((composer){r->ctx, r->graph, &s.sequence.tensor}, &s.cell, s.step, s.states));
    for (size_t i = 0; i < s.state_count && s.state_outputs[i] < r->at->n_output; i++)
        TRY(define_value(
            r, r->at->output[s.state_outputs[i]],
            (onnx_value){.tensor = s.states[i], .layout = SAME_LAYOUT, .batch_axis = 0}));
    for (size_t i = s.carried; i < r->at->n_output; i++)
        TRY(define_value(r, r->at->output[i], s.sequence));
    return TEMPR_OK;
}
