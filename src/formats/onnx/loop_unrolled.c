/* A Loop that is no known layer. Its body is imported once for each step, for as long as its count
 * and condition, which must fold, allow. */
#include "formats/onnx/reader.h"

/* Of all unrolled steps together: their nodes, and the values that they are given. */
#define MOST_UNROLLED_PARTS (16 * MAX_NODES)

typedef struct {
    tensor_list rows;
    int batch_axis;
} scan;

typedef struct {
    onnx_reader *outer;
    const Onnx__Graph *body;
    onnx_value *given; /* by input of the node, as the next step gets them */
    scan *scans;       /* by output of the node */
} unrolling;

/* It gives one sample's row of the stacked output. */
static tempr_status add_row(onnx_reader *inner, const char *name, scan *into) {
    onnx_value row;
    shape of;
    TRY(onnx_find(inner, name, &row));
    if (row.constant)
        return FAIL(inner->ctx, TEMPR_UNSUPPORTED, "it collects a constant");
    if (into->rows.count == 0)
        into->batch_axis = row.batch_axis;
    TRY(dequantize_now(inner, &row));
    TRY(put_batch_at(inner, &row, into->batch_axis));
    TRY(arrange(inner, &row, SAME_LAYOUT));
    const full_shape whole = full_shape_of(inner, &row);
    TRY(sample_shape(inner, full_shape_extended(whole, whole.rank + 1),
                     row.batch_axis + (row.batch_axis != NO_BATCH), &of));
    TRY(graph_reshape(inner->ctx, inner->graph, &row.tensor, of));
    APPEND(&inner->ctx->scratch, into->rows.items, into->rows.count, row.tensor);
    return TEMPR_OK;
}

static tempr_status import_step(const unrolling *u, int32_t step, onnx_reader *inner) {
    const Onnx__Node *n = u->outer->at;
    const Onnx__Graph *body = u->body;
    TRY(define_counter(inner, body->input[0]->name, step));
    TRY(define_counter(inner, body->input[1]->name, 1));
    for (size_t i = LOOP_CARRIED; i < n->n_input; i++)
        TRY(define_value(inner, i < body->n_input ? body->input[i]->name : n->input[i],
                         u->given[i]));
    TRY(import_nodes(inner));
    for (size_t i = 1; i < body->n_input; i++)
        TRY(onnx_find(inner, body->output[i - 1]->name, &u->given[i]));
    for (size_t i = body->n_input - LOOP_CARRIED; i < n->n_output; i++)
        TRY(*n->output[i] ? add_row(inner, body->output[1 + i]->name, &u->scans[i]) : TEMPR_OK);
    return TEMPR_OK;
}

static tempr_status take_step(const unrolling *u, int32_t step) {
    onnx_reader *r = u->outer, inner = reader_of_body(r, u->body, r->graph);
    r->unrolled += u->body->n_node + u->body->n_initializer + r->at->n_input;
    const bool too_large = r->unrolled > (size_t)MOST_UNROLLED_PARTS;
    const tempr_status status = too_large ? TEMPR_UNSUPPORTED : import_step(u, step, &inner);
    r->folded = inner.folded;
    r->crossed = inner.crossed;
    return explain_unrolling(r->ctx, r->graph, status, step, too_large);
}

static tempr_status define_outputs(const unrolling *u) {
    onnx_reader *r = u->outer;
    const size_t carried = u->body->n_input - LOOP_CARRIED;
    for (size_t i = 0; i < r->at->n_output; i++) {
        const scan *s = &u->scans[i];
        onnx_value stack = {.layout = SAME_LAYOUT,
                            .batch_axis = s->batch_axis + (s->batch_axis != NO_BATCH)};
        if (s->rows.count)
            TRY(compose_concat((composer){r->ctx, r->graph, &stack.tensor}, s->rows.items,
                               s->rows.count, 0));
        if (i < carried || s->rows.count)
            TRY(define_value(r, r->at->output[i],
                             i < carried ? u->given[LOOP_CARRIED + i] : stack));
    }
    return TEMPR_OK;
}

tempr_status import_unrolled_loop(onnx_reader *r, const Onnx__Graph *body) {
    unrolling u = {r, body};
    const bool counts = *r->at->input[0], asks = *r->at->input[1];
    NEW(&r->ctx->scratch, u.given, r->at->n_input);
    NEW(&r->ctx->scratch, u.scans, r->at->n_output);
    for (size_t i = 0; i < r->at->n_input; i++)
        if (i >= LOOP_CARRIED || *r->at->input[i])
            TRY(onnx_find(r, r->at->input[i], &u.given[i]));
    const constant *count = u.given[0].constant;
    if (counts && (!count || shape_count(&count->shape) != 1))
        return refuse_loop(r->ctx);
    for (int32_t step = 0; !counts || step < element_get(count->data, count->type, 0); step++) {
        if (asks && holds_number(u.given[1].constant, 0))
            break;
        if (asks && !holds_number(u.given[1].constant, 1))
            return refuse_loop(r->ctx);
        TRY(take_step(&u, step));
    }
    TRY(define_outputs(&u));
    return add_notice(r->graph, NOTICE_UNROLLED);
}
