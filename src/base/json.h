/* Jansson values from tempr's own types. Each returns NULL when memory runs out. */
#ifndef TEMPR_BASE_JSON_H
#define TEMPR_BASE_JSON_H

#include <jansson.h>

#include "base/options.h"
#include "base/shape.h"

/* Text that is not UTF-8, such as an old file name, has its high bytes spelled as \xNN. */
json_t *json_text(const char *text);
json_t *json_format(const char *format, ...) PRINTF_LIKE(1);
/* Takes over both values, so that a failure anywhere in a chain of calls ends in NULL. */
json_t *json_appended(json_t *array, json_t *item);
json_t *json_text_list(const text_list *list);
json_t *json_number_list(const number_list *list);
json_t *json_shape(const shape *of);

#endif
