/* What the parts of the ONNX writer share. */
#ifndef TEMPR_FORMATS_ONNX_WRITER_H
#define TEMPR_FORMATS_ONNX_WRITER_H

#include "base/json.h"
#include "formats/onnx/builder.h"
#include "formats/onnx/onnx.h"
#include "graph/op.h"

typedef struct {
    const char *name;
    layout layout;
} written;

typedef struct {
    onnx_builder b;
    const graph *graph;
    written *values;
} writer;

/* write_values.c */

const char *build_scalar(writer *w, float value);
/* A QuantizeLinear or DequantizeLinear. */
const char *convert(writer *w, const char *type, const char *name, number_format format);
const char *as_real(writer *w, const char *name, number_format format);
const char *rearranged(writer *w, written value, int rank, layout wanted);
const char *reshaped(writer *w, const char *name, shape target);
const char *permuted_constant(writer *w, const tensor *t, shape of, const int *order, shape result);
/* An operand in real units, with `rank` axes after the batch. */
const char *operand(writer *w, const node *n, int position, int rank, layout wanted);
const char *first_operand(writer *w, const node *n, layout wanted);
/* Stored weights or a bias in real units. The scales are those of `weights`, times `factor`. */
const char *real_parameter(writer *w, const tensor *weights, const char *name, tempr_type type,
                           float factor, int axis);
/* Says what the last node is to tempr, where ONNX has no such operator or attribute. On reading,
 * "op" and "inputs" replace the node's own, and numbers become attributes. Takes over `note`. */
void annotate(writer *w, json_t *note);

/* write.c */

written write_in_place(writer *w, const node *n, const char *type);

/* write_spelled.c: operators that ONNX spells with several. `type` is tempr's name for it. */

written write_signed_log(writer *w, const node *n, const char *type);
written write_step(writer *w, const node *n, const char *type);
written write_squared_difference(writer *w, const node *n, const char *type);
written write_table(writer *w, const node *n, const char *type);
written write_dynamic_round(writer *w, const node *n, const char *type);

/* write_recurrent.c */

written write_recurrent(writer *w, const node *n);

/* write_ports.c */

void write_inputs(writer *w);
void write_outputs(writer *w);

#endif
