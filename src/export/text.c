/* The small pieces that exported files are made of. */
#include "base/embedded.h"
#include "export/writer.h"

#define LINE_WIDTH 86
#define LOCAL_INCLUDE "#include \""
#define BANNER EXPORT_MARK TEMPR_VERSION ". This code is yours, without conditions."

short_text port_name(const char *stem, size_t index) {
    short_text name;
    snprintf(name.text, sizeof name.text, index ? "%s%zu" : "%s", stem, index + 1);
    return name;
}

void put_banner(FILE *out, const c_export *x) {
    fputs("/* " BANNER, out);
    if (x->model->path)
        fprintf(out, "\n * The model's SHA-256 is %s.", x->model->sha256);
    fputs(" */\n", out);
}

void put_template(FILE *out, const c_export *x, const char *text) {
    const char *const words[][2] = {
        {"@name@", x->name}, {"@NAME@", x->upper}, {"@banner@", BANNER}};
    while (*text) {
        size_t i = 0;
        while (i < COUNT_OF(words) && strncmp(text, words[i][0], strlen(words[i][0])) != 0)
            i++;
        if (i == COUNT_OF(words)) {
            fputc(*text++, out);
            continue;
        }
        fputs(words[i][1], out);
        text += strlen(words[i][0]);
    }
}

int put_float(FILE *out, float value) {
    char text[32];
    snprintf(text, sizeof text, "%.9g", value);
    return fprintf(out, "%s%sf", text, strpbrk(text, ".e") ? "" : ".0");
}

/* Octal escapes keep any name a plain string: no quotes, trigraphs or comment marks get through. */
void put_string(FILE *out, const char *text) {
    fputc('"', out);
    for (; *text; text++)
        fprintf(out, *text >= ' ' && *text <= '~' && !strchr("\"\\?*", *text) ? "%c" : "\\%03o",
                (unsigned char)*text);
    fputc('"', out);
}

/* In C, -2147483648 is the negative of a wider number. */
static int put_integer(FILE *out, int32_t value) {
    return value == INT32_MIN ? fprintf(out, "INT32_MIN") : fprintf(out, "%d", value);
}

static int put_element(FILE *out, step_array array, size_t i) {
    const trt_scale *scales = array.data;
    switch (array.kind) {
    case ARRAY_FLOAT:
        return put_float(out, ((const float *)array.data)[i]);
    case ARRAY_SCALES:
        return fprintf(out, "{%d, %d}", scales[i].multiplier, scales[i].shift);
    case ARRAY_INT8:
        return fprintf(out, "%d", ((const int8_t *)array.data)[i]);
    case ARRAY_INT16:
        return fprintf(out, "%d", ((const int16_t *)array.data)[i]);
    default:
        return put_integer(out, ((const int32_t *)array.data)[i]);
    }
}

void put_array(FILE *out, const char *name, step_array array) {
    static const char *const types[] = {[ARRAY_FLOAT] = "float",
                                        [ARRAY_INT8] = "int8_t",
                                        [ARRAY_INT16] = "int16_t",
                                        [ARRAY_INT32] = "int32_t",
                                        [ARRAY_SCALES] = "trt_scale"};
    const bool is_narrow = array.kind == ARRAY_INT8 || array.kind == ARRAY_INT16;
    fprintf(out, "static const %s %s[%zu]%s = {", types[array.kind], name, array.count,
            is_narrow ? " TRT_ALIGNED" : "");
    for (size_t i = 0, column = LINE_WIDTH; i < array.count; i++) {
        fputs(column >= LINE_WIDTH ? "\n    " : " ", out);
        column = (column >= LINE_WIDTH ? 0 : column) + (size_t)put_element(out, array, i) + 2;
        fputc(',', out);
    }
    fputs("\n};\n", out);
}

tempr_status paste_header(tempr_context *ctx, FILE *out, const char *name, text_list *pasted) {
    if (text_list_find(pasted, name) >= 0)
        return TEMPR_OK;
    TRY(text_list_add(&ctx->scratch, pasted, name));
    const char *text = embedded_text(name);
    for (const char *at = text, *inner; (at = strstr(at, LOCAL_INCLUDE));) {
        at += strlen(LOCAL_INCLUDE);
        ALLOCATE(inner, arena_printf(&ctx->scratch, "%.*s", (int)strcspn(at, "\""), at));
        TRY(paste_header(ctx, out, inner, pasted));
    }
    fputc('\n', out);
    for (size_t length; *text; text += length) {
        length = strcspn(text, "\n") + 1;
        if (strncmp(text, LOCAL_INCLUDE, strlen(LOCAL_INCLUDE)) != 0)
            fwrite(text, 1, length, out);
    }
    return TEMPR_OK;
}
