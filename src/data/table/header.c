/* Which of a file's first records are a title, the names of the columns, and data. */
#include "data/table/reader.h"

/* Names, units, and a row that groups them. */
#define MOST_HEADER_ROWS 3
#define COLUMNS_TRIED 64
#define SHOWN_BYTES 40

typedef struct {
    tempr_context *ctx;
    arena *memory;
    table_layout *layout;
    bool *numeric; /* for each column, judged on the later half of the sample */
    bool any_numeric, any_fraction;
} survey;

typedef struct {
    size_t cells, filled, numbers, dashes;
    size_t misfits, fits; /* words and numbers, in numeric columns */
    size_t repeats;       /* of the cell before */
    bool counts_up;       /* 0, 1, 2 and so on, as pandas names columns */
    bool names_label;
    slice_of_text misfit;
} record_summary;

static tempr_status find_numeric_columns(survey *s) {
    const table_layout *l = s->layout;
    size_t *numbers, *words;
    NEW(s->memory, s->numeric, l->width);
    NEW(s->memory, numbers, l->width);
    NEW(s->memory, words, l->width);
    for (const record *r = l->sample + l->sample_count / 2; r < l->sample + l->sample_count; r++) {
        cell_cursor cells = cells_in(r, l->separator);
        slice_of_text text;
        for (size_t c = 0; c < l->width && next_cell(&cells, &text); c++) {
            float value;
            const bool is_number = parse_cell_number(&l->numbers, text, &value);
            numbers[c] += is_number;
            words[c] += !is_number && !means_missing(text);
            s->any_fraction |= is_number && value != floorf(value);
        }
    }
    for (size_t c = 0; c < l->width; c++)
        s->any_numeric |= s->numeric[c] = numbers[c] > 0 && numbers[c] >= words[c];
    return TEMPR_OK;
}

/* Whether a later record has `text` in the same column, and is no copy of `own`. */
static bool recurs(const table_layout *l, const record *own, size_t column, slice_of_text text) {
    for (const record *r = own + 1; r < l->sample + l->sample_count; r++) {
        cell_cursor cells = cells_in(r, l->separator);
        slice_of_text other = {0};
        for (size_t c = 0; c <= column && next_cell(&cells, &other);)
            if (c++ == column && same_text(text, other) && !same_text(r->text, own->text))
                return true;
    }
    return false;
}

/* NumPy writes its header as a comment. */
static record uncommented(const record *r) {
    return (record){{r->text.start + is_comment(r), r->text.end}, r->line};
}

static record_summary summarize(const survey *s, const record *r) {
    const table_layout *l = s->layout;
    const record bare = uncommented(r);
    cell_cursor cells = cells_in(&bare, l->separator);
    record_summary sum = {count_cells(&bare, l->separator, l->width)};
    size_t in_step = 0, label_words = 0;
    slice_of_text text, previous = {0};
    for (size_t c = 0; next_cell(&cells, &text); c++, previous = text) {
        float value;
        const bool is_number = parse_cell_number(&l->numbers, text, &value);
        const bool numeric = c < l->width && s->numeric[c];
        const bool misfit = numeric && !is_number && !means_missing(text);
        in_step += is_number && value == (float)sum.numbers && text_length(text) < 7 &&
                   !memchr(text.start, l->numbers.mark, text_length(text));
        sum.filled += text_length(text) > 0;
        sum.numbers += is_number;
        sum.dashes += is_text(text, "-");
        sum.fits += numeric && is_number;
        sum.misfit = misfit && !sum.misfits ? text : sum.misfit;
        sum.misfits += misfit;
        sum.repeats += c > 0 && text_length(text) && same_text(text, previous);
        if ((is_text(text, "label") || is_text(text, "class") || is_text(text, "target")) &&
            label_words++ == 0)
            sum.names_label = !recurs(l, r, c, text);
    }
    sum.counts_up = in_step >= 3 && in_step == sum.numbers && in_step + 2 >= l->width;
    return sum;
}

