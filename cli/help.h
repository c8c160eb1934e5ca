/* Help text, from the tables of commands and options. */
#ifndef TEMPR_CLI_HELP_H
#define TEMPR_CLI_HELP_H

#include <stdio.h>

#include "commands.h"

void print_overview(FILE *out);
void print_command_help(FILE *out, const command *c);

#endif
