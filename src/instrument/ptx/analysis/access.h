/* access.h: one load, store or atomic, and how it can be checked. */
#ifndef GS_INSTRUMENT_PTX_ANALYSIS_ACCESS_H
#define GS_INSTRUMENT_PTX_ANALYSIS_ACCESS_H
#include "instrument/ptx/analysis/passes.h"

/* Returns false for any other statement, and for an access to parameters. On success `check` covers this access
 * alone, and has everything but its members, extent, limit and site. */
bool gs_describe_access(gs_rewrite_state *twin, const gs_unit *unit, size_t statement, gs_check *check,
                        gs_member *member);

/* The same for one address of any other instruction. */
bool gs_describe_touch(gs_rewrite_state *twin, const gs_unit *unit, size_t statement,
                       const gs_ptx_memory_operand *touch, gs_check *check, gs_member *member);

/* Whether the access is in bounds and aligned in every launch. */
bool gs_is_always_safe(const gs_check *check, const gs_member *member);

/* Turns a finished OFFSET check into an INDEX check if its address is a fixed pointer plus a scaled 32-bit index. */
void gs_try_index_form(gs_rewrite_state *twin, const gs_unit *unit, gs_check *check);

/* Whether this is the pragma by which the compiler says which bytes of the next load it uses. */
bool gs_is_used_bytes_pragma(const gs_ptx_statement *statement);

/* The position of the operand that a load, store or atomic addresses. */
static inline size_t gs_address_position(const gs_ptx_statement *statement)
{
    return statement->facts->has_no_result ? 0 : 1;
}
#endif