/* With no numbers to go by, names are the words that their columns do not hold. */
static bool stands_apart(const table_layout *l, const record *r) {
    cell_cursor cells = cells_in(r, l->separator);
    slice_of_text text;
    for (size_t c = 0; c < COLUMNS_TRIED && next_cell(&cells, &text); c++)
        if (text_length(text) && recurs(l, r, c, text))
            return false;
    return true;
}

static bool holds_names(const survey *s, const record *r, const record_summary *sum) {
    const size_t width = s->layout->width;
    /* R leaves out the name of its row names. */
    if (sum->cells + 1 == width && width > 2 && sum->numbers == 0)
        return sum->filled == sum->cells && !is_comment(r);
    if (sum->cells != width || 2 * sum->filled < width || (sum->filled == 1 && width > 2))
        return false;
    if (!s->any_numeric)
        return stands_apart(s->layout, r);
    return (sum->misfits > 0 && sum->misfits >= sum->fits) || sum->names_label ||
           (sum->counts_up && (s->any_fraction || sum->misfits)) ||
           numbers_as_names(s->layout, r) == CERTAIN;
}

/* A row with the wrong number of cells is data too, if it is mostly numbers: it gets its message.
 */
static bool holds_data(const survey *s, const record *r, const record_summary *sum) {
    const size_t width = s->layout->width;
    if (is_comment(r)) /* unless the column holds words such as #ff0000 */
        return sum->cells == width && !s->numeric[0] && sum->fits && !sum->misfits &&
               !sum->counts_up;
    return 2 * sum->numbers > sum->filled ||
           (sum->cells == width && (2 * sum->filled > width || (sum->fits && !sum->misfits)));
}

static size_t merit_as_names(const record_summary *sum) {
    return sum->filled - sum->repeats + sum->names_label;
}

/* Sets the start of the body, and returns the header or NULL. */
static const record *find_header(const survey *s, bool wanted) {
    table_layout *l = s->layout;
    const record *best = NULL;
    size_t best_merit = 0, header_rows = 0;
    for (l->body_start = 0; l->body_start < l->sample_count; l->body_start++) {
        const record *r = &l->sample[l->body_start];
        const record_summary sum = summarize(s, r);
        if (header_rows) { /* only words above numbers can be a further row of the header */
            if (header_rows == MOST_HEADER_ROWS || sum.cells != l->width || sum.fits ||
                !(sum.misfits || sum.dashes == sum.filled))
                break;
        } else if (!wanted || !holds_names(s, r, &sum)) {
            if (holds_data(s, r, &sum))
                break;
            continue;
        }
        if (!best || is_comment(best) || merit_as_names(&sum) > best_merit)
            best = r, best_merit = merit_as_names(&sum);
        header_rows += !is_comment(r);
    }
    return best;
}

/* Names that are numbers look like data, but the words beside them are foreign to their columns. */
static bool has_foreign_words(const survey *s, const record *r) {
    enum { LEAST_RECORDS = 20 };
    const table_layout *l = s->layout;
    const record *usual = &l->sample[l->sample_count / 2];
    cell_cursor own = cells_in(r, l->separator), other = cells_in(usual, l->separator);
    slice_of_text text, probe;
    size_t foreign = 0;
    for (size_t c = 0; l->sample_count >= LEAST_RECORDS && c < MIN(l->width, COLUMNS_TRIED) &&
                       next_cell(&own, &text) && next_cell(&other, &probe);
         c++) {
        if (s->numeric[c] || means_missing(probe) || !recurs(l, usual, c, probe))
            continue;
        if (means_missing(text) || recurs(l, r, c, text))
            return false;
        foreign++;
    }
    return foreign >= 3;
}

