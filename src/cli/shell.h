/* shell.h: a line of shell as the words of a program to run. */
#ifndef GS_CLI_SHELL_H
#define GS_CLI_SHELL_H
#include "base/problem.h"
#include "base/text.h"

/* Returns a NULL-terminated array that the caller frees, or NULL on failure. It borrows from `storage`, which starts
 * empty. A line that needs no shell gets none, so that signals reach the program itself. */
char **gs_shell_words(const char *line, bool in_gdb, gs_text *storage, gs_problem *problem);
#endif
