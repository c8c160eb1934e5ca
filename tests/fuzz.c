/* The libFuzzer target for all readers. With FUZZ_MODELS set it reads models, and else data. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "survives.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tempr_context *ctx = tempr_context_create();
    const int file = memfd_create("input", 0);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    if (!ctx || write(file, data, size) != (ssize_t)size)
        abort();
    ctx->defaults->threads = 1;
    if (!survives(ctx, getenv("FUZZ_MODELS") != NULL, path))
        abort();
    close(file);
    tempr_context_free(ctx);
    return 0;
}
