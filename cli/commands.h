/* The commands: what each takes, and the library call that does its work. */
#ifndef TEMPR_CLI_COMMANDS_H
#define TEMPR_CLI_COMMANDS_H

#include "tempr/tempr.h"

typedef struct {
    tempr_context *ctx;
    tempr_options *options;
    const char **paths; /* the arguments that are not options */
    const char **test_paths;
    size_t path_count, test_count;
    tempr_model *model, *made;
    tempr_data *data, *test;
    tempr_result *result;
} invocation;

typedef enum { NEVER, MAYBE, ALWAYS, ONE_PATH /* in place of data, and not loaded */ } need;

typedef struct {
    const char *name, *usage, *summary;
    tempr_command bit;
    need model, data, output;
    tempr_status (*run)(invocation *call);
} command;

extern const command commands[];
extern const size_t command_count;

/* Loads the model and data that the paths name, then runs the command. */
tempr_status command_run(const command *c, invocation *call);

#endif
