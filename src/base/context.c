#include "base/context.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/parallel.h"

tempr_context *tempr_context_create(void) {
    tempr_context *ctx = calloc(1, sizeof *ctx);
    if (!ctx)
        return NULL;
    ctx->options = ctx->defaults = tempr_options_create();
    /* Plain C, but for UTF-8, which libarchive needs to give the names in a zip file. */
    ctx->c_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    if (!ctx->defaults || !ctx->c_locale) {
        tempr_context_free(ctx);
        return NULL;
    }
    return ctx;
}

void tempr_context_free(tempr_context *ctx) {
    if (!ctx)
        return;
    thread_pool_free(ctx->pool);
    tempr_options_free(ctx->defaults);
    arena_free(&ctx->scratch);
    if (ctx->c_locale)
        freelocale(ctx->c_locale);
    free(ctx);
}

void tempr_context_on_progress(tempr_context *ctx, tempr_progress callback, void *user) {
    ctx->progress = callback;
    ctx->progress_user = user;
}

const char *tempr_message(const tempr_context *ctx) {
    return ctx->message;
}

void call_begin(tempr_context *ctx, const tempr_options *options) {
    ctx->options = options ? options : ctx->defaults;
    ctx->message[0] = '\0';
    /* A host program's decimal comma must not reach options, CSV or generated C. */
    ctx->caller_locale = uselocale(ctx->c_locale);
}

tempr_status call_end(tempr_context *ctx, tempr_status status) {
    if (status == TEMPR_NO_MEMORY)
        set_message(ctx, "out of memory");
    if (status == TEMPR_CANCELLED &&
        strncmp(ctx->message, INTERRUPTED_MESSAGE, strlen(INTERRUPTED_MESSAGE)) != 0)
        set_message(ctx, INTERRUPTED_MESSAGE);
    arena_free(&ctx->scratch);
    ctx->options = ctx->defaults;
    uselocale(ctx->caller_locale);
    return status;
}

outer_scope scope_enter(tempr_context *ctx, bool quiet) {
    const outer_scope outer = {ctx->scratch, ctx->progress};
    ctx->scratch = (arena){0};
    ctx->progress = quiet ? NULL : ctx->progress;
    return outer;
}

tempr_status scope_leave(tempr_context *ctx, outer_scope outer, tempr_status status) {
    arena_free(&ctx->scratch);
    ctx->scratch = outer.scratch;
    ctx->progress = outer.progress;
    return status;
}

void set_message(tempr_context *ctx, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(ctx->message, sizeof ctx->message, format, arguments);
    va_end(arguments);
    /* Messages quote names from files, which must not drive the terminal. */
    for (char *c = ctx->message; *c; c++)
        if ((unsigned char)*c < ' ' || *c == 0x7f)
            *c = '?';
}

void prefix_message(tempr_context *ctx, const char *format, ...) {
    char place[sizeof ctx->message], cause[sizeof ctx->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(place, sizeof place, format, arguments);
    va_end(arguments);
    memcpy(cause, ctx->message, sizeof cause);
    set_message(ctx, "%s: %s", place, cause);
}

tempr_status report_progress(tempr_context *ctx, const char *stage, size_t done, size_t total) {
    bool go_on = !ctx->progress || ctx->progress(ctx->progress_user, stage, done, total);
    return go_on ? TEMPR_OK : TEMPR_CANCELLED;
}

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
