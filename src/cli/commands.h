/* commands.h: what gpusan can be asked to do. Each returns the exit status. */
#ifndef GS_CLI_COMMANDS_H
#define GS_CLI_COMMANDS_H
#include "cli/options.h"

/* If the program died by a signal and that is the outcome, these two raise it and do not return. */
int gs_command_run(const gs_options *options);
int gs_command_trace(const gs_options *options);
int gs_command_instrument(const gs_options *options);
int gs_command_report(const gs_options *options);
int gs_command_sim(const gs_options *options);
/* gpusan under the name clarmor. `arguments` is argv after that name. It too may not return. */
int gs_command_clarmor(char **arguments);
#endif
