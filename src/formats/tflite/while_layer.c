/* A WHILE that is one recurrent layer. The body is imported for one step, with its counters as
 * constants, and compose_loop() finds the layer that it equals. */
#include "formats/tflite/loop.h"

/* A list holds every step's output, or only the last. */
typedef enum { CARRIES_COUNTER, CARRIES_SEQUENCE, CARRIES_STATE, CARRIES_LIST } carried;

typedef struct {
    tflite_reader *outer, body;
    tflite_call *call;
    graph cell;
    carried kinds[MOST_CARRIED];

    int32_t steps, step;
    int states[2];
    size_t state_count;
} loop;

static int64_t body_output(const loop *s, size_t i) {
    return flat_integer_at(s->body.outputs, i);
}

static tempr_status sort_carried(loop *s) {
    size_t counts[CARRIES_LIST + 1] = {0};
    for (size_t i = 0; i < s->call->inputs.count; i++) {
        const int64_t index = input_index(s->call, i);
        file_tensor t;
        integers start;
        TRY(tflite_describe(s->outer, index, &t));
        s->kinds[i] = t.format.type == TEMPR_INT32                              ? CARRIES_COUNTER
                      : flat_integer_at(s->body.inputs, i) == body_output(s, i) ? CARRIES_SEQUENCE
                      : t.rank == 3                                             ? CARRIES_LIST
                                                                                : CARRIES_STATE;
        counts[s->kinds[i]]++;
        if (s->kinds[i] == CARRIES_SEQUENCE && t.rank == 3 && t.dims[1] == 1)
            s->steps = t.dims[0];
        if (s->kinds[i] == CARRIES_COUNTER
                ? tflite_integers(s->outer, index, &start) != TEMPR_OK || start.items[0]
                : tflite_type(s->outer, index) != TYPE_FLOAT32)
            return refuse_loop(s->outer->ctx);
    }
    return counts[CARRIES_SEQUENCE] == 1 && s->steps > 0 &&
                   counts[CARRIES_STATE] <= COUNT_OF(s->states)
               ? TEMPR_OK
               : refuse_loop(s->outer->ctx);
}

static tempr_status set_counters(const loop *s, tflite_reader *r, int32_t value) {
    for (size_t i = 0; i < s->call->inputs.count; i++)
        if (s->kinds[i] == CARRIES_COUNTER)
            TRY(tflite_set_integers(r, flat_integer_at(r->inputs, i), &(integers){{value}, 1}));
    return TEMPR_OK;
}

/* The loop must go on before its last step, and stop after it. */
static tempr_status check_condition(const loop *s) {
    for (int32_t done = 0; done <= 1; done++) {
        tflite_reader r;
        bool goes_on;
        TRY(open_loop_part(s->outer, s->call, CONDITION, s->body.graph, &r));
        TRY(set_counters(s, &r, s->steps - 1 + done));
        TRY(evaluate_condition(&r, &goes_on));
        if (goes_on == done)
            return refuse_loop(r.ctx);
    }
    return TEMPR_OK;
}

static tempr_status add_cell_input(loop *s, size_t i, int *outer_value) {
    const int64_t index = flat_integer_at(s->body.inputs, i);
    file_tensor t;
    int value;
    TRY(tflite_describe(&s->body, index, &t));
    TRY(tflite_operand(s->outer, input_index(s->call, i), outer_value));
    TRY(graph_add_input(s->body.ctx, &s->cell, "", s->outer->graph->tensors[*outer_value].shape,
                        FLOAT_FORMAT, &value));
    return tflite_define(&s->body, index, &t, value);
}

static tempr_status import_body(loop *s) {
    const size_t count = s->call->inputs.count;

    TRY(set_counters(s, &s->body, s->step));
    for (carried kind = CARRIES_SEQUENCE; kind <= CARRIES_STATE; kind++)
        for (size_t i = 0; i < count; i++)
            if (s->kinds[i] == kind)
                TRY(add_cell_input(
                    s, i, kind == CARRIES_STATE ? &s->states[s->state_count++] : &s->call->result));
    TRY(import_step(&s->body));
    for (carried kind = CARRIES_STATE; kind <= CARRIES_LIST; kind++)
        for (size_t i = 0; i < count; i++) {
            int value;
            if (s->kinds[i] != kind)
                continue;
            TRY(tflite_operand(&s->body, step_result_of(&s->body, i).value, &value));
            TRY(graph_add_output(s->body.ctx, &s->cell, "", value));
        }
    for (size_t i = 0; i < count; i++) {
        integers next;
        if (s->kinds[i] == CARRIES_COUNTER &&
            (tflite_integers(&s->body, body_output(s, i), &next) != TEMPR_OK ||
             next.items[0] != s->step + 1))
            return refuse_loop(s->body.ctx);
    }
    return TEMPR_OK;
}

static tempr_status define_outputs(const loop *s) {
    tflite_reader *r = s->outer;
    for (size_t i = 0, state = 0; i < s->call->inputs.count; i++) {
        const int64_t index = flat_integer_at(s->call->outputs, i);
        int value = s->kinds[i] == CARRIES_STATE ? s->states[state++] : s->call->result;
        file_tensor t;
        if (s->kinds[i] < CARRIES_STATE)
            continue;
        TRY(tflite_describe(r, index, &t));
        if (s->kinds[i] == CARRIES_LIST && t.dims[0] == 1)
            TRY(compose_slice((composer){r->ctx, r->graph, &value}, 0,
                              (slice){-1, MAX_ELEMENTS, 1}));
        TRY(tflite_define(r, index, &t, value));
    }
    return TEMPR_OK;
}

tempr_status import_as_layer(tflite_reader *r, tflite_call *call) {
    loop s = {r, .call = call, .cell = {.memory = &r->ctx->scratch}};
    const composer c = tflite_composer(r, call);
    TRY(open_loop_part(r, call, BODY, &s.cell, &s.body));
    TRY(sort_carried(&s));
    s.step = s.steps - 1;
    TRY(check_condition(&s));
    TRY(import_body(&s));
    const shape sequence = composed(c).shape;
    TRY(graph_reshape(r->ctx, r->graph, c.value, (shape){2, {s.steps, shape_last(&sequence)}}));
    TRY(compose_loop(c, &s.cell, s.step, s.states));
    return define_outputs(&s);
}
