#include <setjmp.h>
#include <stdio.h>

#include <jerror.h>
#include <jpeglib.h>

#include "data/decode.h"

typedef struct {
    struct jpeg_error_mgr manager;
    jmp_buf escape;
    decoding *decoding;
} error_trap;

static void on_error(j_common_ptr jpeg) {
    error_trap *trap = (error_trap *)jpeg->err;
    char cause[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, cause);
    snprintf(trap->decoding->error, sizeof trap->decoding->error, "the JPEG cannot be read: %.150s",
             cause);
    longjmp(trap->escape, 1);
}

/* After most warnings, libjpeg would invent the missing pixels. */
static void on_message(j_common_ptr jpeg, int level) {
    const int code = jpeg->err->msg_code;
    if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR &&
        code != JWRN_NOT_SEQUENTIAL)
        on_error(jpeg);
}

static void read_picture(j_decompress_ptr jpeg, byte_span file, decoding *d) {
    jpeg_create_decompress(jpeg);
    jpeg_mem_src(jpeg, file.data, file.size);
    jpeg_read_header(jpeg, TRUE);
    d->form =
        (picture_form){jpeg->image_height, jpeg->image_width, jpeg->num_components == 1 ? 1 : 3, 1};
    if (!should_decode(d))
        return;
    jpeg->out_color_space = d->form.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_start_decompress(jpeg);
    while (jpeg->output_scanline < jpeg->output_height) {
        JSAMPROW row = d->pixels + jpeg->output_scanline * d->form.width * d->form.channels;
        jpeg_read_scanlines(jpeg, &row, 1);
    }
}

void decode_jpeg(byte_span file, decoding *d) {
    error_trap trap = {.decoding = d};
    struct jpeg_decompress_struct jpeg = {.err = jpeg_std_error(&trap.manager)};
    trap.manager.error_exit = on_error;
    trap.manager.emit_message = on_message;
    if (setjmp(trap.escape) == 0)
        read_picture(&jpeg, file, d);
    jpeg_destroy_decompress(&jpeg);
}
