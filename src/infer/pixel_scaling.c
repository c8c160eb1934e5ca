/* A model made elsewhere does not say what range of pixels it wants. Three things can: the span of
 * an int8 input, its answers on labelled rows, and, for raw pixels only, the size of its logits. */
#include <math.h>

#include "base/statistics.h"
#include "infer/classify.h"

/* More rows are tried only while the choice is unclear. */
#define FIRST_ROWS 256
#define MOST_ROWS 4096
/* Between the highest and lowest logit. Trained classifiers stay far below this. */
#define ABSURD_SPREAD 150
#define SPAN_TOLERANCE 0.02
/* So that a few sure mistakes do not outweigh all other rows. */
#define MOST_LOSS 10
/* Standard errors by which a rival must lose. */
#define CLEAR_MARGIN 2.5
#define DISTINCT_GAIN 1.5

typedef struct {
    const char *options; /* that say the same */
    double scale;
    size_t channels; /* of the mean and deviation */
    double mean[3], std[3];
} candidate;

enum { RAW, UNIT, CENTRED };

static const candidate candidates[] = {
    [RAW] = {"--scale 1", 1},
    [UNIT] = {"--scale 1/255", 1 / 255.0},
    [CENTRED] = {"--scale 2/255 --mean 1", 2 / 255.0, 1, {1}, {1}},
    {"--scale 1 --mean 128", 1, 1, {128}, {1}},
    /* MNIST, CIFAR-10 and ImageNet. */
    {"--scale 1/255 --mean 0.1307 --std 0.3081", 1 / 255.0, 1, {0.1307}, {0.3081}},
    {"--scale 1/255 --mean 0.4914,0.4822,0.4465 --std 0.2470,0.2435,0.2616",
     1 / 255.0,
     3,
     {0.4914, 0.4822, 0.4465},
     {0.2470, 0.2435, 0.2616}},
    {"--scale 1/255 --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225",
     1 / 255.0,
     3,
     {0.485, 0.456, 0.406},
     {0.229, 0.224, 0.225}},
};

#define CANDIDATES COUNT_OF(candidates)

static input_scaling scaling_of(const candidate *c) {
    return (input_scaling){
        c->scale, {(double *)c->mean, c->channels}, {(double *)c->std, c->channels}};
}

static bool suits_channels(const candidate *c, const feed *f) {
    const bool is_colour =
        shape_without_ones(&f->data->shape).rank == 3 || picture_shape(f->model).dims[2] == 3;
    if (c->channels == 3)
        return is_colour && channel_run(f, 3);
    return !is_colour || !c->channels || c->std[0] == 1;
}

static bounds span_of(const candidate *c) {
    bounds span = {c->channels ? INFINITY : 0, c->channels ? -INFINITY : (float)(255 * c->scale)};
    for (size_t i = 0; i < c->channels; i++)
        span = (bounds){MIN(span.low, (float)(-c->mean[i] / c->std[i])),
                        MAX(span.high, (float)((255 * c->scale - c->mean[i]) / c->std[i]))};
    return span;
}

static bool spans_match(bounds a, bounds b) {
    const double tolerance = SPAN_TOLERANCE * (b.high - b.low);
    return fabsf(a.low - b.low) <= tolerance && fabsf(a.high - b.high) <= tolerance;
}

/* ONNX's quantisers may make any range symmetric. */
static bool suits_span(const candidate *c, const graph *g) {
    const bounds own = span_of(c), input = int8_span(first_int8_format(g));
    const float reach = MAX(-own.low, own.high);
    return spans_match(own, input) ||
           (g->rounding == ROUNDING_ONNX && spans_match((bounds){-reach, reach}, input));
}

typedef struct {
    const feed *feed;
    const candidate *open[CANDIDATES];
    size_t open_count;
    engine *engine;
    tempr_data sample;
    class_map classes;
} contest;

