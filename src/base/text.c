#include "base/text.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

ptrdiff_t text_list_find(const text_list *list, const char *text) {
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i], text) == 0)
            return (ptrdiff_t)i;
    return -1;
}

static tempr_status add_part(arena *memory, text_list *list, const char *text, size_t length) {
    char *copy;
    ALLOCATE(copy, arena_adopt(memory, strndup(text, length)));
    APPEND(memory, list->items, list->count, copy);
    return TEMPR_OK;
}

tempr_status text_list_add(arena *memory, text_list *list, const char *text) {
    return add_part(memory, list, text, strlen(text));
}

tempr_status text_list_addf(arena *memory, text_list *list, const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    ALLOCATE(text, length < 0 ? NULL : arena_adopt(memory, text));
    APPEND(memory, list->items, list->count, text);
    return TEMPR_OK;
}

tempr_status text_list_add_once(arena *memory, text_list *list, const char *text) {
    return text_list_find(list, text) < 0 ? text_list_add(memory, list, text) : TEMPR_OK;
}

tempr_status text_list_copy(arena *memory, text_list *to, const text_list *from) {
    *to = (text_list){0};
    for (size_t i = 0; i < from->count; i++)
        TRY(text_list_add(memory, to, from->items[i]));
    return TEMPR_OK;
}

tempr_status text_list_split(arena *memory, text_list *list, const char *text) {
    for (const char *end = text;; text = end + 1) {
        text += strspn(text, " ");
        end = text + strcspn(text, ",");
        size_t length = (size_t)(end - text);
        while (length > 0 && text[length - 1] == ' ')
            length--;
        TRY(add_part(memory, list, text, length));
        if (!*end)
            return TEMPR_OK;
    }
}

static int compare_texts(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void text_list_sort_unique(text_list *list) {
    if (list->count == 0)
        return;
    qsort(list->items, list->count, sizeof *list->items, compare_texts);
    size_t kept = 1;
    for (size_t i = 1; i < list->count; i++)
        if (strcmp(list->items[i], list->items[kept - 1]) != 0)
            list->items[kept++] = list->items[i];
    list->count = kept;
}

ptrdiff_t text_list_search(const text_list *sorted, const char *text) {
    const char **found =
        bsearch(&text, sorted->items, sorted->count, sizeof *sorted->items, compare_texts);
    return found ? found - sorted->items : -1;
}

const char *text_list_join(arena *memory, const text_list *list, size_t most) {
    const char *joined = "";
    for (size_t i = 0; joined && i < MIN(list->count, most); i++)
        joined = arena_printf(memory, "%s%s%s", joined, i ? ", " : "", list->items[i]);
    if (joined && list->count > most)
        joined = arena_printf(memory, "%s and %zu more", joined, list->count - most);
    return joined ? joined : "...";
}

/* The length of the character at `text`, or 0 if it is not Unicode. Calls run in a UTF-8 locale. */
static size_t take_character(const char *text, wchar_t *character) {
    const size_t length = mbrtowc(character, text, strnlen(text, 4), &(mbstate_t){0});
    return length <= 4 && *character <= 0x10ffff ? length : 0;
}

bool is_utf8(const char *text) {
    wchar_t character;
    for (size_t length = 1; *text && length; text += length)
        length = *text & 0x80 ? take_character(text, &character) : 1;
    return !*text;
}

char *text_folded(arena *memory, const char *text) {
    char *folded = arena_alloc(memory, 2 * strlen(text) + 1, 1), *to = folded;
    while (folded && *text) {
        wchar_t character;
        const size_t length = *text & 0x80 ? take_character(text, &character) : 0;
        if (length)
            to += wcrtomb(to, (wchar_t)towlower((wint_t)character), &(mbstate_t){0});
        else
            *to++ = *text >= 'A' && *text <= 'Z' ? (char)(*text | ' ') : *text;
        text += MAX(length, 1);
    }
    return folded;
}

bool parse_number(const char *text, double *value) {
    char *end;
    *value = strtod(text, &end);
    if (end == text)
        return false;
    end += strspn(end, " ");
    if (*end == '/') {
        const char *below = end + 1;
        *value /= strtod(below, &end);
        if (end == below)
            return false;
    }
    return end[strspn(end, " ")] == '\0' && isfinite(*value);
}

bool is_whole_number(const char *text) {
    const char *digits = text + (*text == '-');
    const size_t length = strspn(digits, "0123456789");
    return length > 0 && length <= 18 && !digits[length] && (*digits != '0' || !strcmp(text, "0"));
}
