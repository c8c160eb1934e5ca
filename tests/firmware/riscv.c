/* RV32 under QEMU's user mode, with files through Linux's system calls. */
#include "board.h"

enum { OPEN_AT = 56, READ = 63, WRITE = 64, EXIT = 93 };
enum { WORKING_FOLDER = -100, CREATE_FOR_WRITING = 01101 };

static long handles[BOARD_FILES];

static long call_host(long operation, long a, long b, long c) {
    register long a7 __asm__("a7") = operation, a0 __asm__("a0") = a, a1 __asm__("a1") = b;
    register long a2 __asm__("a2") = c, a3 __asm__("a3") = 0644;
    __asm__ volatile("ecall" : "+r"(a0) : "r"(a1), "r"(a2), "r"(a3), "r"(a7) : "memory");
    return a0;
}

int board_read(void *bytes, size_t count) {
    return call_host(READ, handles[BOARD_INPUTS], (long)bytes, (long)count) == (long)count;
}

void board_write(board_file file, const void *bytes, size_t count) {
    call_host(WRITE, handles[file], (long)bytes, (long)count);
}

void board_start_measuring(void) {
}

uint32_t board_ticks(void) {
    return 0;
}

uint32_t board_stack_bytes(void) {
    return 0;
}

void reset(void) {
    static const char *const names[] = BOARD_FILE_NAMES;
    for (int i = 0; i < BOARD_FILES; i++)
        handles[i] = call_host(OPEN_AT, WORKING_FOLDER, (long)names[i],
                               i == BOARD_INPUTS ? 0 : CREATE_FOR_WRITING);
    call_host(EXIT, main(), 0, 0);
}
