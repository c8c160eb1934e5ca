/* WHILE, which is how the converter writes Keras's recurrent layers. */
#include "formats/tflite/loop.h"

tempr_status open_loop_part(const tflite_reader *r, const tflite_call *call, int part, graph *into,
                            tflite_reader *inner) {
    *inner = (tflite_reader){r->ctx, into, r->file, r->batch, .is_inner = true, .is_in_loop = true};
    TRY(tflite_open_subgraph(inner, option(call, part, 0)));
    if (inner->inputs.count != call->inputs.count ||
        inner->outputs.count != (part == BODY ? call->inputs.count : 1))
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "its body or condition does not take what it carries");
    return TEMPR_OK;
}

static bool slices(const tflite_call *call, int64_t list) {
    return is_named(call, "SLICE") && input_index(call, 0) == list;
}

step_result step_result_of(const tflite_reader *body, size_t carried) {
    const int64_t before = flat_integer_at(body->inputs, carried),
                  after = flat_integer_at(body->outputs, carried);
    const tflite_call call = tflite_producer(body, after);
    if (is_named(&call, "DYNAMIC_UPDATE_SLICE") && input_index(&call, 0) == before)
        return (step_result){input_index(&call, 1), input_index(&call, 2), -1};
    if (is_named(&call, "CONCATENATION") && call.inputs.count == 3) {
        const tflite_call head = tflite_producer(body, input_index(&call, 0)),
                          tail = tflite_producer(body, input_index(&call, 2));
        if (slices(&head, before) && slices(&tail, before))
            return (step_result){input_index(&call, 1), input_index(&head, 2),
                                 input_index(&tail, 1)};
    }
    return (step_result){after, -1, -1};
}

tempr_status import_step(tflite_reader *body) {
    const size_t outside = body->tensors.count; /* the place for indices out of range */
    bool *wanted, *needed;
    NEW(&body->ctx->scratch, wanted, outside + 1);
    NEW(&body->ctx->scratch, needed, body->operators.count);
    for (size_t i = 0; i < body->outputs.count; i++) {
        const step_result result = step_result_of(body, i);
        wanted[MIN((size_t)result.value, outside)] = true;
        wanted[MIN((size_t)result.position, outside)] = true;
        wanted[MIN((size_t)result.next_position, outside)] = true;
    }
    for (size_t at = body->operators.count; at-- > 0;) {
        const tflite_call call = tflite_call_of(body, flat_table_at(body->operators, at));
        needed[at] = call.outputs.count == 0;
        for (size_t i = 0; i < MIN(call.outputs.count, MOST_CARRIED); i++)
            needed[at] |= wanted[MIN((size_t)flat_integer_at(call.outputs, i), outside)];
        for (size_t i = 0; needed[at] && i < MIN(call.inputs.count, MOST_CARRIED); i++)
            wanted[MIN((size_t)input_index(&call, i), outside)] = true;
    }
    TRY(tflite_list_unsupported(body, needed));
    return tflite_import_operators(body, needed);
}

tempr_status evaluate_condition(tflite_reader *condition, bool *goes_on) {
    int value;
    TRY(tflite_list_unsupported(condition, NULL));
    TRY(tflite_import_operators(condition, NULL));
    TRY(tflite_operand(condition, flat_integer_at(condition->outputs, 0), &value));
    const tensor *answer = &condition->graph->tensors[value];
    if (!answer->data)
        return refuse_loop(condition->ctx);
    *goes_on = element_get(answer->data, answer->format.type, 0) != 0;
    return TEMPR_OK;
}

tempr_status import_while(tflite_reader *r, tflite_call *call) {
    if (r->batch != 1)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "a loop needs a batch of one; export with that");
    if (call->inputs.count > MOST_CARRIED)
        return FAIL(r->ctx, TEMPR_UNSUPPORTED, "it carries over %d tensors", MOST_CARRIED);
    if (r->is_inner)
        return refuse_loop(r->ctx);
    const tempr_status status = import_as_layer(r, call);
    return status == TEMPR_OK || status == TEMPR_NO_MEMORY ? status : import_unrolled(r, call);
}
