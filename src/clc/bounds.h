/* bounds.h: keeps each pointer's bounds beside it. A variable whose address is never taken has them in a second
 * variable, its shadow. Images and samplers have shadows too. Parents must be handled before their children. */
#ifndef GS_CLC_BOUNDS_H
#define GS_CLC_BOUNDS_H
#include "clc/origin.h"
#include "clc/program.h"

#define GS_UNKNOWN_BOUNDS "gpusan_object(0, 1UL << 63, 0)"
#define GS_LOST_BOUNDS "gpusan_object(0, 0, GPUSAN_LOST_TAG)"

/* Comes first, so that their shadows are numbered in their order. */
void gs_shadow_parameters(gs_clc_function *function);

/* Each gives an expression for the bounds, which holds once the node has been evaluated. */
const char *gs_bounds_of_pointer(gs_clc_function *function, gs_clc_node *pointer);
const char *gs_bounds_of_lvalue(gs_clc_function *function, gs_clc_node *lvalue);

/* Expressions for the tag and the bounds of a variable that is in scope. */
const char *gs_tag_of_variable(gs_clc_function *function, const char *name, CXType type);
const char *gs_bounds_of_name(gs_clc_function *function, const char *name, CXType type);

void gs_track_declaration(gs_clc_function *function, gs_clc_node *declaration);
void gs_track_assignment(gs_clc_function *function, gs_clc_node *assignment);
void gs_track_return(gs_clc_function *function, gs_clc_node *statement);
/* For a call of a function that the program defines. */
void gs_pass_bounds(gs_clc_function *function, gs_clc_node *call, bool is_evaluated);
#endif
