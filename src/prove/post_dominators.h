/* post_dominators.h: where the paths that leave a block meet again. */
#ifndef GS_PROVE_POST_DOMINATORS_H
#define GS_PROVE_POST_DOMINATORS_H
#include "prove/program.h"

#define GS_NEVER_RETURNS (GS_TO_CALLER - 1)

/* Gives, for each block, the first other block that all its paths to a return go through. That is GS_TO_CALLER if
 * there is none, and GS_NEVER_RETURNS if there is no such path. The arena must have on_exhausted set. */
uint32_t *gs_post_dominators(gs_arena *arena, const gs_program *program);
#endif
