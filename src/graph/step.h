/* A step: one call of a kernel in runtime/. The host can run it, and export can print it. */
#ifndef TEMPR_GRAPH_STEP_H
#define TEMPR_GRAPH_STEP_H

#include "graph/graph.h"

typedef enum { FIELD_INTEGERS, FIELD_FLOAT, FIELD_ARRAY } field_kind;

/* A member of a kernel's parameters. Integers are int32_t, alone or in an array or struct. */
typedef struct {
    const char *name;
    field_kind kind;
    size_t offset, bytes;
} step_field;

#define FIELD(type, kind, member) \
    { #member, FIELD_##kind, offsetof(type, member), sizeof(((type *)0)[0].member) }
#define ARRAY_FIELD(type, member) \
    { #member, FIELD_ARRAY, offsetof(type, member), sizeof(void *) }

/* What each output depends on. That says how far it may overlap the input, and whether it streams.
 */
typedef enum {
    REACH_ANYWHERE,
    REACH_ELEMENT, /* the same position in each operand that is not broadcast */
    REACH_WINDOW   /* the parameters start with a trt_window */
} kernel_reach;

typedef struct {
    trt_kernel run;
    const char *name, *header, *params_type;
    size_t params_bytes;
    const step_field *fields; /* ends with a zeroed one */
    kernel_reach reach;
    trt_band_kernel run_band;  /* or NULL */
    int32_t tile;              /* of a window: the pixels that it writes together */
    bool reads_first;          /* it has read all that a tile needs before it writes any of it */
    bool gains_from_constants; /* worth compiling for one layer's sizes */
} device_kernel;

#define KERNEL_BASICS(function, header, type, fields) \
    function, #function, header, #type, sizeof(type), fields
#define DEVICE_KERNEL(function, header, type, fields) \
    { KERNEL_BASICS(function, header, type, fields) }
#define ELEMENT_KERNEL(function, header, type, fields) \
    { KERNEL_BASICS(function, header, type, fields), REACH_ELEMENT, function##_band }
#define WINDOW_KERNEL(function, header, type, fields) \
    { KERNEL_BASICS(function, header, type, fields), REACH_WINDOW, function##_band, 1 }

typedef enum { ARRAY_FLOAT, ARRAY_INT8, ARRAY_INT16, ARRAY_INT32, ARRAY_SCALES } array_kind;

typedef struct {
    const void *data;
    array_kind kind;
    size_t count;
} step_array;

typedef struct {
    const device_kernel *kernel;
    const node *node;
    const void *params;
    int input, other;     /* positions among the node's inputs; `other` is 0 when unused */
    step_array arrays[6]; /* what the parameters point to */
    size_t scratch_bytes, scratch_offset; /* working memory, given as `other`; the plan places it */
} device_step;

typedef struct {
    device_step *items;
    size_t count;
} step_list;

/* Appends the step, with its own copy of the parameters. */
tempr_status step_add(arena *memory, step_list *steps, device_step added);
size_t array_bytes(step_array array);

#endif
