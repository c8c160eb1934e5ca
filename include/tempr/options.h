/* Options, set by the names and texts that the command line takes. */
#ifndef TEMPR_OPTIONS_H
#define TEMPR_OPTIONS_H

#include "tempr/context.h"

/* Wherever a call takes options, NULL means the defaults. */
typedef struct tempr_options tempr_options;

typedef enum {
    TEMPR_INSPECT = 1 << 0,
    TEMPR_TRAIN = 1 << 1,
    TEMPR_COMPRESS = 1 << 2,
    TEMPR_EVAL = 1 << 3,
    TEMPR_PREDICT = 1 << 4,
    TEMPR_AUDIT = 1 << 5,
    TEMPR_EXPORT = 1 << 6,
    TEMPR_BENCH = 1 << 7,
    TEMPR_CHECK = 1 << 8,
    TEMPR_TRACE = 1 << 9,
    TEMPR_HARDEN = 1 << 10
} tempr_command;

typedef struct {
    const char *name;
    const char *placeholder; /* NULL for a switch, which takes no value */
    unsigned commands;       /* the tempr_command bits that read it */
    const char *fallback;    /* the default, or NULL when it depends on the input */
    const char *help;
} tempr_option_info;

/* Returns NULL when memory runs out. */
TEMPR_API tempr_options *tempr_options_create(void);
TEMPR_API void tempr_options_free(tempr_options *options);

/* Validates and copies `value`. A switch takes NULL. */
TEMPR_CHECKED tempr_status tempr_options_set(tempr_context *ctx, tempr_options *options,
                                             const char *name, const char *value);

/* The text last given for an option: "" for a switch, NULL when it was not given. */
TEMPR_API const char *tempr_options_get(const tempr_options *options, const char *name);

/* Lists the options. Returns NULL past the last one. */
TEMPR_API const tempr_option_info *tempr_option_at(size_t index);

#endif
