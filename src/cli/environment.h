/* environment.h: the variables that bring libgpusan.so into the program and connect it to this gpusan. */
#ifndef GS_CLI_ENVIRONMENT_H
#define GS_CLI_ENVIRONMENT_H
#include "cli/options.h"

/* Sets the variables that options ask for. Returns false if memory ran out. */
bool gs_apply_to_environment(const gs_options *options);
/* Changes gpusan's own environment, for the program to inherit. May put a link into the channel's folder. */
bool gs_prepare_environment(const char *channel_folder, bool skips_preload, gs_problem *problem);
/* Removes that link. */
void gs_clean_up_environment(const char *channel_folder);
#endif
