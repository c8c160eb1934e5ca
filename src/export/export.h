/* The export command: a device plan as C99. */
#ifndef TEMPR_EXPORT_EXPORT_H
#define TEMPR_EXPORT_EXPORT_H

#include "graph/device_plan.h"
#include "graph/model.h"
#include "report/result.h"

tempr_status export_c(tempr_context *ctx, const tempr_model *model, const char *directory,
                      tempr_result *r);

tempr_status check_export(tempr_context *ctx, const char *directory, tempr_result *r);
tempr_status compare_trace(tempr_context *ctx, const tempr_model *model, const char *log,
                           tempr_result *r);

typedef struct {
    const tempr_model *model;
    device_plan plan;
    const char *name, *upper; /* "net", "NET" */
} c_export;

/* file_writers for a c_export. */
tempr_status write_c_header(tempr_context *ctx, FILE *out, const void *content);
tempr_status write_c_source(tempr_context *ctx, FILE *out, const void *content);

void put_banner(FILE *out, const c_export *x);
/* A literal that reads back as exactly this float. */
int put_float(FILE *out, float value);

#endif
