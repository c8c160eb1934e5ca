/* Decimal text to the nearest float32, in any locale.
 *
 * Up to 19 digits times a power of ten, in double precision, is wrong by a few parts in 2^53. That
 * settles the rounding to 24 bits unless it falls next to a tie; then, and rarely, strtof decides.
 */
#include <float.h>
#include <stdlib.h>
#include <strings.h>

#include "data/table/reader.h"

#define MOST_DIGITS 19
#define LONGEST_NUMBER 400
#define LEAST_POWER (-60)
#define MOST_POWER 39
#define DROPPED_BITS 29 /* that a double has beyond a float */
#define TIE_MARGIN 8
#define NO_MARK 256

static const double rising[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,
                                1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
                                1e20, 1e21, 1e22, 1e23, 1e24, 1e25, 1e26, 1e27, 1e28, 1e29,
                                1e30, 1e31, 1e32, 1e33, 1e34, 1e35, 1e36, 1e37, 1e38, 1e39};
static const double falling[] = {
    1e-0,  1e-1,  1e-2,  1e-3,  1e-4,  1e-5,  1e-6,  1e-7,  1e-8,  1e-9,  1e-10, 1e-11, 1e-12,
    1e-13, 1e-14, 1e-15, 1e-16, 1e-17, 1e-18, 1e-19, 1e-20, 1e-21, 1e-22, 1e-23, 1e-24, 1e-25,
    1e-26, 1e-27, 1e-28, 1e-29, 1e-30, 1e-31, 1e-32, 1e-33, 1e-34, 1e-35, 1e-36, 1e-37, 1e-38,
    1e-39, 1e-40, 1e-41, 1e-42, 1e-43, 1e-44, 1e-45, 1e-46, 1e-47, 1e-48, 1e-49, 1e-50, 1e-51,
    1e-52, 1e-53, 1e-54, 1e-55, 1e-56, 1e-57, 1e-58, 1e-59, 1e-60};

static inline bool is_digit(char c) {
    return (unsigned char)(c - '0') <= 9;
}

/* Appends digits to `*value`, eight at a time while that many are left before `end`. */
static inline const char *take_digits(const char *at, const char *end, uint64_t *value) {
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    for (uint64_t eight; end - at >= 8; at += 8) {
        memcpy(&eight, at, 8);
        if (((eight + 0x4646464646464646u) | (eight - 0x3030303030303030u)) & 0x8080808080808080u)
            break;
        eight = (eight & 0x0f0f0f0f0f0f0f0fu) * (10 * 0x100 + 1) >> 8;
        eight = (eight & 0x00ff00ff00ff00ffu) * (100 * 0x10000 + 1) >> 16;
        eight = (eight & 0x0000ffff0000ffffu) * (10000 * 0x100000000u + 1) >> 32;
        *value = *value * 100000000 + eight;
    }
#endif
    for (; is_digit(*at); at++)
        *value = *value * 10 + (uint64_t)(*at - '0');
    return at;
}

static bool convert_exactly(const number_style *style, slice_of_text text, float *value) {
    char copy[LONGEST_NUMBER + 1];
    const size_t length = text_length(text);
    if (length > LONGEST_NUMBER)
        return false;
    for (size_t i = 0; i < length; i++)
        copy[i] = text.start[i] == ',' ? '.' : text.start[i];
    copy[length] = '\0';
    *value = strtof_l(copy, NULL, style->locale);
    return true;
}

static inline bool convert_quickly(uint64_t digits, ptrdiff_t power, float *value) {
    if (power < LEAST_POWER || power > MOST_POWER)
        return false;
    const double near = (double)digits * (power < 0 ? falling[-power] : rising[power]);
    uint64_t bits;
    memcpy(&bits, &near, sizeof bits);
    const uint64_t from_tie =
        (bits + TIE_MARGIN - (1u << (DROPPED_BITS - 1))) & ((1u << DROPPED_BITS) - 1);
    if (from_tie <= 2 * TIE_MARGIN || near > FLT_MAX || (near < FLT_MIN && digits))
        return false;
    *value = (float)near;
    return true;
}

static ptrdiff_t significant_digits(const char *at, const char *end) {
    ptrdiff_t count = 0;
    for (; at < end; at++)
        count += is_digit(*at) && (count || *at != '0');
    return count;
}

