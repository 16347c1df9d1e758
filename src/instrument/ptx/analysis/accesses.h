/* accesses.h: lists the memory accesses of a function, and decides nothing about checks. An access that is safe,
 * proved, or covered by another's bounds check is in the list all the same, since it can still race or initialise
 * memory. */
#ifndef GS_INSTRUMENT_PTX_ANALYSIS_ACCESSES_H
#define GS_INSTRUMENT_PTX_ANALYSIS_ACCESSES_H
#include "instrument/ptx/analysis/passes.h"

/* Fills unit->accesses, and starts unit->notes anew. It leaves out the passing of parameters, code that cannot run, and
 * the instructions of unknown extent, which gaps.c names. */
void gs_find_accesses(gs_rewrite_state *twin, gs_unit *unit);

/* The first of the statement's notes[statement].access_count accesses. */
static inline const gs_memory_access *gs_accesses_of(const gs_unit *unit, size_t statement)
{
    return &unit->accesses.items[unit->notes[statement].first_access];
}

/* Whether this is the pragma by which the compiler says which bytes of the next load it uses. */
bool gs_is_used_bytes_pragma(const gs_ptx_statement *statement);

/* The position of the operand that a load, store or atomic addresses. */
static inline size_t gs_address_position(const gs_ptx_statement *statement)
{
    return statement->facts->has_no_result ? 0 : 1;
}
#endif
