/* Records and cells as RFC 4180 has them, with any line end and with padding. A quote is special
 * only at the start of a cell, so 5" and the like need no escape. */
#include "data/table/reader.h"

static bool is_padding(char c, char separator) {
    return c == ' ' || (c == '\t' && separator != '\t');
}

static bool parts_cells(char c, char separator) {
    return c == separator || (c == '\t' && separator == ' ');
}

/* The first `wanted` from `at` on, or `end`. `known` remembers it. */
static const char *upcoming(const char **known, const char *at, const char *end, char wanted) {
    if (!*known || *known < at) {
        const char *found = memchr(at, wanted, (size_t)(end - at));
        *known = found ? found : end;
    }
    return *known;
}

static const char *line_end(record_cursor *c, const char *at) {
    const char *feed = upcoming(&c->next_feed, at, c->end, '\n');
    const char *carriage_return = upcoming(&c->next_return, at, c->end, '\r');
    return MIN(feed, carriage_return);
}

/* From just inside a quoted cell to its closing quote, or to `end`. */
static const char *closing_quote(const char *at, const char *end) {
    for (; at < end; at++)
        if (*at == '"' && (++at == end || *at != '"'))
            return at - 1;
    return end;
}

static bool opens_cell(const char *quote, const char *record_start, char separator) {
    for (; quote > record_start; quote--)
        if (parts_cells(quote[-1], separator) || !is_padding(quote[-1], separator))
            return parts_cells(quote[-1], separator);
    return true;
}

/* Where the record at the cursor ends. Counts the line ends inside its quotes. */
static const char *record_end(record_cursor *c, size_t *inner_lines) {
    const char *end = line_end(c, c->at);
    const char *at = upcoming(&c->next_quote, c->at, c->end, '"');
    if (at < end) { /* a last quote that opens nothing and escapes nothing leaves none open */
        const char *last = memrchr(at, '"', (size_t)(end - at));
        if (!opens_cell(last, c->at, c->separator) && last[-1] != '"')
            return end;
    }
    for (; at < end; at++) {
        if (*at != '"' || !opens_cell(at, c->at, c->separator))
            continue;
        at = closing_quote(at + 1, c->end);
        for (; end < at; end = line_end(c, end + 1))
            *inner_lines += *end == '\n' || end + 1 == c->end || end[1] != '\n';
    }
    return end;
}

record_cursor records_in(const text_window *w, const char *from, char separator, size_t line) {
    const char *end = w->bytes + w->size;
    /* A return at the edge may be half of a line end. */
    return (record_cursor){from, end - (end > from && end[-1] == '\r'), separator, line};
}

bool next_record(record_cursor *c, record *r) {
    while (c->at < c->end) {
        size_t inner_lines = 0;
        /* Files that were joined end to end keep their marks. */
        if (*c->at == *BYTE_ORDER_MARK && c->end - c->at >= 3 && !memcmp(c->at, BYTE_ORDER_MARK, 3))
            c->at += 3;
        const char *end = record_end(c, &inner_lines);
        if (end == c->end)
            return false;
        *r = (record){{c->at, end}, c->line};
        c->at = end + 1 + (*end == '\r' && end + 1 < c->end && end[1] == '\n');
        c->line += 1 + inner_lines;
        while (r->text.end > r->text.start && is_padding(r->text.end[-1], c->separator))
            r->text.end--;
        if (r->text.end > r->text.start)
            return true;
    }
    return false;
}

static slice_of_text trimmed(slice_of_text text) {
    while (text.start < text.end && is_padding(*text.start, 0))
        text.start++;
    while (text.start < text.end && is_padding(text.end[-1], 0))
        text.end--;
    return text;
}

bool next_cell(cell_cursor *c, slice_of_text *text) {
    const char *start = c->at;
    if (start > c->end)
        return false;
    while (start < c->end && is_padding(*start, c->separator))
        start++;
    const char *closed = start < c->end && *start == '"' ? closing_quote(start + 1, c->end) : NULL;
    const char *end = closed ? closed : start;
    while (end < c->end && !parts_cells(*end, c->separator))
        end++;
    c->at = end + 1;
    *text = trimmed((slice_of_text){start, end});
    if (closed && text->end == closed + 1)
        *text = trimmed((slice_of_text){start + 1, closed});
    else if (closed)
        c->broken |=
            memchr(start, '\n', text_length(*text)) || memchr(start, '\r', text_length(*text));
    return true;
}

size_t count_cells(const record *r, char separator, size_t width) {
    cell_cursor cells = cells_in(r, separator);
    size_t count = 0, counted = 0;
    if (separator != ' ' && text_length(r->text) && r->text.end[-1] != separator &&
        !is_padding(r->text.end[-1], 0) && !memchr(r->text.start, '"', text_length(r->text))) {
        for (const char *at = r->text.start; at < r->text.end; at++)
            count += *at == separator;
        return count + 1;
    }
    for (slice_of_text text; next_cell(&cells, &text);)
        counted = ++count <= width || text_length(text) ? count : counted;
    return counted;
}

bool is_comment(const record *r) {
    slice_of_text first = {r->text.start, r->text.start};
    while (first.end < r->text.end && !strchr(",;|\t ", *first.end))
        first.end++;
    return *first.start == '#' && !means_missing(first);
}

bool is_filler(const record *r, char separator) {
    size_t strokes = 0, longest = 0;
    for (const char *at = r->text.start; at < r->text.end; at++) {
        strokes = *at == '-' || *at == '=' ? strokes + 1 : 0;
        longest = MAX(longest, strokes);
        if (!strokes && *at != separator && (!*at || !strchr(" \t\"+|", *at)))
            return false;
    }
    return longest == 0 || longest >= 3;
}

tempr_status cell_string(tempr_context *ctx, arena *memory, slice_of_text text, char **copy) {
    if (memchr(text.start, 0, text_length(text)))
        return FAIL(ctx, TEMPR_BAD_DATA,
                    "it holds a zero byte, so the file is damaged or not text");
    TRY(text_as_utf8(ctx, memory, text, copy));
    char *to = *copy;
    for (const char *from = *copy; *from; from += 1 + (from[0] == '"' && from[1] == '"'))
        *to++ = *from;
    *to = '\0';
    return TEMPR_OK;
}
