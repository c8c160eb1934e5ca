/* A checkpoint is the best model so far, with the state of training in its metadata.
 * docs/training.md describes the fields. */
#include <sodium.h>
#include <unistd.h>

#include "formats/model_file.h"
#include "train/course.h"

#define CHECKPOINT_VERSION 1
#define NAME_BYTES 4
#define BASE64 sodium_base64_VARIANT_ORIGINAL
#define STANDING_FORMAT "sI sI sI sI sb sb sf sf sf sf sf"

typedef crypto_generichash_state hasher;

static void hash_bytes(hasher *h, const void *bytes, size_t count) {
    crypto_generichash_update(h, bytes, count);
}

static void hash_text(hasher *h, const char *text) {
    hash_bytes(h, text, strlen(text) + 1);
}

static void finish_hash(hasher *h, size_t bytes, char *hex) {
    unsigned char digest[FINGERPRINT_BYTES];
    crypto_generichash_final(h, digest, sizeof digest);
    sodium_bin2hex(hex, 2 * bytes + 1, digest, bytes);
}

/* In any order, less those that change no weight. Files count by their contents, elsewhere. */
static tempr_status hash_options(tempr_context *ctx, const char *course_name, hasher *h) {
    static const char *ignored[] = {"output", "json", "threads", "isa",     "checkpoint-seconds",
                                    "test",   "from", "require", "attacks", "audit-limit"};
    const tempr_options *o = ctx->options;
    text_list settings = {0};
    for (size_t i = 0; i < o->given_names.count; i++)
        if (text_list_find(&(text_list){ignored, COUNT_OF(ignored)}, o->given_names.items[i]) < 0)
            TRY(text_list_addf(&ctx->scratch, &settings, "%s=%s", o->given_names.items[i],
                               o->given_values.items[i]));
    text_list_sort_unique(&settings);
    crypto_generichash_init(h, NULL, 0, FINGERPRINT_BYTES);
    hash_text(h, course_name);
    for (size_t i = 0; i < settings.count; i++)
        hash_text(h, settings.items[i]);
    return TEMPR_OK;
}

/* The options are in the name, so that a run with others cannot overwrite this one's work. */
tempr_status checkpoint_name(tempr_context *ctx, const char *course_name, const char **path) {
    const char *output = ctx->options->output;
    char tag[2 * NAME_BYTES + 1];
    hasher h;
    *path = NULL;
    if (!output)
        return TEMPR_OK;
    TRY(hash_options(ctx, course_name, &h));
    finish_hash(&h, NAME_BYTES, tag);
    ALLOCATE(*path, arena_printf(&ctx->scratch, "%.*s.checkpoint-%s.onnx",
                                 (int)(strlen(output) - strlen(".onnx")), output, tag));
    return TEMPR_OK;
}

static void hash_row(hasher *h, const feed *f, size_t row, float *raw) {
    const tempr_data *data = f->data;
    feed_raw(f, row, raw, raw + f->size);
    hash_bytes(h, raw, f->size * sizeof *raw);
    if (data->labels.values)
        hash_text(h, data->labels.names.items[data->labels.values[row]]);
    if (data->targets)
        hash_bytes(h, data->targets + row * data->target_names.count,
                   data->target_names.count * sizeof(float));
}

/* Once, and only when it is needed: most runs end before their first checkpoint. */
static tempr_status take_fingerprint(tempr_context *ctx, course *c) {
    feed held = c->feed;
    float *raw;
    hasher h;
    if (*c->fingerprint)
        return TEMPR_OK;
    NEW(&ctx->scratch, raw, 3 * c->feed.size);
    TRY(hash_options(ctx, c->name, &h));
    for (size_t i = 0; c->origin && i < c->origin->graph.tensor_count; i++)
        if (c->origin->graph.tensors[i].data)
            hash_bytes(&h, c->origin->graph.tensors[i].data,
                       tensor_bytes(&c->origin->graph.tensors[i]));
    EACH_ROW (row, &c->rows)
        hash_row(&h, &c->feed, row, raw);
    held.data = &c->validation;
    for (size_t row = 0; row < c->validation.count; row++)
        hash_row(&h, &held, row, raw);
    finish_hash(&h, FINGERPRINT_BYTES, c->fingerprint);
    return TEMPR_OK;
}

