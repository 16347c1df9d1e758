/* provenance.h: follows addresses through a kernel's arithmetic, to find the pointers that have been moved to another
 * object, as a + (b - a) has. It goes through variables, calls, and local and private memory, whatever the order of
 * the statements. A number that comes from the host or from global memory is a plain one.
 *
 * An object is named by its variable, or by the kernel's parameter that points into it. */
#ifndef GS_CLC_PROVENANCE_H
#define GS_CLC_PROVENANCE_H
#include "clc/program.h"

/* Once all functions are surveyed. Sets `moved_value` in each pointer that may have been moved, and `moved_address`
 * in each lvalue that is reached through one. A call of vload or vstore has the former for the place that it accesses.
 */
void gs_trace_provenance(gs_clc_program *program, gs_clc_function **functions, size_t count);

/* Whether the program can know where the objects of that space lie. */
static inline bool gs_is_measured(const gs_clc_program *program, gs_clc_space space)
{
    return program->measured_spaces & (1U << space | 1U << GS_IN_GENERIC);
}
#endif
