#include "progress.h"

#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define BAR_WIDTH 30
#define TERMINAL_SECONDS 0.1
#define LOG_SECONDS 10.0

static volatile sig_atomic_t interrupted;
static bool on_terminal, bar_shown;
static double next_report;

static void on_interrupt(int number) {
    (void)number;
    interrupted = 1;
}

/* Whether it is time for another report. The first call only starts the clock. */
static bool is_due(void) {
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    const double now = (double)clock.tv_sec + 1e-9 * (double)clock.tv_nsec;
    const bool due = now >= next_report;
    if (due)
        next_report = now + (on_terminal ? TERMINAL_SECONDS : LOG_SECONDS);
    return due;
}

static bool report(void *user, const char *stage, size_t done, size_t total) {
    (void)user;
    if (!is_due())
        return !interrupted;
    const int filled = total ? (int)(BAR_WIDTH * done / total) : 0;
    if (!total)
        fprintf(stderr, on_terminal ? "\r%s %zu\033[K" : "%s %zu\n", stage, done);
    else if (on_terminal)
        fprintf(stderr, "\r%s [%-*.*s] %zu%%\033[K", stage, BAR_WIDTH, filled,
                "##############################", 100 * done / total);
    else
        fprintf(stderr, "%s %zu%%\n", stage, 100 * done / total);
    bar_shown = on_terminal;
    return !interrupted;
}

void progress_start(tempr_context *ctx) {
    /* A second Ctrl-C ends the process at once. */
    sigaction(
        SIGINT,
        &(struct sigaction){.sa_handler = on_interrupt, .sa_flags = SA_RESETHAND | SA_RESTART},
        NULL);
    on_terminal = isatty(STDERR_FILENO);
    is_due();
    tempr_context_on_progress(ctx, report, NULL);
}

void progress_finish(void) {
    if (bar_shown)
        fputs("\r\033[K", stderr);
}
