/* The noise check: accuracy under ordinary trouble, with no attacker. */
#include <math.h>
#include <stdatomic.h>

#include "attack/trouble.h"
#include "audit/audit.h"
#include "base/statistics.h"

#define LEAST_PICTURE_SIDE 8
#define MOST_JPEG_SIDE 65500
#define SHOWN_SEVERITY 2
#define GOOD_SHARE 0.9

typedef struct {
    threat limits;
    const trouble *kinds;
    size_t kind_count;
    canvas_map map;

    const audit_run *run;
    int64_t seed;
    float **rooms; /* for each worker */
    bool *right;   /* for each trial: by kind, severity and row */
    size_t done;   /* trials */
    atomic_bool failed;
} noise;

static bool can_be_picture(const view *v) {
    return v->height > 1 && (v->channels == 1 || v->channels == 3) &&
           MAX(v->height, v->width) <= MOST_JPEG_SIDE;
}

/* A grey array that is neither bytes nor square is more likely a spectrogram or a recording. */
static bool looks_like_picture(const tempr_data *data, const view *v) {
    return can_be_picture(v) &&
           (data->from_pictures ||
            (MIN(v->height, v->width) >= LEAST_PICTURE_SIDE &&
             (data->type == TEMPR_UINT8 || v->channels == 3 || v->height == v->width)));
}

static tempr_status prepare(tempr_context *ctx, const audit_run *run, const void *first_state,
                            void **state) {
    const noise *first = first_state;
    const char *asked = ctx->options->noise_for;
    const feed *f = &run->clean.feed;
    noise *n;
    NEW(&ctx->scratch, n, 1);
    *state = n;
    TRY(first ? threat_for_feed(ctx, &first->limits, f, &n->limits)
              : threat_without_budget(ctx, f, &n->limits));
    if (!n->limits.has_range)
        return FAIL(ctx, TEMPR_NOT_APPLICABLE,
                    "noise is a share of the input's range, which this model does not state; give "
                    "--range LOW,HIGH");
    TRY(canvas_map_create(ctx, &n->limits, &n->map));
    const bool pictures = first   ? first->kinds == image_troubles
                          : asked ? strcmp(asked, "images") == 0
                                  : looks_like_picture(f->data, &n->map.view);
    if (pictures && !can_be_picture(&n->map.view))
        return FAIL(ctx, TEMPR_BAD_OPTION, "samples of %s are not grey or colour images",
                    shape_text(&f->data->shape).text);
    n->kinds = pictures ? image_troubles : signal_troubles;
    while (n->kinds[n->kind_count].name)
        n->kind_count++;
    return TEMPR_OK;
}

/* A worker's room: the raw sample, a canvas and its spare. The feed borrows the last two. */
static size_t room_floats(size_t size) {
    return 3 * size + CANVAS_EXTRA_FLOATS;
}

/* Leaves a raw sample that the data's type can hold at the start of `room`. A row's random choices
 * are the same at every severity, so that severities differ in nothing else. */
static canvas disturb(noise *n, size_t row, size_t kind, size_t severity, float *room) {
    const feed *f = n->limits.feed;
    const trouble *how = &n->kinds[kind];
    feed_raw(f, row, room, room + f->size);
    canvas c = canvas_load(&n->map, room, how->in_raw_units, room + f->size,
                           rng_fork(rng_fork(rng_for(n->seed, RANDOM_NOISE), row), kind));
    if (!how->apply(&c, how->amounts[severity]))
        atomic_store(&n->failed, true);
    canvas_store(&n->map, &c, how->in_raw_units, room);
    return c;
}

static void try_chunk(void *job, chunk c) {
    noise *n = job;
    const feed *f = n->limits.feed;
    float *room = n->rooms[c.worker];
    for (int i = 0; i < c.samples; i++) {
        const size_t trial = n->done + c.first + i, pass = trial / f->data->count;
        disturb(n, trial % f->data->count, pass / SEVERITIES, pass % SEVERITIES, room);
        feed_encode(f, room, (void *)response_in(c.space, i, 0).input, room + f->size);
    }
    workspace_forward(c.space, c.samples, c.random);
    for (int i = 0; i < c.samples; i++) {
        const size_t trial = n->done + c.first + i;
        const response r = response_in(c.space, i, trial % f->data->count);
        n->right[trial] = subject_is_right(n->run, &r);
    }
}

static void show_troubles(noise *n, tempr_result *r) {
    const size_t size = n->limits.feed->size;
    json_t *items = result_gallery(r, "The kinds of trouble", "The first row, at severity 3.");
    json_t *pictures = NULL;
    for (size_t kind = 0; kind < n->kind_count; kind++) {
        const canvas c = disturb(n, 0, kind, SHOWN_SEVERITY, n->rooms[0]);
        uint8_t *pixels = (uint8_t *)c.spare;
        for (size_t k = 0; k < size; k++)
            pixels[k] = (uint8_t)lrintf(255 * CLAMP(c.values[k], 0, 1));
        if (kind % 4 == 0)
            pictures = result_set(r, result_append(r, items, json_pack("{ss}", "caption", "")),
                                  "pictures", json_array());
        result_append(r, pictures,
                      json_pack("{ss so}", "label", n->kinds[kind].name, "png",
                                json_picture(pixels, c.height, c.width, c.channels)));
    }
}

