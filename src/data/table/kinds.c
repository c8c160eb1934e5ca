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

/* The last word before `end`. A capital starts one, as in userId. */
static size_t word_before(const char *name, const char *end, const char **start) {
    while (end > name && !is_letter(end[-1]))
        end--;
    for (*start = end; *start > name && is_letter((*start)[-1]); --*start)
        if (*start < end && isupper((unsigned char)**start) && islower((unsigned char)(*start)[-1]))
            break;
    return (size_t)(end - *start);
}

/* Before any unit in brackets or number. */
static size_t last_word(const char *name, const char **start) {
    return word_before(name, name + strcspn(name, "(["), start);
}

bool name_ends_with(const char *name, const char *words) {
    const char *start;
    const size_t length = last_word(name, &start);
    return length > 0 && is_listed(start, length, words);
}

static bool name_has(const char *name, const char *words) {
    const char *start = name + strlen(name);
    for (size_t length; (length = word_before(name, start, &start)) > 0;)
        if (is_listed(start, length, words))
            return true;
    return false;
}

/* Also as a past event does: logged, shipped. */
static bool name_hints_at_time(const char *name) {
    const char *start;
    const size_t length = last_word(name, &start);
    return (length > strlen("speed") && strncasecmp(start + length - 2, "ed", 2) == 0) ||
           strcasestr(name, "date") || strcasestr(name, "time") ||
           name_has(name, " day days dt ts epoch when at start end created updated modified seen "
                          "born birth dob due expiry serial excel jd julian datum fecha ");
}

/* Sizes, frequencies, prices and map coordinates often have the values of times. */
static bool is_named_as_amount(const char *name) {
    return name_has(name, " per ") ||
           (!name_hints_at_time(name) &&
            name_has(name, " byte bytes bits bps size mem memory ram rss heap disk "
                           "count counter cycles instructions packets total sum population "
                           "hz khz freq frequency rate rpm speed pa pressure lux ohm resistance "
                           "adc energy power weight distance altitude area volume "
                           "x y z utm easting northing "
                           "price cost amount salary wage income revenue sales balance usd eur "));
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

/* 20240131, perhaps with the clock; but not 20 MHz. `month_place` is a month's worth. */
static bool holds_calendar_dates(const table *t, const table_column *column, double month_place) {
    size_t impossible = 0;
    if (!lies_between(t, column, 197000 * month_place, 204000 * month_place))
        return false;
    for (size_t row = 0; row < t->rows; row++) {
        const float value = cell_number(t->cells[row * t->width + (size_t)(column - t->columns)]);
        /* With room for float32's rounding of the day. */
        const double month = fmod(value / month_place, 100);
        impossible += value > 0 && (month < 0.99 || month >= 13 || fmod(month + 0.01, 1) > 0.35);
    }
    return 10 * impossible <= column->profile.numbers;
}

/* Unix times from 2001 to 2039, in seconds or their thousandths, and so on. */
static bool holds_stamps(const table *t, const table_column *column) {
    static const double ticks[] = {1, 1e3, 1e6, 1e9}, month_places[] = {1e2, 1e6, 1e8};
    for (size_t i = 0; i < COUNT_OF(ticks); i++)
        if (lies_between(t, column, 1e9 * ticks[i], 2.2e9 * ticks[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(month_places); i++)
        if (holds_calendar_dates(t, column, month_places[i]))
            return true;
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

/* Counts of days have the values of many a measurement, so a name that says nothing of time speaks
 * against them, unless they never fall. */
static bool holds_days(const table *t, const table_column *column, bool never_falls) {
    enum { /* a spreadsheet's, since 1900 */
           DAY_IN_1950 = 18264,
           DAY_IN_2000 = 36526,
           DAY_IN_2010 = 40179,
           DAY_IN_2035 = 49310,
           DAY_IN_2040 = 51136
    };
    enum {
        JULIAN_1970 = 2440587,
        JULIAN_2040 = 2466154,
        MATLAB_2000 = 730486,
        MATLAB_2040 = 745096
    };
    const char *name = column->name, *start;
    const column_profile *p = &column->profile;
    const bool judged = p->numbers >= LEAST_ROWS_JUDGED && p->high > p->low;
    const bool is_bare = !column->has_name || last_word(name, &start) <= 1 ||
                         name_ends_with(name, " col column var field feature ");
    if (strncasecmp(name, "date", 4) == 0 ||
        name_ends_with(name, " time epoch ts day dt when at on start end created updated modified "
                             "datum fecha "))
        if (lies_between(t, column, DAY_IN_1950, DAY_IN_2040))
            return true;
    if (!never_falls && !is_bare && !name_hints_at_time(name))
        return false;
    return lies_between(t, column, JULIAN_1970, JULIAN_2040) ||
           lies_between(t, column, MATLAB_2000, MATLAB_2040) ||
           (judged && never_falls && lies_between(t, column, DAY_IN_2000, DAY_IN_2040)) ||
           (judged && !has_neighbour_alike(t, column) &&
            lies_between(t, column, DAY_IN_2010, DAY_IN_2035));
}

static bool holds_times(const table *t, const table_column *column) {
    const column_profile *p = &column->profile;
    const bool never_falls = p->falls < t->file_count && p->high > p->low;
    if (is_named_as_amount(column->name))
        return false;
    return holds_stamps(t, column) || holds_days(t, column, never_falls) ||
           (name_ends_with(column->name, " time epoch ts ") &&
            (never_falls || lies_between(t, column, 1e8, 2.2e9))) ||
           (never_falls && p->numbers >= LEAST_ROWS_JUDGED &&
            name_ends_with(column->name, " t seconds millis micros elapsed uptime "));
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
    /* But not up_to_date. */
    if (name_ends_with(column->name, " timestamp datetime date stamp ") && !is_truth_column(column))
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
