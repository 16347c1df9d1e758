/* output_checks.h: the checks that every command makes before it writes a file, so that a mistake on the command
 * line loses nothing. */
#ifndef GS_CLI_OUTPUT_CHECKS_H
#define GS_CLI_OUTPUT_CHECKS_H
#include "base/problem.h"
#include "cli/output_kinds.h"

typedef struct {
    const char *option;
    const char *path; /* NULL: not wanted */
    gs_output_kind kind;
    const char *line_prefix; /* see output_kinds.h */
} gs_output_file;

/* Streams, pipes and devices may be shared. */
bool gs_outputs_are_distinct(const gs_output_file *files, size_t count, gs_problem *problem);
/* An `input` of "-" is the standard input. */
bool gs_outputs_spare_input(const gs_output_file *files, size_t count, const char *input, gs_problem *problem);
/* Each must be new, empty, an earlier output of its kind, or else a stream, pipe or character device. */
bool gs_outputs_are_replaceable(const gs_output_file *files, size_t count, gs_problem *problem);

/* Whether `path` looks like the first name that a wildcard gave, and `next` like the second. */
bool gs_seems_first_of_series(const char *path, const char *next);
#endif
