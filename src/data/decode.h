/* Picture decoders. They keep no state, so threads can run them at once. */
#ifndef TEMPR_DATA_DECODE_H
#define TEMPR_DATA_DECODE_H

#include "base/common.h"

typedef struct {
    size_t height, width, channels; /* 1 or 3: transparency is dropped */
    size_t value_bytes;             /* 1, or 2 for a 16-bit PNG */
} picture_form;

typedef struct {
    picture_form form;
    /* With `pixels`, decodes there if all but the channels are as expected. It has room for 3. */
    uint8_t *pixels;
    picture_form expected;
    char error[200]; /* empty on success */
} decoding;

static inline bool has_expected_size(const decoding *d) {
    return d->form.height == d->expected.height && d->form.width == d->expected.width &&
           d->form.value_bytes == d->expected.value_bytes;
}

static inline bool should_decode(const decoding *d) {
    return d->pixels && has_expected_size(d);
}

typedef void (*decoder)(byte_span file, decoding *d);

/* NULL unless the file starts as one of these formats does. */
decoder decoder_for(byte_span file);

void decode_png(byte_span file, decoding *d);
void decode_jpeg(byte_span file, decoding *d);
void decode_bmp(byte_span file, decoding *d);

#endif
