#include <png.h>
#include <string.h>

#include "data/decode.h"

static void read_bytes(png_structp png, png_bytep to, size_t count) {
    byte_span *rest = png_get_io_ptr(png);
    if (count > rest->size)
        png_error(png, "it ends early");
    memcpy(to, rest->data, count);
    *rest = (byte_span){rest->data + count, rest->size - count};
}

static void on_error(png_structp png, png_const_charp cause) {
    decoding *d = png_get_error_ptr(png);
    snprintf(d->error, sizeof d->error, "the PNG is damaged: %s", cause);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp cause) {
    (void)png, (void)cause;
}

static bool has_grey_palette(png_structp png, png_infop info) {
    png_colorp colours = NULL;
    int count = 0;
    png_get_PLTE(png, info, &colours, &count);
    for (int i = 0; i < count; i++)
        if (colours[i].red != colours[i].green || colours[i].red != colours[i].blue)
            return false;
    return png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE;
}

/* The stored values, with no gamma applied: what Pillow gives a training script. */
static void read_picture(png_structp png, png_infop info, decoding *d) {
    png_read_info(png, info);
    const bool grey_palette = has_grey_palette(png, info);
    png_set_expand(png);
    png_set_strip_alpha(png);
    png_set_swap(png);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    d->form = (picture_form){png_get_image_height(png, info), png_get_image_width(png, info),
                             png_get_channels(png, info), png_get_bit_depth(png, info) / 8u};
    if (!should_decode(d))
        return;
    for (int pass = 0; pass < passes; pass++)
        for (size_t y = 0; y < d->form.height; y++)
            png_read_row(png, d->pixels + y * png_get_rowbytes(png, info), NULL);
    for (size_t i = 0; grey_palette && i < d->form.height * d->form.width; i++)
        d->pixels[i] = d->pixels[3 * i];
    d->form.channels = grey_palette ? 1 : d->form.channels;
}

void decode_png(byte_span file, decoding *d) {
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, d, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    if (!info) {
        snprintf(d->error, sizeof d->error, "out of memory");
    } else if (setjmp(png_jmpbuf(png)) == 0) {
        png_set_read_fn(png, &file, read_bytes);
        read_picture(png, info, d);
    }
    png_destroy_read_struct(&png, &info, NULL);
}
