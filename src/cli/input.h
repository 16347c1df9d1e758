/* input.h: the whole of a file that the user named. */
#ifndef GS_CLI_INPUT_H
#define GS_CLI_INPUT_H
#include "base/problem.h"
#include "base/text.h"

typedef struct {
    const char *bytes;
    size_t size;
    void *mapping; /* of a regular file, which may be a library of several gigabytes */
    gs_text copy;  /* of a pipe */
} gs_input;

/* "-" is the standard input. Returns a descriptor, or -1. */
int gs_input_open(const char *path, gs_problem *problem);
/* After a failure there is nothing to release. */
bool gs_input_read(gs_input *input, const char *path, size_t limit_bytes, gs_problem *problem);
void gs_input_release(gs_input *input);
#endif
