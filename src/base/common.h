/* Small helpers that every layer uses. */
#ifndef TEMPR_BASE_COMMON_H
#define TEMPR_BASE_COMMON_H

#include "tempr/context.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CLAMP(x, low, high) MIN(MAX(x, low), high)
#define DIVIDE_UP(n, step) (((n) + (step)-1) / (step))
#define ROUND_UP(n, step) (DIVIDE_UP(n, step) * (step))
#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))

/* Passes a failure on to the caller. Arenas make this safe: nothing needs freeing on the way. */
#define TRY(call)                       \
    do {                                \
        tempr_status try_status = call; \
        if (try_status != TEMPR_OK)     \
            return try_status;          \
    } while (0)

typedef struct {
    const uint8_t *data;
    size_t size;
} byte_span;

#endif
