/* checks.h: wraps lvalues and pointers in calls to the prelude's checks. */
#ifndef GS_CLC_CHECKS_H
#define GS_CLC_CHECKS_H
#include "clc/program.h"

bool gs_is_lane_selection(const gs_clc_node *node);

/* What is accessed: an lvalue, or else what a pointer points to. */
typedef struct {
    gs_clc_node *node;
    const gs_provenance *moved; /* see provenance.h */
    bool is_lvalue;
    bool is_optional; /* no check is wanted if nothing is known of the object */
} gs_target;
/* The last three arguments of a check: the bounds, the site and the state. NULL if it is to be left out. */
const char *gs_check_arguments(gs_clc_function *function, gs_target target, const gs_clc_node *site, gs_access access);

/* Does nothing for one that is surely inside its object. */
void gs_check_lvalue(gs_clc_function *function, gs_clc_node *lvalue, gs_access access);

/* A built-in function's access to `bytes` at the pointer. With an `index`, which must be the argument before it, that
 * is so many steps of `stride_bytes` further on. The sizes are expressions. */
typedef struct {
    gs_clc_node *pointer, *index;
    const char *bytes, *stride_bytes;
    gs_access access;
} gs_reach;
void gs_check_reach(gs_clc_function *function, const gs_clc_node *call, gs_reach reach);

/* The argument before any conversion to the parameter's type, which may be in the generic space. */
gs_clc_node *gs_unconverted(gs_clc_node *argument);
/* An expression for the size of what it points to. */
const char *gs_pointee_bytes(const gs_clc_node *pointer);
#endif
