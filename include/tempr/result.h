/* The result of a command: one JSON document, with text and HTML as views of it. */
#ifndef TEMPR_RESULT_H
#define TEMPR_RESULT_H

#include "tempr/context.h"

typedef struct tempr_result tempr_result;

typedef enum { TEMPR_JSON, TEMPR_TEXT, TEMPR_HTML } tempr_view;

/* The caller frees the text with free(). Returns NULL when memory runs out. */
TEMPR_API char *tempr_result_render(const tempr_result *result, tempr_view view);

/* Reads a field such as "checks.evasion.robust_accuracy". False if it is not a number. */
TEMPR_CHECKED bool tempr_result_number(const tempr_result *result, const char *path, double *value);

/* False when a "require" rule does not hold, or a comparison finds a difference. */
TEMPR_CHECKED bool tempr_result_passed(const tempr_result *result);

TEMPR_API void tempr_result_free(tempr_result *result);

#endif
