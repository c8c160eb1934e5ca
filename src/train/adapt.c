/* Readies an existing model for more training. */
#include "graph/passes.h"
#include "train/fit.h"
#include "train/layers.h"
#include "train/twin.h"

static tempr_status as_floats(tempr_context *ctx, graph *g, int *value) {
    return is_int8(&g->tensors[*value])
               ? graph_add(ctx, g, (node){&op_dequantize, {*value}, 1}, FLOAT_FORMAT, value)
               : TEMPR_OK;
}

static tempr_status replace_outputs(tempr_context *ctx, graph *g, const char *name, int value) {
    for (size_t i = 0; i < g->outputs.count; i++)
        g->tensors[g->outputs.items[i]].name = NULL,
        g->tensors[g->outputs.items[i]].is_unsigned = false;
    g->outputs = (tensor_list){0};
    TRY(graph_add_output(ctx, g, name, value));
    return graph_simplify(g);
}

tempr_status append_score(tempr_context *ctx, graph *g) {
    const shape column = {2, {(int32_t)tensor_size(graph_input(g)), 1}};
    node error = {&op_squared_difference, {g->outputs.items[0], g->inputs.items[0]}, 2};
    int value;
    if (tensor_size(graph_output(g)) != shape_count(&column))
        return FAIL(
            ctx, TEMPR_BAD_OPTION,
            "--task anomaly needs a model that reconstructs its input, of %s; this one gives %s",
            shape_text(&graph_input(g)->shape).text, shape_text(&graph_output(g)->shape).text);
    for (int i = 0; i < 2; i++) {
        TRY(as_floats(ctx, g, &error.inputs[i]));
        TRY(graph_reshape(ctx, g, &error.inputs[i], (shape){1, {column.dims[0]}}));
    }
    TRY(graph_add(ctx, g, error, FLOAT_FORMAT, &value));
    TRY(graph_reshape(ctx, g, &value, column));
    TRY(graph_reduce(ctx, g, &op_mean, &value, 1, FLOAT_FORMAT));
    return replace_outputs(ctx, g, "score", value);
}

/* A new head for amounts starts at their mean and in their units. */
static tempr_status scale_head(tempr_context *ctx, const course *c, const graph *g) {
    const node *head = last_weighted_layer(g);
    const tensor *weights = input_of(g, head, 1);
    objective o;
    TRY(objective_create(ctx, &c->feed, &c->rows, false, &o));
    for (size_t i = 0; i < tensor_size(weights); i++)
        ((float *)weights->data)[i] *= o.spread[i % o.outputs];
    memcpy(input_of(g, head, 2)->data, o.centre, o.outputs * sizeof(float));
    return TEMPR_OK;
}

static tempr_status replace_head(tempr_context *ctx, const course *c, tempr_model *model) {
    graph *g = &model->graph;
    const node *head = last_weighted_layer(g);
    network net = {ctx, g, rng_for(ctx->options->seed, RANDOM_WEIGHTS),
                   head ? head->inputs[0] : g->outputs.items[0]};
    const int rank = g->tensors[net.value].shape.rank;
    TRY(as_floats(ctx, g, &net.value));
    if (head && head->op == &op_conv)
        TRY(graph_reduce(ctx, g, &op_mean, &net.value, (1u << (rank - 1)) - 1, FLOAT_FORMAT));
    TRY(add_logits(&net, (int32_t)model->classes.count));
    TRY(replace_outputs(ctx, g, "logits", net.value));
    return model->task == TASK_REGRESSION ? scale_head(ctx, c, g) : TEMPR_OK;
}

/* The model keeps what the options and the data have said, so that later commands need not. */
static tempr_status keep_classes(tempr_context *ctx, const assignment *a, const evaluation *before,
                                 tempr_model *model) {
    const char *normal = ctx->options->normal;
    if (before->classes.from_model || before->classes.assumed)
        TRY(text_list_copy(&model->memory, &model->classes, &before->classes.names));
    if (normal)
        ALLOCATE(model->normal, arena_printf(&model->memory, "%s", normal));
    return text_list_copy(&model->memory, &model->label_merges, &a->data.label_merges);
}

/* Labels settle a foreign model's scaling and the order of its classes, unless they are new to it.
 */
static tempr_status open_source(tempr_context *ctx, const assignment *a, const course *c,
                                tempr_data *sample, evaluation *before) {
    TRY(sample_training_rows(ctx, &a->data, &c->rows, sample));
    if (a->task == TASK_CLASSES && !ctx->options->new_head) {
        class_map classes;
        const tempr_status status = map_classes(ctx, a->source, sample, &classes);
        if (status == TEMPR_BAD_DATA && ctx->options->from)
            prefix_message(ctx, "for other classes than the model's, give --new-head");
        return status == TEMPR_OK ? evaluate(ctx, a->source, sample, before) : status;
    }
    sample->labels = (category){0};
    return feed_open(ctx, a->source, sample, &before->feed);
}

tempr_status adapt_source(tempr_context *ctx, const assignment *a, fit *f) {
    course *c = f->courses;
    tempr_data sample;
    evaluation before;
    TRY(open_source(ctx, a, c, &sample, &before));
    TRY(model_create(f->origins));
    tempr_model *model = f->origins[0];
    TRY(model_notes_as_fed(ctx, &before.feed, model));
    TRY(graph_copy(&model->graph, &a->source->graph));
    model->unfinished = false;
    if (ctx->options->new_head)
        model->normal = NULL, model->false_alarms = model->threshold = 0;
    c->feed = before.feed;
    c->feed.model = model, c->feed.data = &f->data;
    TRY(a->task == TASK_CLASSES && !ctx->options->new_head ? keep_classes(ctx, a, &before, model)
                                                           : name_outputs(ctx, a, model));
    if (ctx->options->new_head)
        TRY(replace_head(ctx, c, model));
    if (a->task == TASK_ANOMALY && a->source->task != TASK_ANOMALY)
        TRY(append_score(ctx, &model->graph));
    return learn_as_twin(ctx, model, c);
}

tempr_status learn_as_twin(tempr_context *ctx, const tempr_model *origin, course *c) {
    const int64_t layers = (int64_t)count_weighted_layers(&origin->graph),
                  asked = ctx->options->freeze_layers;
    if (asked && (asked >= layers || -asked > layers))
        return FAIL(ctx, TEMPR_BAD_OPTION,
                    "--freeze-layers: the model has %lld layers with weights, and one must train",
                    (long long)layers);
    TRY(model_create(&c->learner));
    TRY(model_copy_notes(c->learner, origin));
    c->origin = origin;
    c->feed.model = c->learner;
    return twin_build(ctx, &origin->graph, (size_t)(asked < 0 ? layers + asked : asked),
                      &c->learner->graph);
}
