/* Real factors and bounds, as integer kernels take them. */
#ifndef TEMPR_GRAPH_SCALE_H
#define TEMPR_GRAPH_SCALE_H

#include <float.h>

#include "graph/graph.h"

#define NO_BOUNDS ((bounds){-FLT_MAX, FLT_MAX})

/* How many products of two bytes, each less its zero point, a 32-bit sum always holds. */
#define MOST_INT8_PRODUCTS 32768

/* The nearest 31-bit fraction and power of two to a factor. */
trt_scale scale_from_real(double factor);
int8_t quantize_value(number_format format, rounding profile, float value);
/* The least and greatest values that a node's output can store. */
bounds stored_bounds(const graph *g, const node *n);

#endif
