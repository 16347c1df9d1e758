/* fusion.h: which products ptxas fuses with their additions. That rounds once in place of twice, so a twin must be
 * fused just as its original is, though its checks branch. */
#ifndef GS_INSTRUMENT_PTX_ANALYSIS_FUSION_H
#define GS_INSTRUMENT_PTX_ANALYSIS_FUSION_H
#include "instrument/ptx/analysis/passes.h"

bool gs_is_fusible_product(const gs_ptx_statement *statement);

/* Whether ptxas is known to fuse across the statement. */
bool gs_keeps_code_straight(const gs_ptx_statement *statement);

/* Sets each note's `spelling` and `fusible_until`, in a function that has immediate sites. */
void gs_find_fusions(gs_rewrite_state *twin, gs_unit *unit);
#endif
