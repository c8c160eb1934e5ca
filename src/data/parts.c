/* From the user's sources to parts: which reader each needs, and where its labels are. */
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "data/source.h"

static tempr_status read_array(tempr_context *ctx, byte_span bytes, array *a) {
    if (is_npy(bytes))
        return npy_read(ctx, bytes, a);
    if (is_idx(bytes))
        return idx_read(ctx, bytes, a);
    return FAIL(ctx, TEMPR_BAD_DATA,
                "%s; data is .npy, .npz, IDX, or a folder or archive of pictures",
                bytes.size ? "its format is not one that tempr reads" : "it is empty");
}

static const member *find_array(const container *c, const char *const *names) {
    for (; *names; names++)
        for (size_t i = 0; i < c->count; i++) {
            const member *m = &c->items[i];
            const char *name = base_name(m->path);
            const size_t length = strlen(*names);
            if (!strncasecmp(name, *names, length) && !strcmp(name + length, ".npy"))
                return m;
        }
    return NULL;
}

static tempr_status read_column(tempr_context *ctx, const member *m, size_t count, column *c) {
    array a;
    if (m) {
        TRY_AT(ctx, read_array(ctx, m->bytes, &a), "%s", m->path);
        TRY_AT(ctx, column_from_array(ctx, &a, count, c), "%s", m->path);
    }
    return TEMPR_OK;
}

static tempr_status read_npz(tempr_context *ctx, const container *c, bool labelled, part *p) {
    const member *x =
        find_array(c, (const char *const[]){"x", "images", "features", "data", "arr_0", NULL});
    const member *y = find_array(
        c, (const char *const[]){"y", "labels", "label", "target", "targets", "arr_1", NULL});
    if (!x || c->is_folder) {
        text_list names = {0};
        for (size_t i = 0; i < c->count; i++)
            TRY(text_list_add(&ctx->scratch, &names, c->items[i].path));
        return FAIL(ctx, TEMPR_BAD_DATA, "it holds no pictures%s%s",
                    !c->count      ? " or arrays"
                    : c->is_folder ? "; name one of its files: "
                                   : ", and no array named x, only ",
                    text_list_join(&ctx->scratch, &names, 8));
    }
    TRY_AT(ctx, read_array(ctx, x->bytes, &p->samples), "%s", x->path);
    TRY(read_column(ctx, labelled ? y : NULL, p->samples.count, &p->labels));
    return read_column(ctx, find_array(c, (const char *const[]){"group", "groups", NULL}),
                       p->samples.count, &p->groups);
}

static tempr_status read_part(tempr_context *ctx, bool labelled, part *p) {
    container c;
    TRY(container_read(ctx, p->source, has_picture_suffix, &c));
    for (size_t i = 0; i < c.count; i++)
        if (is_picture(&c.items[i]))
            return pictures_read(ctx, &c, labelled, p);
    if (!c.is_single_file)
        return read_npz(ctx, &c, labelled, p);
    p->is_idx = is_idx(c.items[0].bytes);
    return read_array(ctx, c.items[0].bytes, &p->samples);
}

/* train-images-idx3-ubyte.gz has its labels in train-labels-idx1-ubyte.gz. */
static tempr_status read_idx_labels(tempr_context *ctx, part *p) {
    const char *name = base_name(p->source), *images = strstr(name, "images");
    if (!images || !images[6] || strncmp(images + 7, "idx3", 4) != 0)
        return TEMPR_OK;
    part labels = {0};
    ALLOCATE(labels.source,
             arena_printf(&ctx->scratch, "%.*slabels%cidx1%s", (int)(images - p->source), p->source,
                          images[6], images + 11));
    if (access(labels.source, F_OK) != 0)
        return TEMPR_OK;
    TRY_AT(ctx, read_part(ctx, false, &labels), "%s", labels.source);
    TRY_AT(ctx, column_from_array(ctx, &labels.samples, p->samples.count, &p->labels),
           "labels in %s", labels.source);
    return TEMPR_OK;
}

static tempr_status read_source(tempr_context *ctx, const char *source, part *p) {
    const char *equals = access(source, F_OK) == 0 ? NULL : strchr(source, '=');
    p->source = equals && equals > source ? equals + 1 : source;
    TRY_AT(ctx, read_part(ctx, p->source == source, p), "%s", p->source);
    if (p->source == source)
        return TEMPR_OK;
    const char *label;
    ALLOCATE(label, arena_printf(&ctx->scratch, "%.*s", (int)(equals - source), source));
    p->labels.numeric = is_whole_number(label);
    NEW(&ctx->scratch, p->labels.texts, p->samples.count);
    for (size_t i = 0; i < p->samples.count; i++)
        p->labels.texts[i] = label;
    return TEMPR_OK;
}

/* As in "x.npy y.npy": a bare list or matrix, after samples that have no labels. */
static bool holds_labels_of(const part *p, const part *previous) {
    const array *a = &p->samples, *before = &previous->samples;
    const bool is_list = shape_count(&a->shape) == 1;
    if (p->files || p->labels.texts || previous->labels.texts || a->shape.rank > 1)
        return false;
    if (shape_equal(&a->shape, &before->shape))
        return a->texts || (is_list && type_is_integer(a->type) && !type_is_integer(before->type));
    return is_list || a->count == before->count;
}

tempr_status parts_read(tempr_context *ctx, const char *const *sources, size_t source_count,
                        part **parts, size_t *count) {
    NEW(&ctx->scratch, *parts, source_count);
    *count = 0;
    for (size_t i = 0; i < source_count; i++) {
        part p = {0}, *previous = *count ? &(*parts)[*count - 1] : NULL;
        TRY(read_source(ctx, sources[i], &p));
        if (previous && holds_labels_of(&p, previous))
            TRY_AT(ctx,
                   column_from_array(ctx, &p.samples, previous->samples.count, &previous->labels),
                   "labels in %s", p.source);
        else
            (*parts)[(*count)++] = p;
    }
    for (part *p = *parts; p < *parts + *count; p++)
        if (p->is_idx && !p->labels.texts)
            TRY(read_idx_labels(ctx, p));
    return TEMPR_OK;
}
