/* A hash table from byte strings to numbers. Keys in different scopes never meet.
 * A zeroed map is ready to use, and threads may search one that nobody is changing. */
#ifndef TEMPR_BASE_TEXT_MAP_H
#define TEMPR_BASE_TEXT_MAP_H

#include "base/arena.h"

typedef struct {
    struct text_map_slot *slots;
    size_t count, room;
} text_map;

/* NULL if the key is not there. Valid until the next addition. */
uint32_t *text_map_find(const text_map *map, int32_t scope, const void *key, size_t length);
/* Copies the key, which must be new. */
tempr_status text_map_add(arena *memory, text_map *map, int32_t scope, const void *key,
                          size_t length, uint32_t value);

#endif
