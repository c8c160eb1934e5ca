/* The kernel set of the instruction set being compiled. */
#include "kernels/simd.h"

#define QUOTE(word) #word
#define NAME_OF(macro) QUOTE(macro)

#ifdef NARROWER
extern const kernel_set NARROWER;
#endif

const kernel_set KERNEL(kernels) = {.name = NAME_OF(ISA),
                                    .lanes = LANES,
                                    .word_elements = 4 / sizeof(word_element),
                                    .word_offset = WORD_OFFSET,
#ifdef NARROWER
                                    .narrower = &NARROWER,
#endif
#define X(kernel, parameters) .kernel = KERNEL(kernel),
                                    EACH_KERNEL(X)};
