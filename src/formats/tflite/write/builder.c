#include "formats/tflite/write/builder.h"

#include <string.h>

#define DATA_ALIGNMENT 16

flat_field flat_real(float value) {
    flat_field field = {FLAT_NUMBER};
    memcpy(&field.bits, &value, sizeof value);
    return field;
}

/* Puts bytes, or with NULL zeros, in front. */
static flat_ref prepend(flat_builder *b, const void *bytes, size_t count) {
    if (!b->failed && b->used + count > b->room) {
        const size_t room = MAX(2 * (b->used + count), (size_t)1 << 16);
        uint8_t *grown = b->used + count < INT32_MAX ? arena_alloc(b->memory, room, 1) : NULL;
        b->failed = !grown;
        if (grown && b->used)
            memcpy(grown + room - b->used, b->bytes + b->room - b->used, b->used);
        b->bytes = grown, b->room = room;
    }
    if (b->failed)
        return 0;
    b->used += count;
    if (bytes && count)
        memcpy(b->bytes + b->room - b->used, bytes, count);
    return (flat_ref)b->used;
}

/* So that `coming` more bytes will start at a multiple of `alignment`. */
static void align(flat_builder *b, size_t coming, size_t alignment) {
    prepend(b, NULL, ROUND_UP(b->used + coming, alignment) - b->used - coming);
}

static flat_ref prepend_word(flat_builder *b, size_t value) {
    return prepend(b, &(uint32_t){(uint32_t)value}, 4);
}

static flat_ref prepend_link(flat_builder *b, flat_ref to) {
    return prepend_word(b, b->used + 4 - to);
}

/* Every field takes four bytes: a shorter one reads the same, since the low byte is first. */
flat_ref build_table(flat_builder *b, flat_fields fields) {
    uint16_t layout[2 + MOST_FLAT_FIELDS] = {4, 4};
    for (size_t slot = 0; slot < MOST_FLAT_FIELDS; slot++)
        if (fields.slots[slot].kind != FLAT_ABSENT) {
            layout[2 + slot] = layout[1];
            layout[0] = (uint16_t)(2 * (3 + slot));
            layout[1] += 4;
        }
    align(b, 0, 4);
    for (size_t slot = MOST_FLAT_FIELDS; slot-- > 0;)
        if (fields.slots[slot].kind == FLAT_REF)
            prepend_link(b, fields.slots[slot].bits);
        else if (fields.slots[slot].kind == FLAT_NUMBER)
            prepend_word(b, fields.slots[slot].bits);
    const flat_ref table = prepend_word(b, layout[0]);
    prepend(b, layout, layout[0]);
    return table;
}

flat_ref build_vector(flat_builder *b, const void *items, size_t count, size_t item_bytes) {
    align(b, count * item_bytes, MAX(item_bytes, 4));
    prepend(b, items, count * item_bytes);
    return prepend_word(b, count);
}

flat_ref build_data(flat_builder *b, const void *bytes, size_t count) {
    align(b, count, DATA_ALIGNMENT);
    return build_vector(b, bytes, count, 1);
}

bool built_data_equals(const flat_builder *b, flat_ref data, const void *bytes, size_t count) {
    uint32_t length;
    if (b->failed || !data)
        return false;
    const uint8_t *built = b->bytes + b->room - data;
    memcpy(&length, built, sizeof length);
    return length == count && memcmp(built + sizeof length, bytes, count) == 0;
}

flat_ref build_string(flat_builder *b, const char *text) {
    prepend(b, NULL, 1);
    return build_vector(b, text, strlen(text), 1);
}

flat_ref build_tables(flat_builder *b, const flat_ref *tables, size_t count) {
    align(b, 0, 4);
    for (size_t i = count; i-- > 0;)
        prepend_link(b, tables[i]);
    return prepend_word(b, count);
}

tempr_status build_finish(flat_builder *b, flat_ref root, const char identifier[4],
                          byte_span *bytes) {
    align(b, 8, DATA_ALIGNMENT);
    prepend(b, identifier, 4);
    prepend_link(b, root);
    if (b->failed)
        return TEMPR_NO_MEMORY;
    *bytes = (byte_span){b->bytes + b->room - b->used, b->used};
    return TEMPR_OK;
}
