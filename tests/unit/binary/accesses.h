/* accesses.h: the memory accesses in compiler-written PTX, each with its source location in words.
 * Shares no code with the product, so that it can judge it. */
#ifndef TEST_ACCESSES_H
#define TEST_ACCESSES_H
#include <stdbool.h>

#include "base/arena.h"

typedef struct {
    const char *instruction;
    const char *location; /* "a.h:2 in callee < a.cu:11", without folders; empty before a function's first .loc */
    bool has_line;        /* the compiler gives line 0 to code that it has moved */
} located_access;

typedef struct {
    gs_arena arena; /* for the caller to release */
    GS_VECTOR(located_access) accesses;
} access_list;

access_list list_accesses(const char *ptx);
#endif
