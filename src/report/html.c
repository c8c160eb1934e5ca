/* The page view: one file, with no scripts and nothing to fetch. Findings come first. */
#include <math.h>

#include "base/embedded.h"
#include "report/result.h"

/* A longer table starts folded, and a larger matrix is drawn small. */
#define MOST_ROWS_OPEN 16

static void put_text(FILE *out, const char *text) {
    for (; *text; text++)
        if (strchr("<>&\"'", *text))
            fprintf(out, "&#%d;", *text);
        else
            fputc((unsigned char)*text < ' ' ? ' ' : *text, out);
}

static void put_between(FILE *out, const char *before, const char *text, const char *after) {
    fputs(before, out);
    put_text(out, text);
    fputs(after, out);
}

static void put_value(FILE *out, const json_t *cell) {
    put_text(out, json_is_string(cell) ? json_string_value(cell)
                                       : with_commas((size_t)json_integer_value(cell)).text);
}

static void put_findings(FILE *out, const json_t *sections, bool notes) {
    static const char *const badges[][2] = {
        {"good", "Good"}, {"warning", "Caution"}, {"bad", "Risk"}, {"note", "Note"}};
    fprintf(out, "<ul class=\"%s\">\n", notes ? "notes" : "findings");
    for (size_t i = 0; i < json_array_size(sections); i++) {
        const json_t *finding = json_array_get(sections, i);
        const char *level = text_at(finding, "level");
        for (size_t b = 0; b < COUNT_OF(badges); b++)
            if (strcmp(level, badges[b][0]) == 0 && notes == (strcmp(level, "note") == 0)) {
                fprintf(out, "<li class=\"%s\"><b>%s</b>", level, badges[b][1]);
                put_between(out, "<span>", text_at(finding, "text"), "</span></li>\n");
            }
    }
    fputs("</ul>\n", out);
}

/* A cell is shaded by its share of the row: green on the diagonal, red elsewhere. */
static void put_matrix_row(FILE *out, const json_t *row, size_t diagonal) {
    double total = 0;
    for (size_t c = 1; c < json_array_size(row); c++)
        total += json_number_value(json_array_get(row, c));
    for (size_t c = 1; c < json_array_size(row); c++) {
        const double count = json_number_value(json_array_get(row, c));
        fprintf(out, "<td%s style=\"background:rgba(%s,%.2f)\">%.0f</td>",
                count ? "" : " class=\"none\"", c == diagonal ? "26,135,84" : "209,57,43",
                count ? 0.6 * sqrt(count / total) : 0, count);
    }
}

static void put_table(FILE *out, const json_t *table) {
    const json_t *columns = json_object_get(table, "columns"),
                 *rows = json_object_get(table, "rows");
    const bool matrix = json_object_get(table, "matrix") != NULL;
    const bool folds = !matrix && json_array_size(rows) > MOST_ROWS_OPEN;
    if (folds)
        fprintf(out, "<details><summary>%zu rows</summary>", json_array_size(rows));
    fprintf(out, "<div class=\"scroll\"><table class=\"%s\">\n",
            matrix    ? (json_array_size(rows) > MOST_ROWS_OPEN ? "matrix dense" : "matrix")
            : columns ? "list"
                      : "facts");
    for (size_t c = 0; c < json_array_size(columns); c++) {
        const bool figure = !matrix && is_figure(json_array_get(json_array_get(rows, 0), c));
        fprintf(out, "%s<th%s><span>", c ? "" : "<thead><tr>", figure ? " class=\"figure\"" : "");
        put_value(out, json_array_get(columns, c));
        fprintf(out, "</span></th>%s", c + 1 < json_array_size(columns) ? "" : "</tr></thead>\n");
    }
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        fputs("<tr>", out);
        for (size_t c = 0; c < (matrix ? 1 : json_array_size(row)); c++) {
            const bool figure = columns && is_figure(json_array_get(row, c));
            fprintf(out, "<%s%s>", c ? "td" : "th", figure ? " class=\"figure\"" : "");
            put_value(out, json_array_get(row, c));
            fputs(c ? "</td>" : "</th>", out);
        }
        if (matrix)
            put_matrix_row(out, row, i + 1);
        fputs("</tr>\n", out);
    }
    fprintf(out, "</table></div>%s\n", folds ? "</details>" : "");
}

enum { CHART_LEFT = 64, CHART_WIDTH = 600, CHART_BOTTOM = 250, CHART_HEIGHT = 220 };

static double number_at(const json_t *points, size_t index, const char *key) {
    return json_number_value(json_object_get(json_array_get(points, index), key));
}

static double chart_x(const json_t *points, size_t index) {
    const double most = number_at(points, json_array_size(points) - 1, "x");
    return CHART_LEFT + (most > 0 ? CHART_WIDTH * number_at(points, index, "x") / most : 0);
}

