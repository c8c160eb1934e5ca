#include "data/names.h"

#include <string.h>
#include <utf8proc.h>

static bool is_ascii(const char *text) {
    while (*text && !(*text & 0x80))
        text++;
    return !*text;
}

char *name_composed(arena *memory, const char *name) {
    if (is_ascii(name) || !is_utf8(name))
        return arena_copy(memory, name, strlen(name) + 1);
    return arena_adopt(memory, utf8proc_NFC((const utf8proc_uint8_t *)name));
}

char *name_key(arena *memory, const char *name) {
    const char *composed = is_ascii(name) ? name : name_composed(memory, name);
    return composed ? text_folded(memory, composed) : NULL;
}

char *label_key(arena *memory, const char *label) {
    return name_key(memory, without_leading_zeros(label));
}

const char *without_leading_zeros(const char *name) {
    while (name[0] == '0' && name[1] >= '0' && name[1] <= '9')
        name++;
    return name;
}
