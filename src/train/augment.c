#include "train/augment.h"

#include <strings.h>

#include "attack/trouble.h"

enum { FLIP, SHIFT, ROTATE, ZOOM, MASK, GAIN, OFFSET, NOISE, KINDS };

static const struct {
    const char *name;
    float usual, most;
    bool spatial; /* it moves values, which makes no sense for columns */
} kinds[KINDS] = {
    [FLIP] = {"flip", 0.5f, 1, true},     [SHIFT] = {"shift", 0.1f, 0.5f, true},
    [ROTATE] = {"rotate", 10, 180, true}, [ZOOM] = {"zoom", 0.1f, 0.9f, true},
    [MASK] = {"mask", 0.25f, 1, true},    [GAIN] = {"gain", 0.1f, 1},
    [OFFSET] = {"offset", 0.05f, 1},      [NOISE] = {"noise", 0.02f, 1},
};

struct augmenter {
    threat limits;
    canvas_map map;
    float amounts[KINDS];
    bool is_picture; /* or else a signal, whose longer axis is time */
};

static tempr_status parse_kind(tempr_context *ctx, const char *text, const feed *f, augmenter *a) {
    const size_t length = strcspn(text, "=");
    size_t k = 0;
    while (strlen(kinds[k].name) != length || strncasecmp(kinds[k].name, text, length) != 0)
        if (++k == KINDS)
            return FAIL(ctx, TEMPR_BAD_OPTION,
                        "'%s' is not one of flip, shift, rotate, zoom, mask, gain, offset, noise",
                        text);
    double amount = kinds[k].usual;
    if (text[length] &&
        !(parse_number(text + length + 1, &amount) && amount >= 0 && amount <= kinds[k].most))
        return FAIL(ctx, TEMPR_BAD_OPTION, "in '%s', the amount must be from 0 to %g", text,
                    kinds[k].most);
    if (kinds[k].spatial && f->model->columns.count)
        return FAIL(ctx, TEMPR_BAD_OPTION,
                    "%s is for pictures and signals; a table takes gain, offset and noise",
                    kinds[k].name);
    if ((k == ROTATE || k == ZOOM) && !a->is_picture)
        return FAIL(ctx, TEMPR_BAD_OPTION, "%s is for pictures, and the samples are %s",
                    kinds[k].name, shape_text(&f->data->shape).text);
    a->amounts[k] = (float)amount;
    return TEMPR_OK;
}

tempr_status augmenter_create(tempr_context *ctx, const feed *f, const augmenter **made) {
    const text_list *asked = &ctx->options->augment;
    augmenter *a;
    *made = NULL;
    if (!asked->count)
        return TEMPR_OK;
    NEW(&ctx->scratch, a, 1);
    TRY(threat_without_budget(ctx, f, &a->limits));
    if (!a->limits.has_range)
        return FAIL(ctx, TEMPR_BAD_OPTION,
                    "--augment needs the input's range, which this model does not state; give "
                    "--range LOW,HIGH");
    TRY(canvas_map_create(ctx, &a->limits, &a->map));
    a->is_picture = graph_input(&f->model->graph)->shape.rank == 3 || f->data->from_pictures ||
                    (f->data->type == TEMPR_UINT8 && f->data->shape.rank > 1);
    a->is_picture &= a->map.view.height > 1;
    for (size_t i = 0; i < asked->count; i++)
        TRY_AT(ctx, parse_kind(ctx, asked->items[i], f, a), "--augment");
    *made = a;
    return TEMPR_OK;
}

/* From -amount to amount. */
static float draw(canvas *c, float amount) {
    return amount * (2 * rng_uniform(&c->random) - 1);
}

/* The same canvas with a signal's time as its only axis. */
static canvas along_time(const augmenter *a, canvas c) {
    if (!a->is_picture && c.height > c.width)
        c.channels *= c.width, c.width = c.height, c.height = 1;
    return c;
}

static void flip(const canvas *c) {
    for (float *row = c->values; row < c->values + canvas_size(c); row += c->width * c->channels) {
        memcpy(c->spare, row, c->width * c->channels * sizeof *row);
        for (size_t x = 0; x < c->width; x++)
            for (size_t i = 0; i < c->channels; i++)
                row[x * c->channels + i] = c->spare[(c->width - 1 - x) * c->channels + i];
    }
}

static void move(const augmenter *a, canvas *c) {
    const float *amounts = a->amounts;
    const float angle = draw(c, amounts[ROTATE] * (float)M_PI / 180),
                size = 1 + draw(c, amounts[ZOOM]);
    const float down = a->is_picture ? rintf(draw(c, amounts[SHIFT] * (float)c->height)) : 0;
    canvas_warp(c, cosf(angle) / size, sinf(angle) / size, down,
                rintf(draw(c, amounts[SHIFT] * (float)c->width)));
}

/* A box, or a stretch of time, becomes the middle of the range. */
static void mask(const augmenter *a, canvas *c) {
    const size_t width = (size_t)(a->amounts[MASK] * (float)c->width);
    const size_t height = a->is_picture ? (size_t)(a->amounts[MASK] * (float)c->height) : c->height;
    const size_t left = rng_below(&c->random, c->width - width + 1),
                 top = rng_below(&c->random, c->height - height + 1);
    for (size_t y = top; y < top + height; y++)
        for (size_t i = 0; i < width * c->channels; i++)
            c->values[(y * c->width + left) * c->channels + i] = 0.5f;
}

void augment(const augmenter *a, rng random, float *raw, float *room) {
    const float *amounts = a->amounts;
    if (amounts[GAIN]) {
        canvas c = canvas_load(&a->map, raw, true, room, rng_fork(random, GAIN));
        canvas_gain(&c, draw(&c, amounts[GAIN]));
        canvas_store(&a->map, &c, true, raw);
    }
    canvas c = canvas_load(&a->map, raw, false, room, random), timed = along_time(a, c);
    if (rng_uniform(&timed.random) < amounts[FLIP])
        flip(&timed);
    if (amounts[SHIFT] || amounts[ROTATE] || amounts[ZOOM])
        move(a, &timed);
    if (amounts[MASK])
        mask(a, &timed);
    c.random = timed.random;
    if (amounts[OFFSET])
        canvas_offset(&c, draw(&c, amounts[OFFSET]));
    if (amounts[NOISE])
        canvas_noise(&c, amounts[NOISE]);
    canvas_store(&a->map, &c, false, raw);
}
