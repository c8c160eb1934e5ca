/* From the user's sources to parts: which reader each needs, and where its labels are. */
#include <float.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "data/source.h"

static tempr_status read_array(tempr_context *ctx, byte_span bytes, array *a) {
    if (is_npy(bytes))
        return npy_read(ctx, bytes, a);
    return is_idx(bytes) ? idx_read(ctx, bytes, a) : unknown_format(ctx, bytes);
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

static tempr_status read_groups(tempr_context *ctx, const member *m, part *p) {
    array a;
    TRY(read_array(ctx, m->bytes, &a));
    const tempr_status status = column_from_array(ctx, &a, p->samples.count, &p->groups);
    return status == TEMPR_NOT_APPLICABLE ? TEMPR_BAD_DATA : status;
}

/* Numbers that name no classes are a regression's targets. */
static tempr_status take_answers(tempr_context *ctx, const array *a, const char *name, part *p) {
    const tempr_status status = column_from_array(ctx, a, p->samples.count, &p->labels);
    p->answers = a->texts ? (array){0} : *a;
    if (status != TEMPR_NOT_APPLICABLE)
        return status;
    p->labels = (column){0};
    ALLOCATE(p->no_classes, arena_printf(&ctx->scratch, "%s: %s", name, ctx->message));
    return check_values(ctx, a);
}

/* An audit's examples come with their budgets, and with rows of scale, mean and deviation. */
static tempr_status read_audit_notes(tempr_context *ctx, const container *c, part *p) {
    const member *stored = find_array(c, (const char *const[]){"scaling", NULL});
    array a;
    p->is_perturbed = find_array(c, (const char *const[]){"eps", NULL}) &&
                      find_array(c, (const char *const[]){"row", NULL});
    if (!p->is_perturbed || !stored)
        return TEMPR_OK;
    TRY_AT(ctx, read_array(ctx, stored->bytes, &a), "%s", stored->path);
    const size_t channels = shape_count(&a.shape);
    double *values = a.data;
    bool sound = !a.texts && a.type == TEMPR_FLOAT64 && a.count == 3;
    for (size_t i = 0; sound && i < 3 * channels; i++)
        sound = fabs(values[i]) <= FLT_MAX && (i / channels == 1 || values[i] >= FLT_MIN);
    if (!sound)
        return FAIL(ctx, TEMPR_BAD_DATA, "%s is damaged", stored->path);
    p->scaling = (input_scaling){
        values[0], {values + channels, channels}, {values + 2 * channels, channels}};
    return TEMPR_OK;
}

static const member *find_samples(const container *c) {
    return c->is_folder ? NULL
                        : find_array(c, (const char *const[]){"x", "images", "features", "data",
                                                              "arr_0", NULL});
}

static tempr_status read_npz(tempr_context *ctx, const container *c, bool labelled, part *p) {
    const member *x = find_samples(c);
    const member *y = find_array(
        c, (const char *const[]){"y", "labels", "label", "target", "targets", "arr_1", NULL});
    if (!x) {
        text_list names = {0};
        for (size_t i = 0; i < c->count; i++)
            TRY(text_list_add(&ctx->scratch, &names, c->items[i].path));
        return FAIL(ctx, TEMPR_BAD_DATA, "it holds no tables or pictures%s%s",
                    !c->count      ? ", and no arrays"
                    : c->is_folder ? "; name one of its files: "
                                   : ", and no array named x, only ",
                    text_list_join(&ctx->scratch, &names, 8));
    }
    TRY_AT(ctx, read_array(ctx, x->bytes, &p->samples), "%s", x->path);
    TRY(read_audit_notes(ctx, c, p));
    if (y && labelled) {
        array a;
        TRY_AT(ctx, read_array(ctx, y->bytes, &a), "%s", y->path);
        TRY_AT(ctx, take_answers(ctx, &a, y->path, p), "%s", y->path);
    }
    const member *groups = find_array(c, (const char *const[]){"group", "groups", NULL});
    if (groups)
        TRY_AT(ctx, read_groups(ctx, groups, p), "%s", groups->path);
    return TEMPR_OK;
}

/* Tables go to `tables`, and leave the part with no samples. */
static tempr_status read_part(tempr_context *ctx, table_source tables, part *p) {
    const size_t files_before = tables.table->file_count;
    container c;
    tables.path = p->source;
    TRY(container_read(ctx, p->source, take_table_file, &tables, &c));
    for (size_t i = 0; i < c.count; i++)
        if (is_picture(&c.items[i]))
            return pictures_list(ctx, &c, !tables.label, p);
    if (!c.is_single_file && !find_samples(&c))
        TRY(tables_read(ctx, &c, &tables));
    if (tables.table->file_count > files_before)
        return TEMPR_OK;
    if (!c.is_single_file)
        return c.count || c.is_folder ? read_npz(ctx, &c, !tables.label, p)
                                      : unknown_format(ctx, (byte_span){0});
    p->is_idx = is_idx(c.items[0].bytes);
    return read_array(ctx, c.items[0].bytes, &p->samples);
}

/* train-images-idx3-ubyte.gz has its labels in train-labels-idx1-ubyte.gz. */
static tempr_status read_idx_labels(tempr_context *ctx, table *t, part *p) {
    const char *name = base_name(p->source), *images = strstr(name, "images");
    if (!images || !images[6] || strncmp(images + 7, "idx3", 4) != 0)
        return TEMPR_OK;
    part labels = {0};
    ALLOCATE(labels.source,
             arena_printf(&ctx->scratch, "%.*slabels%cidx1%s", (int)(images - p->source), p->source,
                          images[6], images + 11));
    if (access(labels.source, F_OK) != 0)
        return TEMPR_OK;
    TRY_AT(ctx, read_part(ctx, (table_source){t}, &labels), "%s", labels.source);
    TRY_AT(ctx, take_answers(ctx, &labels.samples, labels.source, p), "labels in %s",
           labels.source);
    return TEMPR_OK;
}

static tempr_status same_for_all(tempr_context *ctx, const char *text, size_t count, column *c) {
    c->numeric = is_whole_number(text);
    NEW(&ctx->scratch, c->texts, count);
    for (size_t i = 0; i < count; i++)
        c->texts[i] = text;
    return TEMPR_OK;
}

static tempr_status read_source(tempr_context *ctx, const char *source, table *t, part *p) {
    const char *equals = access(source, F_OK) == 0 ? NULL : strchr(source, '='), *label = NULL;
    p->source = equals && equals > source ? equals + 1 : source;
    if (p->source != source)
        ALLOCATE(label, arena_printf(&ctx->scratch, "%.*s", (int)(equals - source), source));
    TRY_AT(ctx, read_part(ctx, (table_source){t, .label = label}, p), "%s", p->source);
    if (groups_are_files(ctx))
        TRY(same_for_all(ctx, p->source, p->samples.count, &p->groups));
    return label ? same_for_all(ctx, label, p->samples.count, &p->labels) : TEMPR_OK;
}

/* As in "x.npy y.npy": a bare list or matrix, after samples that have no labels. */
static bool holds_labels_of(const part *p, const part *previous) {
    const array *a = &p->samples, *before = &previous->samples;
    const bool is_list = shape_count(&a->shape) == 1;
    if (p->files || has_answers(p) || has_answers(previous) || a->shape.rank > 1)
        return false;
    if (shape_equal(&a->shape, &before->shape))
        return a->texts || (is_list && type_is_integer(a->type) && !type_is_integer(before->type));
    return is_list || a->count == before->count;
}

tempr_status parts_read(tempr_context *ctx, const char *const *sources, size_t source_count,
                        part_list *parts) {
    NEW(&ctx->scratch, parts->items, source_count);
    for (size_t i = 0; i < source_count; i++) {
        part p = {0}, *previous = parts->count ? &parts->items[parts->count - 1] : NULL;
        TRY(read_source(ctx, sources[i], parts->table, &p));
        if (parts->table->file_count && (previous || p.samples.count))
            return FAIL(ctx, TEMPR_BAD_DATA, "%s is a table, but %s is not; they cannot be joined",
                        parts->table->files->path, (previous ? previous : &p)->source);
        if (previous && holds_labels_of(&p, previous))
            TRY_AT(ctx, take_answers(ctx, &p.samples, p.source, previous), "labels in %s",
                   p.source);
        else if (p.samples.count)
            parts->items[parts->count++] = p;
    }
    for (part *p = parts->items; p < parts->items + parts->count; p++)
        if (p->is_idx && !has_answers(p))
            TRY(read_idx_labels(ctx, parts->table, p));
    return pictures_decode(ctx, parts);
}
