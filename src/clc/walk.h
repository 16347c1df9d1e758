/* walk.h: goes through a function's body, and finds what each lvalue is used for. */
#ifndef GS_CLC_WALK_H
#define GS_CLC_WALK_H
#include "clc/program.h"

void gs_rewrite_body(gs_clc_function *function);
/* The rewritten program would have a second copy of a variable that outlives a launch. */
void gs_require_no_lasting_state(CXCursor variable);
#endif
