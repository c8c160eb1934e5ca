/* Dates and clock times, as people and programs spell them. */
#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <time.h>

#include "data/table/reader.h"

#define ANY_ORDER DATE_ORDERS
#define SECONDS_IN_HOUR 3600
/* Stands in for a year that is not given. It has a 29 February. */
#define SOME_YEAR 2000

static const struct {
    const char *format;
    date_order order;
    bool is_plain; /* nothing but a date starts so */
} dates[] = {
    {"%Y-%m-%d", ANY_ORDER, true}, {"%Y/%m/%d", ANY_ORDER, true},   {"%Y.%m.%d", ANY_ORDER, true},
    {"%d/%m/%Y", DAY_FIRST, true}, {"%m/%d/%Y", MONTH_FIRST, true}, {"%d.%m.%Y", DAY_FIRST, true},
    {"%d-%m-%Y", DAY_FIRST, true}, {"%m-%d-%Y", MONTH_FIRST, true}, {"%y-%m-%d", YEAR_FIRST, false},
    {"%d %b %Y", ANY_ORDER, true}, {"%d-%b-%Y", ANY_ORDER, true},   {"%d/%b/%Y", ANY_ORDER, true},
    {"%d%b%Y", ANY_ORDER, true},   {"%b %d, %Y", ANY_ORDER, true},  {"%b %d %Y", ANY_ORDER, true},
    {"%Y-%b-%d", ANY_ORDER, true}, {"%Y%m%d", ANY_ORDER, false},    {"%Y-%m", ANY_ORDER, false},
    {"%b %d", ANY_ORDER, false},   {"%b %Y", ANY_ORDER, false},     {"%b-%Y", ANY_ORDER, false},
    {"", ANY_ORDER, false}};

/* Whether three letters at `at` begin one of `names`. strptime() is slow to find that they do not.
 */
static bool starts_one_of(const char *at, const char *names) {
    for (; *names; names += 3)
        if ((*at | ' ') == *names && strncasecmp(at, names, 3) == 0)
            return true;
    return false;
}

static bool names_month(const char *text) {
    while (*text && !isalpha((unsigned char)*text))
        text++;
    return starts_one_of(text, "janfebmaraprmayjunjulaugsepoctnovdec");
}

static const char *after_weekday(const char *text) {
    const char *rest =
        starts_one_of(text, "montuewedthufrisatsun") ? strptime(text, "%a", &(struct tm){0}) : NULL;
    return rest ? rest + strspn(rest, ", ") : text;
}

/* An offset from UTC, in seconds. */
static const char *take_zone(const char *at, long *offset) {
    struct tm parts = {0};
    at += strspn(at, " ");
    at += !strncmp(at, "UTC", 3) || !strncmp(at, "GMT", 3) ? 3 : 0;
    const char *rest = strptime(at, "%z", &parts);
    *offset = rest ? parts.tm_gmtoff : 0;
    return rest ? rest : at;
}

/* Seconds since midnight in UTC. NULL if there is no clock time at `at`. */
static const char *take_clock(const char *at, double *seconds) {
    struct tm parts = {0};
    double fraction = 0, place = 0.1;
    long offset;
    const char *rest = strptime(at, "%H:%M:%S", &parts);
    if (!rest && !(rest = strptime(at, "%H:%M", &parts)) &&
        !(strspn(at, "0123456789") == 6 && (rest = strptime(at, "%H%M%S", &parts))) &&
        !(rest = strptime(at, "%H.%M.%S", &parts)))
        return NULL;
    if ((*rest == '.' || *rest == ',') && isdigit((unsigned char)rest[1]))
        for (rest++; isdigit((unsigned char)*rest); place /= 10)
            fraction += (*rest++ - '0') * place;
    rest += strspn(rest, " ");
    if (!strncasecmp(rest, "am", 2) || !strncasecmp(rest, "pm", 2)) {
        parts.tm_hour = parts.tm_hour % 12 + ((*rest | ' ') == 'p' ? 12 : 0);
        rest += 2;
    }
    rest = take_zone(rest, &offset);
    *seconds =
        (double)(parts.tm_hour * SECONDS_IN_HOUR + parts.tm_min * 60 + parts.tm_sec - offset) +
        fraction;
    return rest;
}

static bool could_fit(size_t spelling, bool has_month) {
    return has_month == (strchr(dates[spelling].format, 'b') != NULL);
}

static bool read_as(const char *format, const char *text, moment *m) {
    const size_t digits = strspn(text, "0123456789");
    struct tm parts = {.tm_mday = 1, .tm_year = SOME_YEAR - 1900};
    double clock = 0;
    if (!strncmp(format, "%Y", 2) && digits != (format[2] == '%' ? 8 : 4))
        return false;
    const char *rest = strptime(text, format, &parts);
    /* Only a web server's log has a colon before the clock; elsewhere that was the hour. */
    const char *gaps = strstr(format, "/%b/") ? " :" : " T_,-";
    if (!rest || (*format && *rest && !strchr(gaps, *rest)))
        return false;
    if (*rest || !*format)
        rest = take_clock(rest + strspn(rest, gaps), &clock);
    m->kind = strpbrk(format, "Yy") ? TIME_DATE : TIME_RECURRING;
    if (rest && m->kind == TIME_RECURRING && *format &&
        strspn(rest, " 0123456789") >= 4) /* as in ctime() */
        rest = strptime(rest, " %Y", &parts), m->kind = TIME_DATE;
    if (!rest || *rest)
        return false;
    /* A year of two digits, by the rule of POSIX. */
    if (parts.tm_year + 1900 < 100)
        parts.tm_year += parts.tm_year + 1900 < 69 ? 2000 : 1900;
    const int day = parts.tm_mday;
    m->seconds = (double)timegm(&parts) + clock;
    return parts.tm_mday == day;
}

bool parse_moment(const char *text, date_order order, moment *m) {
    text = after_weekday(text);
    const bool has_month = names_month(text);
    for (size_t i = 0; i < COUNT_OF(dates); i++)
        if ((dates[i].order == ANY_ORDER || dates[i].order == order) && could_fit(i, has_month) &&
            read_as(dates[i].format, text, m)) {
            m->depends_on_order = dates[i].order != ANY_ORDER;
            return true;
        }
    return false;
}

bool looks_like_time(const char *text) {
    const char *date = after_weekday(text);
    const bool has_month = names_month(date);
    struct tm parts = {0};
    if (!strpbrk(text, "0123456789"))
        return false;
    /* 16:9 is a ratio, and 1.2.3 a version. */
    if (strlen(text) < strlen("1/1/24"))
        return fnmatch("*:[0-9]?*", text, 0) == 0 && strptime(text, "%H:%M", &parts);
    for (size_t i = 0; i < COUNT_OF(dates); i++)
        if (dates[i].is_plain && could_fit(i, has_month) && strptime(date, dates[i].format, &parts))
            return true;
    return strptime(text, "%H:%M", &parts) || (date > text && strptime(date, "%b %d", &parts)) ||
           (date > text && strptime(date, "%d %b", &parts)) ||
           (strlen(text) > strlen("Jan 31") && parse_moment(text, DAY_FIRST, &(moment){0}));
}
