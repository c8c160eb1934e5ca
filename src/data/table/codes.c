/* 1E0 is a number among numbers, and a word among hexadecimal codes. Such a cell is read as a word,
 * and its column decides once all of it is known. */
#include "data/table/reader.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"

bool could_be_code(slice_of_text text) {
    size_t letters = 0;
    for (const char *at = text.start; at < text.end; at++)
        if ((*at < '0' || *at > '9') &&
            ((*at | ' ') != 'e' || letters++ || at == text.start || at + 1 == text.end))
            return false;
    return letters == 1;
}

bool is_hexadecimal(const char *text) {
    return !text[strspn(text, HEX_DIGITS)] && strpbrk(text, "0123456789");
}

static const word *code_in(const table *t, cell c) {
    const word *w = is_number_cell(c) ? NULL : &t->words[c & CELL_WORD_MASK];
    return w && w->is_code ? w : NULL;
}

/* With no other letters to go by: a program that writes 1 as 1E0 does not write 100 as it is. */
static bool holds_codes(const table *t, size_t column) {
    bool any_plain = false, any_idle_exponent = false;
    for (size_t row = 0; row < t->rows; row++) {
        const cell c = t->cells[row * t->width + column];
        const word *code = code_in(t, c);
        if (is_number_cell(c) && (cell_number(c) < 0 || cell_number(c) != floorf(cell_number(c))))
            return false;
        any_plain |= is_number_cell(c) && cell_number(c) != 0;
        any_idle_exponent |= code && strcmp(strpbrk(code->text, "eE") + 1, "0") == 0;
    }
    return t->columns[column].hexadecimals || (any_plain && any_idle_exponent);
}

static tempr_status read_as_numbers(tempr_context *ctx, table *t, size_t column) {
    const number_style style = {'.', false, ctx->c_locale};
    table_column *of = &t->columns[column];
    if (!of->distinct_words)
        NEW(t->memory, of->as_spelled, t->rows);
    for (size_t row = 0; row < t->rows; row++) {
        cell *c = &t->cells[row * t->width + column];
        const word *code = code_in(t, *c);
        float number;
        if (of->as_spelled)
            of->as_spelled[row] = *c;
        if (code && parse_cell_number(&style, whole_text(code->text), &number))
            *c = number_cell(number);
    }
    return TEMPR_OK;
}

tempr_status settle_codes(tempr_context *ctx, table *t) {
    for (size_t c = 0; c < t->width; c++) {
        table_column *column = &t->columns[c];
        if (column->codes && holds_codes(t, c))
            column->distinct_words += column->codes;
        else if (column->codes)
            TRY(read_as_numbers(ctx, t, c));
    }
    return TEMPR_OK;
}
