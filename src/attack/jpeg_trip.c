#include <math.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

#include <jpeglib.h>

#include "attack/trouble.h"
#include "data/decode.h"

typedef struct {
    struct jpeg_error_mgr manager;
    jmp_buf escape;
    unsigned char *file;
    unsigned long bytes;
} encoding;

static void on_error(j_common_ptr jpeg) {
    longjmp(((encoding *)jpeg->err)->escape, 1);
}

static void compress(j_compress_ptr jpeg, const canvas *c, uint8_t *pixels, int quality) {
    encoding *e = (encoding *)jpeg->err;
    jpeg_create_compress(jpeg);
    jpeg_mem_dest(jpeg, &e->file, &e->bytes);
    jpeg->image_height = (JDIMENSION)c->height;
    jpeg->image_width = (JDIMENSION)c->width;
    jpeg->input_components = (int)c->channels;
    jpeg->in_color_space = c->channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(jpeg);
    jpeg_set_quality(jpeg, quality, TRUE);
    jpeg_start_compress(jpeg, TRUE);
    for (JSAMPROW row = pixels; jpeg->next_scanline < c->height; row += c->width * c->channels)
        jpeg_write_scanlines(jpeg, &row, 1);
    jpeg_finish_compress(jpeg);
}

static bool encode(encoding *e, const canvas *c, uint8_t *pixels, int quality) {
    struct jpeg_compress_struct jpeg = {.err = jpeg_std_error(&e->manager)};
    e->manager.error_exit = on_error;
    if (setjmp(e->escape) != 0) {
        jpeg_destroy_compress(&jpeg);
        return false;
    }
    compress(&jpeg, c, pixels, quality);
    jpeg_destroy_compress(&jpeg);
    return true;
}

bool jpeg_trip(canvas *c, float quality) {
    const size_t size = canvas_size(c);
    uint8_t *pixels = (uint8_t *)c->spare, *room = pixels + size;
    /* libjpeg allocates only if the file outgrows the rest of the spare room. */
    encoding e = {.file = room, .bytes = 3 * size + sizeof(float) * CANVAS_EXTRA_FLOATS};
    decoding d = {.pixels = pixels, .expected = {c->height, c->width, c->channels, 1}};
    for (size_t i = 0; i < size; i++)
        pixels[i] = (uint8_t)lrintf(255 * CLAMP(c->values[i], 0, 1));
    const bool encoded = encode(&e, c, pixels, (int)quality);
    if (encoded)
        decode_jpeg((byte_span){e.file, e.bytes}, &d);
    if (e.file != room)
        free(e.file);
    for (size_t i = 0; i < size; i++)
        c->values[i] = (float)pixels[i] / 255;
    return encoded && !*d.error;
}
