/* Cells that are not numbers. Each column numbers its words, and letter case makes no difference.
 */
#include <stdio.h>
#include <stdlib.h>

#include "data/names.h"
#include "data/table/reader.h"

#define CELL_NEVER (CELL_WORD | CELL_WORD_MASK)

/* As R, pandas, databases and spreadsheets write a missing value. */
static const char *const blanks[] = {"?",      "na",      "n/a",     "nan",   "-nan",  "<na>",
                                     "#n/a",   "#div/0!", "#value!", "#num!", "#ref!", "#name?",
                                     "#null!", "#nv",     "\\n",     "nat",   NULL};
/* Missing among numbers, but a category among words. */
static const char *const vacancies[] = {"none", "null", "nil",    "missing", "-",
                                        "--",   ".",    "\u2013", "\u2014",  NULL};
static const char *const truths[] = {"true", "yes", NULL}, *const untruths[] = {"false", "no",
                                                                                NULL};

static bool is_among(const char *const *list, slice_of_text text) {
    for (; *list; list++)
        if (text_length(text) && (*text.start | ' ') == (**list | ' ') && is_text(text, *list))
            return true;
    return false;
}

bool means_missing(slice_of_text text) {
    return text_length(text) == 0 || is_among(blanks, text) || is_among(vacancies, text);
}

static const cell *spelled(const table *t, size_t column, slice_of_text text) {
    return text_map_find(&t->lookup, (int32_t)column, text.start, text_length(text));
}

bool find_word(const table *t, size_t column, slice_of_text text, cell *found) {
    const bool is_full =
        has_too_many_spellings(&t->columns[column]) || t->word_count >= CELL_WORD_MASK;
    const cell *known = text_length(text) == 0 ? &(cell){CELL_EMPTY}
                        : is_full              ? NULL
                                               : spelled(t, column, text);
    *found = known ? *known : CELL_OTHER_WORD;
    return known || is_full;
}

static tempr_status new_word(table *t, table_column *column, const char *text, cell *added) {
    const slice_of_text all = whole_text(text);
    word w = {NULL, t->rows, is_among(truths, all) ? 1 : is_among(untruths, all) ? 0 : NAN};
    ALLOCATE(w.text, arena_printf(t->memory, "%s", text));
    *added = (is_among(vacancies, all) ? CELL_MISSING : CELL_WORD) | (cell)t->word_count;
    w.is_code = could_be_code(all) && !is_padded_code(text);
    const bool is_plain = !is_missing_cell(*added) && !w.is_code;
    if ((is_plain || (w.is_code && !column->codes)) && !column->distinct_words)
        column->first_word = (uint32_t)t->word_count;
    column->codes += w.is_code;
    column->distinct_words += is_plain;
    column->truths += !isnan(w.truth);
    if (is_plain && column->distinct_words <= WORDS_JUDGED) {
        const bool is_address = looks_like_address(text);
        column->addresses += is_address;
        column->times += !is_address && looks_like_time(text);
        column->quantities += looks_like_quantity(text);
        column->hexadecimals += is_hexadecimal(text);
    }
    APPEND(t->memory, t->words, t->word_count, w);
    return TEMPR_OK;
}

static tempr_status remember(table *t, size_t column, slice_of_text text, cell meaning) {
    return spelled(t, column, text) ? TEMPR_OK
                                    : text_map_add(t->memory, &t->lookup, (int32_t)column,
                                                   text.start, text_length(text), meaning);
}

static tempr_status learn_word(tempr_context *ctx, arena *passing, table *t, size_t column,
                               slice_of_text text, cell *added) {
    char *spelling, *folded;
    TRY(cell_string(ctx, passing, text, &spelling));
    ALLOCATE(folded, name_key(passing, spelling));
    const cell *alike = spelled(t, column, whole_text(folded));
    if (alike || is_among(blanks, text))
        *added = alike ? *alike : CELL_EMPTY;
    else
        TRY(new_word(t, &t->columns[column], spelling, added));
    t->columns[column].spellings++;
    TRY(remember(t, column, whole_text(folded), *added));
    return remember(t, column, text, *added);
}

tempr_status add_word(tempr_context *ctx, table *t, size_t column, slice_of_text text,
                      cell *added) {
    arena passing = {0};
    const tempr_status status = learn_word(ctx, &passing, t, column, text, added);
    arena_free(&passing);
    return status;
}

const char *cell_text(arena *memory, const table *t, cell c) {
    if (!is_number_cell(c))
        return t->words[c & CELL_WORD_MASK].text;
    const float number = cell_number(c) + 0.0f; /* which makes zero of minus zero */
    if (number == floorf(number) && fabsf(number) < 1e18f)
        return arena_printf(memory, "%.0f", number);
    char text[32];
    for (int digits = 6; snprintf(text, sizeof text, "%.*g", digits, number) > 0 && digits < 9 &&
                         strtof(text, NULL) != number;)
        digits++;
    return arena_printf(memory, "%s", text);
}

tempr_status cell_of_text(tempr_context *ctx, const table *t, size_t column, const char *text,
                          cell *found) {
    const char *folded;
    float number;
    ALLOCATE(folded, name_key(&ctx->scratch, text));
    const cell *known = *text ? spelled(t, column, whole_text(folded)) : &(cell){CELL_EMPTY};
    *found = known ? *known
             : !could_be_code(whole_text(text)) &&
                     parse_cell_number(&(number_style){'.', false, ctx->c_locale}, whole_text(text),
                                       &number)
                 ? number_cell(number)
                 : CELL_NEVER;
    return TEMPR_OK;
}
