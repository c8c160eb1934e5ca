/* Which files an export has, and where each kind of project wants them. */
#include <ctype.h>

#include "base/embedded.h"
#include "export/writer.h"

/* Holds the mark of any exported file, and all of one whose path does not have the name. */
#define OPENING_BYTES 1024

typedef struct {
    const char *layouts; /* those that have this file */
    const char *path;    /* a template */
    file_writer writer;  /* or else */
    const char *template_name;
} exported_file;

static const exported_file files[] = {
    {"plain zephyr esp-idf", "@name@.c", write_c_source},
    {"plain", "@name@.h", write_c_header},
    {"zephyr esp-idf", "include/@name@.h", write_c_header},
    {"plain zephyr esp-idf", "selftest/@name@_selftest.c", write_selftest},
    {"plain zephyr esp-idf", "selftest/@name@_selftest.h", NULL, "selftest.h.in"},
    {"plain", "selftest/@name@_main.c", NULL, "selftest_main.c.in"},
    {"plain", "@name@.cmake", NULL, "plain.cmake.in"},
    {"zephyr", "CMakeLists.txt", NULL, "zephyr.cmake.in"},
    {"zephyr", "zephyr/module.yml", NULL, "module.yml.in"},
    {"esp-idf", "CMakeLists.txt", NULL, "esp-idf.cmake.in"},
    {"esp-idf", "idf_component.yml", NULL, "idf_component.yml.in"},
    {"arduino", "src/@name@.c", write_c_source},
    {"arduino", "src/@name@.h", write_c_header},
    {"arduino", "examples/SelfTest/@name@_selftest.c", write_selftest},
    {"arduino", "examples/SelfTest/@name@_selftest.h", NULL, "selftest.h.in"},
    {"arduino", "examples/SelfTest/SelfTest.ino", NULL, "sketch.ino.in"},
    {"arduino", "library.properties", NULL, "library.properties.in"},
};

typedef struct {
    const c_export *export;
    const char *name;
} template_use;

static tempr_status write_template(tempr_context *ctx, FILE *out, const void *content) {
    const template_use *use = content;
    (void)ctx;
    put_template(out, use->export, embedded_text(use->name));
    return TEMPR_OK;
}

static const char *path_of(arena *memory, const c_export *x, const exported_file *file) {
    const char *name = strstr(file->path, "@name@");
    return name ? arena_printf(memory, "%.*s%s%s", (int)(name - file->path), file->path, x->name,
                               name + strlen("@name@"))
                : file->path;
}

static bool has_word(const char *text, const char *word) {
    for (const char *at = text; (at = strstr(at, word)); at++) {
        const char after = at[strlen(word)];
        if (at > text && strchr(" =(\"<", at[-1]) && after != '_' && !isalnum((unsigned char)after))
            return true;
    }
    return false;
}

static bool is_from_export(const char *path, const exported_file *file, const char *name) {
    char opening[OPENING_BYTES + 1] = "";
    FILE *in = fopen(path, "rbe");
    if (!in)
        return false;
    opening[fread(opening, 1, OPENING_BYTES, in)] = '\0';
    fclose(in);
    const char *mark = strstr(opening, EXPORT_MARK);
    return mark && (strstr(file->path, "@name@") || has_word(mark + strcspn(mark, "\n"), name));
}

static bool layout_has(const char *layout, const char *path) {
    for (const exported_file *file = files; file < files + COUNT_OF(files); file++)
        if (strstr(file->layouts, layout) && strcmp(file->path, path) == 0)
            return true;
    return false;
}

/* The user's files and another model's must not be replaced. Nor may another layout's stay: the
 * compiler would find the old header, with the old arena size, before the new one. */
static tempr_status check_place(tempr_context *ctx, const c_export *x, const char *directory,
                                const exported_file *file) {
    const char *name, *path;
    ALLOCATE(name, path_of(&ctx->scratch, x, file));
    ALLOCATE(path, arena_printf(&ctx->scratch, "%s/%s", directory, name));
    const bool needed = layout_has(ctx->options->layout, file->path);
    if (!same_file(path, path) || needed == is_from_export(path, file, x->name))
        return TEMPR_OK;
    if (needed)
        return FAIL(ctx, TEMPR_IO,
                    "%s is not from an export named %s, and would be overwritten; choose another "
                    "folder or --name",
                    path, x->name);
    return FAIL(ctx, TEMPR_IO,
                "%s is from an export with another --layout, and would be left out of date; remove "
                "that export, or choose another folder",
                path);
}

tempr_status write_layout(tempr_context *ctx, const c_export *x, const char *directory,
                          text_list *written) {
    for (const exported_file *file = files; file < files + COUNT_OF(files); file++)
        TRY(check_place(ctx, x, directory, file));
    for (const exported_file *file = files; file < files + COUNT_OF(files); file++) {
        const char *path;
        if (!strstr(file->layouts, ctx->options->layout))
            continue;
        ALLOCATE(path, path_of(&ctx->scratch, x, file));
        TRY(file->writer ? file_write_in(ctx, directory, path, file->writer, x)
                         : file_write_in(ctx, directory, path, write_template,
                                         &(template_use){x, file->template_name}));
        TRY(text_list_add(&ctx->scratch, written, path));
    }
    return TEMPR_OK;
}
