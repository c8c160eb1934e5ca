#include "formats/tflite/flatbuffer.h"

#include <string.h>

static bool holds(flat_buffer *buffer, size_t at, size_t bytes) {
    bool inside = at <= buffer->bytes.size && bytes <= buffer->bytes.size - at;
    buffer->damaged |= !inside;
    return inside;
}

static uint64_t read_unsigned(flat_buffer *buffer, size_t at, size_t bytes) {
    uint64_t value = 0;
    for (size_t i = holds(buffer, at, bytes) ? bytes : 0; i-- > 0;)
        value = value << 8 | buffer->bytes.data[at + i];
    return value;
}

static int64_t read_signed(flat_buffer *buffer, size_t at, size_t bytes) {
    const size_t spare = 64 - 8 * bytes;
    return (int64_t)(read_unsigned(buffer, at, bytes) << spare) >> spare;
}

static float read_float(flat_buffer *buffer, size_t at) {
    uint32_t bits = (uint32_t)read_unsigned(buffer, at, 4);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static size_t follow(flat_buffer *buffer, size_t at) {
    size_t target = at + read_unsigned(buffer, at, 4);
    return holds(buffer, target, 4) ? target : 0;
}

/* Where a field is stored, or 0. */
static size_t field_at(flat_table table, int slot) {
    if (!table.at)
        return 0;
    size_t layout = table.at - (size_t)read_signed(table.buffer, table.at, 4);
    size_t entry = 4 + 2 * (size_t)slot;
    if (entry + 2 > read_unsigned(table.buffer, layout, 2))
        return 0;
    size_t offset = read_unsigned(table.buffer, layout + entry, 2);
    return offset ? table.at + offset : 0;
}

flat_table flat_root(flat_buffer *buffer) {
    return (flat_table){buffer, follow(buffer, 0)};
}

int64_t flat_integer(flat_table table, int slot, size_t bytes, int64_t fallback) {
    size_t at = field_at(table, slot);
    return at ? read_signed(table.buffer, at, bytes) : fallback;
}

float flat_float(flat_table table, int slot) {
    size_t at = field_at(table, slot);
    return at ? read_float(table.buffer, at) : 0;
}

flat_table flat_child(flat_table table, int slot) {
    size_t at = field_at(table, slot);
    return (flat_table){table.buffer, at ? follow(table.buffer, at) : 0};
}

flat_vector flat_vector_of(flat_table table, int slot, size_t item_bytes) {
    size_t at = flat_child(table, slot).at;
    size_t count = at ? read_unsigned(table.buffer, at, 4) : 0;
    if (!at || !holds(table.buffer, at + 4, count * item_bytes))
        return (flat_vector){table.buffer, 0, 0, item_bytes};
    return (flat_vector){table.buffer, at + 4, count, item_bytes};
}

static bool has_item(flat_vector vector, size_t index) {
    vector.buffer->damaged |= index >= vector.count;
    return index < vector.count;
}

flat_table flat_table_at(flat_vector vector, size_t index) {
    return (flat_table){vector.buffer,
                        has_item(vector, index) ? follow(vector.buffer, vector.at + 4 * index) : 0};
}

int64_t flat_integer_at(flat_vector vector, size_t index) {
    return has_item(vector, index)
               ? read_signed(vector.buffer, vector.at + index * vector.item_bytes,
                             vector.item_bytes)
               : 0;
}

float flat_float_at(flat_vector vector, size_t index) {
    return has_item(vector, index) ? read_float(vector.buffer, vector.at + 4 * index) : 0;
}

const void *flat_data(flat_vector vector) {
    return vector.buffer->bytes.data + vector.at;
}
