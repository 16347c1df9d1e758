/* words.h: splits a string into words with a shell's quoting, but none of its expansions. */
#ifndef GS_CLI_WORDS_H
#define GS_CLI_WORDS_H
#include "base/problem.h"

/* Works in place. Returns a NULL-terminated array that the caller frees, or NULL on failure. */
char **gs_split_words(char *text, gs_problem *problem);
#endif
