/* Runs exported C from raw tensors on stdin to raw tensors on stdout. It is built by the Python
 * tests. Samples take turns between the caller's buffers and those inside the arena. */
#include <stdio.h>
#include <string.h>

#include "net.h"

static uint8_t arena[NET_ARENA_BYTES] __attribute__((aligned(16)));
static net_input_t own_input[NET_INPUT_COUNT];
static net_output_t own_output[NET_OUTPUT_COUNT];

int main(void) {
    memset(arena, 0x5a, sizeof arena);
    net_init(arena);
    for (int turn = 0;; turn++) {
        net_input_t *input = turn % 2 ? own_input : net_input(arena);
        net_output_t *output = turn % 4 < 2 ? own_output : net_output(arena);
        if (fread(input, sizeof own_input, 1, stdin) != 1)
            return net_run(input, output, arena + 1) == 0;
        if (net_run(input, output, arena) != 0)
            return 1;
        fwrite(output, sizeof own_output, 1, stdout);
    }
}
