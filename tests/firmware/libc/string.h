/* All of the C library that exported code and the test firmware may use. */
#ifndef TEMPR_TESTS_STRING_H
#define TEMPR_TESTS_STRING_H

#include <stddef.h>

void *memcpy(void *to, const void *from, size_t count);
void *memmove(void *to, const void *from, size_t count);
void *memset(void *to, int value, size_t count);
size_t strlen(const char *text);

#endif