/* Returns the kind's mean accuracy, and fills `scores` with each row's. */
static double report_kind(const noise *n, size_t kind, float *scores, json_t *kinds,
                          json_t *table) {
    const trouble *how = &n->kinds[kind];
    const size_t count = n->limits.feed->data->count;
    tempr_result *r = n->run->result;
    json_t *fields = result_set(r, kinds, how->name, json_pack("{ss}", "unit", how->unit));
    json_t *levels = result_set(r, fields, "severities", json_array());
    json_t *shown = result_append(r, table, json_pack("[s]", how->name));
    double mean = 0;
    for (size_t severity = 0; severity < SEVERITIES; severity++) {
        size_t correct = 0;
        for (size_t row = 0; row < count; row++) {
            const bool right = n->right[(kind * SEVERITIES + severity) * count + row];
            correct += right;
            scores[row] += (float)right / SEVERITIES;
        }
        const interval range = rate_interval(correct, count);
        const double rate = (double)correct / (double)count;
        mean += rate / SEVERITIES;
        result_append(r, shown, rate_text(correct, count));
        result_append(r, levels,
                      json_pack("{sf sI sf s[ff]}", "amount",
                                round(1e4 * how->amounts[severity]) / 1e4, "correct",
                                (json_int_t)correct, "accuracy", rate, "accuracy_interval",
                                range.low, range.high));
    }
    result_set(r, fields, "mean_accuracy", json_real(mean));
    result_append(
        r, shown,
        json_format("%g to %g: %s", how->amounts[0], how->amounts[SEVERITIES - 1], how->unit));
    return mean;
}

static tempr_status report_noise(tempr_context *ctx, audit_run *run, noise *n, json_t *fields) {
    const size_t count = run->clean.feed.data->count;
    tempr_result *r = run->result;
    json_t *kinds = result_set(r, fields, "kinds", json_object());
    json_t *table = result_table(
        r, "Accuracy under ordinary trouble", "From the mildest severity to the worst.",
        json_pack("[sssssss]", "Trouble", "1", "2", "3", "4", "5", "Amounts"));
    double clean = 0, mean = 0, worst = INFINITY;
    const char *worst_name = "";
    float *overall;
    NEW(&ctx->scratch, overall, count * (n->kind_count + 1));
    TRY(add_verdict(ctx, run, (verdict){check_noise.name, "Under noise", NULL, count, overall}));
    for (size_t kind = 0; kind < n->kind_count; kind++) {
        float *scores = overall + (kind + 1) * count;
        const double accuracy = report_kind(n, kind, scores, kinds, table);
        for (size_t row = 0; row < count; row++)
            overall[row] += scores[row] / (float)n->kind_count;
        mean += accuracy / (double)n->kind_count;
        if (accuracy < worst)
            worst = accuracy, worst_name = n->kinds[kind].name;
        TRY(add_verdict(ctx, run,
                        (verdict){check_noise.name, n->kinds[kind].name, NULL, count, scores}));
    }
    for (size_t row = 0; row < count; row++)
        clean += run->right[row];
    clean /= (double)count;
    result_merge(r, fields,
                 json_pack("{sI sf sf sf ss}", "samples", (json_int_t)count, "clean_accuracy",
                           clean, "mean_accuracy", mean, "worst_accuracy", worst, "worst",
                           worst_name));
    result_finding(r, worst >= GOOD_SHARE * clean ? FINDING_GOOD : FINDING_WARNING,
                   "Under ordinary trouble, accuracy averages %.1f%% over five severities, against "
                   "%.1f%% without it. It is lowest under %s, at %.1f%%.",
                   100 * mean, 100 * clean, worst_name, 100 * worst);
    if (n->kinds == image_troubles)
        show_troubles(n, r);
    return TEMPR_OK;
}

static tempr_status run_noise(tempr_context *ctx, audit_run *run, void *state, json_t *fields) {
    noise *n = state;
    const engine *e = run->clean.engine;
    const size_t count = run->clean.feed.data->count, passes = n->kind_count * SEVERITIES;
    n->run = run;
    n->seed = ctx->options->seed;
    NEW(&ctx->scratch, n->right, passes * count);
    NEW(&ctx->scratch, n->rooms, e->workers);
    for (int worker = 0; worker < e->workers; worker++)
        NEW(&ctx->scratch, n->rooms[worker], room_floats(run->clean.feed.size));
    /* A streaming model starts afresh for each kind and severity. */
    const size_t at_once = e->graph->state_count ? count : passes * count;
    for (; n->done < passes * count; n->done += at_once)
        TRY(engine_for_chunks(ctx, e, "adding noise", at_once, try_chunk, n));
    TRY(report_noise(ctx, run, n, fields));
    return atomic_load(&n->failed) ? TEMPR_NO_MEMORY : TEMPR_OK;
}

const check check_noise = {"noise", "samples,clean_accuracy,mean_accuracy,worst_accuracy",
                           "noise-for,integer,bounds,one-hot", prepare, run_noise};
