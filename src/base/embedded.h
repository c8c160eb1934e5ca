/* Text files that the build copies into the library: runtime/ and the report's style sheet. */
#ifndef TEMPR_BASE_EMBEDDED_H
#define TEMPR_BASE_EMBEDDED_H

#include <string.h>

typedef struct {
    const char *name, *text;
} embedded_file;

extern const embedded_file embedded_files[]; /* ends with a zeroed one */

static inline const char *embedded_text(const char *name) {
    const embedded_file *file = embedded_files;
    while (file->name && strcmp(file->name, name) != 0)
        file++;
    return file->text;
}

#endif
