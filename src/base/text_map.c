#include "base/text_map.h"

#include <string.h>

#include "base/random.h"

struct text_map_slot {
    const char *key; /* NULL in a free slot */
    size_t length;
    uint64_t hash;
    int32_t scope;
    uint32_t value;
};

static uint64_t word_at(const uint8_t *at) {
    uint32_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

static uint64_t hash_bytes(uint64_t seed, const uint8_t *at, size_t length) {
    uint64_t hash = seed * 0x9e3779b97f4a7c15u + length;
    for (; length > 8; at += 8, length -= 8) {
        hash = (hash ^ word_at(at) ^ word_at(at + 4) << 32) * 0xbf58476d1ce4e5b9u;
        hash ^= hash >> 29;
    }
    /* Loads that overlap cover any length without a loop. */
    const uint64_t last = length >= 4 ? word_at(at) | word_at(at + length - 4) << 32
                          : length    ? at[0] | at[length / 2] << 8 | (uint64_t)at[length - 1] << 16
                                      : 0;
    return rng_next(&(rng){hash * 0x94d049bb133111ebu ^ last});
}

/* The slot that holds `wanted`, or the free one where it belongs. */
static struct text_map_slot *slot_for(const text_map *map, const struct text_map_slot *wanted) {
    for (size_t at = wanted->hash;; at++) {
        struct text_map_slot *slot = &map->slots[at & (map->room - 1)];
        if (!slot->key ||
            (slot->hash == wanted->hash && slot->scope == wanted->scope &&
             slot->length == wanted->length && memcmp(slot->key, wanted->key, slot->length) == 0))
            return slot;
    }
}

static struct text_map_slot entry_of(int32_t scope, const void *key, size_t length) {
    return (struct text_map_slot){key, length, hash_bytes((uint32_t)scope, key, length), scope};
}

uint32_t *text_map_find(const text_map *map, int32_t scope, const void *key, size_t length) {
    if (map->count == 0)
        return NULL;
    const struct text_map_slot wanted = entry_of(scope, key, length);
    struct text_map_slot *slot = slot_for(map, &wanted);
    return slot->key ? &slot->value : NULL;
}

tempr_status text_map_add(arena *memory, text_map *map, int32_t scope, const void *key,
                          size_t length, uint32_t value) {
    if (2 * map->count >= map->room) {
        text_map larger = {NULL, map->count, MAX(2 * map->room, 64)};
        NEW(memory, larger.slots, larger.room);
        for (size_t i = 0; i < map->room; i++)
            if (map->slots[i].key)
                *slot_for(&larger, &map->slots[i]) = map->slots[i];
        *map = larger;
    }
    struct text_map_slot added = entry_of(scope, key, length);
    ALLOCATE(added.key, arena_copy(memory, key, length));
    added.value = value;
    *slot_for(map, &added) = added;
    map->count++;
    return TEMPR_OK;
}
