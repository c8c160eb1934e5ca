#include "base/json.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

json_t *json_text(const char *text) {
    json_t *value = json_string(text);
    char *spelled = value ? NULL : malloc(4 * strlen(text) + 1);
    if (!spelled)
        return value;
    *spelled = '\0';
    for (char *to = spelled; *text; text++)
        to += snprintf(to, 5, *text & 0x80 ? "\\x%02x" : "%c", (unsigned char)*text);
    value = json_string(spelled);
    free(spelled);
    return value;
}

json_t *json_format(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        return NULL;
    json_t *value = json_text(text);
    free(text);
    return value;
}

json_t *json_appended(json_t *array, json_t *item) {
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

json_t *json_text_list(const text_list *list) {
    json_t *array = json_array();
    for (size_t i = 0; i < list->count; i++)
        array = json_appended(array, json_text(list->items[i]));
    return array;
}

json_t *json_number_list(const number_list *list) {
    json_t *array = json_array();
    for (size_t i = 0; i < list->count; i++)
        array = json_appended(array, json_real(list->items[i]));
    return array;
}

json_t *json_shape(const shape *of) {
    json_t *dims = json_array();
    for (int i = 0; i < of->rank; i++)
        dims = json_appended(dims, json_integer(of->dims[i]));
    return dims;
}
