/* The result document: fields for programs, and a list of sections for people.
 * Running out of memory sets a mark that result_status() reports, so calls need no checks. */
#ifndef TEMPR_REPORT_RESULT_H
#define TEMPR_REPORT_RESULT_H

#include <stdio.h>

#include "base/context.h"
#include "base/json.h"
#include "tempr/result.h"

struct tempr_result {
    json_t *root, *sections;
    bool out_of_memory;
};

typedef enum { FINDING_NOTE, FINDING_GOOD, FINDING_WARNING, FINDING_BAD } finding_level;

tempr_status result_create(const char *command, tempr_result **result);
tempr_status result_status(const tempr_result *r);

/* These take over the value that they are given. The first two return it, borrowed. */
json_t *result_set(tempr_result *r, json_t *object, const char *key, json_t *value);
json_t *result_append(tempr_result *r, json_t *array, json_t *value);
void result_merge(tempr_result *r, json_t *object, json_t *fields);

void result_finding(tempr_result *r, finding_level level, const char *format, ...) PRINTF_LIKE(3);
/* Each returns the array to append to. docs/results.md describes the items. */
json_t *result_table(tempr_result *r, const char *title, const char *caption, json_t *columns);
json_t *result_matrix(tempr_result *r, const char *title, const char *caption, json_t *columns);
json_t *result_chart(tempr_result *r, const char *title, const char *caption, const char *x_label,
                     const char *y_label);
json_t *result_gallery(tempr_result *r, const char *title, const char *caption);
/* A table of names and values, with no header. */
void result_fact(tempr_result *r, json_t *table, const char *name, json_t *value);

/* A base64 PNG of 8-bit pixels with 1 or 3 channels. */
json_t *json_picture(const uint8_t *pixels, size_t height, size_t width, size_t channels);

/* The value at a dotted path, or NULL. */
const json_t *result_field(const json_t *root, const char *path);

void render_text(FILE *out, const json_t *root);
void render_html(FILE *out, const json_t *root);
/* For the views: a member as text, or "". */
const char *text_at(const json_t *object, const char *key);
bool section_is(const json_t *section, const char *type);
/* Whether a table cell is a number, a rate or the like, and so aligns right. */
bool is_figure(const json_t *cell);

/* Such as "12,345". */
typedef struct {
    char text[32];
} count_text;

count_text with_commas(size_t count);

#endif