static double chart_y(double rate) {
    return CHART_BOTTOM - CHART_HEIGHT * rate;
}

static void put_vertex(FILE *out, const json_t *points, size_t index, const char *key) {
    fprintf(out, "%.1f,%.1f ", chart_x(points, index), chart_y(number_at(points, index, key)));
}

/* Rates against a rising x, inside a band for their intervals. */
static void put_chart(FILE *out, const json_t *chart) {
    const json_t *points = json_object_get(chart, "points");
    const size_t count = json_array_size(points);
    put_between(out, "<svg viewBox=\"0 0 730 305\" role=\"img\" aria-label=\"",
                text_at(chart, "title"), "\">\n");
    for (int percent = 0; percent <= 100; percent += 25)
        fprintf(out,
                "<path class=\"grid\" d=\"M%d %.1fh%d\"/><text x=\"%d\" y=\"%.1f\" "
                "text-anchor=\"end\">%d%%</text>\n",
                CHART_LEFT, chart_y(percent / 100.0), CHART_WIDTH, CHART_LEFT - 8,
                chart_y(percent / 100.0) + 4, percent);
    fputs("<polygon class=\"band\" points=\"", out);
    for (size_t i = 0; i < 2 * count; i++)
        put_vertex(out, points, i < count ? i : 2 * count - 1 - i, i < count ? "high" : "low");
    fputs("\"/>\n<polyline class=\"line\" points=\"", out);
    for (size_t i = 0; i < count; i++)
        put_vertex(out, points, i, "y");
    fputs("\"/>\n", out);
    for (size_t i = 0; i < count; i++) {
        const double x = chart_x(points, i), rate = number_at(points, i, "y");
        fprintf(out,
                "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"4\"/><text class=\"value\" x=\"%.1f\" "
                "y=\"%.1f\">%.1f%%</text>",
                x, chart_y(rate), x + 4, chart_y(rate) - 9, 100 * rate);
        fprintf(out, "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">", x, CHART_BOTTOM + 20);
        put_between(out, "", text_at(json_array_get(points, i), "label"), "</text>\n");
    }
    put_between(out, "<text x=\"364\" y=\"297\" text-anchor=\"middle\">", text_at(chart, "x_label"),
                "</text>\n");
    put_between(out, "<text transform=\"translate(14 140) rotate(-90)\" text-anchor=\"middle\">",
                text_at(chart, "y_label"), "</text></svg>\n");
}

static void put_gallery(FILE *out, const json_t *gallery) {
    const json_t *items = json_object_get(gallery, "items");
    fputs("<div class=\"gallery\">\n", out);
    for (size_t i = 0; i < json_array_size(items); i++) {
        const json_t *item = json_array_get(items, i),
                     *pictures = json_object_get(item, "pictures");
        fputs("<figure><div>", out);
        for (size_t p = 0; p < json_array_size(pictures); p++) {
            const json_t *picture = json_array_get(pictures, p);
            put_between(out, "<span><img src=\"data:image/png;base64,", text_at(picture, "png"),
                        "\"");
            put_between(out, " alt=\"", text_at(picture, "label"), "\">");
            put_between(out, "", text_at(picture, "label"), "</span>");
        }
        put_between(out, "</div><figcaption>", text_at(item, "caption"),
                    "</figcaption></figure>\n");
    }
    fputs("</div>\n", out);
}

static void put_title(FILE *out, const json_t *root, const char *open, const char *close) {
    const char *title = text_at(root, "title");
    put_between(out, open, *title ? title : text_at(root, "command"), close);
}

void render_html(FILE *out, const json_t *root) {
    const json_t *sections = json_object_get(root, "sections");
    fputs("<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" "
          "content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\n",
          out);
    put_title(out, root, "<title>", "</title>\n");
    fprintf(out, "<style>\n%s</style></head>\n<body><main>\n", embedded_text("report.css"));
    put_title(out, root, "<h1>", "</h1>\n");
    put_findings(out, sections, false);
    put_findings(out, sections, true);
    for (size_t i = 0; i < json_array_size(sections); i++) {
        const json_t *section = json_array_get(sections, i);
        if (section_is(section, "finding"))
            continue;
        put_between(out, "<section><h2>", text_at(section, "title"), "</h2>\n");
        if (*text_at(section, "caption"))
            put_between(out, "<p>", text_at(section, "caption"), "</p>\n");
        (section_is(section, "table")   ? put_table
         : section_is(section, "chart") ? put_chart
                                        : put_gallery)(out, section);
        fputs("</section>\n", out);
    }
    put_between(out, "<footer>tempr ", text_at(root, "version"),
                "</footer></main></body></html>\n");
}
