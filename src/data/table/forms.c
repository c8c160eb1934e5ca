/* Words that name a place on a network, or that are a number in disguise. */
#include <arpa/inet.h>
#include <ctype.h>
#include <fnmatch.h>

#include "data/table/reader.h"

#define HEX "[[:xdigit:]][[:xdigit:]]"

bool looks_like_address(const char *text) {
    static const char *const patterns[] = {
        HEX "[:-]" HEX "[:-]" HEX "[:-]" HEX "[:-]" HEX "[:-]" HEX, "?*@?*.?*", "[a-z]*://?*",
        "[0-9]*.[0-9]*.[0-9]*.[0-9]*"};
    struct in6_addr address;
    for (size_t i = 0; strpbrk(text, ":-.") && i < COUNT_OF(patterns); i++)
        if (!strchr(text, ' ') && fnmatch(patterns[i], text, 0) == 0)
            return true;
    return inet_pton(AF_INET6, text, &address) == 1;
}

bool looks_like_quantity(const char *text) {
    static const char *const currencies[] = {"$", "\u20ac", "\u00a3", "\u00a5"};
    text += *text == '-';
    for (size_t i = 0; i < COUNT_OF(currencies); i++)
        if (strncmp(text, currencies[i], strlen(currencies[i])) == 0)
            text += strlen(currencies[i]);
    text += strspn(text, " -");
    const char *unit = text + strspn(text, "0123456789.,' ");
    /* 1A0 and 3F are hexadecimal, and 18-25 is a range. */
    return isdigit((unsigned char)*text) && strlen(unit) <= 8 && !strpbrk(unit, "0123456789") &&
           (!*unit || unit[-1] == ' ' || unit[strspn(unit, "abcdefABCDEF")]);
}
