/* rounds.h: the values that a loop's variables can have as a round begins. */
#ifndef GS_CLC_PROVE_ROUNDS_H
#define GS_CLC_PROVE_ROUNDS_H
#include "clc/loops.h"
#include "clc/prove/steps.h"

typedef gs_clc_value gs_evaluator(gs_clc_proof *proof, gs_clc_node *node);

/* Comes after the loop's start. Evaluates the condition if that comes first, and leaves the facts that hold at
 * the top of its body. `changes` are those of all its repeated parts. Returns the facts that hold all through
 * the loop, and so after it. */
const gs_clc_fact *gs_enter_loop(gs_clc_proof *proof, const gs_clc_loop *loop, gs_clc_changes changes,
                                 gs_evaluator *evaluate);
#endif
