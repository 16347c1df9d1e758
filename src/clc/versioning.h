/* versioning.h: gives a loop a test ahead of it, and a second copy that runs if the test passes. That copy lacks the
 * checks of the accesses that the test covers, so a compiler can vectorise it. */
#ifndef GS_CLC_VERSIONING_H
#define GS_CLC_VERSIONING_H
#include "clc/loops.h"

/* Comes after the rewrite of the loop's start, and before that of its other parts. Does nothing if no test would help.
 */
void gs_version_loop(gs_clc_function *function, const gs_clc_loop *loop);
#endif
