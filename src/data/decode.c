/* Decodes the pictures of all sources into samples of one size. */
#include <stdio.h>
#include <stdlib.h>

#include "base/parallel.h"
#include "data/resize.h"
#include "data/source.h"

#define PICTURES_PER_TASK 8
/* Before resizing: 89 megapixels. */
#define MOST_PICTURE_VALUES (1 << 28)
/* Pictures of mixed sizes are photographs more often than samples for a tiny network. */
#define LONGEST_MIXED_SIDE 256

decoder decoder_for(byte_span file) {
    if (file.size >= 4 && memcmp(file.data, "\x89PNG", 4) == 0)
        return decode_png;
    if (file.size >= 3 && memcmp(file.data, "\xff\xd8\xff", 3) == 0)
        return decode_jpeg;
    return file.size >= 10 && memcmp(file.data, "BM", 2) == 0 && !file.data[9] ? decode_bmp : NULL;
}

typedef struct {
    const part *part;
    const member *file;
    picture_form form;
    uint8_t *sample;
} picture;

typedef struct {
    picture *items;
    size_t count;
    picture_form form; /* of the samples */
    bool *failed;      /* for each picture */
} album;

static void decode(const member *file, decoding *d) {
    const decoder run = decoder_for(file->bytes);
    if (run)
        run(file->bytes, d);
    else
        snprintf(d->error, sizeof d->error, "it is not a PNG, JPEG or BMP picture");
}

static bool same_size(picture_form a, picture_form b) {
    return a.height == b.height && a.width == b.width;
}

static tempr_type type_of(picture_form form) {
    return form.value_bytes == 1 ? TEMPR_UINT8 : TEMPR_UINT16;
}

static size_t form_bytes(picture_form form) {
    return form.height * form.width * form.channels * form.value_bytes;
}

static tempr_status decode_picture(const picture *p, picture_form wanted, decoding *d) {
    const picture_form room = {p->form.height, p->form.width, 3, p->form.value_bytes};
    *d = (decoding){.expected = p->form};
    ALLOCATE(d->pixels, malloc(form_bytes(room)));
    decode(p->file, d);
    tempr_status status = *d->error ? TEMPR_BAD_DATA : TEMPR_OK;
    if (status == TEMPR_OK && same_size(d->form, wanted) && d->form.channels == wanted.channels)
        memcpy(p->sample, d->pixels, form_bytes(wanted));
    else if (status == TEMPR_OK &&
             !convert_picture(type_of(wanted), d->pixels, d->form, p->sample, wanted))
        status = TEMPR_NO_MEMORY;
    free(d->pixels);
    return status;
}

static void decode_task(void *job, size_t task, int worker) {
    const album *a = job;
    (void)worker;
    for (size_t i = task * PICTURES_PER_TASK; i < MIN((task + 1) * PICTURES_PER_TASK, a->count);
         i++)
        a->failed[i] = decode_picture(&a->items[i], a->form, &(decoding){0}) != TEMPR_OK;
}

static tempr_status refuse(tempr_context *ctx, const picture *p, const char *cause) {
    return FAIL(ctx, TEMPR_BAD_DATA, "%s: %s: %s", p->part->source, p->file->path, cause);
}

static void measure_task(void *job, size_t task, int worker) {
    const album *a = job;
    decoding d = {0};
    (void)worker;
    decode(a->items[task].file, &d);
    a->items[task].form = d.form;
    a->failed[task] = *d.error;
}

static tempr_status measure(tempr_context *ctx, album *a) {
    TRY(parallel_stage(ctx, "reading", parallel_workers(ctx), a->count, measure_task, a));
    for (const picture *p = a->items; p < a->items + a->count; p++) {
        const double values = 3.0 * (double)p->form.height * (double)p->form.width;
        decoding d = {0};
        if (a->failed[p - a->items])
            return decode(p->file, &d), refuse(ctx, p, d.error);
        if (values < 1 || values > MOST_PICTURE_VALUES)
            return refuse(ctx, p, "its size is outside the limits for pictures");
        if (p->form.value_bytes != a->items->form.value_bytes)
            return FAIL(ctx, TEMPR_BAD_DATA, "%s has %zu bits, but %s has %zu; give all one depth",
                        p->file->path, 8 * p->form.value_bytes, a->items->file->path,
                        8 * a->items->form.value_bytes);
    }
    return TEMPR_OK;
}

