/* Writing TensorFlow Lite files. */
#ifndef TEMPR_FORMATS_TFLITE_WRITE_WRITE_H
#define TEMPR_FORMATS_TFLITE_WRITE_WRITE_H

#include "graph/graph.h"

/* `notes` goes into the metadata. The bytes live in the context's scratch memory. */
tempr_status tflite_write(tempr_context *ctx, const graph *g, const char *notes, byte_span *bytes);
/* Finds those notes again, or gives NULL. */
tempr_status tflite_notes(tempr_context *ctx, byte_span bytes, const char **notes);

#endif
