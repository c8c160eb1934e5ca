/* The terminal view: findings, tables and charts. Pictures and matrices are left to HTML. */
#include <string.h>

#include "report/result.h"

#define LINE_WIDTH 100
#define MOST_COLUMNS 8

static size_t characters(const char *text, size_t bytes) {
    size_t count = 0;
    for (size_t i = 0; i < bytes; i++)
        count += (text[i] & 0xc0) != 0x80;
    return count;
}

/* Names from users' files must not drive the terminal. */
static void put_plain(FILE *out, const char *text, size_t bytes) {
    for (size_t i = 0; i < bytes; i++)
        fputc((unsigned char)text[i] < ' ' || text[i] == 0x7f ? '?' : text[i], out);
}

static void put_finding(FILE *out, const json_t *finding) {
    const char *level = text_at(finding, "level"), *text = text_at(finding, "text");
    fputs(!strcmp(level, "bad") || !strcmp(level, "warning") ? "!" : "*", out);
    for (size_t column = 1, length; *text; text += length + (text[length] == ' ')) {
        length = strcspn(text, " ");
        if (column > 1 && column + 1 + characters(text, length) > LINE_WIDTH) {
            fputs("\n ", out);
            column = 1;
        }
        fputc(' ', out);
        put_plain(out, text, length);
        column += 1 + characters(text, length);
    }
    fputc('\n', out);
}

static const char *cell_text(const json_t *cell, count_text *number) {
    if (json_is_string(cell))
        return json_string_value(cell);
    *number = with_commas((size_t)json_integer_value(cell));
    return number->text;
}

static void measure_row(const json_t *row, size_t *widths) {
    count_text number;
    for (size_t c = 0; c < MIN(json_array_size(row), MOST_COLUMNS); c++) {
        const char *text = cell_text(json_array_get(row, c), &number);
        widths[c] = MAX(widths[c], characters(text, strlen(text)));
    }
}

static void put_row(FILE *out, const json_t *row, const size_t *widths, const json_t *model_row) {
    const size_t count = MIN(json_array_size(row), MOST_COLUMNS);
    count_text number;
    for (size_t c = 0; c < count; c++) {
        const char *text = cell_text(json_array_get(row, c), &number);
        const int spare = (int)(widths[c] - characters(text, strlen(text)));
        const bool to_right = is_figure(json_array_get(model_row, c));
        fprintf(out, "  %*s", to_right ? spare : 0, "");
        put_plain(out, text, strlen(text));
        fprintf(out, "%*s", to_right || c + 1 == count ? 0 : spare, "");
    }
    fputc('\n', out);
}

static void put_table(FILE *out, const json_t *table) {
    const json_t *columns = json_object_get(table, "columns"),
                 *rows = json_object_get(table, "rows");
    const json_t *model_row = columns ? json_array_get(rows, 0) : NULL;
    size_t widths[MOST_COLUMNS] = {0};
    measure_row(columns, widths);
    for (size_t i = 0; i < json_array_size(rows); i++)
        measure_row(json_array_get(rows, i), widths);
    if (columns)
        put_row(out, columns, widths, model_row);
    for (size_t i = 0; i < json_array_size(rows); i++)
        put_row(out, json_array_get(rows, i), widths, model_row);
}

static void put_chart(FILE *out, const json_t *chart) {
    const json_t *points = json_object_get(chart, "points");
    for (size_t i = 0; i < json_array_size(points); i++) {
        const json_t *point = json_array_get(points, i);
        const double rate = json_number_value(json_object_get(point, "y"));
        fprintf(out, "  %10s  %5.1f%%%.*s\n", text_at(point, "label"), 100 * rate,
                rate < 0.0125 ? 0 : (int)(40 * rate + 2.5),
                "  ########################################");
    }
}

void render_text(FILE *out, const json_t *root) {
    const json_t *sections = json_object_get(root, "sections");
    for (size_t i = 0; i < json_array_size(sections); i++) {
        const json_t *section = json_array_get(sections, i);
        const bool is_chart = section_is(section, "chart");
        if (!is_chart && (!section_is(section, "table") || json_object_get(section, "matrix")))
            continue;
        fprintf(out, "%s\n", text_at(section, "title"));
        (is_chart ? put_chart : put_table)(out, section);
        fputc('\n', out);
    }
    /* Last, where the eye lands in a terminal. */
    for (size_t i = 0; i < json_array_size(sections); i++)
        if (section_is(json_array_get(sections, i), "finding"))
            put_finding(out, json_array_get(sections, i));
}
