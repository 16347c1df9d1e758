/* proving.h: writes the proof for a kernel, or for a loop. It follows integers and pointers in variables, in the order
 * of the text. Whatever is read from memory can have any value, unless entry.h knows better. */
#ifndef GS_CLC_PROVE_PROVING_H
#define GS_CLC_PROVE_PROVING_H
#include "clc/prove/steps.h"

/* Returns the steps, or nothing if the kernel has an access that no launch could prove safe. */
gs_bytes gs_write_proof(const gs_clc_function *kernel);
/* For a proof that has only its function and its entry. Returns false if the loop cannot be followed. */
bool gs_write_loop_proof(gs_clc_proof *proof);
#endif
