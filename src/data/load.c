/* Joins parts into one data set, keeping only a seeded sample under --limit. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "data/names.h"
#include "data/source.h"

static tempr_status check_alike(tempr_context *ctx, const part *p, const part *first) {
    const shape own = shape_without_ones(&p->samples.shape),
                wanted = shape_without_ones(&first->samples.shape);
    if (!shape_equal(&own, &wanted) || p->samples.type != first->samples.type)
        return FAIL(ctx, TEMPR_BAD_DATA, "its samples are %s %s, but those of %s are %s %s",
                    shape_text(&p->samples.shape).text, type_name(p->samples.type), first->source,
                    shape_text(&first->samples.shape).text, type_name(first->samples.type));
    if (has_answers(p) != has_answers(first) || !p->groups.texts != !first->groups.texts)
        return FAIL(ctx, TEMPR_BAD_DATA, "only one of it and %s has %s", first->source,
                    has_answers(p) != has_answers(first) ? "labels" : "groups");
    return TEMPR_OK;
}

/* Names go into JSON and models, so they are spelled the way they will come back. */
static tempr_status add_name(arena *memory, text_list *names, const char *text) {
    json_t *spelled;
    ALLOCATE(spelled, json_text(text));
    const tempr_status status = text_list_add(memory, names, json_string_value(spelled));
    json_decref(spelled);
    return status;
}

/* Names that differ only in how their accents are stored take the first one's spelling. */
static tempr_status join_alike(tempr_context *ctx, tempr_data *data, category *c) {
    text_map firsts = {0};
    const char **names, *composed;
    NEW(&ctx->scratch, names, c->names.count);
    for (uint32_t i = 0; i < c->names.count; i++) {
        ALLOCATE(composed, name_composed(&ctx->scratch, c->names.items[i]));
        const uint32_t *first = text_map_find(&firsts, 0, composed, strlen(composed));
        names[i] = c->names.items[first ? *first : i];
        if (!first)
            TRY(text_map_add(&ctx->scratch, &firsts, 0, composed, strlen(composed), i));
    }
    return category_rename(ctx, &data->memory, names, data->count, c);
}

/* The names come from all rows, so that --limit does not change what a label means. */
static tempr_status make_category(tempr_context *ctx, tempr_data *data, column all, size_t total,
                                  category *c) {
    text_list distinct = {.count = total};
    if (!all.texts)
        return TEMPR_OK;
    ALLOCATE(distinct.items, arena_copy(&ctx->scratch, all.texts, total * sizeof(char *)));
    c->numeric = all.numeric;
    sort_names(&distinct, c->numeric);
    for (size_t i = 0; i < distinct.count; i++)
        TRY(add_name(&data->memory, &c->names, distinct.items[i]));
    NEW(&data->memory, c->values, data->count);
    for (size_t i = 0; i < data->count; i++)
        c->values[i] = find_name(&distinct, c->numeric, all.texts[data->rows[i]]);
    return c->numeric ? TEMPR_OK : join_alike(ctx, data, c);
}

static tempr_status append_column(tempr_context *ctx, column *all, column own, size_t at,
                                  size_t count, size_t total) {
    if (!own.texts)
        return TEMPR_OK;
    if (!all->texts)
        NEW(&ctx->scratch, all->texts, total);
    memcpy(all->texts + at, own.texts, count * sizeof(char *));
    all->numeric = own.numeric && (at == 0 || all->numeric);
    return TEMPR_OK;
}

