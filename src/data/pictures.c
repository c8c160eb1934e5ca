/* A folder or archive of pictures, with one sub-folder for each class. */
#include <string.h>

#include "base/file.h"
#include "data/decode.h"
#include "data/source.h"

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

/* How much of each path comes before the class folder. */
static size_t class_folder_start(const container *c) {
    const char *first = c->items[0].path, *last = c->items[c->count - 1].path;
    size_t shared = 0, previous = 0;
    for (size_t i = 0; first[i] && first[i] == last[i]; i++)
        if (first[i] == '/') {
            previous = shared;
            shared = i + 1;
        }
    for (size_t i = 0; i < c->count; i++)
        if (strchr(c->items[i].path + shared, '/'))
            return shared;
    /* All are in one folder: a single class, unless that folder only wraps an archive. */
    return c->is_folder || previous ? previous : shared;
}

static tempr_status refuse_splits(tempr_context *ctx, const container *c, size_t start) {
    static const char *const splits[] = {"train", "training", "test",      "testing",
                                         "val",   "valid",    "validation"};
    for (size_t i = 0; i < c->count; i++) {
        const char *inner = c->items[i].path + start;
        const size_t length = strcspn(inner, "/");
        /* CIFAR-100 has a class named "train", so only one that holds folders is a split. */
        for (size_t s = 0; inner[length] && strchr(inner + length + 1, '/') && s < COUNT_OF(splits);
             s++)
            if (length == strlen(splits[s]) && strncasecmp(inner, splits[s], length) == 0)
                return FAIL(ctx, TEMPR_BAD_DATA,
                            "it holds several splits, such as %.*s; give one of them",
                            (int)(start + length), c->items[i].path);
    }
    return TEMPR_OK;
}

static tempr_status label_by_folder(tempr_context *ctx, const container *c, column *labels) {
    const size_t start = class_folder_start(c);
    const char *loose = NULL, **texts;
    TRY(refuse_splits(ctx, c, start));
    NEW(&ctx->scratch, texts, c->count);
    for (size_t i = 0; i < c->count; i++) {
        const char *inner = c->items[i].path + start, *slash = strchr(inner, '/');
        if (!slash) {
            loose = c->items[i].path;
            continue;
        }
        ALLOCATE(texts[i], arena_printf(&ctx->scratch, "%.*s", (int)(slash - inner), inner));
        labels->texts = texts;
    }
    if (loose && labels->texts)
        return FAIL(ctx, TEMPR_BAD_DATA, "%s is in no class folder, but other pictures are", loose);
    return TEMPR_OK;
}

tempr_status pictures_list(tempr_context *ctx, const container *c, bool labelled, part *p) {
    container *pictures = &p->pictures;
    pictures->is_folder = c->is_folder;
    NEW(&ctx->scratch, pictures->items, c->count);
    NEW(&ctx->scratch, p->files, c->count);
    for (size_t i = 0; i < c->count; i++)
        if (is_picture(&c->items[i])) {
            p->files[pictures->count] = c->items[i].path;
            pictures->items[pictures->count++] = c->items[i];
        }
    p->samples.count = pictures->count;
    return labelled ? label_by_folder(ctx, pictures, &p->labels) : TEMPR_OK;
}
