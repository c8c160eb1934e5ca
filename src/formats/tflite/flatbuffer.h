/* Reads FlatBuffers with every offset checked. A read out of bounds marks the buffer as damaged
 * and gives an absent value, so callers can read on and look at the mark once. */
#ifndef TEMPR_FORMATS_TFLITE_FLATBUFFER_H
#define TEMPR_FORMATS_TFLITE_FLATBUFFER_H

#include "base/common.h"

typedef struct {
    byte_span bytes;
    bool damaged;
} flat_buffer;

typedef struct {
    flat_buffer *buffer;
    size_t at; /* 0 when absent */
} flat_table;

typedef struct {
    flat_buffer *buffer;
    size_t at, count, item_bytes;
} flat_vector;

flat_table flat_root(flat_buffer *buffer);
/* A signed field of 1, 4 or 8 bytes. */
int64_t flat_integer(flat_table table, int slot, size_t bytes, int64_t fallback);
float flat_float(flat_table table, int slot);
flat_table flat_child(flat_table table, int slot);
/* A string is a vector of bytes, and a vector of tables has items of 4 bytes. */
flat_vector flat_vector_of(flat_table table, int slot, size_t item_bytes);

flat_table flat_table_at(flat_vector vector, size_t index);
int64_t flat_integer_at(flat_vector vector, size_t index);
float flat_float_at(flat_vector vector, size_t index);
/* Not aligned. */
const void *flat_data(flat_vector vector);

#endif
