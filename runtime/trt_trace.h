/* Prints a layer's output as lines for `tempr trace`: the layer, an offset and up to 32 bytes. */
#ifndef TRT_TRACE_H
#define TRT_TRACE_H

#include "trt_core.h"

#define TRT_TRACE_MARK "tempr-trace "
#define TRT_TRACE_BYTES 32

static inline char *trt_put_hex(char *to, uint32_t value, int32_t digits) {
    while (digits-- > 0)
        *to++ = "0123456789abcdef"[value >> (4 * digits) & 15];
    return to;
}

static inline void trt_trace(void (*write)(const char *line), int32_t layer, int32_t offset,
                             const void *values, int32_t bytes) {
    char line[sizeof TRT_TRACE_MARK + 5 + 9 + 2 * TRT_TRACE_BYTES + 1] = TRT_TRACE_MARK;
    for (int32_t at = 0; at < bytes;) {
        char *to = trt_put_hex(line + sizeof TRT_TRACE_MARK - 1, (uint32_t)layer, 4);
        *to++ = ' ';
        to = trt_put_hex(to, (uint32_t)(offset + at), 8);
        *to++ = ' ';
        for (int32_t i = 0; i < TRT_TRACE_BYTES && at < bytes; i++)
            to = trt_put_hex(to, ((const uint8_t *)values)[at++], 2);
        to[0] = '\n', to[1] = '\0';
        write(line);
    }
}

#endif
