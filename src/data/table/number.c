/* Decimal text to the nearest float32, in any locale.
 *
 * Up to 19 digits times a power of ten, in double precision, is wrong by a few parts in 2^53. That
 * settles the rounding to 24 bits unless it falls next to a tie; then, and rarely, strtof decides.
 */
#include <endian.h>
#include <float.h>
#include <stdlib.h>
#include <strings.h>

#include "data/table/digits.h"
#include "data/table/reader.h"

#define MOST_DIGITS 19
#define LONGEST_NUMBER 400
#define LEAST_POWER (-60)
#define MOST_POWER 39
#define DROPPED_BITS 29 /* that a double has beyond a float */
#define TIE_MARGIN 8
/* Decimals past the sixteenth change a number of this size or more by under 2^14 last bits. */
#define LEAST_TRUNCATED 1e-4
#define TRUNCATED_MARGIN (1 << 14)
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

/* Rounds a double that is within `margin` of its last bits from the truth, unless that matters. */
static inline bool round_surely(double near, uint64_t margin, float *value) {
    uint64_t bits;
    memcpy(&bits, &near, sizeof bits);
    *value = (float)near;
    return ((bits + margin - (1u << (DROPPED_BITS - 1))) & ((1u << DROPPED_BITS) - 1)) > 2 * margin;
}

static bool convert_quickly(uint64_t digits, ptrdiff_t power, float *value) {
    if (power < LEAST_POWER || power > MOST_POWER)
        return false;
    const double near = (double)digits * (power < 0 ? falling[-power] : rising[power]);
    if (near > FLT_MAX || (near < FLT_MIN && digits))
        return false;
    return round_surely(near, TIE_MARGIN, value) || (power == 0 && near < 0x1p53);
}

static ptrdiff_t significant_digits(const char *at, const char *end) {
    ptrdiff_t count = 0;
    for (; at < end; at++)
        count += is_digit(*at) && (count || *at != '0');
    return count;
}

static const char *take_digits(const char *at, uint64_t *value) {
    for (; is_digit(*at); at++)
        *value = *value * 10 + (uint64_t)(*at - '0');
    return at;
}

bool is_padded_code(const char *at) {
    if (at[0] != '0' || !is_digit(at[1]))
        return false;
    while (is_digit(*at))
        at++;
    return (*at == 'e' || *at == 'E') && is_digit(at[1]);
}

