/* Reads TensorFlow Lite models. */
#ifndef TEMPR_FORMATS_TFLITE_TFLITE_H
#define TEMPR_FORMATS_TFLITE_TFLITE_H

#include "graph/graph.h"

bool is_tflite(byte_span bytes);
tempr_status tflite_read(tempr_context *ctx, byte_span bytes, graph *g);

#endif
