/* Uncompressed BMP: a palette of 1, 4 or 8 bits, or 24 or 32 bits in blue, green, red order. */
#include <stdio.h>

#include "data/decode.h"

enum { FILE_HEADER = 14, INFO_HEADER = 40, PLAIN = 0, BIT_FIELDS = 3 };

static size_t field(byte_span file, size_t at, size_t bytes) {
    size_t value = 0;
    for (size_t i = at + bytes <= file.size ? bytes : 0; i-- > 0;)
        value = value << 8 | file.data[at + i];
    return value;
}

static bool is_supported(byte_span file, size_t bits) {
    const size_t compression = field(file, 30, 4);
    if (compression == BIT_FIELDS)
        return bits == 32 && field(file, 54, 4) == 0xff0000 && field(file, 58, 4) == 0xff00 &&
               field(file, 62, 4) == 0xff;
    return compression == PLAIN && field(file, 14, 4) >= INFO_HEADER &&
           (bits == 1 || bits == 4 || bits == 8 || bits == 24 || bits == 32);
}

static const char *decode(byte_span file, decoding *d) {
    const size_t start = field(file, 10, 4), palette = FILE_HEADER + field(file, 14, 4);
    const size_t bits = field(file, 28, 2), width = field(file, 18, 4);
    const int64_t signed_height = (int32_t)field(file, 22, 4); /* negative when the top is first */
    const size_t height = (size_t)MAX(signed_height, -signed_height);
    const size_t row_bytes = DIVIDE_UP(width * bits, 32) * 4;
    if (file.size < FILE_HEADER + INFO_HEADER || palette > start || start > file.size)
        return "the BMP is truncated or damaged";
    if (!is_supported(file, bits))
        return "the BMP is compressed or has 16 bits; save it with 8 or 24 bits, or as PNG";
    if (row_bytes == 0 || height > (file.size - start) / row_bytes)
        return "the BMP is truncated or damaged";
    const size_t colours = bits <= 8 ? MIN((start - palette) / 4, (size_t)1 << bits) : 0;
    bool grey = bits <= 8;
    for (size_t i = 0; i < colours; i++)
        grey &= field(file, palette + 4 * i, 3) == file.data[palette + 4 * i] * (size_t)0x010101;
    d->form = (picture_form){height, width, grey ? 1 : 3, 1};

    uint8_t *to = d->pixels;
    for (size_t y = 0; should_decode(d) && y < height; y++) {
        const uint8_t *row =
            file.data + start + (signed_height < 0 ? y : height - 1 - y) * row_bytes;
        for (size_t x = 0; x < width; x++) {
            const uint8_t *colour = row + x * bits / 8;
            if (bits <= 8) {
                const size_t index = *colour >> (8 - bits - x * bits % 8) & ((1u << bits) - 1);
                if (index >= colours)
                    return "the BMP uses a colour that its palette lacks";
                colour = file.data + palette + 4 * index;
            }
            for (size_t c = d->form.channels; c-- > 0;)
                *to++ = colour[c];
        }
    }
    return "";
}

void decode_bmp(byte_span file, decoding *d) {
    snprintf(d->error, sizeof d->error, "%s", decode(file, d));
}
