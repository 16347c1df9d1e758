/* steps.h: which instructions a trace records, and what it says about each. */
#ifndef GS_INSTRUMENT_PTX_RECORD_STEPS_H
#define GS_INSTRUMENT_PTX_RECORD_STEPS_H
#include "instrument/ptx/analysis/passes.h"
#include "trace/raw.h"

typedef struct {
    bool is_recorded;
    gs_raw_instruction instruction;
    const gs_ptx_operand *address;   /* of an access */
    const gs_ptx_operand *condition; /* a cp.async's size to read, or its predicate for reading nothing; or NULL */
} gs_record_step;

/* Returns one for each of the function's statements. Notes a gap for each kind of access that it cannot describe. */
gs_record_step *gs_find_steps(gs_rewrite_state *twin, const gs_unit *unit);

/* Sets `use` among the statements from `first` to `end`, which run straight through. `needs` has a place for each
 * register. */
typedef struct {
    size_t end;      /* of the statements that this is about */
    uint32_t record; /* the first of them that cannot start without the register, counted back from the end */
} gs_need;
void gs_find_uses(const gs_unit *unit, size_t first, size_t end, gs_record_step *steps, gs_need *needs);
#endif