typedef struct {
    const int32_t *truth; /* or NULL */
    decision_rule rule;
    float *logits;
    int32_t *answers;
    double *right, *merit; /* for each row: 1 or 0, and the log of the true class's probability */
    size_t correct;
    double gain, loss;
} trial;

static double log_likelihood(const float *logits, size_t count, int32_t truth) {
    const double own = count == 1 ? logits[0] * (double)truth : logits[truth];
    double sum = count == 1 ? exp(-own) : 0; /* a lone logit is measured against zero */
    for (size_t i = 0; i < count; i++)
        sum += exp(logits[i] - own);
    return -fmin(log(sum), MOST_LOSS);
}

static void take_rows(void *job, chunk c) {
    const trial *t = job;
    for (size_t i = 0, row = c.first; i < (size_t)c.samples; i++, row++) {
        float *logits = t->logits + row * t->rule.outputs;
        workspace_real_logits(c.space, (int)i, logits);
        t->answers[row] = decide(&t->rule, workspace_output(c.space), i);
        t->right[row] = t->truth && t->answers[row] == t->truth[row];
        t->merit[row] = t->truth ? log_likelihood(logits, t->rule.outputs, t->truth[row]) : 0;
    }
}

static tempr_status try_scaling(tempr_context *ctx, const contest *c, input_scaling scaling,
                                trial *t) {
    const tempr_model *model = c->feed->model;
    feed f;
    *t = (trial){c->classes.truth, decision_rule_of(model)};
    NEW(&ctx->scratch, t->logits, c->sample.count * t->rule.outputs);
    NEW(&ctx->scratch, t->answers, c->sample.count);
    NEW(&ctx->scratch, t->right, c->sample.count);
    NEW(&ctx->scratch, t->merit, c->sample.count);
    TRY(feed_open_scaled(ctx, model, &c->sample, scaling, &f));
    TRY(feed_run(ctx, &f, c->engine, NULL, take_rows, t));
    t->gain = f.gain ? f.gain[0] : 1;
    for (size_t row = 0; row < c->sample.count; row++)
        t->loss -= t->merit[row], t->correct += t->right[row] > 0;
    return TEMPR_OK;
}

static tempr_status choose_rows(tempr_context *ctx, contest *c, size_t most) {
    const tempr_model *model = c->feed->model;
    if (!c->engine)
        TRY(engine_create(ctx, &ctx->scratch, &model->graph, ENGINE_INFER, &c->engine));
    TRY(data_sample(ctx, c->feed->data, most, &c->sample));
    /* Labels that do not fit the model are no evidence, and not this file's concern. Nor are those
     * of an audit's examples, on which the right scaling does worst. */
    const tempr_status mapped = map_classes(ctx, model, &c->sample, &c->classes);
    if (mapped == TEMPR_BAD_DATA || c->sample.is_perturbed)
        c->classes.truth = NULL;
    return mapped == TEMPR_BAD_DATA ? TEMPR_OK : mapped;
}

static double accuracy_lead(const contest *c, const trial *a, const trial *b) {
    return paired_margin(a->right, b->right, c->sample.count);
}

/* Scaling the input of a ReLU network can leave its answers as they were, and change only how sure
 * it is. So where accuracy does not clearly tell two apart, the loss may. A model that was trained
 * to be modest has a slightly lower loss at any greater gain, so that must earn more. */
static bool beats(const contest *c, const trial *a, const trial *b) {
    const double lead = accuracy_lead(c, a, b);
    const bool surer = paired_margin(a->merit, b->merit, c->sample.count) > CLEAR_MARGIN;
    if (fabs(lead) > CLEAR_MARGIN)
        return lead > 0;
    if (a->gain > DISTINCT_GAIN * b->gain)
        return surer && a->loss < 0.75 * b->loss;
    return surer || (b->gain > DISTINCT_GAIN * a->gain && c->sample.count >= FIRST_ROWS &&
                     lead > -1 && a->loss < 1.1 * b->loss);
}

