/* Marks the sites that a suppression covers. A report names a function's callers too, so each way to call the function
 * is tried, as far as a budget goes. One that matches is enough: all callers share the function's code. */
#include "instrument/ptx/analysis/call_sites.h"

enum { REPORTED_CALLS = 4, MAX_FRAMES = 256, MAX_PATH_CALLS = 64, MAX_TRIED_SITES = 200000 };

typedef struct path {
    const gs_unit *unit;
    uint32_t call; /* that led to the unit, numbered as in gs_call_site */
    const struct path *caller;
} path;

static size_t add_frames(gs_source_frame *frames, size_t count, gs_device_stack part)
{
    for (size_t i = 0; i < part.depth && count < MAX_FRAMES; i++)
        frames[count++] = part.frames[i];
    return count;
}

static bool is_covered(const gs_rewrite_state *twin, const gs_site *site, const path *at)
{
    gs_source_frame frames[MAX_FRAMES];
    size_t count = add_frames(frames, 0, (gs_device_stack){site->device_stack, site->device_depth});
    for (int calls = 0; at && calls < REPORTED_CALLS; calls += at->call != 0, at = at->caller)
        if (at->call)
            count = add_frames(frames, count, twin->plan->calls.items[at->call - 1]);
    return gs_suppressions_cover_access(twin->variant.suppressions, twin->kernel->function->name, site->access, frames,
                                        count, site->ptx_line);
}

static void mark_sites(const gs_rewrite_state *twin, const path *at)
{
    GS_EACH (gs_site_use *, use, at->unit->sites)
        (*use)->is_suppressed = (*use)->is_suppressed || is_covered(twin, &(*use)->site, at);
}

static bool can_enter(const path *at, const gs_unit *callee)
{
    for (size_t length = 1; at; at = at->caller, length++)
        if (at->unit == callee || length == MAX_PATH_CALLS)
            return false;
    return true;
}

static void follow_calls(const gs_rewrite_state *twin, const path *at, size_t *tried)
{
    const gs_unit *unit = at->unit;
    for (size_t i = 0; i < unit->function->statements.count && *tried < MAX_TRIED_SITES; i++) {
        const gs_ptx_statement *statement = gs_statement_of(unit, i);
        const gs_unit *callee =
            gs_ptx_operation_of(statement) == GS_PTX_CALL ? gs_unit_called_by(twin, statement) : NULL;
        if (!callee || !can_enter(at, callee))
            continue;
        path further = {callee, unit->call_sites[i].call, at};
        *tried += callee->sites.count + 1;
        mark_sites(twin, &further);
        follow_calls(twin, &further, tried);
    }
}

void gs_find_suppressed(gs_rewrite_state *twin)
{
    if (!twin->variant.suppressions)
        return;
    GS_EACH (gs_unit *, unit, twin->units)
        mark_sites(twin, &(path){.unit = *unit});
    follow_calls(twin, &(path){.unit = twin->kernel}, &(size_t){0});
}
