/* Matches the axes of a data set to those of a model's input. */
#include "infer/feed.h"

/* Windowed operators take channels last, so a channels-first model starts by transposing. */
static bool model_has_channels_first(const graph *g) {
    for (const node *n = g->nodes; n < g->nodes + g->node_count && !n->op->macs; n++)
        if (n->op == &op_transpose)
            return true;
    return false;
}

static bool try_move(feed *f, const shape *wanted, bool to_front) {
    const int rank = f->data_axes.rank;
    for (int i = 0; i < rank; i++)
        f->order[i] = (i + (to_front ? rank - 1 : 1)) % rank;
    const shape moved = shape_permuted(&f->data_axes, f->order);
    return f->reorders = shape_equal(&moved, wanted);
}

static tempr_status unflatten(tempr_context *ctx, feed *f, const shape *wanted, bool model_first) {
    const char *given = ctx->options->channels;
    if (!given)
        return FAIL(ctx, TEMPR_BAD_DATA,
                    "the samples are flat, and the model takes %s; "
                    "say how they were flattened with --channels first or last",
                    shape_text(wanted).text);
    if ((strcmp(given, "first") == 0) == model_first)
        return TEMPR_OK;
    f->data_axes =
        shape_permuted(wanted, model_first ? (const int[]){1, 2, 0} : (const int[]){2, 0, 1});
    try_move(f, wanted, model_first);
    return TEMPR_OK;
}

tempr_status match_layout(tempr_context *ctx, feed *f) {
    const shape *input = &graph_input(&f->model->graph)->shape, *stored = &f->data->shape;
    const shape wanted = shape_without_ones(input);
    const bool model_first = model_has_channels_first(&f->model->graph);
    const char *given = f->data->from_pictures ? "last" : ctx->options->channels;
    if (f->data->encoding)
        stored = input;
    f->data_axes = shape_without_ones(stored);
    /* A plane with two axes is a grey picture, unless both sides have no third. */
    const bool has_channels = f->data_axes.rank == 3 || (stored->rank == 2 && input->rank == 2);
    if (shape_equal(&f->data_axes, &wanted)) {
        if (has_channels && given && (strcmp(given, "first") == 0) != model_first)
            try_move(f, &wanted, model_first);
        return TEMPR_OK;
    }
    if (has_channels && ((!(given && *given == 'f') && try_move(f, &wanted, true)) ||
                         (!(given && *given == 'l') && try_move(f, &wanted, false))))
        return TEMPR_OK;
    if (shape_count(stored) == f->size && MIN(wanted.rank, f->data_axes.rank) <= 1)
        return wanted.rank == 3 ? unflatten(ctx, f, &wanted, model_first) : TEMPR_OK;
    return FAIL(ctx, TEMPR_BAD_DATA,
                "the data does not fit the model: its samples are %s, and the model takes %s",
                shape_text(stored).text, shape_text(input).text);
}

bool layout_fits(tempr_context *ctx, const tempr_model *model, const tempr_data *data) {
    feed f = {model, data, .size = tensor_size(graph_input(&model->graph))};
    const bool fits = match_layout(ctx, &f) == TEMPR_OK;
    ctx->message[0] = '\0';
    return fits;
}

shape picture_shape(const tempr_model *model) {
    /* Two axes, one of them this short, are a signal's time and channels. */
    enum { MOST_SIGNAL_CHANNELS = 9, LEAST_SIDE = 4 };
    const shape *input = &graph_input(&model->graph)->shape;
    const int32_t *dims = input->dims;
    if (input->rank == 2 && MIN(dims[0], dims[1]) > MOST_SIGNAL_CHANNELS)
        return (shape){3, {dims[0], dims[1], 1}};
    const bool first = dims[0] == 1 || dims[0] == 3;
    const shape picture = first ? (shape){3, {dims[1], dims[2], dims[0]}} : *input;
    return input->rank == 3 && (picture.dims[2] == 1 || picture.dims[2] == 3) &&
                   MIN(picture.dims[0], picture.dims[1]) >= LEAST_SIDE
               ? picture
               : (shape){0};
}

size_t channel_run(const feed *f, size_t channels) {
    const shape input = shape_without_ones(&graph_input(&f->model->graph)->shape);
    const shape *axes = input.rank > 1 ? &input : &f->data_axes;
    const bool first = axes->rank > 1 && (size_t)axes->dims[0] == channels;
    const bool last = (size_t)shape_last(axes) == channels;
    if (channels == 1 || channels == f->size)
        return 1;
    if (first && (!last || model_has_channels_first(&f->model->graph)))
        return f->size / channels;
    return last;
}
