/* How sure a classifier is, from its final output, and whether it is right to be. */
#include <float.h>

#include "infer/metrics.h"

#define CONFIDENCE_BINS 15

/* Some models give probabilities without ending in a softmax. */
static bool gives_probabilities(const evaluation *e, size_t outputs) {
    const node *squash = graph_final_squash(&e->feed.model->graph);
    if (squash || outputs == 1)
        return squash && squash->op != &op_log_softmax;
    for (const float *row = e->outputs; row < e->outputs + e->feed.data->count * outputs;
         row += outputs) {
        float sum = 0;
        for (size_t i = 0; i < outputs; i++)
            sum += row[i] < 0 ? INFINITY : row[i];
        if (!(fabsf(sum - 1) < 1e-3f))
            return false;
    }
    return true;
}

/* The best class is set against the second, so that a confident answer keeps its precision. */
static void logits_to_odds(float *z, size_t count) {
    size_t best = 0;
    float second = -FLT_MAX;
    double rest = 0;
    for (size_t i = 1; i < count; i++) {
        second = MAX(second, MIN(z[i], z[best]));
        best = z[i] > z[best] ? i : best;
    }
    for (size_t i = 0; i < count; i++)
        rest += i == best ? 0 : exp((double)z[i] - second);
    const double most = z[best], total = 1 + rest * exp(second - most);
    for (size_t i = 0; i < count; i++)
        z[i] = (float)(i == best ? most - second - log(rest)
                                 : z[i] - most - log(total - exp(z[i] - most)));
}

tempr_status class_odds(tempr_context *ctx, const evaluation *e, float **odds) {
    const tensor *out = graph_output(&e->feed.model->graph);
    const size_t outputs = tensor_size(out), classes = e->classes.names.count;
    const bool probabilities = gives_probabilities(e, outputs);
    /* An int8 zero stands for anything under half a step. */
    const float least = is_int8(out) ? out->format.scale / 4 : FLT_MIN;
    NEW(&ctx->scratch, *odds, e->feed.data->count * classes);
    for (size_t row = 0; row < e->feed.data->count; row++) {
        float *z = *odds + row * classes;
        memcpy(z + classes - outputs, e->outputs + row * outputs, outputs * sizeof *z);
        z[0] = outputs > 1 ? z[0] : probabilities ? 1 - z[1] : 0;
        for (size_t i = 0; i < classes; i++)
            z[i] = probabilities ? logf(fmaxf(z[i], least))
                                 : fminf(fmaxf(z[i], -FLT_MAX / 4), FLT_MAX / 4);
        logits_to_odds(z, classes);
    }
    return TEMPR_OK;
}

static double chance_of(float odds) {
    return 1 / (1 + exp(-(double)odds));
}

double surprise(float odds) {
    return fmax(-odds, 0) + log1p(exp(-fabs((double)odds)));
}

static figure mean_figure(moments m) {
    const interval range = mean_interval(m);
    return (figure){m.mean, {fmax(range.low, 0), range.high}};
}

calibration measure_calibration(const evaluation *e, const float *odds) {
    const size_t classes = e->classes.names.count, count = e->feed.data->count;
    double gaps[CONFIDENCE_BINS] = {0}, variances[CONFIDENCE_BINS] = {0}, error = 0, spread = 0,
           bias = 0;
    moments brier = {0}, loss = {0};
    for (size_t row = 0; row < count; row++, odds += classes) {
        const size_t truth = (size_t)e->classes.truth[row];
        const double confidence = chance_of(odds[e->predicted[row]]);
        const double gap = (e->predicted[row] == e->classes.truth[row]) - confidence;
        const size_t bin = MIN((size_t)(confidence * CONFIDENCE_BINS), CONFIDENCE_BINS - 1);
        double squares = 0;
        for (size_t c = 0; c < classes; c++)
            squares += pow(chance_of(odds[c]) - (c == truth), 2);
        gaps[bin] += gap, variances[bin] += gap * gap;
        moments_add(&brier, classes == 2 ? squares / 2 : squares);
        moments_add(&loss, surprise(odds[truth]));
    }
    for (size_t bin = 0; bin < CONFIDENCE_BINS; bin++) {
        error += fabs(gaps[bin]) / (double)count;
        spread += variances[bin];
        /* Chance alone gives each bin a gap of about this size. */
        bias += sqrt(2 / M_PI * variances[bin]) / (double)count;
    }
    spread = Z_95 * sqrt(spread) / (double)count;
    return (calibration){{error, {fmax(error - bias - spread, 0), fmin(error + spread, 1)}},
                         mean_figure(brier),
                         mean_figure(loss)};
}
