#include <errno.h>
#include <stdlib.h>

#include "data/table/reader.h"

#define WINDOW_BYTES ((size_t)1 << 19)
#define WIDE_BYTES ((size_t)1 << 14)
#define LONGEST_CHARACTER 4

static bool starts_as_utf16(byte_span head) {
    return head.size >= 2 &&
           (!memcmp(head.data, "\xff\xfe", 2) || !memcmp(head.data, "\xfe\xff", 2));
}

bool could_be_table(byte_span head) {
    size_t controls = 0;
    for (size_t i = 0; i < head.size; i++)
        controls += head.data[i] < ' ' && (head.data[i] < '\t' || head.data[i] > '\r');
    return starts_as_utf16(head) || (head.size > 0 && controls <= head.size / 64);
}

static tempr_status open_converter(tempr_context *ctx, const char *from, iconv_t *converter) {
    *converter = iconv_open("UTF-8", from);
    return (intptr_t)*converter == -1
               ? FAIL(ctx, TEMPR_UNSUPPORTED, "this system cannot read %s; save it as UTF-8", from)
               : TEMPR_OK;
}

tempr_status window_open(tempr_context *ctx, arena *memory, byte_stream *from, text_window *w) {
    *w = (text_window){from, memory};
    if (starts_as_utf16(from->head)) {
        NEW(memory, w->wide, WIDE_BYTES);
        TRY(open_converter(ctx, "UTF-16", &w->converter));
        w->is_utf16 = true;
    }
    return window_advance(ctx, w, NULL);
}

void window_close(const text_window *w) {
    if (w->is_utf16)
        iconv_close(w->converter);
}

static tempr_status fill_converted(tempr_context *ctx, text_window *w) {
    while (!w->at_end && w->room - w->size >= LONGEST_CHARACTER) {
        size_t got, room = w->room - w->size;
        char *from = w->wide, *to = w->bytes + w->size;
        TRY(stream_read(ctx, w->stream, w->wide + w->wide_size, WIDE_BYTES - w->wide_size, &got));
        w->wide_size += got;
        w->at_end = w->wide_size == 0;
        if (iconv(w->converter, &from, &w->wide_size, &to, &room) == (size_t)-1 &&
            (errno == EILSEQ || (errno == EINVAL && from == w->wide)))
            return FAIL(ctx, TEMPR_BAD_DATA, "the file is truncated or damaged (it is not UTF-16)");
        memmove(w->wide, from, w->wide_size);
        w->size = w->room - room;
    }
    return TEMPR_OK;
}

tempr_status window_advance(tempr_context *ctx, text_window *w, const char *keep) {
    char *next = w->previous;
    const size_t room = keep == w->bytes ? MAX(2 * w->room, WINDOW_BYTES) : w->room;
    if (room > w->previous_room)
        ALLOCATE(next, arena_resize(w->memory, next, room + 1 + WINDOW_PADDING));
    if (keep) {
        w->size -= (size_t)(keep - w->bytes);
        memcpy(next, keep, w->size);
    }
    w->previous = w->bytes, w->previous_room = w->room;
    w->bytes = next, w->room = room;
    if (w->is_utf16) {
        TRY(fill_converted(ctx, w));
    } else {
        size_t got;
        TRY(stream_read(ctx, w->stream, w->bytes + w->size, w->room - w->size, &got));
        w->size += got;
        w->at_end = w->size < w->room;
    }
    if (w->at_end)
        w->bytes[w->size++] = '\n';
    memset(w->bytes + w->size, 0, WINDOW_PADDING);
    return TEMPR_OK;
}

tempr_status text_as_utf8(tempr_context *ctx, arena *memory, slice_of_text text, char **copy) {
    size_t size = text_length(text), room = 3 * size;
    ALLOCATE(*copy, arena_adopt(memory, strndup(text.start, size)));
    if (is_utf8(*copy))
        return TEMPR_OK;
    iconv_t converter;
    char *from = *copy;
    size = strlen(from);
    NEW(memory, *copy, room + 1);
    TRY(open_converter(ctx, "WINDOWS-1252", &converter));
    const size_t outcome = iconv(converter, &from, &size, &(char *){*copy}, &room);
    iconv_close(converter);
    return outcome == (size_t)-1 ? FAIL(ctx, TEMPR_BAD_DATA,
                                        "the text is not UTF-8 or Windows-1252; save it as UTF-8")
                                 : TEMPR_OK;
}
