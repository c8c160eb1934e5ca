/* Lists of names, and numbers as people type them. */
#ifndef TEMPR_BASE_TEXT_H
#define TEMPR_BASE_TEXT_H

#include "base/arena.h"

typedef struct {
    const char **items;
    size_t count;
} text_list;

/* The position of `text`, or -1. */
ptrdiff_t text_list_find(const text_list *list, const char *text);
/* Appends a copy. */
tempr_status text_list_add(arena *memory, text_list *list, const char *text);
tempr_status text_list_addf(arena *memory, text_list *list, const char *format, ...) PRINTF_LIKE(3);
tempr_status text_list_add_once(arena *memory, text_list *list, const char *text);
tempr_status text_list_copy(arena *memory, text_list *to, const text_list *from);
/* Splits at commas and trims spaces. */
tempr_status text_list_split(arena *memory, text_list *list, const char *text);
/* Sorts by byte value and removes repeats. */
void text_list_sort_unique(text_list *list);
/* The position of `text` in a sorted list, or -1. */
ptrdiff_t text_list_search(const text_list *sorted, const char *text);
/* "a, b, c", for a message: it counts the items past `most`, and never returns NULL. */
const char *text_list_join(arena *memory, const text_list *list, size_t most);

bool is_utf8(const char *text);
/* A copy in lower case, by Unicode's rules if it is UTF-8. NULL when memory runs out. */
char *text_folded(arena *memory, const char *text);

/* Digits with no leading zero, perhaps after a minus: the way a number is printed. */
bool is_whole_number(const char *text);
/* A finite decimal number or a fraction such as "8/255", and nothing else. */
bool parse_number(const char *text, double *value);

#endif
