/* Reads a file's rows into a table, a window at a time.
 *
 * Threads convert a batch of records straight into the matrix, while one finds the next. Any record
 * that holds something new, such as a word or a fault, they leave alone. One thread then takes
 * those in order, so words get the same numbers, and the first fault is the one reported, at any
 * thread count. */
#include "base/parallel.h"
#include "data/table/reader.h"

/* Batches start small, because at first every word is new. */
#define FIRST_BATCH 64
#define MOST_BATCH_RECORDS (1 << 14)
#define MOST_BATCH_CELLS (1 << 21)
#define CELLS_PER_TASK 2048

typedef struct {
    size_t count, first_line;
} passed_lines;

typedef struct {
    record *items;
    size_t count;
} batch;

typedef struct {
    tempr_context *ctx;
    table *table;
    arena memory;
    table_layout layout;
    uint32_t *columns;     /* the table's, for each of the file's */
    uint32_t *number_runs; /* how many columns from each on have shown no word so far */
    batch current;
    bool *converted;
    size_t per_task;
    bool has_keys;
    passed_lines headers, comments, totals, empties;

    /* While threads run, only the one that finds the next batch touches these, or `memory`. */
    _Alignas(CACHE_LINE) text_window window;
    record_cursor records;
    batch next;
    size_t wanted;
    bool used_up, finished;
    tempr_status status;
} reading;

static void clear_row(const reading *r, cell *row) {
    for (size_t c = 0; r->layout.width < r->table->width && c < r->table->width; c++)
        row[c] = CELL_ABSENT;
}

static bool known_cell(const reading *r, size_t column, slice_of_text text, cell *found) {
    float number;
    const bool known = find_word(r->table, column, text, found);
    if (*found != CELL_OTHER_WORD || !parse_cell_number(&r->layout.numbers, text, &number))
        return known;
    /* So many different ones are numbers, and must not use up the column's words. */
    if (!known && r->table->columns[column].spellings < MOST_WORDS / 2 && could_be_code(text))
        return false;
    *found = number_cell(number);
    return true;
}

static bool is_header_again(const table_layout *l, const record *r) {
    return l->names.count && same_text(r->text, l->header.text);
}

/* From the file's column `c` on, for as long as they are plain. */
static inline size_t take_numbers(const reading *r, cell_cursor *cells, size_t c, cell *row) {
    return r->number_runs[c] ? take_plain_numbers(&r->layout.numbers, cells, r->columns + c,
                                                  r->number_runs[c], row)
                             : 0;
}

/* False if the record needs more than this. */
static bool convert_record(const reading *r, const record *from, cell *row) {
    const table_layout *l = &r->layout;
    cell_cursor cells = cells_in(from, l->separator);
    size_t filled = 0;
    slice_of_text text;
    clear_row(r, row);
    for (size_t c = 0;; c++) {
        const size_t plain = take_numbers(r, &cells, c, row);
        filled += plain;
        if ((c += plain) == l->width)
            break;
        if (!next_cell(&cells, &text) || !known_cell(r, r->columns[c], text, &row[r->columns[c]]))
            return false;
        filled += text_length(text) > 0;
    }
    while (next_cell(&cells, &text))
        if (text_length(text))
            return false;
    return filled && !cells.broken && !is_header_again(l, from);
}

/* For when the cursor has no whole record left, but text. */
static tempr_status check_unfinished(tempr_context *ctx, const text_window *w,
                                     const record_cursor *records) {
    if (w->at_end && records->at < records->end)
        return FAIL(ctx, TEMPR_BAD_DATA, "line %zu: a quote opens here, and is not closed",
                    records->line);
    if ((size_t)(records->end - records->at) >= MOST_LINE_BYTES - 8)
        return FAIL(ctx, TEMPR_UNSUPPORTED,
                    "line %zu is longer than %zu MiB, or opens a quote that is not closed",
                    records->line, MOST_LINE_BYTES >> 20);
    return TEMPR_OK;
}

/* It moves the window at most once, so the current batch stays in memory. */
static tempr_status find_next_batch(reading *r) {
    text_window *w = &r->window;
    r->next.count = 0;
    if (r->used_up) {
        TRY(check_unfinished(r->ctx, w, &r->records));
        if ((r->finished = w->at_end))
            return TEMPR_OK;
        TRY(window_advance(r->ctx, w, r->records.at));
        r->records = records_in(w, w->bytes, r->records.separator, r->records.line);
    }
    r->wanted =
        CLAMP(MOST_BATCH_CELLS / r->table->width, 1, MIN(4 * r->wanted, MOST_BATCH_RECORDS));
    while (r->next.count < r->wanted && next_record(&r->records, &r->next.items[r->next.count]))
        r->next.count++;
    r->used_up = r->next.count < r->wanted;
    return TEMPR_OK;
}

