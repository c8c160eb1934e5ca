#include "base/arena.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define LARGE_BLOCK ((size_t)16 << 20)

struct arena_block {
    struct arena_block *next;
    void *adopted;
};

/* Filling a large block page by page costs a tenth of reading a table. The advice covers the pages
 * at both ends too, since realloc() can only move a mapping that is all of one kind. */
static void ask_for_huge_pages(void *block, size_t bytes) {
#ifdef MADV_HUGEPAGE
    if (block && bytes >= LARGE_BLOCK) {
        const size_t before = (uintptr_t)block % (size_t)sysconf(_SC_PAGESIZE);
        madvise((char *)block - before, before + malloc_usable_size(block), MADV_HUGEPAGE);
    }
#endif
}

/* One calloc per request: large blocks stay untouched until used, and sanitisers see overruns. */
void *arena_alloc(arena *memory, size_t count, size_t size) {
    const size_t header = sizeof(struct arena_block) + CACHE_LINE - 1;
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX - header)
        return NULL;
    struct arena_block *block = calloc(1, bytes + header);
    if (!block)
        return NULL;
    ask_for_huge_pages(block, bytes);
    block->next = memory->blocks;
    memory->blocks = block;
    char *start = (char *)(block + 1);
    return start + (-(uintptr_t)start & (CACHE_LINE - 1));
}

void *arena_copy(arena *memory, const void *source, size_t bytes) {
    void *copy = arena_alloc(memory, bytes, 1);
    return copy && bytes ? memcpy(copy, source, bytes) : copy;
}

char *arena_printf(arena *memory, const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return length < 0 ? NULL : arena_adopt(memory, text);
}

void *arena_grow(arena *memory, void *items, size_t count, size_t size) {
    /* The capacity is implied: the next power of two. */
    if (items && (count & (count - 1)) != 0)
        return items;
    void *larger = arena_alloc(memory, MAX(2 * count, 1), size);
    return larger && items ? memcpy(larger, items, count * size) : larger;
}

void *arena_adopt(arena *memory, void *block) {
    if (!block || !arena_alloc(memory, 0, 0)) {
        free(block);
        return NULL;
    }
    return memory->blocks->adopted = block;
}

void *arena_resize(arena *memory, void *block, size_t bytes) {
    if (!block)
        return arena_adopt(memory, realloc(NULL, bytes));
    struct arena_block *owner = memory->blocks;
    while (owner->adopted != block)
        owner = owner->next;
    void *resized = realloc(block, bytes);
    ask_for_huge_pages(resized, bytes);
    owner->adopted = resized ? resized : block;
    return resized;
}

void arena_free(arena *memory) {
    /* The arena may itself live in one of its blocks. */
    struct arena_block *block = memory->blocks;
    memory->blocks = NULL;
    while (block) {
        struct arena_block *next = block->next;
        free(block->adopted);
        free(block);
        block = next;
    }
}
