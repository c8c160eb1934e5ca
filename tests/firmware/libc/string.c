#include "string.h"

/* The pointers are volatile, or a compiler would make each loop a call to its own function. */

void *memmove(void *to, const void *from, size_t count) {
    volatile char *bytes = to;
    for (size_t i = 0; i < count; i++) {
        const size_t at = to < from ? i : count - 1 - i;
        bytes[at] = ((const char *)from)[at];
    }
    return to;
}

void *memcpy(void *to, const void *from, size_t count) {
    return memmove(to, from, count);
}

void *memset(void *to, int value, size_t count) {
    for (volatile char *bytes = to; count > 0; count--)
        *bytes++ = (char)value;
    return to;
}

size_t strlen(const char *text) {
    size_t count = 0;
    while (((const volatile char *)text)[count])
        count++;
    return count;
}

#ifdef __ARM_EABI__
/* Clang's names for them. */
// NOLINTBEGIN(bugprone-reserved-identifier)
void *__aeabi_memcpy(void *to, const void *from, size_t count) __attribute__((alias("memmove")));
void *__aeabi_memcpy4(void *to, const void *from, size_t count) __attribute__((alias("memmove")));
void *__aeabi_memmove(void *to, const void *from, size_t count) __attribute__((alias("memmove")));

void __aeabi_memset(void *to, size_t count, int value) {
    memset(to, value, count);
}

void __aeabi_memclr(void *to, size_t count) {
    memset(to, 0, count);
}

void __aeabi_memclr4(void *to, size_t count) __attribute__((alias("__aeabi_memclr")));
// NOLINTEND(bugprone-reserved-identifier)
#endif