static size_t state_bytes(const course *c) {
    return (optimizer_floats(&c->trainer.optimizer, false) +
            optimizer_floats(&c->trainer.optimizer, true)) *
           sizeof(float);
}

static tempr_status encode_parameters(tempr_context *ctx, const course *c, char **text) {
    const size_t values = optimizer_floats(&c->trainer.optimizer, false), bytes = state_bytes(c);
    const size_t length = sodium_base64_encoded_len(bytes, BASE64);
    float *state;
    NEW(&ctx->scratch, state, bytes / sizeof *state);
    NEW(&ctx->scratch, *text, length);
    memcpy(state, c->best_values, values * sizeof *state);
    optimizer_save(&c->trainer.optimizer, true, state + values);
    sodium_bin2base64(*text, length, (const unsigned char *)state, bytes, BASE64);
    return TEMPR_OK;
}

static tempr_status encode_state(tempr_context *ctx, const course *c, const char **text) {
    const standing *at = &c->at;
    char *parameters;
    TRY(encode_parameters(ctx, c, &parameters));
    json_t *history = json_array();
    for (const epoch_record *e = at->history; e && e < at->history + at->epochs_done; e++)
        history =
            json_appended(history, json_pack("[ffffff]", e->loss, e->lambda, e->grade.score,
                                             e->grade.loss, e->grade.accuracy, e->grade.robust));
    json_t *state =
        json_pack("{si ss " STANDING_FORMAT " so ss}", "version", CHECKPOINT_VERSION, "fingerprint",
                  c->fingerprint, "step", (json_int_t)at->step, "best_epoch",
                  (json_int_t)at->best_epoch, "improved_epoch", (json_int_t)at->improved_epoch,
                  "fallback_epoch", (json_int_t)at->fallback_epoch, "has_best", at->has_best,
                  "stopped", at->stopped, "best_score", at->best_score, "least_loss",
                  at->least_loss, "first_loss", at->first_loss, "epoch_loss", at->epoch_loss,
                  "lambda", at->lambda, "history", history, "parameters", parameters);
    *text = arena_adopt(&ctx->scratch, json_dumps(state, JSON_COMPACT));
    json_decref(state);
    return *text ? TEMPR_OK : TEMPR_NO_MEMORY;
}

static tempr_status write_checkpoint(tempr_context *ctx, course *c, tempr_model **first) {
    TRY(take_fingerprint(ctx, c));
    if (!c->best)
        TRY(ship(ctx, c, first));
    /* A shallow copy takes the path and hash. */
    tempr_model copy = *(c->best ? c->best : *first);
    copy.memory = (arena){0};
    copy.unfinished = true;
    TRY(encode_state(ctx, c, &copy.checkpoint));
    const tempr_status status = model_write(ctx, &copy, c->checkpoint_path);
    arena_free(&copy.memory);
    return status;
}

tempr_status checkpoint_save(tempr_context *ctx, course *c) {
    tempr_model *first = NULL;
    if (!c->checkpoint_path)
        return TEMPR_OK;
    const outer_scope outer = scope_enter(ctx, true);
    const tempr_status status = write_checkpoint(ctx, c, &first);
    tempr_model_free(first);
    return scope_leave(ctx, outer, status);
}

static tempr_status unusable(tempr_context *ctx, const char *why) {
    return FAIL(ctx, TEMPR_BAD_MODEL, "%s", why);
}

