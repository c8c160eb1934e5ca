/* A folder or archive of pictures, with one sub-folder for each class. */
#include <string.h>

#include "base/file.h"
#include "base/parallel.h"
#include "data/decode.h"
#include "data/source.h"

#define PICTURES_PER_TASK 32

typedef void (*decoder)(byte_span file, decoding *d);

static decoder decoder_for(byte_span file) {
    if (file.size >= 4 && memcmp(file.data, "\x89PNG", 4) == 0)
        return decode_png;
    if (file.size >= 3 && memcmp(file.data, "\xff\xd8\xff", 3) == 0)
        return decode_jpeg;
    return file.size >= 10 && memcmp(file.data, "BM", 2) == 0 && !file.data[9] ? decode_bmp : NULL;
}

/* Formats that cannot be read count too: skipping them would quietly lose samples. */
bool has_picture_suffix(const char *path) {
    static const char *const suffixes[] = {".png", ".jpg",  ".jpeg", ".jfif", ".bmp",
                                           ".gif", ".webp", ".tif",  ".tiff", ".ppm",
                                           ".pgm", ".heic", ".avif"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (has_suffix(path, suffixes[i]))
            return true;
    return false;
}

bool is_picture(const member *m) {
    return has_picture_suffix(m->path) || decoder_for(m->bytes);
}

typedef struct {
    member *files;
    decoding *decodings;
    size_t count;
} batch;

static void decode(const member *file, decoding *d) {
    const decoder run = decoder_for(file->bytes);
    if (run)
        run(file->bytes, d);
    else
        snprintf(d->error, sizeof d->error, "it is not a PNG, JPEG or BMP picture");
}

static void decode_task(void *job, size_t task, int worker) {
    const batch *b = job;
    (void)worker;
    for (size_t i = task * PICTURES_PER_TASK; i < MIN((task + 1) * PICTURES_PER_TASK, b->count);
         i++)
        decode(&b->files[i], &b->decodings[i]);
}

static tempr_status check_decoded(tempr_context *ctx, const batch *b, size_t i) {
    const picture_form *own = &b->decodings[i].form, *first = &b->decodings[i].expected;
    if (*b->decodings[i].error)
        return FAIL(ctx, TEMPR_BAD_DATA, "%s: %s", b->files[i].path, b->decodings[i].error);
    if (!has_expected_size(&b->decodings[i]))
        return FAIL(ctx, TEMPR_BAD_DATA,
                    "%s is %zux%zu with %zu bits, but %s is %zux%zu with %zu; give all one size",
                    b->files[i].path, own->width, own->height, 8 * own->value_bytes,
                    b->files[0].path, first->width, first->height, 8 * first->value_bytes);
    return TEMPR_OK;
}

/* Each picture has a slot for three channels. Grey ones close up, or widen among colour ones. */
static void join_slots(const batch *b, size_t channels, uint8_t *all) {
    const size_t size = b->decodings[0].form.value_bytes;
    const size_t pixels = b->decodings[0].form.height * b->decodings[0].form.width;
    for (size_t i = 0; i < b->count; i++) {
        uint8_t *slot = b->decodings[i].pixels;
        if (channels == 1)
            memmove(all + i * pixels * size, slot, pixels * size);
        else if (b->decodings[i].form.channels == 1)
            for (size_t value = 3 * pixels; value-- > 1;)
                memcpy(slot + value * size, slot + value / 3 * size, size);
    }
}

static tempr_status decode_all(tempr_context *ctx, batch *b, array *a) {
    NEW(&ctx->scratch, b->decodings, b->count);
    decode(&b->files[0], &b->decodings[0]);
    const picture_form form = b->decodings[0].expected = b->decodings[0].form;
    TRY(check_decoded(ctx, b, 0));
    const double values = 3.0 * (double)form.height * (double)form.width;
    if (values < 1 || values > MAX_ELEMENTS ||
        values * (double)(b->count * form.value_bytes) > (double)MOST_DATA_BYTES)
        return FAIL(ctx, TEMPR_UNSUPPORTED,
                    "%zu pictures of %zux%zu are outside the limits for data; shrink them",
                    b->count, form.width, form.height);
    const size_t slot = (size_t)values * form.value_bytes;
    uint8_t *all;
    NEW(&ctx->scratch, all, b->count * slot);
    for (size_t i = 0; i < b->count; i++)
        b->decodings[i] = (decoding){.pixels = all + i * slot, .expected = form};
    TRY(parallel_stage(ctx, "decoding", parallel_workers(ctx),
                       DIVIDE_UP(b->count, PICTURES_PER_TASK), decode_task, b));
    size_t channels = 1;
    for (size_t i = 0; i < b->count; i++) {
        TRY(check_decoded(ctx, b, i));
        channels = MAX(channels, b->decodings[i].form.channels);
    }
    join_slots(b, channels, all);
    *a = (array){b->count,
                 {3, {(int32_t)form.height, (int32_t)form.width, (int32_t)channels}},
                 form.value_bytes == 1 ? TEMPR_UINT8 : TEMPR_UINT16,
                 all};
    return TEMPR_OK;
}

/* How much of each path comes before the class folder. */
static size_t class_folder_start(const batch *b, bool is_folder) {
    const char *first = b->files[0].path, *last = b->files[b->count - 1].path;
    size_t shared = 0, previous = 0;
    for (size_t i = 0; first[i] && first[i] == last[i]; i++)
        if (first[i] == '/') {
            previous = shared;
            shared = i + 1;
        }
    for (size_t i = 0; i < b->count; i++)
        if (strchr(b->files[i].path + shared, '/'))
            return shared;
    /* All are in one folder: a single class, unless that folder only wraps an archive. */
    return is_folder || previous ? previous : shared;
}

static tempr_status refuse_splits(tempr_context *ctx, const batch *b, size_t start) {
    static const char *const splits[] = {"train", "training", "test",      "testing",
                                         "val",   "valid",    "validation"};
    for (size_t i = 0; i < b->count; i++) {
        const char *inner = b->files[i].path + start;
        const size_t length = strcspn(inner, "/");
        /* CIFAR-100 has a class named "train", so only one that holds folders is a split. */
        for (size_t s = 0; inner[length] && strchr(inner + length + 1, '/') && s < COUNT_OF(splits);
             s++)
            if (length == strlen(splits[s]) && strncasecmp(inner, splits[s], length) == 0)
                return FAIL(ctx, TEMPR_BAD_DATA,
                            "it holds several splits, such as %.*s; give one of them",
                            (int)(start + length), b->files[i].path);
    }
    return TEMPR_OK;
}

static tempr_status label_by_folder(tempr_context *ctx, const batch *b, bool is_folder,
                                    column *labels) {
    const size_t start = class_folder_start(b, is_folder);
    const char *loose = NULL, **texts;
    TRY(refuse_splits(ctx, b, start));
    NEW(&ctx->scratch, texts, b->count);
    for (size_t i = 0; i < b->count; i++) {
        const char *inner = b->files[i].path + start, *slash = strchr(inner, '/');
        if (!slash) {
            loose = b->files[i].path;
            continue;
        }
        ALLOCATE(texts[i], arena_printf(&ctx->scratch, "%.*s", (int)(slash - inner), inner));
        labels->texts = texts;
    }
    if (loose && labels->texts)
        return FAIL(ctx, TEMPR_BAD_DATA, "%s is in no class folder, but other pictures are", loose);
    return TEMPR_OK;
}

tempr_status pictures_read(tempr_context *ctx, const container *c, bool labelled, part *p) {
    batch b = {0};
    NEW(&ctx->scratch, b.files, c->count);
    NEW(&ctx->scratch, p->files, c->count);
    for (size_t i = 0; i < c->count; i++)
        if (is_picture(&c->items[i])) {
            p->files[b.count] = c->items[i].path;
            b.files[b.count++] = c->items[i];
        }
    if (labelled)
        TRY(label_by_folder(ctx, &b, c->is_folder, &p->labels));
    return decode_all(ctx, &b, &p->samples);
}
