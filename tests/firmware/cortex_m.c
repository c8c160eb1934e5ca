/* A bare Cortex-M under QEMU, with files through semihosting. */
#include <string.h>

#include "board.h"

#define REGISTER(address) (*(volatile uint32_t *)(address)) // NOLINT(performance-no-int-to-ptr)
#define SYSTICK_CONTROL REGISTER(0xE000E010)
#define SYSTICK_RELOAD REGISTER(0xE000E014)
#define SYSTICK_VALUE REGISTER(0xE000E018)
#define COPROCESSOR_ACCESS REGISTER(0xE000ED88)
#define SYSTICK_WRAPPED (1u << 16)
#define STACK_MARK 0xdeadbeefu
#define MARKED_WORDS 512

enum { OPEN = 1, WRITE = 5, READ = 6, EXIT_WITH_STATUS = 0x20 };
enum { READ_BINARY = 1, WRITE_BINARY = 5, APPLICATION_EXIT = 0x20026, FAULT_STATUS = 99 };

extern uint32_t bss_start[], bss_end[], stack_top[];

static uint32_t handles[BOARD_FILES], started;
static volatile uint32_t *marked;

static uint32_t call_host(uint32_t operation, uint32_t a, uint32_t b, uint32_t c) {
    const uint32_t arguments[] = {a, b, c};
    register uint32_t r0 __asm__("r0") = operation;
    register const uint32_t *r1 __asm__("r1") = arguments;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

int board_read(void *bytes, size_t count) {
    return call_host(READ, handles[BOARD_INPUTS], (uint32_t)bytes, count) == 0;
}

void board_write(board_file file, const void *bytes, size_t count) {
    call_host(WRITE, handles[file], (uint32_t)bytes, count);
}

void board_start_measuring(void) {
    __asm__ volatile("mov %0, sp" : "=r"(marked));
    marked -= MARKED_WORDS;
    for (int i = 0; i < MARKED_WORDS; i++)
        marked[i] = STACK_MARK;
    SYSTICK_RELOAD = 0xffffff;
    SYSTICK_VALUE = 0;
    SYSTICK_CONTROL = 5;
    for (int tries = 0; tries < 1000 && SYSTICK_VALUE == 0; tries++)
        continue;
    (void)SYSTICK_CONTROL;
    started = SYSTICK_VALUE;
}

uint32_t board_ticks(void) {
    const uint32_t now = SYSTICK_VALUE;
    return SYSTICK_CONTROL & SYSTICK_WRAPPED ? UINT32_MAX : started - now;
}

uint32_t board_stack_bytes(void) {
    uint32_t untouched = 0;
    while (untouched < MARKED_WORDS && marked[untouched] == STACK_MARK)
        untouched++;
    return 4 * (MARKED_WORDS - untouched);
}

static void fault(void) {
    call_host(EXIT_WITH_STATUS, APPLICATION_EXIT, FAULT_STATUS, 0);
}

static void reset(void) {
    static const char *const names[] = BOARD_FILE_NAMES;
#ifdef __ARM_FP
    COPROCESSOR_ACCESS |= 0xfu << 20;
    __asm__ volatile("dsb\n isb" ::: "memory");
#endif
    for (volatile uint32_t *word = bss_start; word < bss_end; word++)
        *word = 0;
    for (int i = 0; i < BOARD_FILES; i++)
        handles[i] = call_host(OPEN, (uint32_t)names[i],
                               i == BOARD_INPUTS ? READ_BINARY : WRITE_BINARY, strlen(names[i]));
    call_host(EXIT_WITH_STATUS, APPLICATION_EXIT, (uint32_t)main(), 0);
}

__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*handlers[3])(void);
} vectors = {stack_top, {reset, fault, fault}};
