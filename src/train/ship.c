#include "graph/passes.h"
#include "train/course.h"
#include "train/front.h"
#include "train/twin.h"

/* After all folding, so that what is graded is what is saved. */
static tempr_status round_to_halves(tempr_context *ctx, const graph *g) {
    for (const node *n = g->nodes; n < g->nodes + g->node_count; n++)
        for (int i = 0; i < n->input_count; i++) {
            const tensor *t = input_of(g, n, i);
            for (size_t k = 0; n->op->roles[i] == ROLE_WEIGHT && k < tensor_size(t); k++) {
                float *weight = (float *)t->data + k;
                const float rounded = float_from_half(half_from_float(*weight));
                if (isnan(rounded))
                    return FAIL(ctx, TEMPR_BAD_OPTION,
                                "--weights fp16: a weight of %g is too large for it; give the "
                                "targets in larger units",
                                *weight);
                *weight = rounded;
            }
        }
    return TEMPR_OK;
}

static tempr_status write_back(tempr_context *ctx, const course *c, tempr_model *model) {
    for (size_t i = 0; i < c->learner->graph.tensor_count; i++)
        if (c->learner->graph.tensors[i].data)
            TRY(graph_check_finite(ctx, &c->learner->graph.tensors[i]));
    TRY(model_copy_notes(model, c->origin));
    TRY(graph_copy(&model->graph, &c->origin->graph));
    twin_write_back(&c->learner->graph, &model->graph);
    return TEMPR_OK;
}

tempr_status ship(tempr_context *ctx, const course *c, tempr_model **model) {
    const objective *o = &c->trainer.plan.objective;
    const char *format = ctx->options->weights;
    TRY(model_create(model));
    TRY(c->origin ? write_back(ctx, c, *model)
                  : freeze_model(ctx, c->learner, o->spread, o->centre, *model));
    return format && strcmp(format, "fp16") == 0 ? round_to_halves(ctx, &(*model)->graph)
                                                 : TEMPR_OK;
}
