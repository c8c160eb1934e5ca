#include "train/objective.h"

#include "base/statistics.h"

/* Classes are weighted when the commonest has this many times the rows of the rarest. */
#define SKEW 1.5
/* A class of a few rows must not drown the others in its noise. */
#define MOST_WEIGHT_RATIO 50

static float softplus(float x) {
    return MAX(x, 0) + log1pf(expf(-fabsf(x)));
}

static float sigmoid(float x) {
    return expf(-softplus(-x));
}

void log_probabilities(const float *logits, size_t count, float *logs) {
    float most = logits[0], sum = 0;
    if (count == 1) {
        logs[0] = -softplus(most), logs[1] = -softplus(-most);
        return;
    }
    for (size_t i = 1; i < count; i++)
        most = MAX(most, logits[i]);
    for (size_t i = 0; i < count; i++)
        sum += expf(logits[i] - most);
    const float total = logf(sum);
    for (size_t i = 0; i < count; i++)
        logs[i] = logits[i] - most - total;
}

static float cross_entropy(const objective *o, size_t row, const float *logits, float *gradient) {
    const int32_t truth = true_class(o, row);
    const float weight = class_weight(o, truth), spread = o->smoothing / (float)o->outputs;
    float loss = 0;
    log_probabilities(logits, o->outputs, gradient);
    for (size_t i = 0; i < o->outputs; i++) {
        const float wanted = spread + ((size_t)truth == i ? 1 - o->smoothing : 0);
        loss -= wanted * gradient[i];
        gradient[i] = weight * (expf(gradient[i]) - wanted);
    }
    return weight * loss;
}

/* Each output says yes or no on its own. */
static float binary_cross_entropy(const objective *o, size_t row, const float *logits,
                                  float *gradient) {
    const int32_t truth = true_class(o, row);
    const float weight = class_weight(o, truth);
    float loss = 0;
    for (size_t i = 0; i < o->outputs; i++) {
        const bool yes = o->outputs == 1 ? truth : (size_t)truth == i;
        const float wanted = yes ? 1 - o->smoothing / 2 : o->smoothing / 2;
        loss += softplus(logits[i]) - wanted * logits[i];
        gradient[i] = weight * (sigmoid(logits[i]) - wanted);
    }
    return weight * loss;
}

/* In deviations of each target, so that none outweighs the others by its units. */
static float squared_error(const objective *o, size_t row, const float *logits, float *gradient) {
    const float *targets = o->data->targets + row * o->outputs;
    float loss = 0;
    for (size_t i = 0; i < o->outputs; i++) {
        const float output = o->squashed ? sigmoid(logits[i]) : logits[i];
        const float error = o->standardized ? output - (targets[i] - o->centre[i]) / o->spread[i]
                                            : (output - targets[i]) / o->spread[i];
        const float slope =
            (o->squashed ? output * (1 - output) : 1) / (o->standardized ? 1 : o->spread[i]);
        loss += error * error;
        gradient[i] = 2 * error * slope / (float)o->outputs;
    }
    return loss / (float)o->outputs;
}

/* An autoencoder's graph ends in its own error. */
static float own_score(const objective *o, size_t row, const float *logits, float *gradient) {
    (void)o, (void)row;
    *gradient = 1;
    return *logits;
}

objective class_objective(const tempr_data *data, size_t outputs) {
    return (objective){outputs == 1 ? binary_cross_entropy : cross_entropy, data, outputs};
}

/* Inverse frequencies, scaled so that the mean row has weight 1. */
static tempr_status weigh_classes(tempr_context *ctx, const row_set *rows, objective *o) {
    const char *asked = ctx->options->class_weights;
    const size_t classes = MAX(o->outputs, 2);
    double *counts, most = 0, least = INFINITY, total = 0;
    NEW(&ctx->scratch, counts, classes);
    EACH_ROW (row, rows)
        counts[true_class(o, row)]++;
    for (size_t c = 0; c < classes; c++)
        most = fmax(most, counts[c]), least = counts[c] ? fmin(least, counts[c]) : least;
    const bool automatic = strcmp(asked, "auto") == 0;
    if (strcmp(asked, "none") == 0 || (automatic && most < SKEW * least))
        return TEMPR_OK;
    NEW(&ctx->scratch, o->class_weights, classes);
    for (size_t c = 0; c < classes; c++) {
        o->class_weights[c] =
            (float)fmin(most / fmax(counts[c], least), automatic ? MOST_WEIGHT_RATIO : INFINITY);
        total += counts[c] * o->class_weights[c];
    }
    for (size_t c = 0; c < classes; c++)
        o->class_weights[c] *= (float)((double)rows->count / total);
    return TEMPR_OK;
}

static tempr_status measure_targets(tempr_context *ctx, const row_set *rows, objective *o) {
    NEW(&ctx->scratch, o->centre, o->outputs);
    NEW(&ctx->scratch, o->spread, o->outputs);
    for (size_t i = 0; i < o->outputs; i++) {
        moments m = {0};
        EACH_ROW (row, rows)
            moments_add(&m, o->data->targets[row * o->outputs + i]);
        const double deviation = sqrt(moments_variance(m));
        o->centre[i] = (float)m.mean;
        o->spread[i] = (float)(deviation > 1e-30 ? deviation : 1);
    }
    return TEMPR_OK;
}

tempr_status objective_create(tempr_context *ctx, const feed *f, const row_set *rows, bool is_new,
                              objective *o) {
    const tempr_model *model = f->model;
    const node *squash = graph_final_squash(&model->graph);
    class_map classes;
    *o = class_objective(f->data, tensor_size(graph_output(&model->graph)));
    o->squashed = squash && squash->op == &op_sigmoid;
    if (model->task != TASK_CLASSES) {
        o->loss = model->task == TASK_ANOMALY ? own_score : squared_error;
        o->standardized = is_new;
        return model->task == TASK_ANOMALY ? TEMPR_OK : measure_targets(ctx, rows, o);
    }
    /* With no rows, only the labels' names are mapped. */
    tempr_data names = *f->data;
    names.count = 0;
    TRY(map_classes(ctx, model, &names, &classes));
    o->class_of_label = classes.of_label;
    o->loss = o->squashed ? binary_cross_entropy : o->loss;
    o->smoothing = (float)ctx->options->label_smoothing;
    return weigh_classes(ctx, rows, o);
}
