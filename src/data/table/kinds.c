/* A model that learns ids, addresses or times scores well on held-out rows and fails in use. */
#include <ctype.h>
#include <strings.h>

#include "data/table/view.h"

#define MOST_CATEGORIES 256
/* Fewer rows than this can be all different, or count up, by chance. */
#define LEAST_ROWS_JUDGED 10

static bool is_listed(const char *text, size_t length, const char *words) {
    for (; words[1]; words = strchr(words + 1, ' '))
        if (strncasecmp(words + 1, text, length) == 0 && words[1 + length] == ' ' &&
            !memchr(text, ' ', length))
            return true;
    return false;
}

static bool is_letter(char c) {
    return isalpha((unsigned char)c) || c & 0x80;
}

/* The name's last word, before any unit in brackets or number. */
static size_t last_word(const char *name, const char **start) {
    const char *end = name + strcspn(name, "([");
    while (end > name && !is_letter(end[-1]))
        end--;
    for (*start = end; *start > name && is_letter((*start)[-1]); --*start)
        if (*start < end && isupper((unsigned char)**start) && islower((unsigned char)(*start)[-1]))
            break;
    return (size_t)(end - *start);
}

bool name_ends_with(const char *name, const char *words) {
    const char *start;
    const size_t length = last_word(name, &start);
    return length > 0 && is_listed(start, length, words);
}

static bool is_named_as_id(const char *name) {
    const char *start;
    const size_t length = last_word(name, &start);
    /* USERID, but not HUMID or LIPID. */
    const bool joined =
        length > 2 && strncasecmp(start + length - 2, "id", 2) == 0 &&
        is_listed(start, length - 2,
                  " account building client customer device employee flow item order passenger "
                  "patient person phone product record row sample sensor session space student "
                  "subject transaction user ");
    return joined || name_ends_with(name, " id uid uuid guid unnamed ") ||
           is_listed(name, strlen(name), " index idx row ");
}

static bool is_truth_column(const table_column *column) {
    const column_profile *p = &column->profile;
    return column->truths == column->distinct_words &&
           (!p->numbers || (p->low >= 0 && p->high <= 1 && !p->fractions));
}

bool is_text_column(const table_column *column) {
    return column->distinct_words > 0 && !is_truth_column(column);
}

static bool is_mostly(size_t some_words, const table_column *column) {
    return 2 * some_words > MIN(column->distinct_words, WORDS_JUDGED) &&
           column->profile.words >= column->profile.numbers;
}

/* Whether the column varies between these, but for 0 and -1, which stand for a time not known. */
static bool lies_between(const table *t, const table_column *column, double first, double last) {
    const column_profile *p = &column->profile;
    size_t inside = 0;
    bool varies = false;
    if (p->high < first || p->high > last || p->low >= first)
        return p->low >= first && p->high <= last;
    for (const cell *c = t->cells + (column - t->columns); c < t->cells + t->rows * t->width;
         c += t->width) {
        const float value = cell_number(*c);
        if (value < first && value != 0 && value != -1)
            return false;
        inside += value >= first;
        varies |= value >= first && value < p->high;
    }
    return varies && (inside >= LEAST_ROWS_JUDGED || 2 * inside > p->numbers);
}

/* Few measurements stay within one of these spans. */
static bool holds_stamps(const table *t, const table_column *column) {
    static const double spans[][2] = {
        {1e9, 2.2e9},       {1e12, 2.2e12}, {1e15, 2.2e15}, {1e18, 2.2e18}, /* Unix, 2001 to 2039 */
        {2440587, 2466154},                                                 /* Julian days */
        {730486, 745096},                                                   /* MATLAB's */
    };
    static const double months[] = {1e2, 1e6, 1e8};
    for (size_t i = 0; i < COUNT_OF(spans); i++)
        if (lies_between(t, column, spans[i][0], spans[i][1]))
            return true;
    /* 20240131, perhaps with the clock; but not 20 MHz. */
    for (size_t i = 0; i < COUNT_OF(months); i++) {
        const double month = fmod(column->profile.high / months[i], 100);
        if (month >= 1 && month < 13 &&
            lies_between(t, column, 197000 * months[i], 204000 * months[i]))
            return true;
    }
    return false;
}

/* As the channels of a 16-bit converter do. */
static bool has_neighbour_alike(const table *t, const table_column *column) {
    for (const table_column *other = column - (column > t->columns);
         other <= column + 1 && other < t->columns + t->width; other++)
        if (other != column && other->profile.high > INT16_MAX / 2 &&
            other->profile.high <= UINT16_MAX)
            return true;
    return false;
}

