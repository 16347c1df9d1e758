/* room.h: finds the accesses that are inside their object in every launch, and so need no check. It follows constant
 * offsets, and pointers that are set once, from callers too. Unrolled code has tens of thousands of these. */
#ifndef GS_CLC_ROOM_H
#define GS_CLC_ROOM_H
#include "clc/program.h"

bool gs_is_surely_inside(const gs_clc_function *function, const gs_clc_node *lvalue);

/* The offset of a member in the struct or union that it is named in, or a negative number. */
long long gs_member_offset(const gs_clc_node *member);
#endif
