/* Builds FlatBuffers from the back, so that a table follows what it points to. Running out of
 * memory sets a mark, and callers look at that once. */
#ifndef TEMPR_FORMATS_TFLITE_WRITE_BUILDER_H
#define TEMPR_FORMATS_TFLITE_WRITE_BUILDER_H

#include "base/arena.h"

#define MOST_FLAT_FIELDS 10

typedef struct {
    arena *memory;
    uint8_t *bytes; /* the last `used` of `room` are in use */
    size_t room, used;
    bool failed;
} flat_builder;

/* Something built, as its distance from the end. 0 is nothing. */
typedef uint32_t flat_ref;

/* A table's field, by slot. A zeroed one is left out. */
typedef struct {
    enum { FLAT_ABSENT, FLAT_NUMBER, FLAT_REF } kind;
    uint32_t bits;
} flat_field;

typedef struct {
    flat_field slots[MOST_FLAT_FIELDS];
} flat_fields;

/* For any integer field of up to 4 bytes. */
static inline flat_field flat_number(int64_t value) {
    return (flat_field){FLAT_NUMBER, (uint32_t)value};
}

static inline flat_field flat_link(flat_ref to) {
    return (flat_field){to ? FLAT_REF : FLAT_ABSENT, to};
}

flat_field flat_real(float value);

#define BUILD_TABLE(builder, ...) build_table(builder, (flat_fields){{__VA_ARGS__}})

flat_ref build_table(flat_builder *b, flat_fields fields);
flat_ref build_vector(flat_builder *b, const void *items, size_t count, size_t item_bytes);
/* As bytes that start at a multiple of 16, for kernels that read them in place. */
flat_ref build_data(flat_builder *b, const void *bytes, size_t count);
bool built_data_equals(const flat_builder *b, flat_ref data, const void *bytes, size_t count);
flat_ref build_string(flat_builder *b, const char *text);
flat_ref build_tables(flat_builder *b, const flat_ref *tables, size_t count);
tempr_status build_finish(flat_builder *b, flat_ref root, const char identifier[4],
                          byte_span *bytes);

#endif
