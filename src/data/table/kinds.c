/* A model that learns ids, addresses or times scores well on held-out rows and fails in use. */
#include <ctype.h>
#include <strings.h>

#include "data/table/view.h"

#define MOST_CATEGORIES 256
/* Fewer rows than this can be all different, or count up, by chance. */
#define LEAST_ROWS_JUDGED 10
/* 2001 to 2039, in seconds. */
#define FIRST_EPOCH 1e9
#define LAST_EPOCH 2.2e9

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

static bool holds_epochs(const column_profile *p) {
    for (int thousands = 0; thousands < 4; thousands++)
        if (p->low >= FIRST_EPOCH * pow(1000, thousands) &&
            p->high <= LAST_EPOCH * pow(1000, thousands))
            return true;
    return false;
}

static const char *unfit_numbers(const table *t, const table_column *column) {
    const column_profile *p = &column->profile;
    const bool judged = p->numbers >= LEAST_ROWS_JUDGED;
    const bool never_falls = p->falls < t->file_count && p->high > p->low;
    if (holds_epochs(p) || (never_falls && name_ends_with(column->name, " time epoch ts ")))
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
