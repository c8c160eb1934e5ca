/* A table as it was read: every column of every file, before any is chosen as label or input.
 * That choice can depend on a model, so each command makes it (view.h). */
#ifndef TEMPR_DATA_TABLE_TABLE_H
#define TEMPR_DATA_TABLE_TABLE_H

#include <math.h>

#include "base/text_map.h"
#include "data/archive.h"
#include "data/data.h"

#define MOST_COLUMNS (1 << 18)
/* In one column. After that, every word in it reads as CELL_OTHER_WORD. */
#define MOST_WORDS 10000
/* Only a column's first words are tried as addresses, times and quantities, which is slow. */
#define WORDS_JUDGED 300

/* A cell is the bits of a float32, or else a NaN that holds the number of a word. So a table takes
 * no more room than its matrix, and a column needs no type until all of it has been seen. */
typedef uint32_t cell;

#define CELL_WORD 0x7fc00000u
#define CELL_MISSING                                                            \
    0xffc00000u /* with a word, such as "none", that is a category among others \
                 */
#define CELL_WORD_MASK 0x3fffffu
#define CELL_EMPTY CELL_MISSING
#define CELL_ABSENT (CELL_MISSING | 1) /* the row's file has no such column */
#define CELL_OTHER_WORD (CELL_WORD | 2)
#define FIRST_WORD 3

static inline bool is_number_cell(cell c) {
    return (c & CELL_WORD) != CELL_WORD;
}

static inline bool is_missing_cell(cell c) {
    return c >= CELL_MISSING;
}

static inline float cell_number(cell c) {
    float number;
    memcpy(&number, &c, sizeof number);
    return number;
}

static inline cell number_cell(float number) {
    cell c;
    memcpy(&c, &number, sizeof c);
    return c;
}

typedef struct {
    const char *text; /* as first spelled */
    size_t row;       /* where that was */
    float truth;      /* 1 for true or yes, 0 for false or no, else NaN */
    bool is_code;     /* such as 1E0, which may be a number */
} word;

typedef struct {
    size_t numbers, words, missing, absent, infinite; /* cells; `numbers` are finite */
    size_t fractions;
    size_t rises_by_one, falls; /* from one row to the next */
    float low, high;
} column_profile;

typedef struct {
    const char *name; /* its number from 1, if it has none */
    bool has_name;
    size_t spellings;
    size_t distinct_words; /* those that do not mean "missing" */
    const word *sample;    /* set once the table is whole: the first of them */
    uint32_t first_word;
    size_t truths, addresses, times, quantities, hexadecimals,
        codes;        /* distinct words of each form */
    cell *as_spelled; /* by row, if it has no words but codes, and those were taken as numbers */
    column_profile profile;
} table_column;

static inline bool has_too_many_spellings(const table_column *column) {
    return column->spellings >= MOST_WORDS;
}

typedef struct {
    const char *path;
    const char *label; /* from NAME=PATH, or NULL */
    size_t first_row;
} table_file;

/* From `row` on, rows stand on consecutive lines. */
typedef struct {
    size_t row, line;
} line_run;

/* The column that --group or --time names. */
typedef struct {
    const char *name; /* as given; NULL without the option */
    ptrdiff_t column; /* negative if there is none of that name */
    size_t place;     /* in the file that is being read */
} table_key;

static inline bool has_key_column(const table_key *key) {
    return key->name && key->column >= 0;
}

/* Of a date such as 01-02-03. */
typedef enum { DAY_FIRST, MONTH_FIRST, YEAR_FIRST, DATE_ORDERS } date_order;
/* A time recurs if it has no year, or no date at all. */
typedef enum { TIME_NUMBER, TIME_DATE, TIME_RECURRING } time_kind;

typedef struct {
    double *seconds[DATE_ORDERS]; /* for each row */
    bool ruled_out[DATE_ORDERS];
    bool are_several; /* until then, the first stands for all */
    time_kind kind;
} time_readings;

typedef struct table {
    arena *memory;
    cell *cells;
    size_t rows, width, room; /* `room` counts cells */
    table_column *columns;
    bool named; /* some file had a header */
    word *words;
    size_t word_count;
    text_map lookup; /* cells by column and spelling, and columns by name */
    table_file *files;
    size_t file_count;
    line_run *runs;
    size_t run_count;
    text_list notes;

    table_key group, time;
    category groups;
    text_map group_lookup;
    time_readings readings;
    double *times;

    /* As given when loading. A command's own options come first. */
    const char *label;
    text_list drop, keep;
    size_t *sampled, sampled_count; /* the rows that --limit chose, or NULL */
} table;

/* read.c */

/* Whether a file that starts so is text. */
bool could_be_table(byte_span head);
/* Adds a file's rows. Messages leave the path to the caller. */
tempr_status table_read(tempr_context *ctx, table *t, byte_stream *from, const char *path,
                        const char *label);

/* profile.c */

/* After the last file. */
tempr_status table_finish(tempr_context *ctx, table *t);

/* codes.c */

tempr_status settle_codes(tempr_context *ctx, table *t);

/* keys.c */

/* Sets the groups and times. */
tempr_status keys_finish(tempr_context *ctx, table *t);

/* columns.c */

/* Ignores letter case, spaces, hyphens and underscores if need be. Sets -1 if there is none. */
tempr_status table_find_column(tempr_context *ctx, const table *t, const char *name,
                               ptrdiff_t *found);
/* The same for what a user typed, which may be a column's number from 1. */
tempr_status table_find_named(tempr_context *ctx, const table *t, const char *name,
                              ptrdiff_t *found);
/* For messages: "'age'", or "3" for a column with no name. Never NULL. */
const char *column_title(tempr_context *ctx, const table_column *column);
/* For messages: "a.csv, line 7". Never NULL. */
const char *row_place(tempr_context *ctx, const table *t, size_t row);
const table_file *file_of_row(const table *t, size_t row);

/* words.c */

/* A cell's number, or its word's truth; else NaN. */
static inline float cell_value(const table *t, cell c) {
    return is_number_cell(c) ? cell_number(c) : t->words[c & CELL_WORD_MASK].truth;
}

/* A cell as a category or class. A missing one is "". NULL when memory runs out. */
const char *cell_text(arena *memory, const table *t, cell c);
/* The inverse. For a text that the column does not hold, a value that no cell has. */
tempr_status cell_of_text(tempr_context *ctx, const table *t, size_t column, const char *text,
                          cell *found);

#endif