/* Sets the one that beats all others, and guesswork; or else closes those that are far behind. */
static tempr_status hold_round(tempr_context *ctx, contest *c, const candidate **winner,
                               size_t *correct) {
    const size_t rows = c->sample.count, count = c->open_count;
    trial trials[CANDIDATES];
    class_order order = {0};
    size_t majority, most_right = 0;
    TRY(count_commonest(ctx, c->classes.truth, rows, c->classes.names.count, &majority));
    for (size_t i = 0; i < count; i++) {
        TRY(try_scaling(ctx, c, scaling_of(c->open[i]), &trials[i]));
        TRY(find_class_order(ctx, &c->classes, trials[i].answers, rows, &order));
        most_right = MAX(most_right, trials[i].correct);
    }
    TRY(check_class_order(ctx, &order, most_right, rows));
    c->open_count = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t right = trials[i].correct;
        bool beats_all = clearly_better(right, majority, rows), far_behind = false;
        for (size_t j = 0; j < count; j++) {
            beats_all &= i == j || beats(c, &trials[i], &trials[j]);
            far_behind |= accuracy_lead(c, &trials[j], &trials[i]) > 2 * CLEAR_MARGIN;
        }
        if (beats_all)
            *winner = c->open[i], *correct = right;
        if (!far_behind)
            c->open[c->open_count++] = c->open[i];
    }
    return TEMPR_OK;
}

static tempr_status choose_by_labels(tempr_context *ctx, contest *c, pixel_choice *choice) {
    const size_t tried = c->open_count;
    const candidate *winner = NULL;
    size_t correct = 0;
    for (size_t rows = FIRST_ROWS; !winner && rows <= MOST_ROWS; rows *= 4) {
        TRY(choose_rows(ctx, c, rows));
        if (c->classes.truth)
            TRY(hold_round(ctx, c, &winner, &correct));
        if (!c->classes.truth || rows >= c->feed->data->count)
            break;
    }
    if (!winner)
        return TEMPR_OK;
    choice->scaling = scaling_of(winner);
    ALLOCATE(choice->how,
             arena_printf(&ctx->scratch,
                          "Pixels are scaled as by '%s', which did best of %zu usual scalings: "
                          "%.1f%% right on %zu labelled samples. If the model was trained with "
                          "another, give it.",
                          winner->options, tried, 100.0 * (double)correct / (double)c->sample.count,
                          c->sample.count));
    return TEMPR_OK;
}

typedef struct {
    bool absurd; /* raw pixels give logits that no trained model has */
    bool blind;  /* to the model, scaled pixels are much the same as black */
} logit_evidence;

static tempr_status weigh_logits(tempr_context *ctx, contest *c, logit_evidence *e) {
    trial raw, unit, black;
    size_t absurd = 0;
    double raw_moves = 0, unit_moves = 0;
    TRY(choose_rows(ctx, c, FIRST_ROWS));
    TRY(try_scaling(ctx, c, scaling_of(&candidates[RAW]), &raw));
    TRY(try_scaling(ctx, c, scaling_of(&candidates[UNIT]), &unit));
    TRY(try_scaling(ctx, c, (input_scaling){1e-12}, &black));
    for (size_t row = 0, at = 0; row < c->sample.count; row++) {
        bounds logits = {0, 0};
        for (size_t i = 0; i < raw.rule.outputs; i++, at++) {
            logits = (bounds){MIN(logits.low, raw.logits[at]), MAX(logits.high, raw.logits[at])};
            raw_moves += fabsf(raw.logits[at] - black.logits[at]);
            unit_moves += fabsf(unit.logits[at] - black.logits[at]);
        }
        absurd += !(logits.high - logits.low <= ABSURD_SPREAD);
    }
    *e = (logit_evidence){2 * absurd > c->sample.count, unit_moves <= raw_moves / 10};
    return TEMPR_OK;
}

