/* Names that are numbers, such as wavelengths, look like a row. What tells them from one is that
 * they are all different, and keep an order, or have values, that the rows below do not. */
#include "data/table/reader.h"

#define COLUMNS_JUDGED 64
/* Fewer rows say little about the values that a column takes. */
#define LEAST_ROWS 6
/* So many numbers seldom rise or fall together, or by equal steps, by chance. */
#define LEAST_ORDERED 8
#define LEAST_EVEN 4
#define STEP_TOLERANCE 0.02f

typedef struct {
    size_t width;
    slice_of_text texts[COLUMNS_JUDGED];
    float values[COLUMNS_JUDGED]; /* NaN for a word or a gap */
    size_t numbers;
    float first, step;
    bool is_ordered, is_even;
} line_of_cells;

typedef struct {
    size_t numbers, fractions, words, copies; /* the last of the line's own text */
    size_t changes;                           /* of word, from the first below it */
    slice_of_text usual;
    float low, high;
} column_below;

static void read_line(const table_layout *l, const record *r, line_of_cells *line) {
    cell_cursor cells = cells_in(r, l->separator);
    float previous = 0;
    *line = (line_of_cells){.is_ordered = true, .is_even = true};
    for (size_t c = 0; c < MIN(l->width, COLUMNS_JUDGED) && next_cell(&cells, &line->texts[c]);
         c++) {
        float *value = &line->values[line->width++];
        if (!parse_cell_number(&l->numbers, line->texts[c], value) || isinf(*value)) {
            *value = NAN;
            continue;
        }
        const float step = *value - previous;
        line->first = line->numbers ? line->first : *value;
        line->step = line->numbers == 1 ? step : line->step;
        if (line->numbers++) {
            line->is_ordered &= step != 0 && (step > 0) == (line->step > 0);
            line->is_even &= fabsf(step - line->step) < STEP_TOLERANCE * fabsf(line->step);
        }
        previous = *value;
    }
}

static bool has_repeats(const line_of_cells *line) {
    for (size_t c = 0; c < line->width; c++)
        for (size_t earlier = 0; earlier < c; earlier++)
            if (line->values[c] == line->values[earlier])
                return true;
    return false;
}

static void add_cell(column_below *below, slice_of_text own, slice_of_text text, float value) {
    below->copies += same_text(own, text);
    if (!isnan(value)) {
        below->low = below->numbers ? MIN(below->low, value) : value;
        below->high = below->numbers ? MAX(below->high, value) : value;
        below->numbers++;
        below->fractions += value != floorf(value);
    } else if (!means_missing(text)) {
        below->usual = below->words++ ? below->usual : text;
        below->changes += !same_text(below->usual, text);
    }
}

/* Unlike ids or free text, in which any cell is new. */
static bool holds_categories(const column_below *below) {
    return below->words > below->numbers && below->words - below->changes > 1;
}

static bool is_foreign(const table_layout *l, slice_of_text text, float value, bool counts,
                       const column_below *below) {
    const float span = below->high - below->low;
    if (below->copies || means_missing(text))
        return false;
    if (below->words > below->numbers)
        return holds_categories(below);
    /* A recording may well start at zero. */
    const bool is_bare = (value != 0 || counts) && value == floorf(value) &&
                         !memchr(text.start, l->numbers.mark, text_length(text));
    return below->numbers >= LEAST_ROWS &&
           (isnan(value) || value < below->low - span || value > below->high + span ||
            (is_bare && 10 * below->fractions >= 8 * below->numbers));
}

likelihood numbers_as_names(const table_layout *l, const record *r) {
    column_below below[COLUMNS_JUDGED] = {0};
    line_of_cells own, other;
    size_t rows = 0, ordered = 0, even = 0, judged = 0, foreign = 0;
    read_line(l, r, &own);
    if (own.numbers == 0 || has_repeats(&own))
        return UNLIKELY;
    for (const record *next = r + 1; next < l->sample + l->sample_count; next++) {
        if (same_text(next->text, r->text) || is_comment(next))
            continue;
        read_line(l, next, &other);
        rows++, ordered += other.is_ordered, even += other.is_even;
        for (size_t c = 0; c < MIN(own.width, other.width); c++)
            add_cell(&below[c], own.texts[c], other.texts[c], other.values[c]);
    }
    const bool counts =
        own.numbers > 1 && own.is_even && own.step == 1 && (own.first == 0 || own.first == 1);
    for (size_t c = 0; rows >= LEAST_ROWS && c < own.width; c++) {
        judged += !means_missing(own.texts[c]) &&
                  (below[c].numbers >= below[c].words || holds_categories(&below[c]));
        foreign += is_foreign(l, own.texts[c], own.values[c], counts, &below[c]);
    }
    const bool alone_ordered = own.is_ordered && own.numbers > 2 && 10 * ordered < rows;
    const bool alone_even = own.is_even && own.numbers > 2 && 10 * even < rows;
    const bool mostly_foreign = foreign > 1 && 4 * foreign >= 3 * judged;
    if (mostly_foreign && (alone_ordered || alone_even))
        return CERTAIN;
    return mostly_foreign || (alone_even && (own.numbers >= LEAST_EVEN || foreign)) ||
                   (alone_ordered &&
                    (own.numbers >= LEAST_ORDERED || 2 * foreign >= MAX(judged, 1))) ||
                   (counts && own.first == 0 && foreign)
               ? POSSIBLE
               : UNLIKELY;
}
