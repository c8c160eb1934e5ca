/* Chooses kernels at run time. This file alone is compiled for the baseline processor. */
#include <strings.h>

#include "kernels/kernels.h"

#ifdef __aarch64__
#include <sys/auxv.h>
#endif

extern const kernel_set kernels_avx512, kernels_avx2, kernels_neondot, kernels_neon, kernels_plain;

const kernel_set *kernel_set_at(size_t index) {
    const kernel_set *usable[3];
    size_t count = 0;
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq"))
        usable[count++] = &kernels_avx512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        usable[count++] = &kernels_avx2;
#elif defined(__aarch64__)
    if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP)
        usable[count++] = &kernels_neondot;
    usable[count++] = &kernels_neon;
#endif
    usable[count++] = &kernels_plain;
    return index < count ? usable[index] : NULL;
}

tempr_status kernel_set_choose(tempr_context *ctx, const kernel_set **kernels) {
    const char *wanted = ctx->options->isa;
    text_list names = {0};
    for (size_t i = 0; (*kernels = kernel_set_at(i)); i++) {
        if (!wanted || strcasecmp(wanted, (*kernels)->name) == 0)
            return TEMPR_OK;
        TRY(text_list_add(&ctx->scratch, &names, (*kernels)->name));
    }
    return FAIL(ctx, TEMPR_BAD_OPTION, "--isa: this processor runs %s, not '%s'",
                text_list_join(&ctx->scratch, &names, names.count), wanted);
}

const kernel_set *kernel_set_fitting(const kernel_set *kernels, int32_t channels) {
    return kernels->narrower && channels <= kernels->narrower->lanes ? kernels->narrower : kernels;
}
