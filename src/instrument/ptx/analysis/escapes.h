/* escapes.h: how pointers to shared and local memory and to variables leave the registers, where their bounds are at
 * hand. */
#ifndef GS_INSTRUMENT_PTX_ANALYSIS_ESCAPES_H
#define GS_INSTRUMENT_PTX_ANALYSIS_ESCAPES_H
#include "instrument/ptx/analysis/passes.h"

/* Stored bounds have room only for objects of less than this. */
enum { GS_STORED_OBJECT_BYTES = 1 << 19 };

/* Fills twin->escapes, from the values. */
void gs_find_escapes(gs_rewrite_state *twin);

/* Whether a load or store moves 64-bit integers at a location that can be a key in the table of stored bounds. */
bool gs_moves_pointers(gs_rewrite_state *twin, const gs_ptx_statement *statement);

/* Whether this lane of a store must save its pointer's bounds, or clear those of an earlier pointer. */
bool gs_must_store_bounds(gs_rewrite_state *twin, const gs_unit *unit, size_t statement, size_t lane);

/* Whether a store or an atomic may put a pointer, or a part of one, where bounds are kept for another with the same
 * bits. */
bool gs_must_wipe_bounds(gs_rewrite_state *twin, const gs_unit *unit, size_t statement);

/* Lists the stack objects that can outlive the function in a stored pointer. */
void gs_find_mortal_slots(gs_rewrite_state *twin, gs_unit *unit);
#endif