/* Where the number at `start` ends, or NULL. Something that is no part of one follows `end`. */
static inline __attribute__((always_inline)) const char *
scan_number(const number_style *style, int mark, const char *start, const char *end, float *value) {
    const bool negative = *start == '-';
    const char *first = start + (negative || *start == '+'), *at = first;
    uint64_t digits = 0;
    for (; is_digit(*at); at++)
        digits = digits * 10 + (uint64_t)(*at - '0');
    ptrdiff_t count = at - first, power = 0;
    if (*at == mark) {
        const char *fraction = at + 1;
        at = take_digits(fraction, end, &digits);
        power = fraction - at;
        count -= power;
    }
    if (count == 0)
        return NULL;
    const bool fits = count <= MOST_DIGITS || significant_digits(first, at) <= MOST_DIGITS;
    if ((*at | ' ') == 'e') {
        const bool down = at[1] == '-';
        ptrdiff_t exponent = 0;
        at += 1 + (down || at[1] == '+');
        if (!is_digit(*at))
            return NULL;
        for (; is_digit(*at); at++)
            exponent = MIN(exponent * 10 + (*at - '0'), INT32_MAX);
        power += down ? -exponent : exponent;
    }
    float size;
    if (!(fits && convert_quickly(digits, power, &size)) &&
        !convert_exactly(style, (slice_of_text){first, at}, &size))
        return NULL;
    *value = cell_number(number_cell(size) | (cell)negative << 31);
    return at;
}

size_t take_plain_numbers(const number_style *style, cell_cursor *c, const uint32_t *columns,
                          size_t most, cell *row) {
    const char separator = c->separator, *at = c->at, *const end = c->end;
    const int mark = style->mark == separator ? NO_MARK : style->mark;
    size_t count = 0;
    for (float value; count < most && at < end; count++) {
        const char *start = at;
        while (*start == ' ')
            start++;
        const bool quoted = *start == '"';
        const char *after =
            scan_number(style, quoted ? style->mark : mark, start + quoted, end, &value);
        if (!after || (quoted && *after++ != '"') || (*after != separator && after != end))
            break;
        row[columns[count]] = number_cell(value);
        at = after + 1;
    }
    c->at = at;
    return count;
}

static bool take_prefix(slice_of_text *text, const char *prefix) {
    const size_t length = strlen(prefix);
    const bool found =
        text_length(*text) >= length && strncasecmp(text->start, prefix, length) == 0;
    text->start += found ? length : 0;
    return found;
}

/* Takes off a minus: typographic, trailing, or an accountant's brackets. */
static bool take_minus(slice_of_text *text) {
    if (text_length(*text) >= 2 &&
        (text->end[-1] == '-' || (text->end[-1] == ')' && take_prefix(text, "(")))) {
        text->end--;
        return true;
    }
    return !take_prefix(text, "+") && (take_prefix(text, "-") || take_prefix(text, "\u2212"));
}

static bool take_group_mark(const number_style *style, slice_of_text *text) {
    static const char *const spacers[] = {" ", "'", "\u00a0", "\xa0", "\u202f", "\u2019"};
    for (size_t i = 0; i < COUNT_OF(spacers); i++)
        if (take_prefix(text, spacers[i]))
            return true;
    return style->groups && take_prefix(text, style->mark == '.' ? "," : ".");
}

/* Copies `text` without the marks between thousands, if they stand where they should. */
static bool ungroup(const number_style *style, slice_of_text text, char *to) {
    const char *first = to;
    while (text.start < text.end && is_digit(*text.start))
        *to++ = *text.start++;
    const bool may_group = to > first && to - first <= 3 && *first != '0';
    while (may_group && take_group_mark(style, &text))
        for (int i = 0; i <= 3; i++) {
            if ((text.start < text.end && is_digit(*text.start)) != (i < 3))
                return false;
            if (i < 3)
                *to++ = *text.start++;
        }
    memcpy(to, text.start, text_length(text));
    to[text_length(text)] = '\0';
    return true;
}

bool parse_cell_number(const number_style *style, slice_of_text text, float *value) {
    char plain[LONGEST_NUMBER + 1];
    const bool negative = take_minus(&text);
    if (text.start >= text.end || text_length(text) > LONGEST_NUMBER)
        return false;
    if (!is_digit(*text.start) && *text.start != style->mark) {
        *value = negative ? -INFINITY : INFINITY;
        return (take_prefix(&text, "infinity") || take_prefix(&text, "inf") ||
                take_prefix(&text, "\u221e")) &&
               text.start == text.end;
    }
    if (memchr(text.start, 0, text_length(text)) || !ungroup(style, text, plain))
        return false;
    const char *end = plain + strlen(plain);
    if (scan_number(style, style->mark, plain, end, value) != end)
        return false;
    /* 192.168.100.200 is no number of hundreds of billions. */
    if (style->mark == ',' && text_length(text) - (size_t)(end - plain) == 3 && text.end[-4] == '.')
        return false;
    *value = negative ? -*value : *value;
    return true;
}
