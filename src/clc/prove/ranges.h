/* ranges.h: turns the proof of a loop into OpenCL C, which computes the intervals of its accesses before it begins. */
#ifndef GS_CLC_PROVE_RANGES_H
#define GS_CLC_PROVE_RANGES_H
#include "clc/prove/entry.h"

typedef GS_VECTOR(gs_clc_node *) gs_clc_sites;

/* Returns an expression that is true only if those sites stay inside their bounds in every round, or NULL if there are
 * none. They are all the sites whose addresses do not depend on what the loop finds as it goes. */
const char *gs_write_loop_test(const gs_clc_proof *proof, gs_clc_sites *covered);
#endif
