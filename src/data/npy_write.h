/* Writes NumPy's .npy and .npz. Both are file_writers. */
#ifndef TEMPR_DATA_NPY_WRITE_H
#define TEMPR_DATA_NPY_WRITE_H

#include "base/file.h"
#include "base/shape.h"

#define NPY_SIGNATURE "\x93NUMPY"

typedef struct {
    const char *name; /* in an .npz */
    size_t count;
    shape shape;
    tempr_type type;
    const void *data;
    size_t text_bytes; /* instead of `type`: byte strings of this width */
} named_array;

/* NumPy's letter for a type: f, i or u. */
char npy_kind(tempr_type type);

tempr_status write_npy(tempr_context *ctx, FILE *out, const void *one_array);
/* The list ends with an array that has no name. */
tempr_status write_npz(tempr_context *ctx, FILE *out, const void *arrays);

#endif