static tempr_status join(tempr_context *ctx, const part *parts, size_t total, tempr_data *data) {
    column labels = {0}, groups = {0};
    size_t *rows;
    TRY(sample_rows(ctx, total, data->count, &rows));
    ALLOCATE(data->samples, arena_alloc(&data->memory, data->count, sample_bytes(data)));
    NEW(&data->memory, data->rows, data->count);
    if (data->from_pictures)
        NEW(&data->memory, data->files, data->count);
    for (size_t start = 0, i = 0; start < total; start += parts++->samples.count) {
        const size_t count = parts->samples.count, bytes = sample_bytes(data);
        TRY(append_column(ctx, &labels, parts->labels, start, count, total));
        TRY(append_column(ctx, &groups, parts->groups, start, count, total));
        for (; i < data->count && rows[i] < start + count; i++) {
            data->rows[i] = (int64_t)rows[i];
            memcpy(sample_at(data, i),
                   (const char *)parts->samples.data + (rows[i] - start) * bytes, bytes);
            if (data->files && parts->files)
                ALLOCATE(data->files[i],
                         arena_printf(&data->memory, "%s", parts->files[rows[i] - start]));
        }
    }
    if (!data->no_classes)
        TRY(make_category(ctx, data, labels, total, &data->labels));
    return make_category(ctx, data, groups, total, &data->groups);
}

static tempr_status take_table(tempr_context *ctx, table *t, tempr_data *data) {
    TRY(table_finish(ctx, t));
    data->table = t;
    data->count = t->rows;
    data->shape = (shape){1, {(int32_t)t->width}};
    data->type = TEMPR_FLOAT32;
    data->samples = t->cells;
    data->groups = t->groups;
    data->times = t->times;
    return TEMPR_OK;
}

static tempr_status keep_notes(const part *p, tempr_data *data) {
    data->from_pictures &= p->files != NULL;
    data->is_perturbed |= p->is_perturbed;
    if (p->no_classes && !data->no_classes)
        ALLOCATE(data->no_classes, arena_printf(&data->memory, "%s", p->no_classes));
    if (!p->answers.count || shape_count(&p->answers.shape) != data->one_hot_width)
        data->one_hot_width = 0;
    if (p->scaling.scale)
        TRY(input_scaling_copy(&data->memory, &data->scaling, &p->scaling));
    return p->note ? text_list_addf(&data->memory, &data->notes, "In %s, %s.", p->source, p->note)
                   : TEMPR_OK;
}

tempr_status data_read_at(tempr_context *ctx, const char *const *sources, size_t count,
                          shape picture, tempr_data *data) {
    part_list parts = {.picture = picture};
    size_t total = 0;
    if (count == 0)
        return FAIL(ctx, TEMPR_BAD_OPTION, "no data was given");
    for (size_t i = 0; i < count; i++)
        TRY(text_list_add(&data->memory, &data->sources, sources[i]));
    TRY(text_list_copy(&data->memory, &data->label_merges, &ctx->options->merge_labels));
    NEW(&data->memory, parts.table, 1);
    parts.table->memory = &data->memory;
    TRY(parts_read(ctx, sources, count, &parts));
    if (parts.count == 0)
        return take_table(ctx, parts.table, data);
    data->from_pictures = true;
    data->one_hot_width = shape_count(&parts.items->answers.shape);
    for (const part *p = parts.items; p < parts.items + parts.count; total += p++->samples.count) {
        TRY_AT(ctx, check_values(ctx, &p->samples), "%s", p->source);
        TRY_AT(ctx, check_alike(ctx, p, parts.items), "%s", p->source);
        TRY(keep_notes(p, data));
    }
    data->shape = parts.items->samples.shape;
    data->type = parts.items->samples.type;
    data->count = ctx->options->limit ? MIN(total, (size_t)ctx->options->limit) : total;
    TRY(join(ctx, parts.items, total, data));
    return data->no_classes ? join_targets(ctx, &parts, data) : TEMPR_OK;
}

tempr_status data_read(tempr_context *ctx, const char *const *sources, size_t count,
                       tempr_data *data) {
    TRY(data_read_at(ctx, sources, count, (shape){0}, data));
    const table *t = data->table;
    for (size_t i = 0; t && i < t->rows * t->width; i++)
        if (!isfinite(cell_number(t->cells[i])))
            return FAIL(ctx, TEMPR_BAD_DATA, "%s: column %s is not a finite number",
                        row_place(ctx, t, i / t->width),
                        column_title(ctx, &t->columns[i % t->width]));
    data->table = NULL;
    return TEMPR_OK;
}
