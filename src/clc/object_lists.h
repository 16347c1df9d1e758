/* object_lists.h: the lists in private memory in which judge.cl looks for the object that a faulty access has hit.
 * Filling one costs every work-item some stores, so an object is listed only where an access can get to it. */
#ifndef GS_CLC_OBJECT_LISTS_H
#define GS_CLC_OBJECT_LISTS_H
#include "clc/program.h"

/* After the name of a parameter's shadow in a kernel: a copy that no assignment changes. */
#define GS_AS_GIVEN "_given"

/* Lists the variables whose addresses the program can know. Comes after provenance.h, and before the body's rewrite. */
void gs_list_measured_variables(gs_clc_function *function);

/* An expression for the bounds of the one object that a pointer has been moved to. NULL if `pointer` is, if there may
 * be several, or if the function cannot name it. */
const char *gs_bounds_of_destination(const gs_clc_function *function, const gs_provenance *pointer, gs_clc_space space);

/* These write statements for the top of a body, after gpusan_here. `bounded` are a kernel's parameters with bounds. */
void gs_declare_argument_list(gs_text *top, gs_clc_function *kernel, gs_clc_node *const *bounded, size_t count);
void gs_declare_variable_list(gs_text *top, gs_clc_function *function);
#endif
