/* What the parts of the table reader share. */
#ifndef TEMPR_DATA_TABLE_READER_H
#define TEMPR_DATA_TABLE_READER_H

#include <iconv.h>
#include <strings.h>

#include "data/table/table.h"

#define MOST_LINE_BYTES ((size_t)16 << 20)
/* Readable bytes after a window's text, so that numbers can be loaded a vector at a time. */
#define WINDOW_PADDING 64
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

typedef struct {
    const char *start, *end;
} slice_of_text;

static inline size_t text_length(slice_of_text text) {
    return (size_t)(text.end - text.start);
}

static inline slice_of_text whole_text(const char *text) {
    return (slice_of_text){text, text + strlen(text)};
}

/* Both ignore the case of ASCII letters. */
static inline bool same_text(slice_of_text a, slice_of_text b) {
    return text_length(a) == text_length(b) && strncasecmp(a.start, b.start, text_length(a)) == 0;
}

static inline bool is_text(slice_of_text text, const char *wanted) {
    return same_text(text, whole_text(wanted));
}

/* window.c: the part of a file that is in memory. */

typedef struct {
    byte_stream *stream;
    arena *memory;
    char *bytes, *previous;
    size_t size, room, previous_room;
    bool at_end; /* then a line end has been added */

    bool is_utf16;
    iconv_t converter;
    char *wide; /* bytes that wait for the converter */
    size_t wide_size;
} text_window;

tempr_status window_open(tempr_context *ctx, arena *memory, byte_stream *from, text_window *w);
/* Drops what comes before `keep`, and reads on. The window grows if it would drop nothing. The text
 * that it held stays where it was until the next call. */
tempr_status window_advance(tempr_context *ctx, text_window *w, const char *keep);
void window_close(const text_window *w);
/* A terminated copy in UTF-8. Other text is Windows-1252, as Excel saves it. */
tempr_status text_as_utf8(tempr_context *ctx, arena *memory, slice_of_text text, char **copy);

/* records.c: lines and cells. */

typedef struct {
    slice_of_text text; /* without the line end, or spaces before it */
    size_t line;
} record;

typedef struct {
    const char *at, *end;
    char separator;
    size_t line;
    const char *next_return, *next_feed, *next_quote; /* found once for many records */
} record_cursor;

record_cursor records_in(const text_window *w, const char *from, char separator, size_t line);
/* Passes over blank lines. False when no whole record is left. */
bool next_record(record_cursor *c, record *r);

typedef struct {
    const char *at, *end; /* `at` passes `end` after the last cell */
    char separator;       /* a space stands for any run of spaces and tabs */
    bool broken;          /* a quote ran over a line end, and closed inside a cell */
} cell_cursor;

static inline cell_cursor cells_in(const record *r, char separator) {
    return (cell_cursor){r->text.start, r->text.end, separator};
}

/* Without its padding or quotes. Quotes inside it stay doubled. */
bool next_cell(cell_cursor *c, slice_of_text *text);
/* Empty cells at the end count only up to `width`. */
size_t count_cells(const record *r, char separator, size_t width);
/* It starts with #, and not as #N/A does. */
bool is_comment(const record *r);
/* Nothing but separators, or a rule drawn with dashes. */
bool is_filler(const record *r, char separator);
/* A terminated copy in UTF-8, with single quotes. */
tempr_status cell_string(tempr_context *ctx, arena *memory, slice_of_text text, char **copy);

/* number.c */

typedef struct {
    char mark;   /* the decimal one */
    bool groups; /* the mark is certain, so the other one can only group thousands */
    locale_t locale;
} number_style;

/* A whole cell as the nearest float32: also with thousands, a minus in any form, or infinite. */
bool parse_cell_number(const number_style *style, slice_of_text text, float *value);
/* No program pads a mantissa with zeros, so 01E0 is hexadecimal. */
bool is_padded_code(const char *at);
/* As parse_cell_number(), but the nearest double, if it is finite. */
bool parse_cell_double(const number_style *style, slice_of_text text, double *value);
/* Fills `row` from the cursor for as long as cells are plain numbers, and returns how many. */
size_t take_plain_numbers(const number_style *style, cell_cursor *c, const uint32_t *columns,
                          size_t most, cell *row);

/* dialect.c and header.c: how a file is laid out, from its first records. */

typedef struct {
    char separator;
    number_style numbers;
    size_t width;
    record *sample;
    size_t sample_count;
    text_list names;   /* empty without a header; else `width` of them, some perhaps "" */
    record header;     /* with `names` */
    size_t body_start; /* the first data record of the sample */
    text_list notes;
} table_layout;

tempr_status settle_dialect(tempr_context *ctx, arena *memory, const text_window *w,
                            table_layout *layout);
tempr_status settle_header(tempr_context *ctx, arena *memory, table_layout *layout);

/* numbered_header.c */

typedef enum { UNLIKELY, POSSIBLE, CERTAIN } likelihood;

/* Whether a record of the sample, which holds numbers, names the columns below it. */
likelihood numbers_as_names(const table_layout *l, const record *r);

/* codes.c */

/* Digits around an E. */
bool could_be_code(slice_of_text text);
bool is_hexadecimal(const char *text);

/* columns.c */

/* The table's column for each of the file's, adding those that are new. */
tempr_status join_columns(tempr_context *ctx, table *t, table_layout *layout, uint32_t *columns);
tempr_status reserve_rows(tempr_context *ctx, table *t, size_t rows);

/* words.c */

bool means_missing(slice_of_text text);
/* False for a spelling that is new. It changes nothing, so threads may call it at once. */
bool find_word(const table *t, size_t column, slice_of_text text, cell *found);
/* For the row that is being added. */
tempr_status add_word(tempr_context *ctx, table *t, size_t column, slice_of_text text, cell *added);

/* keys.c */

tempr_status keys_start_file(tempr_context *ctx, table *t, const table_layout *layout,
                             const uint32_t *columns);
/* For each row in turn. */
tempr_status keys_take(tempr_context *ctx, table *t, const table_layout *layout, const record *r,
                       size_t row);

/* moments.c */

typedef struct {
    double seconds; /* since 1970, in UTC if it has a zone */
    time_kind kind;
    bool depends_on_order;
} moment;

bool parse_moment(const char *text, date_order order, moment *m);
/* More lenient: it starts as a date or a clock time does. */
bool looks_like_time(const char *text);

/* forms.c: what a word looks like. */

bool looks_like_address(const char *text);
/* A number with a unit or a currency. */
bool looks_like_quantity(const char *text);

#endif
