#include "graph/passes.h"
#include "train/course.h"
#include "train/front.h"
#include "train/twin.h"

/* Fewer may be round numbers by design. */
#define LEAST_TELLING_WEIGHTS 64

/* The last layer of a regression has the size of its targets, which float16 may not reach. */
static bool takes_halves(const tempr_model *model, const node *n, int position) {
    return n->op->roles[position] == ROLE_WEIGHT &&
           (model->task != TASK_REGRESSION || n != last_weighted_layer(&model->graph));
}

/* Counts the weights that are not float16 values, and with `rounds` makes them so if it can. */
static size_t visit_halves(const tempr_model *model, bool rounds, size_t *all) {
    const graph *g = &model->graph;
    size_t inexact = 0;
    for (const node *n = g->nodes; n < g->nodes + g->node_count; n++)
        for (int i = 0; i < n->input_count; i++) {
            const tensor *t = input_of(g, n, i);
            const size_t count = takes_halves(model, n, i) && !is_int8(t) ? tensor_size(t) : 0;
            for (float *weight = t->data; count && weight < (float *)t->data + count; weight++) {
                const float rounded = float_from_half(half_from_float(*weight));
                inexact += rounded != *weight;
                if (rounds && !isnan(rounded))
                    *weight = rounded;
            }
            *all += count;
        }
    return inexact;
}

bool is_in_halves(const tempr_model *model) {
    size_t all = 0;
    return visit_halves(model, false, &all) == 0 && all >= LEAST_TELLING_WEIGHTS;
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

    TRY(model_create(model));
    TRY(c->origin ? write_back(ctx, c, *model)
                  : freeze_model(ctx, c->learner, o->spread, o->centre, *model));
    if (c->in_halves) /* after all folding, so that what is graded is what is saved */
        visit_halves(*model, true, &(size_t){0});
    return TEMPR_OK;
}