static tempr_status decode_standing(tempr_context *ctx, json_t *state, const course *c,
                                    standing *at) {
    json_int_t step, epochs[3];
    int has_best, stopped;
    json_t *history;
    if (json_unpack(state, "{" STANDING_FORMAT " so}", "step", &step, "best_epoch", &epochs[0],
                    "improved_epoch", &epochs[1], "fallback_epoch", &epochs[2], "has_best",
                    &has_best, "stopped", &stopped, "best_score", &at->best_score, "least_loss",
                    &at->least_loss, "first_loss", &at->first_loss, "epoch_loss", &at->epoch_loss,
                    "lambda", &at->lambda, "history", &history) != 0 ||
        (size_t)step / c->steps != json_array_size(history) ||
        json_array_size(history) + !stopped > c->epochs || (stopped && !has_best))
        return unusable(ctx, "it is damaged");
    at->step = (size_t)step, at->has_best = has_best, at->stopped = stopped;
    at->best_epoch = (size_t)epochs[0], at->improved_epoch = (size_t)epochs[1],
    at->fallback_epoch = (size_t)epochs[2];
    for (size_t i = 0; i < json_array_size(history); i++) {
        epoch_record e = {0};
        if (json_unpack(json_array_get(history, i), "[ffffff]", &e.loss, &e.lambda, &e.grade.score,
                        &e.grade.loss, &e.grade.accuracy, &e.grade.robust) != 0)
            return unusable(ctx, "it is damaged");
        APPEND(&ctx->scratch, at->history, at->epochs_done, e);
    }
    return TEMPR_OK;
}

static tempr_status decode_state(tempr_context *ctx, json_t *state, course *c) {
    const size_t values = optimizer_floats(&c->trainer.optimizer, false), bytes = state_bytes(c);
    const char *fingerprint, *parameters;
    standing at = {0};
    float *numbers;
    size_t length;
    int version;
    if (json_unpack(state, "{si ss ss}", "version", &version, "fingerprint", &fingerprint,
                    "parameters", &parameters) != 0)
        return unusable(ctx, "it is damaged");
    if (version > CHECKPOINT_VERSION)
        return FAIL(ctx, TEMPR_UNSUPPORTED,
                    "%s is from a newer tempr; resume with that, or remove it", c->checkpoint_path);
    TRY(take_fingerprint(ctx, c));
    if (strcmp(fingerprint, c->fingerprint) != 0)
        return unusable(ctx, "it was made from other data, or from another model");
    TRY(decode_standing(ctx, state, c, &at));
    NEW(&ctx->scratch, numbers, bytes / sizeof *numbers);
    if (sodium_base642bin((unsigned char *)numbers, bytes, parameters, strlen(parameters), NULL,
                          &length, NULL, BASE64) != 0 ||
        length != bytes)
        return unusable(ctx, "it is damaged");
    memcpy(c->best_values, numbers, values * sizeof *numbers);
    optimizer_load(&c->trainer.optimizer, true, numbers + values);
    c->at = at;
    c->trainer.optimizer.steps = c->resumed_step = at.step;
    return TEMPR_OK;
}

tempr_status checkpoint_load(tempr_context *ctx, course *c, tempr_result *r) {
    tempr_model *model;
    if (!c->checkpoint_path || access(c->checkpoint_path, F_OK) != 0)
        return TEMPR_OK;
    TRY(model_create(&model));
    tempr_status status = model_read(ctx, c->checkpoint_path, model);
    json_t *state =
        status == TEMPR_OK && model->checkpoint ? json_loads(model->checkpoint, 0, NULL) : NULL;
    tempr_model_free(model);
    status = status == TEMPR_OK ? decode_state(ctx, state, c) : status;
    json_decref(state);
    if (status == TEMPR_BAD_MODEL)
        result_finding(r, FINDING_WARNING,
                       "Training started afresh, and did not resume from %s: %s.",
                       c->checkpoint_path, ctx->message);
    else if (status == TEMPR_OK)
        result_finding(r, FINDING_NOTE, "Resumed from %s, after step %s of %s.", c->checkpoint_path,
                       with_commas(c->at.step).text, with_commas(c->epochs * c->steps).text);
    return status == TEMPR_BAD_MODEL ? TEMPR_OK : status;
}
