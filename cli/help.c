#include "help.h"

#define HELP_COLUMN 26

void print_overview(FILE *out) {
    fputs("tempr trains, shrinks, stress-tests and ships tiny neural networks.\n\n", out);
    for (const command *c = commands; c < commands + command_count; c++)
        fprintf(out, "  tempr %-8s %-35s %s\n", c->name, c->usage, c->summary);
    fputs("\nMODEL is .onnx or .tflite. DATA is .npz, .npy, IDX, or a folder or archive of "
          "pictures with\n"
          "one sub-folder for each class. 'tempr COMMAND --help' lists the options.\n"
          "Exit status: 0 done, 1 a --require or a comparison failed, 2 bad usage or input, 130 "
          "interrupted.\n",
          out);
}

void print_command_help(FILE *out, const command *c) {
    const tempr_option_info *option;
    fprintf(out, "tempr %s: %s\n\nusage: tempr %s %s [options]\n\n", c->name, c->summary, c->name,
            c->usage);
    for (size_t i = 0; (option = tempr_option_at(i)); i++) {
        if (!(option->commands & c->bit))
            continue;
        int width =
            fprintf(out, "  --%s %s", option->name, option->placeholder ? option->placeholder : "");
        if (width >= HELP_COLUMN)
            width = fprintf(out, "\n") - 1;
        fprintf(out, "%*s%s", HELP_COLUMN - width, "", option->help);
        if (option->fallback)
            fprintf(out, " (default: %s)", option->fallback);
        fputc('\n', out);
    }
}
