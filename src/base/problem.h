/* problem.h: why something failed, in words for the user. */
#ifndef GS_BASE_PROBLEM_H
#define GS_BASE_PROBLEM_H
#include <stdbool.h>

typedef struct {
    char message[320]; /* names the place: "line 12, column 5: ..." or "byte 4096: ..." */
} gs_problem;

/* Returns false, so that a failing function can end with `return gs_fail(...)`. */
bool gs_fail(gs_problem *problem, const char *format, ...) __attribute__((format(printf, 2, 3)));
#endif
