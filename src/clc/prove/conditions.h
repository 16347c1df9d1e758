/* conditions.h: what a branch says about values, where gs_assume knows only about the variables that it compares. It
 * follows a condition that was kept in a variable, narrows a sum and its operands, and tells which paths a launch
 * cannot take. That takes too many steps for a loop's test, so all this does nothing unless `follows_conditions`. */
#ifndef GS_CLC_PROVE_CONDITIONS_H
#define GS_CLC_PROVE_CONDITIONS_H
#include "clc/prove/steps.h"

/* Takes the step just added for an operator, a conversion, a constant or a work-item's function. Gives it the identity
 * of an earlier step that must have the same value, and returns it as gs_refine does. */
uint16_t gs_recognise(gs_clc_proof *proof, uint16_t step);
/* Narrows the step by what is known of its value here. */
uint16_t gs_refine(gs_clc_proof *proof, uint16_t step);

/* The step of a scalar that has been evaluated, which may be a bool; or 0. */
uint16_t gs_step_of_condition(const gs_clc_node *node);
/* Notes what makes the step true, if the node is a comparison, a logical operator, `?:` or a conversion to bool. Its
 * operands have been evaluated. */
void gs_note_condition(gs_clc_proof *proof, uint16_t step, const gs_clc_node *node);
/* Adds what follows if the step's value is, or is not, other than zero. */
void gs_learn(gs_clc_proof *proof, uint16_t condition, bool holds);
#endif
