/* A WHILE that is no known layer. Its body is imported once for each step, for as long as its
 * condition, which must fold, holds. */
#include "formats/tflite/loop.h"

typedef struct {
    tensor_slot slot;
    int64_t type;
    tensor_list rows; /* of a list */
} carried_tensor;

static tempr_status take(tflite_reader *r, int64_t index, carried_tensor *carried) {
    file_tensor t;
    TRY(tflite_describe(r, index, &t));
    carried->type = tflite_type(r, index);
    carried->slot = r->slots[index];
    carried->slot.has_dims = true;
    carried->slot.rank = t.rank;
    memcpy(carried->slot.dims, t.dims, sizeof t.dims);
    return TEMPR_OK;
}

static tempr_status give(tflite_reader *r, int64_t index, const carried_tensor *carried) {
    file_tensor t;
    TRY(tflite_describe(r, index, &t));
    if (tflite_type(r, index) != carried->type)
        return FAIL(r->ctx, TEMPR_BAD_MODEL, "a tensor that it carries changes its type");
    r->slots[index] = carried->slot;
    return TEMPR_OK;
}

static tempr_status enter(tflite_reader *r, const tflite_call *call, int part,
                          const carried_tensor *carried, tflite_reader *inner) {
    TRY(open_loop_part(r, call, part, r->graph, inner));
    for (size_t i = 0; i < call->inputs.count; i++)
        if (part == CONDITION ? !carried[i].rows.count : step_result_of(inner, i).position < 0)
            TRY(give(inner, flat_integer_at(inner->inputs, i), &carried[i]));
    return TEMPR_OK;
}

static bool starts_with(tflite_reader *r, int64_t index, size_t number) {
    integers listed;
    return tflite_integers(r, index, &listed) == TEMPR_OK && (size_t)listed.items[0] == number;
}

static tempr_status refuse_list(tempr_context *ctx) {
    return FAIL(ctx, TEMPR_UNSUPPORTED, "it does not fill a list in order, one row in each step");
}

static tempr_status add_row(tflite_reader *body, step_result result, tensor_list *rows) {
    int row;
    if (!starts_with(body, result.position, rows->count) ||
        (result.next_position >= 0 && !starts_with(body, result.next_position, rows->count + 1)))
        return refuse_list(body->ctx);
    TRY(tflite_operand(body, result.value, &row));
    TRY(graph_reshape(body->ctx, body->graph, &row,
                      (shape){2, {1, (int32_t)tensor_size(&body->graph->tensors[row])}}));
    APPEND(&body->ctx->scratch, rows->items, rows->count, row);
    return TEMPR_OK;
}

static tempr_status take_step(tflite_reader *r, const tflite_call *call, carried_tensor *carried,
                              bool *goes_on) {
    tflite_reader inner;
    TRY(enter(r, call, CONDITION, carried, &inner));
    TRY(evaluate_condition(&inner, goes_on));
    if (!*goes_on)
        return TEMPR_OK;
    TRY(enter(r, call, BODY, carried, &inner));
    TRY(import_step(&inner));
    for (size_t i = 0; i < call->inputs.count; i++) {
        const step_result result = step_result_of(&inner, i);
        TRY(result.position < 0 ? take(&inner, result.value, &carried[i])
                                : add_row(&inner, result, &carried[i].rows));
    }
    return TEMPR_OK;
}

static tempr_status define_output(tflite_reader *r, int64_t index, const carried_tensor *carried) {
    file_tensor t;
    int list;
    TRY(give(r, index, carried));
    if (!carried->rows.count)
        return TEMPR_OK;
    TRY(tflite_describe(r, index, &t));
    if ((size_t)t.dims[0] != carried->rows.count)
        return refuse_list(r->ctx);
    TRY(compose_concat((composer){r->ctx, r->graph, &list}, carried->rows.items,
                       carried->rows.count, 0));
    r->slots[index].unpacked.bytes = (byte_span){0};
    return tflite_define(r, index, &t, list);
}

tempr_status import_unrolled(tflite_reader *r, const tflite_call *call) {
    carried_tensor carried[MOST_CARRIED] = {0};
    bool goes_on = true;
    for (size_t i = 0; i < call->inputs.count; i++)
        TRY(take(r, input_index(call, i), &carried[i]));
    for (int32_t step = 0; goes_on; step++) {
        const tempr_status status = take_step(r, call, carried, &goes_on);
        TRY(explain_unrolling(r->ctx, r->graph, status, step, tflite_is_too_large(r->file)));
    }
    for (size_t i = 0; i < call->inputs.count; i++)
        TRY(define_output(r, flat_integer_at(call->outputs, i), &carried[i]));
    return add_notice(r->graph, NOTICE_UNROLLED);
}
