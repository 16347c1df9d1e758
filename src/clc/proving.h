/* proving.h: writes the proof for a kernel. It follows only variables that are set once, and the counters of plain
 * `for` loops. All others, and whatever is read from memory, can have any value. */
#ifndef GS_CLC_PROVING_H
#define GS_CLC_PROVING_H
#include "clc/program.h"

/* Returns the steps, or nothing if the kernel has an access that no launch could prove safe. */
gs_bytes gs_write_proof(const gs_clc_function *kernel);
#endif
