/* Which files an export has, and where each kind of project wants them. */
#include "base/embedded.h"
#include "export/writer.h"

#define LONGEST_PROJECT_FILE (1 << 20)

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

/* A project's own CMakeLists.txt, or that of another exported model, must not be replaced. */
static tempr_status check_replaceable(tempr_context *ctx, const c_export *x, const char *directory,
                                      const char *name) {
    const char *path;
    byte_span old;
    ALLOCATE(path, arena_printf(&ctx->scratch, "%s/%s", directory, name));
    if (!same_file(path, path))
        return TEMPR_OK;
    TRY_AT(ctx, file_read(ctx, &ctx->scratch, path, LONGEST_PROJECT_FILE, &old), "%s", path);
    if (memmem(old.data, old.size, EXPORT_MARK, strlen(EXPORT_MARK)) &&
        memmem(old.data, old.size, x->name, strlen(x->name)))
        return TEMPR_OK;
    return FAIL(
        ctx, TEMPR_IO,
        "%s is not from an export named %s, and would be overwritten; choose a folder of its own",
        path, x->name);
}

tempr_status write_layout(tempr_context *ctx, const c_export *x, const char *directory,
                          text_list *written) {
    for (int writing = 0; writing < 2; writing++)
        for (const exported_file *file = files; file < files + COUNT_OF(files); file++) {
            const char *path;
            if (!strstr(file->layouts, ctx->options->layout))
                continue;
            ALLOCATE(path, path_of(&ctx->scratch, x, file));
            if (!writing) {
                TRY(file->writer ? TEMPR_OK : check_replaceable(ctx, x, directory, path));
                continue;
            }
            TRY(file->writer ? file_write_in(ctx, directory, path, file->writer, x)
                             : file_write_in(ctx, directory, path, write_template,
                                             &(template_use){x, file->template_name}));
            TRY(text_list_add(&ctx->scratch, written, path));
        }
    return TEMPR_OK;
}
