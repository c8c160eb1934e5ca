/* What a call in progress can reach: its options, scratch memory, threads and error message. */
#ifndef TEMPR_BASE_CONTEXT_H
#define TEMPR_BASE_CONTEXT_H

#include <locale.h>

#include "base/arena.h"
#include "base/options.h"

struct tempr_context {
    const tempr_options *options;
    arena scratch; /* freed when the public call returns */
    char message[2048];
    tempr_progress progress;
    void *progress_user;
    struct thread_pool *pool;
    tempr_options *defaults;
    locale_t c_locale, caller_locale;
};

/* The message of a cancelled call, which may go on to say what was kept. */
#define INTERRUPTED_MESSAGE "interrupted"

/* Every public call runs between these two. call_end() returns `status`. */
void call_begin(tempr_context *ctx, const tempr_options *options);
tempr_status call_end(tempr_context *ctx, tempr_status status);

/* What is allocated in `ctx->scratch` between these two is freed by the second, which returns
 * `status`. Progress is not reported in between if `quiet`. */
typedef struct {
    arena scratch;
    tempr_progress progress;
} outer_scope;

outer_scope scope_enter(tempr_context *ctx, bool quiet);
tempr_status scope_leave(tempr_context *ctx, outer_scope outer, tempr_status status);

void set_message(tempr_context *ctx, const char *format, ...) PRINTF_LIKE(2);
void prefix_message(tempr_context *ctx, const char *format, ...) PRINTF_LIKE(2);

#define FAIL(ctx, status, ...) (set_message(ctx, __VA_ARGS__), status)

/* TRY that says where: the message becomes "place: cause". */
#define TRY_AT(ctx, call, ...)                \
    do {                                      \
        tempr_status try_status = call;       \
        if (try_status != TEMPR_OK) {         \
            prefix_message(ctx, __VA_ARGS__); \
            return try_status;                \
        }                                     \
    } while (0)

tempr_status report_progress(tempr_context *ctx, const char *stage, size_t done, size_t total);

double seconds_now(void);

#endif