static void batch_task(void *job, size_t task, int worker) {
    reading *r = job;
    const table *t = r->table;
    (void)worker;
    if (task-- == 0) {
        r->status = find_next_batch(r);
        return;
    }
    for (size_t i = task * r->per_task; i < MIN((task + 1) * r->per_task, r->current.count); i++)
        r->converted[i] =
            convert_record(r, &r->current.items[i], t->cells + (t->rows + i) * t->width);
}

/* Also when its quotes or padding differ. */
static bool repeats_header(const table_layout *l, const record *r) {
    cell_cursor own = cells_in(r, l->separator), names = cells_in(&l->header, l->separator);
    slice_of_text text, name;
    while (l->names.count && next_cell(&names, &name))
        if (!next_cell(&own, &text) || !same_text(text, name))
            return false;
    return l->names.count > 0;
}

/* A spreadsheet's last line, which starts with a word that its column has not held. */
static bool is_total(const reading *r, const record *from) {
    cell_cursor cells = cells_in(from, r->layout.separator);
    slice_of_text first;
    return r->window.at_end && r->next.count == 0 &&
           from == r->current.items + r->current.count - 1 && next_cell(&cells, &first) &&
           (is_text(first, "total") || is_text(first, "totals") || is_text(first, "grand total") ||
            is_text(first, "sum")) &&
           !find_word(r->table, r->columns[0], first, &(cell){0});
}

/* Of filler: unlike a blank line or a rule, it may be a sample whose readings are all missing. */
static bool is_empty_row(const table_layout *l, const record *r) {
    return l->separator != ' ' && memchr(r->text.start, l->separator, text_length(r->text)) &&
           !memchr(r->text.start, '-', text_length(r->text));
}

static tempr_status convert_slowly(tempr_context *ctx, reading *r, const record *from,
                                   bool *is_row) {
    const table_layout *l = &r->layout;
    table *t = r->table;
    const size_t count = count_cells(from, l->separator, l->width);
    const bool filler = is_filler(from, l->separator);
    passed_lines *passed = repeats_header(l, from)                 ? &r->headers
                           : is_comment(from) && count != l->width ? &r->comments
                           : is_total(r, from)                     ? &r->totals
                           : filler && is_empty_row(l, from)       ? &r->empties
                                                                   : NULL;
    if (passed && passed->count++ == 0)
        passed->first_line = from->line;
    *is_row = !passed && !filler;
    if (!*is_row)
        return TEMPR_OK;
    if (count != l->width)
        return FAIL(ctx, TEMPR_BAD_DATA, "it has %zu cell%s, but %s %zu", count,
                    count == 1 ? "" : "s", l->names.count ? "the header has" : "other rows have",
                    l->width);
    cell_cursor cells = cells_in(from, l->separator);
    cell *row = t->cells + t->rows * t->width;
    slice_of_text text;
    clear_row(r, row);
    for (size_t c = 0;
         (c += take_numbers(r, &cells, c, row)) < l->width && next_cell(&cells, &text); c++)
        if (!known_cell(r, r->columns[c], text, &row[r->columns[c]]))
            TRY(add_word(ctx, t, r->columns[c], text, &row[r->columns[c]]));
    return cells.broken ? FAIL(ctx, TEMPR_BAD_DATA, "a quote opens here, and is not closed")
                        : TEMPR_OK;
}

static tempr_status keep_row(table *t, size_t line) {
    const line_run *last = t->run_count ? &t->runs[t->run_count - 1] : NULL;
    if (!last || last->line + t->rows - last->row != line)
        APPEND(t->memory, t->runs, t->run_count, ((line_run){t->rows, line}));
    t->rows++;
    return TEMPR_OK;
}

static void find_number_runs(reading *r) {
    for (size_t c = r->layout.width; c-- > 0;)
        r->number_runs[c] =
            r->table->columns[r->columns[c]].distinct_words ? 0 : r->number_runs[c + 1] + 1;
}

static tempr_status convert_batch(tempr_context *ctx, reading *r, int workers) {
    const record *records = r->current.items;
    const size_t count = r->current.count;
    table *t = r->table;
    const size_t first = t->rows;
    TRY(reserve_rows(ctx, t, first + count));
    find_number_runs(r);
    parallel_for(ctx, workers, 1 + DIVIDE_UP(count, r->per_task), batch_task, r);
    /* Usually every record was a row, and on the line after the last. */
    if (count && !r->has_keys && !memchr(r->converted, false, count) &&
        records[count - 1].line - records->line == count - 1) {
        TRY(keep_row(t, records->line));
        t->rows += count - 1;
        return TEMPR_OK;
    }
    for (size_t i = 0; i < count; i++) {
        bool is_row = true;
        if (!r->converted[i])
            TRY_AT(ctx, convert_slowly(ctx, r, &records[i], &is_row), "line %zu", records[i].line);
        else if (t->rows != first + i)
            memcpy(t->cells + t->rows * t->width, t->cells + (first + i) * t->width,
                   t->width * sizeof(cell));
        if (is_row && r->has_keys)
            TRY_AT(ctx, keys_take(ctx, t, &r->layout, &records[i], t->rows), "line %zu",
                   records[i].line);
        if (is_row)
            TRY(keep_row(t, records[i].line));
    }
    return TEMPR_OK;
}

