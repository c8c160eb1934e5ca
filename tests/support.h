/* What the cmocka tests share. */
#ifndef TEMPR_TESTS_SUPPORT_H
#define TEMPR_TESTS_SUPPORT_H

#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/random.h"
#include "data/npy_write.h"
#include "tempr/tempr.h"

#include <cmocka.h>

#define PICTURES 60
#define PIXELS 36

/* Works in a fresh folder that holds data.npz: 6x6 pictures, bright or dark by class. */
static inline int enter_folder(void **state) {
    static char folder[] = "/tmp/tempr-test-XXXXXX";
    uint8_t x[PICTURES * PIXELS], y[PICTURES];
    rng random = {1};
    for (size_t i = 0; i < sizeof x; i++) {
        y[i / PIXELS] = i / PIXELS % 2;
        x[i] = (uint8_t)(rng_below(&random, 150) + (y[i / PIXELS] == i % 2 ? 100 : 0));
    }
    const named_array arrays[] = {{"x.npy", PICTURES, {2, {6, 6}}, TEMPR_UINT8, x},
                                  {"y.npy", PICTURES, {0}, TEMPR_UINT8, y},
                                  {0}};
    tempr_context *ctx = tempr_context_create();
    const bool ready = ctx && mkdtemp(folder) && chdir(folder) == 0 &&
                       file_write(ctx, "data.npz", write_npz, arrays) == TEMPR_OK;
    tempr_context_free(ctx);
    *state = folder;
    return !ready;
}

static inline int remove_entry(const char *path, const struct stat *info, int kind,
                               struct FTW *place) {
    (void)info, (void)kind, (void)place;
    return remove(path);
}

static inline int leave_folder(void **state) {
    return nftw(*state, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

#endif
