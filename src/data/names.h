/* When two spellings are one name. */
#ifndef TEMPR_DATA_NAMES_H
#define TEMPR_DATA_NAMES_H

#include "base/text.h"

/* These return NULL when memory runs out. */

/* A copy with each accent joined to its letter (NFC). macOS stores them apart. */
char *name_composed(arena *memory, const char *name);
/* The same, in lower case. */
char *name_key(arena *memory, const char *name);
/* The same, without leading zeros. */
char *label_key(arena *memory, const char *label);

const char *without_leading_zeros(const char *name);

#endif
