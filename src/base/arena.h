/* An owner for many allocations that end together. A zeroed arena is ready to use. */
#ifndef TEMPR_BASE_ARENA_H
#define TEMPR_BASE_ARENA_H

#include "base/common.h"

#define CACHE_LINE 64

typedef struct {
    struct arena_block *blocks;
} arena;

/* Zeroed and aligned to a cache line. NULL on overflow or when memory runs out. */
void *arena_alloc(arena *memory, size_t count, size_t size);
void *arena_copy(arena *memory, const void *source, size_t bytes);
char *arena_printf(arena *memory, const char *format, ...) PRINTF_LIKE(2);
/* Returns `items`, or a larger copy, with room for one more than `count`. */
void *arena_grow(arena *memory, void *items, size_t count, size_t size);
/* Takes over a block from malloc. On failure it frees the block and returns NULL. */
void *arena_adopt(arena *memory, void *block);
/* As realloc, for a block that came from this call or arena_adopt(). New room is not zeroed. */
void *arena_resize(arena *memory, void *block, size_t bytes);
void arena_free(arena *memory);

/* Assigns the result of an allocating call, and returns from the caller if that failed. */
#define ALLOCATE(pointer, call)     \
    do {                            \
        (pointer) = (call);         \
        if (!(pointer))             \
            return TEMPR_NO_MEMORY; \
    } while (0)

#define NEW(memory, pointer, count) ALLOCATE(pointer, arena_alloc(memory, count, sizeof *(pointer)))

/* For arrays that start empty and grow only through this macro. The items may be pointers. */
// NOLINTBEGIN(bugprone-sizeof-expression)
#define APPEND(memory, items, count, value)                                 \
    do {                                                                    \
        void *grown;                                                        \
        ALLOCATE(grown, arena_grow(memory, items, count, sizeof *(items))); \
        (items) = grown;                                                    \
        (items)[count] = (value);                                           \
        (count)++;                                                          \
    } while (0)
// NOLINTEND(bugprone-sizeof-expression)

#endif
