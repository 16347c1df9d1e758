/* fusion.h: where ptxas may fuse a product with an addition. That rounds once in place of twice, so a twin must be
 * fused just as its original is. ptxas fuses only within straight-line code, and some instructions end that as a branch
 * does. */
#ifndef GS_FUSION_H
#define GS_FUSION_H
#include "check/twin.h"

bool gs_is_fusible_product(const gs_ptx_statement *statement);

/* The last addition in the product's block that reads it, directly or through copies. 0 if there is none. */
size_t gs_last_fusible_use(const gs_unit *unit, size_t product);

/* Whether ptxas is known to fuse across the statement. */
bool gs_keeps_code_straight(const gs_ptx_statement *statement);
/* Whether it is known not to. */
bool gs_splits_code(const gs_unit *unit, size_t index);
#endif