static tempr_status check_headerless(const survey *s) {
    const table_layout *l = s->layout;
    const record *first = &l->sample[l->body_start];
    const record_summary sum = summarize(s, first);
    const char *remedy = "give --header yes if the line names the columns, or else --header no";
    if (sum.cells == l->width && sum.misfits)
        return FAIL(s->ctx, TEMPR_BAD_DATA,
                    "line %zu has numbers, but '%.*s' above more numbers; %s", first->line,
                    (int)MIN(text_length(sum.misfit), SHOWN_BYTES), sum.misfit.start, remedy);
    if (sum.counts_up)
        return FAIL(s->ctx, TEMPR_BAD_DATA, "line %zu counts 0, 1, 2; %s", first->line, remedy);
    if (has_foreign_words(s, first))
        return FAIL(s->ctx, TEMPR_BAD_DATA, "line %zu has words that its columns do not; %s",
                    first->line, remedy);
    if (numbers_as_names(l, first) != UNLIKELY)
        return FAIL(s->ctx, TEMPR_BAD_DATA, "line %zu has numbers unlike those below it; %s",
                    first->line, remedy);
    if (l->body_start == 0 || is_comment(first - 1))
        return TEMPR_OK;
    const record_summary above = summarize(s, first - 1);
    if (above.cells != l->width && above.filled > 1 && 2 * above.filled > l->width)
        return FAIL(s->ctx, TEMPR_BAD_DATA,
                    "line %zu has %zu cells, but the rows below it have %zu; correct it, or give "
                    "--header no if it is a title",
                    first[-1].line, above.cells, l->width);
    return TEMPR_OK;
}

static bool ends_with_separator(const table_layout *l) {
    for (size_t i = l->body_start; i < l->sample_count; i++)
        if (count_cells(&l->sample[i], l->separator, l->width - 1) >= l->width)
            return false;
    return true;
}

static tempr_status take_names(const survey *s, const record *header) {
    table_layout *l = s->layout;
    const record bare = uncommented(header);
    cell_cursor cells = cells_in(&bare, l->separator);
    slice_of_text text;
    if (count_cells(&bare, l->separator, l->width) < l->width && !ends_with_separator(l))
        TRY(text_list_add(s->memory, &l->names, ""));
    while (l->names.count < l->width) {
        char *name = "";
        if (next_cell(&cells, &text))
            TRY_AT(s->ctx, cell_string(s->ctx, s->memory, text, &name), "line %zu", header->line);
        APPEND(s->memory, l->names.items, l->names.count, name);
    }
    l->header = *header;
    return TEMPR_OK;
}

static tempr_status note_passed_over(const survey *s, const record *from, const record *to,
                                     const char *as) {
    if (from >= to)
        return TEMPR_OK;
    const int shown = (int)MIN(text_length(from->text), SHOWN_BYTES);
    const char *more = shown < (int)text_length(from->text) ? "..." : "";
    return to - from == 1
               ? text_list_addf(s->memory, &s->layout->notes,
                                "line %zu (\"%.*s%s\") was taken as %s", from->line, shown,
                                from->text.start, more, as)
               : text_list_addf(s->memory, &s->layout->notes,
                                "lines %zu (\"%.*s%s\") to %zu were taken as %s", from->line, shown,
                                from->text.start, more, to[-1].line, as);
}

tempr_status settle_header(tempr_context *ctx, arena *memory, table_layout *layout) {
    const char *given = ctx->options->header;
    survey s = {ctx, memory, layout};
    TRY(find_numeric_columns(&s));
    const record *header = find_header(&s, !given || *given == 'y');
    if (!header && given && *given == 'y' && layout->body_start < layout->sample_count)
        header = &layout->sample[layout->body_start++];
    if (layout->body_start == layout->sample_count)
        return FAIL(ctx, TEMPR_BAD_DATA, "%s",
                    header ? "it has a line of names, but no rows; if that line is data, give "
                             "--header no"
                           : "it has no rows of data");
    const record *body = &layout->sample[layout->body_start];
    if (!header && !given)
        TRY(check_headerless(&s));
    if (header)
        TRY(take_names(&s, header));
    /* A separator at the end of each line opens no column. */
    if (layout->width > 1 && header && !*layout->names.items[layout->width - 1] &&
        ends_with_separator(layout))
        layout->names.count = --layout->width;
    if (header && !given && summarize(&s, header).fits > layout->width / 2)
        TRY(note_passed_over(&s, header, header + 1, "the header; --header no makes it a row"));
    TRY(note_passed_over(&s, layout->sample, header ? header : body, "a title"));
    return header ? note_passed_over(&s, header + 1, body, "part of the header") : TEMPR_OK;
}
