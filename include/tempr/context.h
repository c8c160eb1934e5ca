/* Status codes, and the context that owns threads and the last error message. */
#ifndef TEMPR_CONTEXT_H
#define TEMPR_CONTEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TEMPR_VERSION "0.1.0"

#ifdef __cplusplus
#define TEMPR_API extern "C" __attribute__((visibility("default")))
#else
#define TEMPR_API __attribute__((visibility("default")))
#endif
#define TEMPR_CHECKED TEMPR_API __attribute__((warn_unused_result))

typedef enum {
    TEMPR_OK = 0,
    TEMPR_BAD_OPTION,     /* an option is unknown, malformed or missing */
    TEMPR_BAD_MODEL,      /* the file is damaged, or is no model */
    TEMPR_BAD_DATA,       /* the data is damaged, or does not fit the model */
    TEMPR_UNSUPPORTED,    /* valid input that tempr cannot run */
    TEMPR_NOT_APPLICABLE, /* a check lacks something that it needs */
    TEMPR_IO,
    TEMPR_NO_MEMORY,
    TEMPR_CANCELLED /* the progress callback asked to stop */
} tempr_status;

/* One thread uses a context at a time. Separate contexts share nothing. */
typedef struct tempr_context tempr_context;

/* Called on the thread that called tempr. `total` is 0 when unknown. Return false to cancel. */
typedef bool (*tempr_progress)(void *user, const char *stage, size_t done, size_t total);

/* Returns NULL when memory runs out. */
TEMPR_API tempr_context *tempr_context_create(void);
TEMPR_API void tempr_context_free(tempr_context *ctx);
TEMPR_API void tempr_context_on_progress(tempr_context *ctx, tempr_progress callback, void *user);

/* Why the last call failed: the file, the place, the cause and the remedy. */
TEMPR_API const char *tempr_message(const tempr_context *ctx);

#endif
