/* call_sites.h: what a report can say of a twin's calls: who called, and what went wrong in one. */
#ifndef GS_INSTRUMENT_PTX_ANALYSIS_CALL_SITES_H
#define GS_INSTRUMENT_PTX_ANALYSIS_CALL_SITES_H
#include "instrument/ptx/analysis/passes.h"

typedef enum { GS_NO_SERVICE, GS_MALLOC, GS_FREE } gs_service;

struct gs_call_site {
    /* The call's number, from 1: in the plan's heap_calls for malloc and free, and else in its calls. 0 for a call that
     * stacks leave out. */
    uint32_t call;
    uint32_t site; /* of a bad call through a pointer; or of an invalid free, and then site + 1 is a double free */
    gs_service service;
    const gs_ptx_operand *freed;
    uint32_t abort;             /* of a trap or a call of __assertfail: its number in the plan, from 1 */
    const gs_ptx_operand *line; /* that such a call passes, or NULL */
};

gs_service gs_service_named(const char *name);

/* Fills unit->call_sites. Its sites come after those of all checks. */
void gs_find_call_sites(gs_rewrite_state *twin, gs_unit *unit);

/* The pointer that a statement frees, or NULL if it is no call of free. */
const gs_ptx_operand *gs_freed_by(const gs_rewrite_state *twin, const gs_unit *unit, size_t statement);
#endif