static int by_area(const void *left, const void *right) {
    const picture_form *a = left, *b = right;
    const size_t own = a->height * a->width, other = b->height * b->width;
    return own != other ? (own > other) - (own < other)
                        : (a->height > b->height) - (a->height < b->height);
}

/* The size of the median picture, and colour if any has it. */
static tempr_status usual_form(tempr_context *ctx, album *a) {
    picture_form *forms;
    size_t channels = 1;
    NEW(&ctx->scratch, forms, a->count);
    for (size_t i = 0; i < a->count; i++) {
        forms[i] = a->items[i].form;
        channels = MAX(channels, forms[i].channels);
    }
    qsort(forms, a->count, sizeof *forms, by_area);
    a->form = forms[(a->count - 1) / 2];
    a->form.channels = channels;
    const size_t longest = MAX(a->form.height, a->form.width);
    if (!same_size(forms[0], forms[a->count - 1]) && longest > LONGEST_MIXED_SIDE) {
        a->form.height = MAX(a->form.height * LONGEST_MIXED_SIDE / longest, 1);
        a->form.width = MAX(a->form.width * LONGEST_MIXED_SIDE / longest, 1);
    }
    return TEMPR_OK;
}

/* Gives the part its samples, and says how its pictures will change. */
static tempr_status prepare_part(tempr_context *ctx, const album *a, bool for_model, picture *own,
                                 part *p) {
    const picture_form form = a->form;
    size_t resized = 0, changed = 0;
    p->samples.shape =
        (shape){3, {(int32_t)form.height, (int32_t)form.width, (int32_t)form.channels}};
    p->samples.type = type_of(form);
    ALLOCATE(p->samples.data, arena_alloc(&ctx->scratch, p->samples.count, form_bytes(form)));
    for (size_t i = 0; i < p->samples.count; i++) {
        own[i].sample = (uint8_t *)p->samples.data + i * form_bytes(form);
        resized += !same_size(own[i].form, form);
        changed += !same_size(own[i].form, form) || own[i].form.channels != form.channels;
    }
    if (changed)
        ALLOCATE(p->note,
                 arena_printf(&ctx->scratch, "%zu of %zu pictures were %s to %s, %s", changed,
                              p->samples.count, resized ? "resized" : "converted",
                              shape_text(&p->samples.shape).text,
                              for_model ? "which the model takes" : "to match the others"));
    return TEMPR_OK;
}

tempr_status pictures_decode(tempr_context *ctx, const part_list *parts) {
    const int32_t *wanted = parts->picture.dims;
    album a = {0};
    for (const part *p = parts->items; p < parts->items + parts->count; p++)
        for (size_t i = 0; i < p->pictures.count; i++)
            APPEND(&ctx->scratch, a.items, a.count, ((picture){p, &p->pictures.items[i]}));
    if (a.count == 0)
        return TEMPR_OK;
    NEW(&ctx->scratch, a.failed, a.count);
    TRY(measure(ctx, &a));
    if (parts->picture.rank)
        a.form = (picture_form){wanted[0], wanted[1], wanted[2], a.items->form.value_bytes};
    else
        TRY(usual_form(ctx, &a));
    if (form_bytes(a.form) / a.form.value_bytes > MAX_ELEMENTS ||
        a.count > MOST_DATA_BYTES / form_bytes(a.form))
        return FAIL(ctx, TEMPR_UNSUPPORTED,
                    "%zu pictures of %zux%zu are outside the limits for data; shrink them", a.count,
                    a.form.width, a.form.height);
    picture *next = a.items;
    for (part *p = parts->items; p < parts->items + parts->count; next += p++->pictures.count)
        if (p->pictures.count)
            TRY(prepare_part(ctx, &a, parts->picture.rank, next, p));
    TRY(parallel_stage(ctx, "decoding", parallel_workers(ctx),
                       DIVIDE_UP(a.count, PICTURES_PER_TASK), decode_task, &a));
    for (size_t i = 0; i < a.count; i++) { /* again, for the message */
        decoding d;
        const tempr_status status =
            a.failed[i] ? decode_picture(&a.items[i], a.form, &d) : TEMPR_OK;
        TRY(status == TEMPR_BAD_DATA ? refuse(ctx, &a.items[i], d.error) : status);
    }
    return TEMPR_OK;
}
