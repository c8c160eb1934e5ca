/* What the test firmware needs of an emulated board. */
#ifndef TEMPR_TESTS_BOARD_H
#define TEMPR_TESTS_BOARD_H

#include <stddef.h>
#include <stdint.h>

typedef enum { BOARD_INPUTS, BOARD_OUTPUTS, BOARD_LOG, BOARD_FILES } board_file;

/* The files are these, in the emulator's working folder. Only the first is read. */
#define BOARD_FILE_NAMES \
    { "inputs.bin", "outputs.bin", "log.txt" }

/* False at the end of the file. */
int board_read(void *bytes, size_t count);
void board_write(board_file file, const void *bytes, size_t count);

/* Starts the clock, and marks the stack. Both figures are 0 on a board that cannot tell. */
void board_start_measuring(void);
uint32_t board_ticks(void);
uint32_t board_stack_bytes(void);

int main(void);

#endif
