/* The tempr command: arguments in, a result and an exit status out. */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "help.h"
#include "progress.h"

enum { GO_ON = -1, DONE = 0, REQUIREMENT_FAILED = 1, BAD_INPUT = 2, INTERRUPTED = 130 };

__attribute__((format(printf, 1, 2))) static int complain(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("tempr: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    return BAD_INPUT;
}

static bool asks_for_help(const char *argument) {
    return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

static const command *command_named(const char *name) {
    for (const command *c = commands; c < commands + command_count; c++)
        if (strcmp(c->name, name) == 0)
            return c;
    return NULL;
}

static const tempr_option_info *option_named(const command *c, const char *name, size_t length) {
    const tempr_option_info *option;
    for (size_t i = 0; (option = tempr_option_at(i)); i++)
        if (option->commands & c->bit && strlen(option->name) == length &&
            !strncmp(option->name, name, length))
            break;
    return option;
}

/* Reads the option at `**at`, and moves past its value. */
static int parse_option(const command *c, invocation *call, char ***at) {
    const char *typed = **at,
               *name = strcmp(typed, "-o") == 0 ? "output" : typed + 1 + (typed[1] == '-');
    const char *equals = strchr(name, '='), *value = equals ? equals + 1 : NULL;
    const tempr_option_info *option = option_named(c, name, strcspn(name, "="));
    if (!option)
        return complain("%s has no option %s; see 'tempr %s --help'", c->name, typed, c->name);
    if (option->placeholder && !value && (*at)[1] && strncmp((*at)[1], "--", 2) != 0)
        value = *++*at;
    if (tempr_options_set(call->ctx, call->options, option->name, value) != TEMPR_OK)
        return complain("%s", tempr_message(call->ctx));
    if (strcmp(option->name, "test") != 0)
        return GO_ON;
    call->test_paths[call->test_count++] = value;
    /* As a shell pattern leaves them. Training on the others would leak test rows. */
    if (call->path_count > (c->model == ALWAYS) && (*at)[1] && (*at)[1][0] != '-')
        return complain(
            "is %s test data? Give --test before each test file, or move it ahead of --test",
            (*at)[1]);
    return GO_ON;
}

static int parse_arguments(const command *c, invocation *call, char **arguments) {
    bool options_ended = false;
    for (char **at = arguments; *at; at++) {
        if (options_ended || (*at)[0] != '-' || !(*at)[1]) {
            call->paths[call->path_count++] = *at;
        } else if (strcmp(*at, "--") == 0) {
            options_ended = true;
        } else if (asks_for_help(*at)) {
            print_command_help(stdout, c);
            return DONE;
        } else if (parse_option(c, call, &at) != GO_ON) {
            return BAD_INPUT;
        }
    }
    const size_t least = (c->model == ALWAYS) + (c->data == ALWAYS || c->data == ONE_PATH);
    const size_t most = c->data == NEVER ? 1 : c->data == ONE_PATH ? least : SIZE_MAX;
    const char *problem = call->path_count < least  ? "too few arguments"
                          : call->path_count > most ? "too many arguments"
                          : c->output == ALWAYS && !tempr_options_get(call->options, "output")
                              ? "-o is missing"
                              : NULL;
    return problem ? complain("%s; usage: tempr %s %s", problem, c->name, c->usage) : GO_ON;
}

static int run(const command *c, invocation *call) {
    progress_start(call->ctx);
    const tempr_status status = command_run(c, call);
    progress_finish();
    if (status != TEMPR_OK) {
        complain("%s", tempr_message(call->ctx));
        return status == TEMPR_CANCELLED ? INTERRUPTED : BAD_INPUT;
    }
    char *text = tempr_result_render(
        call->result, tempr_options_get(call->options, "json") ? TEMPR_JSON : TEMPR_TEXT);
    const bool printed = text && fputs(text, stdout) != EOF && fflush(stdout) == 0;
    free(text);
    if (!printed)
        return complain("cannot print the result");
    return tempr_result_passed(call->result) ? DONE : REQUIREMENT_FAILED;
}

static int invoke(const command *c, int count, char **arguments) {
    invocation call = {tempr_context_create(), tempr_options_create(),
                       calloc((size_t)count + 1, sizeof(char *)),
                       calloc((size_t)count + 1, sizeof(char *))};
    int outcome = call.ctx && call.options && call.paths && call.test_paths
                      ? parse_arguments(c, &call, arguments)
                      : complain("out of memory");
    if (outcome == GO_ON)
        outcome = run(c, &call);
    tempr_result_free(call.result);
    tempr_data_free(call.data);
    tempr_data_free(call.test);
    tempr_model_free(call.model);
    tempr_model_free(call.made);
    tempr_options_free(call.options);
    tempr_context_free(call.ctx);
    free(call.paths);
    free(call.test_paths);
    return outcome;
}

int main(int argc, char **argv) {
    if (argc < 2) {
        print_overview(stderr);
        return BAD_INPUT;
    }
    if (strcmp(argv[1], "--version") == 0)
        return puts("tempr " TEMPR_VERSION) == EOF ? BAD_INPUT : DONE;
    if (asks_for_help(argv[1]) || strcmp(argv[1], "help") == 0) {
        const command *about = argc > 2 ? command_named(argv[2]) : NULL;
        if (about)
            print_command_help(stdout, about);
        else
            print_overview(stdout);
        return DONE;
    }
    const command *c = command_named(argv[1]);
    return c ? invoke(c, argc - 2, argv + 2)
             : complain("there is no command '%s'; see 'tempr --help'", argv[1]);
}
