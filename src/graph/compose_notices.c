/* What both importers tell the user, in the same words. */
#include "graph/compose.h"

tempr_status add_notice(graph *g, import_notice which) {
    static const char *const texts[] = {
        [NOTICE_ARG_MAX] = "The model's final ArgMax is left out: the output is the scores that it "
                           "chose from.",
        [NOTICE_HALVES] = "The model computes in float16, and tempr runs it in float32, so results "
                          "differ by float16's rounding.",
        [NOTICE_UNROLLED] = "A loop is no plain LSTM, GRU or simple recurrent layer, and was "
                            "unrolled: each step has its own operators.",
        [NOTICE_WHOLE] =
            "The model mixes its first axis with others, so all of its input counts as one sample. "
            "If that axis is a batch, export the model with a batch of one."};
    return text_list_add_once(g->memory, &g->notices, texts[which]);
}

tempr_status drop_arg_max(composer c, int axis) {
    const tensor scores = composed(c);
    if (tensor_size(&scores) != (size_t)scores.shape.dims[axis])
        return FAIL(c.ctx, TEMPR_UNSUPPORTED,
                    "its ArgMax gives several positions for each sample; export the model without "
                    "it, so that the scores are the output");
    return add_notice(c.graph, NOTICE_ARG_MAX);
}

tempr_status refuse_integers(tempr_context *ctx) {
    return FAIL(ctx, TEMPR_UNSUPPORTED,
                "it treats the data as integers, as an Embedding layer does, and those have no "
                "gradient; export the layers after the lookup, with its vectors as their input");
}

tempr_status refuse_loop(tempr_context *ctx) {
    return FAIL(ctx, TEMPR_UNSUPPORTED,
                "a loop must take a fixed number of steps, and hold no other loop; export the "
                "model with a fixed sequence length, or its recurrent layers with unroll=True");
}

tempr_status explain_unrolling(tempr_context *ctx, const graph *g, tempr_status status,
                               int32_t step, bool too_large) {
    if (status == TEMPR_UNSUPPORTED && (g->node_count == MAX_NODES || too_large))
        return FAIL(ctx, status,
                    "the loop is no plain LSTM, GRU or simple recurrent layer, and is too long to "
                    "unroll: only %d steps fit; export a shorter sequence, or a layer with sigmoid "
                    "gates, tanh or ReLU, and no mask",
                    step);
    TRY_AT(ctx, status, "step %d of its body", step);
    return TEMPR_OK;
}
