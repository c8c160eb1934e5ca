/* What the two ways of reading a WHILE share. */
#ifndef TEMPR_FORMATS_TFLITE_LOOP_H
#define TEMPR_FORMATS_TFLITE_LOOP_H

#include "formats/tflite/reader.h"

enum { CONDITION, BODY };

#define MOST_CARRIED 16

/* What a step makes of a carried tensor. Where it puts one row into a list, `value` is that row,
 * and two lists of integers start with its position and the next. Either may be -1. */
typedef struct {
    int64_t value, position, next_position;
} step_result;

/* while.c */

/* Opens the loop's condition or body, to be imported into `into`. */
tempr_status open_loop_part(const tflite_reader *r, const tflite_call *call, int part, graph *into,
                            tflite_reader *inner);
step_result step_result_of(const tflite_reader *body, size_t carried);
/* Imports what the results need, which leaves out what builds the lists. */
tempr_status import_step(tflite_reader *body);
/* Imports a condition whose inputs are set. */
tempr_status evaluate_condition(tflite_reader *condition, bool *goes_on);

/* while_layer.c and while_unrolled.c */

tempr_status import_as_layer(tflite_reader *r, tflite_call *call);
tempr_status import_unrolled(tflite_reader *r, const tflite_call *call);

#endif
