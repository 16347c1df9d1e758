#include "check/twin.h"

#include <string.h>

void gs_refuse(gs_twin *twin, const char *reason)
{
    gs_fail(twin->problem, "%s", reason);
    longjmp(twin->on_refusal, 1);
}

void gs_note_gap(gs_twin *twin, const char *reason)
{
    gs_plan *plan = twin->plan;
    GS_EACH (const char *, known, plan->gaps)
        if (strcmp(*known, reason) == 0)
            return;
    const char *copy = gs_arena_strndup(&plan->arena, reason, strlen(reason));
    *GS_PUSH(&plan->arena, plan->gaps) = copy;
}

gs_unit *gs_unit_of(const gs_twin *twin, const gs_ptx_function *function)
{
    if (function->alias_of)
        function = function->alias_of;
    return gs_names_get_at(&twin->unit_by_function, function);
}