static tempr_status refuse(tempr_context *ctx, const contest *c, const char *why) {
    text_list usual = {0};
    for (size_t i = 0; i < c->open_count; i++)
        TRY(text_list_addf(&ctx->scratch, &usual, "'%s'", c->open[i]->options));
    return FAIL(
        ctx, TEMPR_BAD_DATA,
        "it is not clear how the model wants its pixels scaled: %s, and %s; give the scaling "
        "that it was trained with, such as %s",
        why,
        c->feed->data->is_perturbed ? "an audit's examples cannot tell (its report does)"
        : c->classes.truth          ? "no usual scaling does clearly best on these samples"
                                    : "there are no labels to try scalings on",
        text_list_join(&ctx->scratch, &usual, CANDIDATES));
}

static tempr_status settle_for_int8(tempr_context *ctx, contest *c, pixel_choice *choice) {
    const number_format format = first_int8_format(&c->feed->model->graph);
    if (c->open_count > 1 && is_classifier(c->feed->model))
        TRY(choose_by_labels(ctx, c, choice));
    if (choice->how || c->open_count == 0)
        return TEMPR_OK;
    if (c->open_count > 1 || c->engine)
        return refuse(ctx, c, "the span of its int8 input suits two scalings or more");
    const candidate *only = c->open[0];
    choice->scaling = scaling_of(only);
    /* The input's own step, so that each grey level gets a value of its own. */
    if ((only == &candidates[UNIT] || only == &candidates[CENTRED]) &&
        spans_match(span_of(only), int8_span(format))) {
        choice->scaling = (input_scaling){format.scale};
        TRY(number_list_copy(
            &ctx->scratch, &choice->scaling.mean,
            &(number_list){&(double){-int8_span(format).low}, format.zero != INT8_MIN}));
    }
    ALLOCATE(choice->how,
             arena_printf(
                 &ctx->scratch,
                 "Pixels are scaled as by '%s', which fills the span of the model's int8 input.",
                 only->options));
    return TEMPR_OK;
}

static bool are_surely_pictures(const feed *f) {
    return f->data->type == TEMPR_UINT8 && (f->data->from_pictures || picture_shape(f->model).rank);
}

static tempr_status settle_for_float(tempr_context *ctx, contest *c, pixel_choice *choice) {
    logit_evidence e;
    TRY(choose_by_labels(ctx, c, choice));
    if (choice->how)
        return TEMPR_OK;
    TRY(weigh_logits(ctx, c, &e));

    if (e.absurd || c->open[0] != &candidates[RAW])
        return refuse(ctx, c, e.absurd ? "raw ones give absurd logits" : "raw ones do badly");
    if (!e.blind)
        return are_surely_pictures(c->feed) ? refuse(ctx, c, "its file does not say") : TEMPR_OK;
    *choice =
        (pixel_choice){scaling_of(&candidates[RAW]),
                       "Pixels go into the model raw, as by '--scale 1': it gives sane logits on "
                       "those, and hardly responds to scaled ones."};
    return TEMPR_OK;
}

tempr_status settle_pixel_scaling(tempr_context *ctx, const feed *f, pixel_choice *choice) {
    const graph *g = &f->model->graph;
    const bool int8 = first_int8_format(g).type == TEMPR_INT8;
    contest c = {f};
    bounds seen;
    TRY(raw_span(ctx, f, &seen));
    const bool could_be_pixels =
        f->data->shape.rank >= 2 && seen.low >= 0 && seen.high >= 64 && seen.high <= UINT8_MAX;
    if (f->data->type != TEMPR_UINT8 && (int8 || !could_be_pixels))
        return TEMPR_OK;
    for (size_t i = 0; i < CANDIDATES; i++)
        if (suits_channels(&candidates[i], f) && (!int8 || suits_span(&candidates[i], g)))
            c.open[c.open_count++] = &candidates[i];
    return int8                      ? settle_for_int8(ctx, &c, choice)
           : is_classifier(f->model) ? settle_for_float(ctx, &c, choice)
           : are_surely_pictures(f)  ? refuse(ctx, &c, "its file does not say")
                                     : TEMPR_OK;
}