/* Where the number at `start` ends, or NULL. */
static const char *scan_number(const number_style *style, int mark, const char *start,
                               float *value) {
    if (is_padded_code(start))
        return NULL;
    const bool negative = *start == '-';
    uint64_t digits = 0;
    const char *first = start + (negative || *start == '+'), *at = take_digits(first, &digits);
    ptrdiff_t count = at - first, power = 0;
    if (*at == mark) {
        const char *fraction = at + 1;
        at = take_digits(fraction, &digits);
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

/* The first `count` bytes at `at`, of eight; `count` is from -8 to 32. */
static inline uint64_t first_bytes(const char *at, ptrdiff_t count) {
    static const uint64_t ramp[6] = {UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX};
    uint64_t bytes, mask;
    memcpy(&bytes, at, 8);
    memcpy(&mask, (const char *)ramp + 32 - count, 8);
    return le64toh(bytes & mask);
}

/* The commonest cells, such as -12.345, without a branch on how many digits they have: in a table
 * that is unpredictable, and costs more than all the arithmetic. False for any other. */
static inline bool convert_plain(const char *at, size_t length, char mark, cell *value) {
    /* Not a comparison: its one-byte result would tie each cell to the register of the last. */
    const uint32_t negative = bytes_within(at, '-', 0) & 1;
    uint32_t digits = bytes_within(at, '0', 9) | negative;
    if (length >= 32)
        return false;
    if (length > 16)
        digits |= bytes_within(at + 16, '0', 9) << 16;
    const uint32_t stop = 1u << length, others = (~digits & (stop - 1)) | stop;
    const size_t point = (size_t)__builtin_ctz(others), whole = point - negative;
    const uint32_t marks = bytes_within(at, (uint8_t)mark, 0) & (0 - others) & others;
    if (whole - 1 >= 8 || (others & ~marks & ~stop))
        return false;
    const ptrdiff_t decimals = (ptrdiff_t)(length - point) - 1;
    double near = sixteen_digits(first_bytes(at + negative, 8) << (64 - 8 * whole),
                                 first_bytes(at + point + 1, decimals));
    if (length > 10) {
        near += sixteen_digits(0, first_bytes(at + point + 9, MAX(decimals, 0) - 8)) * 1e-8;
        if ((decimals > 16) & (near < LEAST_TRUNCATED))
            return false;
    }
    float size;
    const bool sure = round_surely(near, TRUNCATED_MARGIN, &size);
    *value = number_cell(size) | negative << 31;
    return sure;
}

/* The cell at `start`, in any form that needs no copy. Returns where it ends, or NULL. */
static __attribute__((noinline)) const char *
convert_padded(const number_style *style, const cell_cursor *c, const char *start, cell *value) {
    float number;
    while (*start == ' ')
        start++;
    const bool quoted = *start == '"';
    const char *after =
        scan_number(style, style->mark == c->separator && !quoted ? NO_MARK : style->mark,
                    start + quoted, &number);
    if (!after || could_be_code((slice_of_text){start + quoted, after}) ||
        (quoted && *after++ != '"') || (*after != c->separator && after != c->end))
        return NULL;
    *value = number_cell(number);
    return after;
}

static inline uint64_t separators_at(const char *at, const char *end, uint8_t separator) {
    const uint64_t found = bytes_within(at, separator, 0) |
                           bytes_within(at + 16, separator, 0) << 16 |
                           (uint64_t)bytes_within(at + 32, separator, 0) << 32 |
                           (uint64_t)bytes_within(at + 48, separator, 0) << 48;
    return end - at < 64 ? found | (uint64_t)1 << (end - at) : found;
}

size_t take_plain_numbers(const number_style *style, cell_cursor *c, const uint32_t *columns,
                          size_t most, cell *row) {
    const char mark = style->mark, *at = c->at, *block = at, *const end = c->end;
    const uint8_t separator = (uint8_t)c->separator;
    uint64_t separators = 0; /* in the 64 bytes from `block` on, that are still to come */
    size_t count = 0;
    for (; count < most && at < end; count++) {
        if (!separators)
            separators = separators_at(block = at, end, separator);
        if (!separators)
            break;
        const char *after = block + __builtin_ctzll(separators), *start = at, *stop = after;
        separators &= separators - 1;
        if (*start == '"' && stop[-1] == '"' && stop - start > 1)
            start++, stop--;
        else if (*start == ' ' && start < stop)
            start++;
        if (!convert_plain(start, (size_t)(stop - start), mark, &row[columns[count]])) {
            const char *expected = after;
            if (!(after = convert_padded(style, c, at, &row[columns[count]])))
                break;
            separators = after == expected ? separators : 0;
        }
        at = after + 1;
    }
    c->at = at;
    return count;
}

static inline __attribute__((always_inline)) bool take_prefix(slice_of_text *text,
                                                              const char *prefix) {
    const size_t length = strlen(prefix);
    const bool found = text_length(*text) >= length && (*text->start | ' ') == (*prefix | ' ') &&
                       strncasecmp(text->start, prefix, length) == 0;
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
    return take_prefix(text, " ") || take_prefix(text, "'") || take_prefix(text, "\u00a0") ||
           take_prefix(text, "\xa0") || take_prefix(text, "\u202f") ||
           take_prefix(text, "\u2019") ||
           (style->groups &&
            (style->mark == '.' ? take_prefix(text, ",") : take_prefix(text, ".")));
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
    /* The commonest words that start with a digit are times, so turn those away at once. */
    if (text_length(text) > 8 && memchr(text.start, ':', text_length(text)))
        return false;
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
    if (scan_number(style, style->mark, plain, value) != end)
        return false;
    /* 192.168.100.200 is no number of hundreds of billions. */
    if (style->mark == ',' && text_length(text) - (size_t)(end - plain) == 3 && text.end[-4] == '.')
        return false;
    *value = negative ? -*value : *value;
    return true;
}

bool parse_cell_double(const number_style *style, slice_of_text text, double *value) {
    char plain[LONGEST_NUMBER + 1];
    float near;
    if (!parse_cell_number(style, text, &near) || !isfinite(near))
        return false;
    take_minus(&text);
    ungroup(style, text, plain);
    char *mark = strchr(plain, ',');
    if (mark)
        *mark = '.';
    *value = copysign(strtod_l(plain, NULL, style->locale), near);
    return true;
}
