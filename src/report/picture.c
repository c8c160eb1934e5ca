#include <png.h>
#include <sodium.h>
#include <stdlib.h>

#include "report/result.h"

json_t *json_picture(const uint8_t *pixels, size_t height, size_t width, size_t channels) {
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)width,
                       .height = (png_uint_32)height,
                       .format = channels == 3 ? PNG_FORMAT_RGB : PNG_FORMAT_GRAY};
    png_alloc_size_t bytes = PNG_IMAGE_PNG_SIZE_MAX(image);
    const size_t room = sodium_base64_encoded_len(bytes, sodium_base64_VARIANT_ORIGINAL);
    uint8_t *file = malloc(bytes + room);
    json_t *text = NULL;
    if (file && png_image_write_to_memory(&image, file, &bytes, 0, pixels, 0, NULL))
        text = json_string(sodium_bin2base64((char *)file + bytes, room, file, bytes,
                                             sodium_base64_VARIANT_ORIGINAL));
    free(file);
    return text;
}