static tempr_status read_body(tempr_context *ctx, reading *r) {
    const record *first = &r->layout.sample[r->layout.body_start];
    const int workers = parallel_workers(ctx);
    const size_t most =
        r->window.at_end ? MIN(r->window.size, MOST_BATCH_RECORDS) : MOST_BATCH_RECORDS;
    r->records = records_in(&r->window, first->text.start, r->layout.separator, first->line);
    NEW(&r->memory, r->current.items, most);
    NEW(&r->memory, r->next.items, most);
    NEW(&r->memory, r->converted, most);
    NEW(&r->memory, r->number_runs, r->layout.width + 1);
    r->wanted = FIRST_BATCH / 4;
    r->per_task = DIVIDE_UP(CELLS_PER_TASK, r->layout.width);
    while (!r->finished) {
        TRY(convert_batch(ctx, r, workers));
        TRY(r->status);
        TRY(report_progress(ctx, "reading", r->table->rows, 0));
        const batch done = r->current;
        r->current = r->next;
        r->next = done;
    }
    return TEMPR_OK;
}

/* Widens the window until it holds a few lines, however long they are. */
static tempr_status read_first_lines(tempr_context *ctx, text_window *w) {
    enum { WANTED = 4 };
    for (;;) {
        record_cursor records = records_in(w, w->bytes, ',', 1);
        size_t count = 0;
        for (record r; count < WANTED && next_record(&records, &r);)
            count++;
        if (count == WANTED || (count && w->at_end))
            return TEMPR_OK;
        TRY(check_unfinished(ctx, w, &records));
        if (w->at_end || w->room > WANTED * MOST_LINE_BYTES)
            return count ? TEMPR_OK : FAIL(ctx, TEMPR_BAD_DATA, "it is empty");
        TRY(window_advance(ctx, w, w->bytes));
    }
}

static tempr_status note_lines(reading *r, passed_lines passed, const char *what) {
    return passed.count
               ? text_list_addf(&r->memory, &r->layout.notes, "%zu %s%s passed over, %s line %zu",
                                passed.count, what, passed.count > 1 ? "s were" : " was",
                                passed.count > 1 ? "from" : "on", passed.first_line)
               : TEMPR_OK;
}

static tempr_status read_file(tempr_context *ctx, reading *r, byte_stream *from, const char *path) {
    table_layout *l = &r->layout;
    TRY(window_open(ctx, &r->memory, from, &r->window));
    TRY(read_first_lines(ctx, &r->window));
    TRY(settle_dialect(ctx, &r->memory, &r->window, l));
    TRY(settle_header(ctx, &r->memory, l));
    if (l->names.count) { /* the window will move on */
        const size_t length = text_length(l->header.text);
        ALLOCATE(l->header.text.start, arena_copy(&r->memory, l->header.text.start, length + 1));
        l->header.text.end = l->header.text.start + length;
    }
    NEW(&r->memory, r->columns, l->width);
    TRY(join_columns(ctx, r->table, l, r->columns));
    TRY(keys_start_file(ctx, r->table, l, r->columns));
    r->has_keys = has_key_column(&r->table->group) || has_key_column(&r->table->time);
    TRY(read_body(ctx, r));
    TRY(note_lines(r, r->headers, "repeated header"));
    TRY(note_lines(r, r->comments, "comment"));
    TRY(note_lines(r, r->totals, "row of totals"));
    TRY(note_lines(r, r->empties, "empty row"));
    for (size_t i = 0; i < l->notes.count; i++)
        TRY(text_list_addf(r->table->memory, &r->table->notes, "In %s, %s.", path,
                           l->notes.items[i]));
    return TEMPR_OK;
}

tempr_status table_read(tempr_context *ctx, table *t, byte_stream *from, const char *path,
                        const char *label) {
    table_file file = {.first_row = t->rows};
    reading r = {ctx, t};
    while (t->word_count < FIRST_WORD)
        APPEND(t->memory, t->words, t->word_count, ((word){"", 0, NAN}));
    ALLOCATE(file.path, arena_printf(t->memory, "%s", path));
    if (label)
        TRY(text_as_utf8(ctx, t->memory, whole_text(label), (char **)&file.label));
    APPEND(t->memory, t->files, t->file_count, file);
    const tempr_status status = read_file(ctx, &r, from, path);
    window_close(&r.window);
    arena_free(&r.memory);
    return status == TEMPR_OK && t->rows == file.first_row
               ? FAIL(ctx, TEMPR_BAD_DATA, "it has no rows of data")
               : status;
}
