#include "report/result.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

tempr_status result_create(const char *command, tempr_result **result) {
    ALLOCATE(*result, calloc(1, sizeof **result));
    ALLOCATE((*result)->root, json_pack("{ss ss}", "command", command, "version", TEMPR_VERSION));
    ALLOCATE((*result)->sections, json_array());
    return TEMPR_OK;
}

void tempr_result_free(tempr_result *result) {
    if (result) {
        json_decref(result->root);
        json_decref(result->sections);
    }
    free(result);
}

tempr_status result_status(const tempr_result *r) {
    return r->out_of_memory ? TEMPR_NO_MEMORY : TEMPR_OK;
}

json_t *result_set(tempr_result *r, json_t *object, const char *key, json_t *value) {
    const bool failed = json_object_set_new(object, key, value) != 0;
    r->out_of_memory |= failed;
    return failed ? NULL : value;
}

json_t *result_append(tempr_result *r, json_t *array, json_t *value) {
    const bool failed = json_array_append_new(array, value) != 0;
    r->out_of_memory |= failed;
    return failed ? NULL : value;
}

void result_merge(tempr_result *r, json_t *object, json_t *fields) {
    r->out_of_memory |= json_object_update_new(object, fields) != 0;
}

void result_finding(tempr_result *r, finding_level level, const char *format, ...) {
    static const char *const names[] = {[FINDING_NOTE] = "note",
                                        [FINDING_GOOD] = "good",
                                        [FINDING_WARNING] = "warning",
                                        [FINDING_BAD] = "bad"};
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    result_append(
        r, r->sections,
        json_pack("{ss ss so}", "type", "finding", "level", names[level], "text", json_text(text)));
}

static json_t *add_section(tempr_result *r, const char *title, const char *caption, json_t *fields,
                           const char *list) {
    json_t *section = result_append(r, r->sections, fields);
    result_set(r, section, "title", json_text(title));
    if (caption)
        result_set(r, section, "caption", json_text(caption));
    return result_set(r, section, list, json_array());
}

json_t *result_table(tempr_result *r, const char *title, const char *caption, json_t *columns) {
    return add_section(r, title, caption,
                       json_pack("{ss so*}", "type", "table", "columns", columns), "rows");
}

json_t *result_matrix(tempr_result *r, const char *title, const char *caption, json_t *columns) {
    return add_section(r, title, caption,
                       json_pack("{ss sb so}", "type", "table", "matrix", true, "columns", columns),
                       "rows");
}

json_t *result_chart(tempr_result *r, const char *title, const char *caption, const char *x_label,
                     const char *y_label) {
    return add_section(
        r, title, caption,
        json_pack("{ss ss ss}", "type", "chart", "x_label", x_label, "y_label", y_label), "points");
}

json_t *result_gallery(tempr_result *r, const char *title, const char *caption) {
    return add_section(r, title, caption, json_pack("{ss}", "type", "gallery"), "items");
}

void result_fact(tempr_result *r, json_t *table, const char *name, json_t *value) {
    result_append(r, table, json_pack("[so]", name, value));
}

const json_t *result_field(const json_t *root, const char *path) {
    for (size_t length; root && *path; path += length + (path[length] == '.')) {
        length = strcspn(path, ".");
        root = json_object_getn(root, path, length);
    }
    return root;
}

bool tempr_result_number(const tempr_result *result, const char *path, double *value) {
    const json_t *field = result_field(result->root, path);
    *value = json_number_value(field);
    return json_is_number(field);
}

bool tempr_result_passed(const tempr_result *result) {
    return !json_is_false(json_object_get(result->root, "passed"));
}

const char *text_at(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

bool section_is(const json_t *section, const char *type) {
    return strcmp(text_at(section, "type"), type) == 0;
}

bool is_figure(const json_t *cell) {
    const char *text = json_string_value(cell);
    return json_is_integer(cell) ||
           (text && strchr(text, '%') && text[strspn(text, "0123456789.%+- to")] == '\0');
}

count_text with_commas(size_t count) {
    count_text digits, grouped = {0};
    const int length = snprintf(digits.text, sizeof digits.text, "%zu", count);
    for (int i = 0, at = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            grouped.text[at++] = ',';
        grouped.text[at++] = digits.text[i];
    }
    return grouped;
}

static bool render(FILE *out, const json_t *root, tempr_view view) {
    if (view == TEMPR_JSON)
        return json_dumpf(root, out, JSON_INDENT(1) | JSON_REAL_PRECISION(15)) == 0 &&
               fputc('\n', out) != EOF;
    (view == TEMPR_HTML ? render_html : render_text)(out, root);
    return !ferror(out);
}

char *tempr_result_render(const tempr_result *result, tempr_view view) {
    char *text = NULL;
    size_t length;
    json_t *root = json_copy(result->root); /* so that the sections come last */
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0), before = uselocale(plain);
    FILE *out = open_memstream(&text, &length);
    bool rendered = plain && out && json_object_set(root, "sections", result->sections) == 0 &&
                    render(out, root, view);
    rendered = out && fclose(out) == 0 && rendered;
    uselocale(before);
    if (plain)
        freelocale(plain);
    json_decref(root);
    if (rendered)
        return text;
    free(text);
    return NULL;
}