static bool holds_times(const table *t, const table_column *column) {
    /* A spreadsheet's days since 1900. Wages and prices have such values too. */
    enum {
        DAY_IN_1950 = 18264,
        DAY_IN_2000 = 36526,
        DAY_IN_2010 = 40179,
        DAY_IN_2035 = 49310,
        DAY_IN_2040 = 51136
    };
    const column_profile *p = &column->profile;
    const bool judged = p->numbers >= LEAST_ROWS_JUDGED && p->high > p->low;
    const bool never_falls = p->falls < t->file_count && p->high > p->low;
    const bool named_as_time = name_ends_with(column->name, " time epoch ts ");
    const bool named_as_day =
        named_as_time || strncasecmp(column->name, "date", 4) == 0 ||
        name_ends_with(column->name,
                       " day dt when at on start end created updated modified datum fecha ");
    return holds_stamps(t, column) || (never_falls && named_as_time) ||
           (never_falls && judged &&
            name_ends_with(column->name, " t seconds millis micros elapsed uptime ")) ||
           (named_as_time && lies_between(t, column, 1e8, 2.2e9)) ||
           (named_as_day && lies_between(t, column, DAY_IN_1950, DAY_IN_2040)) ||
           (judged && never_falls && lies_between(t, column, DAY_IN_2000, DAY_IN_2040)) ||
           (judged && !has_neighbour_alike(t, column) &&
            lies_between(t, column, DAY_IN_2010, DAY_IN_2035));
}

static const char *unfit_numbers(const table *t, const table_column *column) {
    const column_profile *p = &column->profile;
    const bool judged = p->numbers >= LEAST_ROWS_JUDGED;
    if (holds_times(t, column))
        return "times";
    if (p->fractions || (p->low >= 0 && p->high <= 1 && p->high > p->low))
        return NULL;
    /* pandas writes its index without a name; a shuffled count has n values that span n. */
    const bool is_index = t->named && column == t->columns && !column->has_name;
    const bool spans_rows =
        p->numbers >= 10 * LEAST_ROWS_JUDGED && p->high - p->low + 1 == (double)p->numbers;
    if (is_index || is_named_as_id(column->name) ||
        (spans_rows && (column == t->columns ||
                        name_ends_with(column->name, " no nr number serial row code "))) ||
        is_listed(column->name, strlen(column->name), " participant patient subject ") ||
        (judged && 10 * p->rises_by_one >= 8 * p->numbers && p->falls < t->file_count))
        return "ids";
    return name_ends_with(column->name, " ip mac addr address ") ? "addresses" : NULL;
}

static bool has_too_many_words(const table_column *column) {
    return column->distinct_words > MOST_CATEGORIES ||
           (column->profile.words >= LEAST_ROWS_JUDGED &&
            4 * column->distinct_words > 3 * column->profile.words);
}

static bool holds_quantities(const table_column *column) {
    return column->quantities == MIN(column->distinct_words, WORDS_JUDGED) &&
           (has_too_many_words(column) || column->distinct_words > MOST_CATEGORIES / 8 ||
            column->profile.numbers > column->profile.words);
}

const char *unfit_reason(const table *t, const table_column *column) {
    const column_profile *p = &column->profile;
    if (p->infinite > p->numbers + p->words)
        return "mostly infinite";
    if (p->numbers + p->words == 0)
        return "empty";
    if (name_ends_with(column->name, " timestamp datetime date stamp "))
        return "times";
    if (!is_text_column(column))
        return p->numbers ? unfit_numbers(t, column) : NULL;
    return is_mostly(column->addresses, column)                       ? "addresses"
           : is_mostly(column->times, column)                         ? "times"
           : is_named_as_id(column->name)                             ? "ids"
           : holds_quantities(column)                                 ? NULL
           : has_too_many_words(column) && 10 * p->words > p->numbers ? "ids or free text"
                                                                      : NULL;
}

tempr_status check_clean(tempr_context *ctx, const table *t, const table_column *column) {
    const column_profile *p = &column->profile;
    /* As in 0, 1, 2, 3+: whole numbers, and words that recur. */
    const bool are_codes = !p->fractions && p->words >= 3 * column->distinct_words &&
                           20 * p->words >= p->numbers && p->high - p->low < 100;
    /* As in measurements that are mostly "<LOD". */
    const bool are_measured = p->fractions >= LEAST_ROWS_JUDGED && column->distinct_words <= 3;
    if (!is_text_column(column) ||
        ((p->words > p->numbers || are_codes) && !are_measured && !holds_quantities(column)))
        return TEMPR_OK;
    const char *text = column->sample->text;
    return FAIL(
        ctx, TEMPR_BAD_DATA,
        "%s: '%.40s' is not a number%s, in column %s of numbers; correct it%s, or give --drop "
        "to leave the column out, or --keep to take its values as categories",
        row_place(ctx, t, column->sample->row), text, column->quantities ? " without a unit" : "",
        column_title(ctx, column),
        !text[strspn(text, "0123456789.,-")] ? " or give --decimal" : "");
}
