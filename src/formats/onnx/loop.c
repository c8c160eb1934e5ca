/* Loop, which is how tf2onnx writes the recurrent layers that it does not know. The body is
 * imported for one step, with its counters as constants, and compose_loop() finds the layer that it
 * equals. Any other loop is unrolled. */
#include "formats/onnx/reader.h"

typedef struct {
    onnx_reader *outer, inner;
    const Onnx__Graph *body;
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
    const char *in = s->body->input[LOOP_CARRIED + i]->name, *out = s->body->output[1 + i]->name;
    for (size_t at = 0; at < s->body->n_node; at++)
        if (is_op(s->body->node[at], "Identity") && strcmp(s->body->node[at]->output[0], out) == 0)
            out = input_name(s->body->node[at], 0);
    return strcmp(in, out) == 0;
}

onnx_reader reader_of_body(const onnx_reader *r, const Onnx__Graph *body, graph *into) {
    return (onnx_reader){
        r->ctx, into, body, r->opset, r->batch, .folded = r->folded, .is_in_loop = true};
}

tempr_status define_counter(onnx_reader *r, const char *name, int32_t value) {
    constant c = {{0}, TEMPR_INT32};
    onnx_value counter = {0};
    ALLOCATE(c.data, arena_copy(&r->ctx->scratch, &value, sizeof value));
    ALLOCATE(counter.constant, arena_copy(&r->ctx->scratch, &c, sizeof c));
    return define_value(r, name, counter);
}

/* The name by which the body knows input `i` of the node, if it never changes. */
static const char *fixed_name(const loop *s, size_t i) {
    return i >= LOOP_CARRIED + s->carried        ? s->outer->at->input[i]
           : passes_through(s, i - LOOP_CARRIED) ? s->body->input[i]->name
                                                 : NULL;
}

/* Of the inputs that never change, all are constants but the sequence. */
static tempr_status define_fixed(loop *s) {
    onnx_reader *r = s->outer;
    for (size_t i = LOOP_CARRIED; i < r->at->n_input; i++) {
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
    return define_value(&s->inner, s->body->input[LOOP_CARRIED + i]->name, own);
}

static tempr_status define_changing(loop *s) {
    TRY(define_counter(&s->inner, s->body->input[0]->name, s->step));
    TRY(define_counter(&s->inner, s->body->input[1]->name, 1));
    for (size_t i = 0; i < s->carried; i++) {
        onnx_value in;
        TRY(onnx_find(s->outer, s->outer->at->input[LOOP_CARRIED + i], &in));
        if (fixed_name(s, LOOP_CARRIED + i))
            continue;
        if (!in.constant || !type_is_integer(in.constant->type))
            TRY(define_state(s, i, in));
        else if (holds_number(in.constant, 0))
            TRY(define_counter(&s->inner, s->body->input[LOOP_CARRIED + i]->name, s->step));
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

static tempr_status import_as_layer(onnx_reader *r, const Onnx__Graph *body) {
    loop s = {r, .body = body, .cell = {.memory = &r->ctx->scratch},
              .carried = body->n_input - LOOP_CARRIED};
    const constant *count, *starts;
    s.inner = reader_of_body(r, body, &s.cell);
    TRY(define_fixed(&s));
    s.steps = onnx_shape(r, &s.sequence).dims[0];
    s.step = MAX(s.steps - 2, 0); /* the last that must ask for another */
    TRY(onnx_constant(r, input_name(r->at, 0), &count));
    TRY(onnx_constant(r, input_name(r->at, 1), &starts));
    if (!holds_number(count, s.steps) || (starts && !holds_number(starts, 1)))
        return refuse_loop(r->ctx);
    TRY(define_changing(&s));
    TRY(import_body(&s));
    TRY(compose_loop((composer){r->ctx, r->graph, &s.sequence.tensor}, &s.cell, s.step, s.states));
    for (size_t i = 0; i < s.state_count && s.state_outputs[i] < r->at->n_output; i++)
        TRY(define_value(
            r, r->at->output[s.state_outputs[i]],
            (onnx_value){.tensor = s.states[i], .layout = SAME_LAYOUT, .batch_axis = 0}));
    for (size_t i = s.carried; i < r->at->n_output; i++)
        TRY(define_value(r, r->at->output[i], s.sequence));
    return TEMPR_OK;
}

tempr_status import_loop(onnx_reader *r) {
    Onnx__Graph *body;
    TRY(loop_body(r->ctx, r->at, &body));
    if (body->n_input < LOOP_CARRIED || r->at->n_input < body->n_input ||
        body->n_output <= body->n_input - LOOP_CARRIED || r->at->n_output >= body->n_output)
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "its body does not take and give what it carries");
    if (r->is_in_loop)
        return refuse_loop(r->ctx);
    const tempr_status status = import_as_layer(r, body);
    r->crossed = false;
    return status == TEMPR_OK || status == TEMPR_NO_MEMORY ? status : import_unrolled_loop(r, body);
}
