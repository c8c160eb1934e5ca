#include "progress.h"

#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define BAR_WIDTH 20
#define TERMINAL_SECONDS 0.1
#define LOG_SECONDS 10.0

static volatile sig_atomic_t interrupted;
static bool on_terminal, bar_shown;
static double next_report;
static struct {
    double began;
    size_t first, done, total;
} stage;

static void on_interrupt(int number) {
    (void)number;
    interrupted = 1;
}

static double seconds_now(void) {
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    return (double)clock.tv_sec + 1e-9 * (double)clock.tv_nsec;
}

/* Whether it is time for another report. The first call only starts the clock. */
static bool is_due(double now) {
    const bool due = now >= next_report;
    if (due)
        next_report = now + (on_terminal ? TERMINAL_SECONDS : LOG_SECONDS);
    return due;
}

/* At the pace since this stage began, which for a resumed one is not at its start. */
static void print_time_left(double now, size_t done) {
    if (done == stage.first || now - stage.began < 1)
        return;
    const long left = 1 + (long)((now - stage.began) * (double)(stage.total - done) /
                                 (double)(done - stage.first));
    if (left < 100)
        fprintf(stderr, ", %ld s left", left);
    else
        fprintf(stderr, ", %ld min left", (left + 30) / 60);
}

static bool report(void *user, const char *name, size_t done, size_t total) {
    const double now = seconds_now();
    (void)user;
    if (total != stage.total || done < stage.done)
        stage.began = now, stage.first = done, stage.total = total;
    stage.done = done;
    if (!is_due(now))
        return !interrupted;
    fprintf(stderr, "%s%s ", on_terminal ? "\r" : "", name);
    if (total && on_terminal)
        fprintf(stderr, "[%-*.*s] ", BAR_WIDTH, (int)(BAR_WIDTH * done / total),
                "####################");
    fprintf(stderr, total ? "%zu%%" : "%zu", total ? 100 * done / total : done);
    if (total)
        print_time_left(now, done);
    fputs(on_terminal ? "\033[K" : "\n", stderr);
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
    is_due(seconds_now());
    tempr_context_on_progress(ctx, report, NULL);
}

void progress_finish(void) {
    if (bar_shown)
        fputs("\r\033[K", stderr);
}
