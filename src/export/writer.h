/* What the writers of exported files share. */
#ifndef TEMPR_EXPORT_WRITER_H
#define TEMPR_EXPORT_WRITER_H

#include "base/file.h"
#include "export/export.h"
#include "graph/device_plan.h"
#include "trt_prepare.h"

/* Every file says this near its start. */
#define EXPORT_MARK "Made by tempr "

typedef struct {
    const tempr_model *model;

    device_plan plan;
    const char *name, *upper; /* "net", "NET" */
    input_scaling scaling;
    trt_scaling gains; /* the same, as the device applies it */
} c_export;

/* export.c: fails for a model that has no form as C. */
tempr_status check_exportable(tempr_context *ctx, const graph *g);

/* layout.c: writes every file of the "layout" option, and lists their paths in the directory. */
tempr_status write_layout(tempr_context *ctx, const c_export *x, const char *directory,
                          text_list *written);

/* file_writers for a c_export. */
tempr_status write_c_header(tempr_context *ctx, FILE *out, const void *content);
tempr_status write_c_source(tempr_context *ctx, FILE *out, const void *content);
tempr_status write_selftest(tempr_context *ctx, FILE *out, const void *content);

/* constants.c: each step's arrays and parameters, and each stream's stages. */
void put_constants(FILE *out, const device_plan *plan);
short_text array_name(const device_plan *plan, step_array array);

/* ends.c: from raw readings to the input, and from the output to a class. */
tempr_status choose_export_scaling(tempr_context *ctx, c_export *x);
void put_prepare(FILE *out, const c_export *x);
void declare_decision(FILE *out, const c_export *x);
void put_decision(FILE *out, const c_export *x);

/* text.c */

/* "output", then "output2" and so on; or the same from "OUTPUT". */
short_text port_name(const char *stem, size_t index);
void put_banner(FILE *out, const c_export *x);
/* Replaces @name@, @NAME@ and @banner@. */
void put_template(FILE *out, const c_export *x, const char *text);
/* A literal that reads back as exactly this float. */
int put_float(FILE *out, float value);
void put_string(FILE *out, const char *text);
void put_array(FILE *out, const char *name, step_array array);
/* Pastes a header of runtime/ after those that it includes, each once. */
tempr_status paste_header(tempr_context *ctx, FILE *out, const char *name, text_list *pasted);

#endif
