/* Runs the exported model as firmware would, and compares every output with the host's.
 *
 *     agree IMAGES.idx HOST.npy COUNT
 */
#include <stdio.h>
#include <stdlib.h>

#include "net.h"

#define IDX_HEADER 16
#define NPY_HEADER 128

static uint8_t arena[NET_ARENA_BYTES] __attribute__((aligned(16)));

static int agrees_on_next(FILE *images, FILE *host) {
    uint8_t pixels[NET_INPUT_COUNT];
    float wanted[NET_OUTPUT_COUNT];
    net_input_t *input = net_input(arena);
    net_output_t *output = net_output(arena);
    if (fread(pixels, sizeof pixels, 1, images) != 1 || fread(wanted, sizeof wanted, 1, host) != 1)
        return 0;
    for (int i = 0; i < NET_INPUT_COUNT; i++) /* the input's scale is 1 */
        input[i] = (net_input_t)(pixels[i] + NET_INPUT_ZERO_POINT);
    int same = net_run(input, output, arena) == 0;
    for (int i = 0; i < NET_OUTPUT_COUNT; i++)
        same &= NET_OUTPUT_SCALE * (float)(output[i] - NET_OUTPUT_ZERO_POINT) == wanted[i];
    return same;
}

int main(int argc, char **argv) {
    FILE *images = argc == 4 ? fopen(argv[1], "rb") : NULL;
    FILE *host = images ? fopen(argv[2], "rb") : NULL;
    if (!host || fseek(images, IDX_HEADER, SEEK_SET) || fseek(host, NPY_HEADER, SEEK_SET)) {
        fputs("usage: agree IMAGES.idx HOST.npy COUNT\n", stderr);
        return 2;
    }
    long count = strtol(argv[3], NULL, 10), agreed = 0;
    net_init(arena);
    for (long i = 0; i < count; i++)
        agreed += agrees_on_next(images, host);
    printf("The exported C equals the host bit for bit on %ld of %ld images.\n", agreed, count);
    return agreed != count;
}
