/* files.h: the trace that `gpusan sim` reads, and scratch files. */
#ifndef GS_CLI_SIM_FILES_H
#define GS_CLI_SIM_FILES_H
#include "base/problem.h"

/* In $TMPDIR. Returns -1 on failure. */
int gs_make_nameless_file(void);

/* Returns a seekable descriptor, or -1. "-" is the standard input, and a pipe is first copied to a nameless file. */
int gs_open_seekable(const char *path, gs_problem *problem);
#endif
