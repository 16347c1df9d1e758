/* value.h: what is known of an operand, and how two such values join. */
#ifndef GS_INSTRUMENT_PTX_ANALYSIS_VALUE_H
#define GS_INSTRUMENT_PTX_ANALYSIS_VALUE_H
#include "instrument/ptx/analysis/passes.h"

gs_value gs_value_of(gs_rewrite_state *twin, const gs_unit *unit, const gs_ptx_operand *operand);
/* A register whose bits come from where they cannot be followed, such as memory. */
gs_value gs_opaque_value(const gs_ptx_register *reg);
gs_value gs_join_values(gs_value a, gs_value b);
bool gs_same_value(const gs_value *a, const gs_value *b);
bool gs_may_be_pointer(const gs_value *value);

/* Follows the address of an ld.param or st.param back to its variable. Returns NULL unless the offset is constant. */
const gs_ptx_variable *gs_parameter_read_by(const gs_unit *unit, size_t load, uint64_t *offset);
#endif
