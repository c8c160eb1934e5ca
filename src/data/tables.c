/* Finds the tables in a folder or an archive. */
#include <fnmatch.h>

#include "base/file.h"
#include "data/source.h"

typedef struct {
    const table_source *source;
    bool takes_txt; /* only where nothing is named more plainly */
} search;

static bool matches(const char *pattern, const char *text) {
    return fnmatch(pattern, text, FNM_CASEFOLD | FNM_EXTMATCH) == 0;
}

static bool is_table_name(const char *path, bool takes_txt) {
    const char *name = base_name(path);
    return matches("*.@(csv|tsv|tab|data)?(.gz|.bz2|.xz|.zst)", name) ||
           (takes_txt && matches("*.@(txt|dat)?(.gz|.bz2|.xz|.zst)", name) &&
            !matches("@(readme|licen[cs]e)*", name));
}

tempr_status take_table_file(tempr_context *ctx, byte_stream *s, void *source) {
    const table_source *from = source;
    return could_be_table(s->head) ? table_read(ctx, from->table, s, from->path, from->label)
                                   : unknown_format(ctx, s->head);
}

static tempr_status inner_source(tempr_context *ctx, const table_source *outer, const char *name,
                                 table_source *inner) {
    *inner = *outer;
    ALLOCATE(inner->path, arena_printf(&ctx->scratch, "%s%s%s", outer->path,
                                       has_suffix(outer->path, "/") ? "" : "/", name));
    return TEMPR_OK;
}

static tempr_status take_member(tempr_context *ctx, byte_stream *s, void *job) {
    const search *wanted = job;
    table_source inner;
    if (!is_table_name(s->name, wanted->takes_txt))
        return TEMPR_OK;
    if (s->link || matches("*.@(gz|bz2|xz|zst)", s->name))
        return FAIL(ctx, TEMPR_UNSUPPORTED, "%s is %s; unpack the archive first", s->name,
                    s->link ? "a link" : "compressed a second time");
    TRY(inner_source(ctx, wanted->source, s->name, &inner));
    TRY_AT(ctx, take_table_file(ctx, s, &inner), "%s", s->name);
    return TEMPR_OK;
}

static const char *table_named(const container *c, const search *wanted, const char *pattern) {
    for (size_t i = 0; i < c->count; i++)
        if (is_table_name(c->items[i].path, wanted->takes_txt) &&
            matches(pattern, c->items[i].path))
            return c->items[i].path;
    return NULL;
}

tempr_status tables_read(tempr_context *ctx, const container *c, const table_source *source) {
    search wanted = {source};
    wanted.takes_txt = !table_named(c, &wanted, "*");
    const char *training = table_named(c, &wanted, "?(*[!a-z])train*");
    const char *test = table_named(c, &wanted, "?(*[!a-z])@(test|valid|val[!a-z])*");
    for (size_t i = 0; !c->is_folder && i < c->count; i++)
        if (matches("@(xl/workbook.*|content.xml)", c->items[i].path))
            return FAIL(ctx, TEMPR_BAD_DATA, WORKBOOK_MESSAGE);
    if (training && test && !matches("?(*[!a-z])train*", test))
        return FAIL(ctx, TEMPR_BAD_DATA,
                    "it holds several splits, such as %s and %s; give one of them", training, test);
    if (!c->is_folder)
        return table_named(c, &wanted, "*") ? archive_visit(ctx, source->path, take_member, &wanted)
                                            : TEMPR_OK;
    for (size_t i = 0; i < c->count; i++) {
        const member *m = &c->items[i];
        table_source inner;
        if (!is_table_name(m->path, wanted.takes_txt))
            continue;
        TRY(inner_source(ctx, source, m->path, &inner));
        TRY_AT(ctx, archive_visit(ctx, inner.path, take_table_file, &inner), "%s", m->path);
    }
    return TEMPR_OK;
}
