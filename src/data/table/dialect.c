/* A file's separator, width and decimal mark, from its first records. */
#include "data/table/reader.h"

#define SAMPLE_RECORDS 100
/* A wide file's sample stops here, once it has enough records to get past a title. */
#define SAMPLE_BYTES (1 << 16)
#define LEAST_SAMPLE_RECORDS 12

/* Of two that fit equally, the earlier wins: "1,5;2,5" has decimal commas. */
static const struct {
    const char *name;
    char separator;
} separators[] = {{"tab", '\t'}, {"semicolon", ';'}, {"bar", '|'}, {"comma", ','}, {"space", ' '}};

/* Fills the layout's sample, and returns a cursor past it. */
static record_cursor take_sample(const text_window *w, record_cursor records, table_layout *l) {
    size_t rows = 0;
    records = records_in(w, records.at, l->separator, records.line);
    for (l->sample_count = 0; l->sample_count < SAMPLE_RECORDS;) {
        record *r = &l->sample[l->sample_count];
        if ((rows >= LEAST_SAMPLE_RECORDS && records.at - w->bytes > SAMPLE_BYTES) ||
            !next_record(&records, r))
            break;
        /* Of a long run of comments, only the last can be a header. */
        if (l->sample_count > SAMPLE_RECORDS / 4 && is_comment(r) && is_comment(r - 1))
            r[-1] = *r;
        else if (!is_filler(r, l->separator))
            l->sample_count++, rows += !is_comment(r);
    }
    return records;
}

/* Sets the commonest width, and returns the share of records that have it. */
static double settle_width(table_layout *l) {
    size_t widths[SAMPLE_RECORDS], count = 0, most = 0;
    for (size_t i = 0; i < l->sample_count; i++)
        if (!is_comment(&l->sample[i]) || i + 1 == l->sample_count)
            widths[count++] = count_cells(&l->sample[i], l->separator, SIZE_MAX);
    l->width = 0;
    for (size_t i = 0; i < count; i++) {
        size_t alike = 0;
        for (size_t j = 0; j < count; j++)
            alike += widths[j] == widths[i];
        if (alike > most || (alike == most && widths[i] > l->width))
            most = alike, l->width = widths[i];
    }
    return count ? (double)most / (double)count : 0;
}

/* Excel's "sep=;" line, which the cursor then passes. */
static char stated_separator(record_cursor *records) {
    record_cursor after = *records;
    record first;
    if (!next_record(&after, &first))
        return 0;
    const char *at = first.text.start + (*first.text.start == '"');
    if (first.text.end - at < 5 || first.text.end - at > 6 || strncasecmp(at, "sep=", 4) != 0 ||
        !at[4] || !strchr("\t;|,:~^", at[4]))
        return 0;
    *records = after;
    return at[4];
}

static char choose_separator(const text_window *w, record_cursor records, table_layout *l) {
    char best = ',';
    double best_share = 0;
    for (size_t i = 0; i < COUNT_OF(separators) && best_share < 1; i++) {
        l->separator = separators[i].separator;
        if (!memchr(w->bytes, l->separator, MIN(w->size, 4 * SAMPLE_BYTES)))
            continue;
        take_sample(w, records, l);
        /* Spaces are common inside cells, so they must fit clearly better. */
        const double share = settle_width(l) - (l->separator == ' ' && best_share > 0 ? 0.25 : 0);
        if (l->width > 1 && share > best_share)
            best = l->separator, best_share = share;
    }
    return best;
}

typedef struct {
    size_t points, commas; /* cells that are numbers with only that decimal mark */
    slice_of_text either;  /* the first that is a different number with each */
    size_t either_line;
} mark_evidence;

static void weigh_record(const table_layout *l, const record *r, mark_evidence *e) {
    const number_style point = {'.', true, l->numbers.locale}, comma = {',', true, point.locale};
    cell_cursor cells = cells_in(r, l->separator);
    for (slice_of_text text; next_cell(&cells, &text);) {
        const bool has_comma = memchr(text.start, ',', text_length(text));
        float as_point, as_comma;
        if (!has_comma && !memchr(text.start, '.', text_length(text)))
            continue;
        const bool is_point = parse_cell_number(&point, text, &as_point);
        const bool is_comma = parse_cell_number(&comma, text, &as_comma);
        e->points += is_point && !is_comma;
        e->commas += is_comma && !is_point;
        /* Only where semicolons part the cells is 1.234 likely to be a thousand and more. */
        if (is_point && is_comma && !e->either_line && (has_comma || l->separator == ';'))
            e->either = text, e->either_line = r->line;
    }
}

static tempr_status settle_mark(tempr_context *ctx, record_cursor rest, table_layout *l) {
    const char *given = ctx->options->decimal;
    mark_evidence e = {0};
    l->numbers = (number_style){given && *given == 'c' ? ',' : '.', given != NULL, ctx->c_locale};
    if (given)
        return TEMPR_OK;
    for (size_t i = 0; i < l->sample_count; i++)
        if (count_cells(&l->sample[i], l->separator, l->width) == l->width)
            weigh_record(l, &l->sample[i], &e);
    for (record r; !e.points && !e.commas && (e.either_line || l->separator == ';') &&
                   next_record(&rest, &r);)
        weigh_record(l, &r, &e);
    if (!e.points && !e.commas && e.either_line)
        return FAIL(ctx, TEMPR_BAD_DATA,
                    "line %zu: '%.*s' could be a fraction or thousands, and no other cell tells "
                    "which; give --decimal point or --decimal comma",
                    e.either_line, (int)text_length(e.either), e.either.start);
    l->numbers.mark = e.commas > e.points ? ',' : '.';
    l->numbers.groups = !e.points != !e.commas;
    return TEMPR_OK;
}

tempr_status settle_dialect(tempr_context *ctx, arena *memory, const text_window *w,
                            table_layout *layout) {
    const char *given = ctx->options->separator;
    record_cursor records = records_in(w, w->bytes, '\t', 1);
    NEW(memory, layout->sample, SAMPLE_RECORDS);
    layout->separator = stated_separator(&records);
    for (size_t i = 0; given && i < COUNT_OF(separators); i++)
        if (strcmp(given, separators[i].name) == 0)
            layout->separator = separators[i].separator;
    if (!layout->separator)
        layout->separator = choose_separator(w, records, layout);
    records = take_sample(w, records, layout);
    settle_width(layout);
    if (layout->width > MOST_COLUMNS)
        return FAIL(ctx, TEMPR_UNSUPPORTED, "it has %zu columns, over the limit of %d",
                    layout->width, MOST_COLUMNS);
    return settle_mark(ctx, records, layout);
}
