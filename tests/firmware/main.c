/* Runs an exported model on each input, in an arena of exactly its stated size between guard
 * bytes. After each output come the clock ticks and the stack bytes that the run took. */
#include <string.h>

#include "board.h"
#include "net.h"

#define GUARD_BYTES 64
#define GUARD 0xa5

enum { PASSED, REFUSED, GUARD_BROKEN };

static struct {
    uint8_t before[GUARD_BYTES], arena[NET_ARENA_BYTES], after[GUARD_BYTES];
} memory __attribute__((aligned(16)));

#ifdef NET_TRACE
void net_trace_write(const char *line) {
    board_write(BOARD_LOG, line, strlen(line));
}
#endif

int main(void) {
    memset(&memory, GUARD, sizeof memory);
    net_init(memory.arena);
#ifdef OWN_BUFFERS
    /* One value in, so that bytes are at odd addresses. */
    static net_input_t own_input[1 + NET_INPUT_COUNT] __attribute__((aligned(4)));
    static net_output_t own_output[1 + NET_OUTPUT_COUNT] __attribute__((aligned(4)));
    net_input_t *input = own_input + 1;
    net_output_t *output = own_output + 1;
#else
    net_input_t *input = net_input(memory.arena);
    net_output_t *output = net_output(memory.arena);
#endif
    while (board_read(input, NET_INPUT_COUNT * sizeof *input)) {
        board_start_measuring();
        if (net_run(input, output, memory.arena) != 0)
            return REFUSED;
        const uint32_t ticks = board_ticks(), figures[] = {ticks, board_stack_bytes()};
        board_write(BOARD_OUTPUTS, output, NET_OUTPUT_COUNT * sizeof *output);
        board_write(BOARD_OUTPUTS, figures, sizeof figures);
    }
    for (int i = 0; i < GUARD_BYTES; i++)
        if (memory.before[i] != GUARD || memory.after[i] != GUARD)
            return GUARD_BROKEN;
    return PASSED;
}
